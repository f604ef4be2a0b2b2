// The machine in four figures.

import { now } from "../api.js";
import { h } from "../dom.js";
import { counted, span, standing } from "../words.js";

/** @param {import("../state.js").State} state */
export function summary({ machine, devices, queued }) {
  const free = devices.filter((device) => device.available).length;
  const held = devices.filter((device) => device.leases.length);
  const leases = new Set(held.flatMap((device) => device.leases.map((lease) => lease.id))).size;
  const waiting = machine?.queue_length ?? 0;
  const troubles = devices.map(trouble).filter(Boolean);
  const tally = [...new Set(troubles)].map((word) => `${troubles.filter((other) => other === word).length} ${word}`);
  return h("dl.summary", {},
    figure("Available", free, `of ${counted(devices.length, "GPU")}`, free ? "good" : null),
    figure("Leased", held.length, leases ? `in ${counted(leases, "lease")}` : ""),
    figure("Waiting", waiting, queued.length ? `the longest for ${span(now() - Date.parse(queued[0].created_at))}` : ""),
    figure("Need attention", troubles.length, tally.join(", "), troubles.includes("faulty") ? "bad" : troubles.length ? "warn" : null),
  );
}

/** @param {Device} device */
function trouble(device) {
  const { word, tone } = standing(device);
  if (tone === "bad" || (tone === "warn" && word !== "clearing")) return word;
  if (device.cordon) return "cordoned";
  return device.warnings.length ? "misused" : null;
}

/** @param {string} label @param {number} value @param {string} remark @param {string | null} [tone] */
const figure = (label, value, remark, tone) =>
  h("div", { class: tone }, h("dt", {}, label), h("dd", {}, h("strong", {}, value), " ", h("span.faint", {}, remark)));
