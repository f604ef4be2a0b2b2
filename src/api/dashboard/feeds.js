// What the page asks of the server, and how often.
//
// It polls, and does not follow /events: then a dashboard costs the same whether one lease ends
// in a second or ten thousand. Every reply has a bounded size, and a hidden tab asks nothing.

import { Refusal, call, get, now } from "./api.js";
import { lock, state, update } from "./state.js";
import { DAY, MINUTE, SECOND } from "./words.js";

const RETRY = 5 * SECOND;
const ACTIVE_LEASES = 200;
const QUEUED_LEASES = 50;
const CLUSTER_LEASES = 100;
const ENDED_LEASES = 300;
/** As the server keeps them. */
const READING_STEP = 3 * SECOND;
export const READINGS_SPAN = 5 * MINUTE;

/** @typedef {Partial<import("./state.js").State>} News */

/** @type {(() => Promise<void>)[]} */
const feeds = [];

const isLocked = () => state.connection === "locked";

/**
 * Reads again and again. Returns a function that reads at once.
 * @param {number} pauseMs @param {() => Promise<News>} read
 */
export function feed(pauseMs, read) {
  let timer = 0;
  let latest = 0;
  async function poll() {
    clearTimeout(timer);
    const turn = ++latest;
    if (document.hidden || isLocked()) return;
    // What was read before stays on the page, and `present` tells of a server that is lost.
    const news = await read().catch(() => null);
    if (turn !== latest || isLocked()) return;
    if (news) update(news);
    timer = setTimeout(poll, news ? pauseMs : Math.min(pauseMs, RETRY));
  }
  feeds.push(poll);
  return poll;
}

export const refreshAll = () => feeds.forEach((poll) => poll());

export const refreshPresent = feed(SECOND, async () => {
  try {
    const news = await present();
    const missed = state.connection === "lost" || state.refusal !== null;
    const changed = state.connection === "live" && outline(news.devices) !== outline(state.devices);
    if (missed || changed) catchUp();
    if (news.machine.clustered && !state.machine) setTimeout(refreshCluster);
    return { ...news, connection: "live", heardAt: now(), refusal: null };
  } catch (error) {
    if (!(error instanceof Refusal)) return { connection: "lost" };
    if (error.status !== 401) return { connection: "live", heardAt: now(), refusal: error.message };
    lock();
    return {};
  }
});

async function present() {
  /** @type {[Machine, {devices: Device[]}, {leases: Lease[]}]} */
  const [machine, { devices }, { leases: active }] = await Promise.all([
    get("machine"),
    get("devices"),
    get(`leases?state=active&limit=${ACTIVE_LEASES}`),
  ]);
  /** @type {Lease[]} */
  const queued = machine.queue_length ? (await get(`leases?state=queued&limit=${QUEUED_LEASES}`)).leases : [];
  return { machine, devices, active, queued, ended: withDeparted(active), readings: withLatest(devices) };
}

/**
 * When this changes, so may the links.
 * @param {Device[]} devices
 */
const outline = (devices) => devices.map((device) => device.uuid + device.health.status).join();

function catchUp() {
  feeds.filter((poll) => poll !== refreshPresent).forEach((poll) => poll());
}

/**
 * Keeps a lease on the timeline until the next look at the ended ones.
 * @param {Lease[]} active
 */
function withDeparted(active) {
  const known = new Set([...active, ...state.ended].map((lease) => lease.id));
  const ended_at = new Date(now()).toISOString();
  const departed = state.active.filter((lease) => !known.has(lease.id));
  const ended = departed.map((lease) => ({ ...lease, state: "ended", ended_at }));
  return [...ended, ...state.ended].slice(0, 2 * ENDED_LEASES);
}

/** @param {Device[]} devices */
function withLatest(devices) {
  const step = (/** @type {Reading} */ reading) => Math.floor(Date.parse(reading.sampled_at) / READING_STEP);
  return new Map(
    devices.map(({ uuid, usage }) => {
      const kept = (state.readings.get(uuid) ?? []).slice(-READINGS_SPAN / READING_STEP);
      const last = kept.at(-1);
      return [uuid, usage && (!last || step(last) !== step(usage)) ? [...kept, usage] : kept];
    }),
  );
}

export const refreshPreview = feed(SECOND, async () => {
  if (!state.count) return { preview: null };
  try {
    return { preview: await call("POST", "placement", { count: state.count }) };
  } catch (error) {
    return { preview: error instanceof Refusal ? error.message : null };
  }
});

feed(5 * SECOND, async () => {
  try {
    await get("readyz");
    return { unready: null };
  } catch (error) {
    return { unready: error instanceof Refusal ? error.message : null };
  }
});

feed(MINUTE, async () => {
  const { owner, role } = await get("caller");
  return { owner, admin: role === "admin" };
});

// Each reading calls on every machine.
const refreshCluster = feed(5 * SECOND, async () => {
  if (!state.machine?.clustered) return { cluster: null };
  try {
    const [{ machines, warnings }, { devices }] = await Promise.all([get("cluster/machines"), get("cluster/devices")]);
    // Without etcd there is no list, and a warning says so.
    const { leases } = warnings.length ? { leases: [] } : await get(`cluster/leases?limit=${CLUSTER_LEASES}`);
    return { cluster: { machines, warnings, devices, leases } };
  } catch (error) {
    return error instanceof Refusal ? { cluster: error.message } : {};
  }
});

feed(15 * SECOND, async () => ({ peers: await get("peers") }));

feed(30 * SECOND, async () => {
  /** @type {{leases: Lease[], next: string | null}} */
  const { leases, next } = await get(`leases?state=ended&order=newest&limit=${ENDED_LEASES}`);
  return { ended: leases, endedCompleteFrom: next ? Date.parse(leases[leases.length - 1].created_at) : 0 };
});

feed(MINUTE, async () => {
  const since = new Date(now() - 7 * DAY).toISOString();
  return { usage: (await get(`usage?since=${since}`)).owners };
});

feed(READINGS_SPAN, async () => {
  /** @type {{devices: {uuid: string, readings: Reading[]}[]}} */
  const { devices } = await get("readings");
  return { readings: new Map(devices.map(({ uuid, readings }) => [uuid, readings])) };
});
