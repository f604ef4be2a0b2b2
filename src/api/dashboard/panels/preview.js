// "What would I get": the choice for a count of devices, and the reason for it.

import { colourOf } from "../colours.js";
import { h } from "../dom.js";
import { refreshPreview } from "../feeds.js";
import { choice, name } from "../parts.js";
import { update } from "../state.js";
import { row } from "../words.js";

/** Beyond this many, only powers of two and the whole machine are offered. */
const EVERY_COUNT = 8;

/** @typedef {import("../state.js").State} State */

/**
 * The UUIDs of the previewed devices, in ring order.
 * @param {State} state
 */
export const chosen = ({ preview }) =>
  preview && typeof preview === "object" ? preview.devices.map((device) => device.uuid) : [];

/** @param {State} state */
export function preview({ devices, count, preview }) {
  const counts = devices
    .map((_, place) => place + 1)
    .filter((n) => n <= EVERY_COUNT || n === devices.length || Number.isInteger(Math.log2(n)));
  /** @param {number} picked */
  function pick(picked) {
    update({ count: picked === count ? 0 : picked });
    refreshPreview();
  }
  return h("div.preview", {},
    h("h3", {}, "What would I get?"),
    choice("How many GPUs", counts.map((n) => [n, n]), count, pick),
    h("div.answer", { "aria-live": "polite" }, answer(preview)),
    h("ul.key", { "aria-label": "Leases" }, leases(devices)),
  );
}

/**
 * What the colours in the picture stand for.
 * @param {Device[]} devices
 */
function leases(devices) {
  const all = new Map(devices.flatMap((device) => device.leases).map((lease) => [lease.id, lease]));
  return [...all.values()].map((lease) => {
    const held = devices.filter((device) => device.leases.some(({ id }) => id === lease.id));
    return h("li", { "--tone": colourOf(lease) }, name(lease), h("span.faint", {}, indices(held)));
  });
}

/** @param {DeviceId[]} devices */
const indices = (devices) => devices.map((device) => device.index).join(", ");

/** @param {State["preview"]} preview */
function answer(preview) {
  if (preview === null) {
    return h("p.faint", {}, "Pick a count to see which GPUs a request would get now, and why. Nothing is leased.");
  }
  if (typeof preview === "string") return h("p.note.warn", {}, preview);
  const { devices, placement: { reason, cpus, nics } } = preview;
  return [
    h("p.choice-made", {}, `GPU${devices.length > 1 ? "s" : ""} ${indices(devices)}`),
    h("p", {}, reason),
    h("p.faint", {}, row(cpus && `CPUs ${cpus}`, nics.join(", "))),
    h("code", {}, `lessor run -n ${devices.length} -- …`),
  ];
}
