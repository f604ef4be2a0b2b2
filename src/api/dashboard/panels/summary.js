// The machine in four figures.

import { now } from "../api.js";
import { h } from "../dom.js";
import { MINUTE, counted, row, span, standing } from "../words.js";

/** As for the queue: after this long, a process has stayed behind. */
const LONG_CLEARING = MINUTE;

/** @param {import("../state.js").State} state */
export function summary({ machine, devices, queued, ended }) {
  const free = devices.filter((device) => device.available).length;
  const reserved = devices.filter((device) => device.available && device.reserved).length;
  const held = devices.filter((device) => device.leases.length);
  const leases = new Set(held.flatMap((device) => device.leases.map((lease) => lease.id))).size;
  const longest = queued.length ? `the longest for ${span(now() - Date.parse(queued[0].created_at))}` : "";
  return h("dl.summary", {},
    figure("Available", free, row(`of ${counted(devices.length, "GPU")}`, reserved && `${reserved} reserved`),
      free > reserved ? "good" : null),
    figure("Leased", held.length, leases ? `in ${counted(leases, "lease")}` : ""),
    figure("Waiting", machine?.queue_length ?? 0, longest),
    attention(devices.flatMap((device) => trouble(device, ended) ?? [])),
  );
}

/** @param {string[]} troubles */
function attention(troubles) {
  const kinds = [...new Set(troubles)];
  const tally = kinds.map((kind) => `${troubles.filter((other) => other === kind).length} ${kind}`);
  const tone = kinds.includes("faulty") ? "bad" : kinds.length ? "warn" : null;
  return figure("Need attention", troubles.length, (kinds.length > 1 ? tally : kinds).join(", "), tone);
}

/** @param {Device} device @param {Lease[]} ended */
function trouble(device, ended) {
  const { word, tone } = standing(device);
  const vacatedAt = ended.find((lease) => lease.id === device.last_lease?.id)?.ended_at;
  const isPassing = word === "clearing" && !(vacatedAt && now() - Date.parse(vacatedAt) >= LONG_CLEARING);
  if (tone === "bad" || (tone === "warn" && !isPassing)) return word;
  if (device.cordon) return "cordoned";
  return device.warnings.length ? "misused" : null;
}

/** @param {string} label @param {number} value @param {string} remark @param {string | null} [tone] */
const figure = (label, value, remark, tone) =>
  h("div", { class: tone }, h("dt", {}, label), h("dd", {}, h("strong", {}, value), " ", h("span.faint", {}, remark)));
