// A card for each device.

import { clearFault, cordon, uncordon } from "../actions.js";
import { now } from "../api.js";
import { colourOf } from "../colours.js";
import { h } from "../dom.js";
import { name, revokeButton } from "../parts.js";
import { MINUTE, SECOND, model, row, size, span, standing, who } from "../words.js";
import { gauges } from "./gauges.js";

/** A program is behind a TTL this short, and the countdown to its next renewal would mislead. */
const HEARTBEAT_S = 300;
const IDLE_NOTICED = MINUTE;

/** @typedef {import("../state.js").State} State */

/** @param {State} state */
export const cards = (state) =>
  h("section.cards", { "aria-label": "GPUs" }, state.devices.map((device) => card(device, state)));

/** @param {Device} device @param {State} state */
function card(device, { active, readings, admin }) {
  const { index, uuid, leases, usage, health } = device;
  const { word, tone } = standing(device);
  const colour = tone === "held" ? colourOf(leases[0]) : null;
  const holders = leases.map((held) => holder(held, active.find((lease) => lease.id === held.id), admin));
  const facts = row(
    usage ? usage.temperature_c !== null && `${usage.temperature_c} °C` : device.memory_mib && size(device.memory_mib),
    usage?.power_w && `${Math.round(usage.power_w)} W`,
    device.numa_node !== null && `NUMA ${device.numa_node}`,
  );
  /** @param {string} verb @param {(device: Device) => void} action */
  const button = (verb, action) =>
    admin && h("button.small", { "aria-label": `${verb} GPU ${index}`, onclick: () => action(device) }, verb);

  return h("article.card", { key: uuid, class: tone, "--tone": colour, "aria-label": `GPU ${index}` },
    h("header", {},
      h("span.index", {}, index),
      h("h3", { title: row(device.name, uuid) }, model(device)),
      h("span.badge", {}, word),
    ),
    h("ul.holders", {}, holders),
    notes(device),
    usage && gauges(device, usage, readings.get(uuid) ?? []),
    h("footer", {},
      h("span.faint", {}, facts),
      health.status === "faulty" && button("Clear fault", clearFault),
      device.cordon ? button("Uncordon", uncordon) : button("Cordon", cordon),
    ),
  );
}

/** @param {DeviceLease} held @param {Lease | undefined} lease @param {boolean} admin */
function holder(held, lease, admin) {
  const idle = (lease?.idle_s ?? 0) * SECOND;
  return h("li", { key: held.id, "--tone": colourOf(held) },
    h("div", {},
      name(held),
      h("p.faint", {},
        row(held.share_mib && `${size(held.share_mib)} share`, lease && timeLeft(lease)),
        idle >= IDLE_NOTICED && h("span.idle", {}, ` · idle for ${span(idle)}`),
      ),
    ),
    admin && revokeButton(held),
  );
}

/**
 * How long others should expect it to last.
 * @param {Lease} lease
 */
function timeLeft({ preempt_at, ends_by, granted_at, ttl_s, expires_in_s }) {
  if (preempt_at) return `preempted in ${span(Date.parse(preempt_at) - now())}`;
  const left = expires_in_s ?? 0;
  if (ttl_s > HEARTBEAT_S || left < ttl_s / 2) return `${span(left * SECOND)} left`;
  if (ends_by) return `${span(Date.parse(ends_by) - now())} left`;
  return `held for ${span(now() - Date.parse(granted_at ?? ""))}, no end set`;
}

/** @param {Device} device */
function notes({ health, cordon, state, last_lease, usage, warnings, may_time_out, available, reserved }) {
  const unleased = state === "occupied" || state === "clearing";
  const strangers = (usage?.processes ?? []).filter((process) => process.foreign || (unleased && !process.graphics));
  /** @type {[string, string | false | null | undefined][]} */
  const all = [
    ["bad", health.status === "faulty" && health.reason],
    ["warn", cordon && `Cordoned by ${cordon.by}${cordon.reason ? `: ${cordon.reason}` : ""}`],
    ["warn", last_lease && `Waiting for ${who(last_lease)} to let go`],
    ["warn", state === "occupied" && !strangers.length && "In use with no lease"],
    ["warn", strangers.map(stranger).join("\n")],
    ["warn", warnings.filter(({ code }) => code !== "foreign_process").map(({ detail }) => detail).join("\n")],
    ["quiet", may_time_out && "Its watchdog ends long kernels"],
  ];
  const shown = all.filter(([, text]) => text).map(([tone, text]) => h("p.note", { class: tone }, text));
  const outlook = reserved ? "Kept for a waiter; short jobs may fill in" : "Ready to lease";
  return h("div.notes", {}, shown, available && !shown.length && h("p.faint", {}, outlook));
}

/** @param {Process} process */
const stranger = ({ user, command, pid, memory_mib }) =>
  `No lease: ${row(user, command, `pid ${pid}`, memory_mib && size(memory_mib))}`;
