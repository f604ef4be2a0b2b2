// Who waits, and why.

import { now } from "../api.js";
import { h } from "../dom.js";
import { name, panel, revokeButton } from "../parts.js";
import { counted, row, size, span } from "../words.js";

/** @param {import("../state.js").State} state */
export function queue({ machine, devices, queued, admin }) {
  if (!queued.length) return panel("queue", "Queue", null, h("p.empty", {}, "Nobody is waiting."));
  const all = machine?.queue_length ?? 0;
  const inOrder = [...queued].sort((a, b) => (a.queue?.position ?? 0) - (b.queue?.position ?? 0));
  return panel("queue", "Queue", all > queued.length && `The ${queued.length} that have waited longest, of ${all}`,
    h("ol.scroll", { tabindex: 0 }, inOrder.map((lease) => waiter(lease, devices, admin))),
  );
}

/**
 * With the GPUs or the model that it names, or it would seem to wait beside GPUs that are free.
 * @param {Lease["request"]} request @param {Device[]} all
 */
function wants({ count, devices, model, share_mib, mig, priority }, all) {
  const indices = devices?.map((uuid) => all.find((device) => device.uuid === uuid)?.index ?? "?");
  const named = indices && `GPU${count > 1 ? "s" : ""} ${indices.join(", ")}`;
  const part = share_mib ? `${size(share_mib)} share` : mig && `MIG ${mig}`;
  return row(row(part, named) || counted(count, "GPU"), model, priority && `priority ${priority}`);
}

/** @param {Lease} lease @param {Device[]} devices @param {boolean} admin */
function waiter(lease, devices, admin) {
  const start = lease.queue?.starts_by;
  return h("li", { key: lease.id },
    h("span.position", {}, lease.queue?.position),
    h("div", {},
      h("p.asks", {}, name(lease), h("span.badge.quiet", {}, wants(lease.request, devices))),
      h("p.faint", {}, lease.queue?.reason),
    ),
    h("div.times", {},
      h("p", {}, `waited ${span(now() - Date.parse(lease.created_at))}`),
      start && h("p.faint", {}, `starts within ${span(Date.parse(start) - now())}`),
    ),
    admin && revokeButton(lease),
  );
}
