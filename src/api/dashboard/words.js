// Numbers, times and names, as people read them.

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

/**
 * In its two largest units, such as `45s`, `12m` or `3h 20m`.
 * @param {number} ms
 */
export function span(ms) {
  const whole = (/** @type {number} */ unit, within = Infinity) => Math.floor((Math.max(ms, 0) % within) / unit);
  if (ms < MINUTE) return `${whole(SECOND)}s`;
  if (ms < HOUR) return `${whole(MINUTE)}m`;
  const [large, small] =
    ms < DAY ? [`${whole(HOUR)}h`, `${whole(MINUTE, HOUR)}m`] : [`${whole(DAY)}d`, `${whole(HOUR, DAY)}h`];
  return small.startsWith("0") ? large : `${large} ${small}`;
}

const CLOCK = new Intl.DateTimeFormat(undefined, { hour: "2-digit", minute: "2-digit", hourCycle: "h23" });

/** @param {number} ms Since 1970. */
export const clock = (ms) => CLOCK.format(ms);

/**
 * With no unit.
 * @param {number} mib
 */
export const gib = (mib) => String(Number((mib / 1024).toFixed(mib < 10 * 1024 ? 1 : 0)));

/** @param {number} mib */
export const size = (mib) => (mib < 1024 ? `${mib} MiB` : `${gib(mib)} GiB`);

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/**
 * Those that are known, in a row.
 * @param {...unknown} facts
 */
export const row = (...facts) => facts.filter(Boolean).join(" · ");

/** @param {{name: string | null, mig: {profile: string} | null}} device */
export const model = ({ name, mig }) => (mig ? `MIG ${mig.profile}` : name?.replace(/^NVIDIA /, "") ?? "GPU");

/**
 * The holder is free text, so the owner, who is vouched for, is never hidden behind it.
 * @param {Party} party
 */
export function who({ owner, holder }) {
  if (!holder) return owner;
  return owner === "anonymous" || holder.split("@")[0] === owner ? holder : `${owner}: ${holder}`;
}

/**
 * The most pressing thing to know of a device, and how it is coloured.
 * @param {Device} device
 * @returns {{word: string, tone: "good" | "held" | "warn" | "bad" | "quiet"}}
 */
export function standing(device) {
  if (device.health.status === "faulty") return { word: "faulty", tone: "bad" };
  if (device.health.status !== "healthy") return { word: device.health.status, tone: "warn" };
  if (device.leases.length) return { word: device.state, tone: "held" };
  if (device.state !== "free") return { word: device.state, tone: "warn" };
  if (device.cordon) return { word: "cordoned", tone: "warn" };
  if (device.available) return device.reserved ? { word: "reserved", tone: "quiet" } : { word: "free", tone: "good" };
  return { word: device.may_time_out ? "unsafe" : "paused", tone: "quiet" };
}
