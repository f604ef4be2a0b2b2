// Who waits, and why.

import { now } from "../api.js";
import { h } from "../dom.js";
import { name, panel, revokeButton } from "../parts.js";
import { counted, row, size, span } from "../words.js";

/** @param {import("../state.js").State} state */
export function queue({ machine, queued, admin }) {
  if (!queued.length) return panel("queue", "Queue", null, h("p.empty", {}, "Nobody is waiting."));
  const all = machine?.queue_length ?? 0;
  const inOrder = [...queued].sort((a, b) => (a.queue?.position ?? 0) - (b.queue?.position ?? 0));
  return panel("queue", "Queue", all > queued.length && `The ${queued.length} that have waited longest, of ${all}`,
    h("ol.scroll", { tabindex: 0 }, inOrder.map((lease) => waiter(lease, admin))),
  );
}

/** @param {Lease} lease @param {boolean} admin */
function waiter(lease, admin) {
  const { count, share_mib, mig, priority } = lease.request;
  const wants = share_mib ? `${size(share_mib)} share` : mig ? `MIG ${mig}` : counted(count, "GPU");
  const start = lease.queue?.starts_by;
  return h("li", { key: lease.id },
    h("span.position", {}, lease.queue?.position),
    h("div", {},
      h("p.asks", {}, name(lease), h("span.badge.quiet", {}, row(wants, priority && `priority ${priority}`))),
      h("p.faint", {}, lease.queue?.reason),
    ),
    h("div.times", {},
      h("p", {}, `waited ${span(now() - Date.parse(lease.created_at))}`),
      start && h("p.faint", {}, `starts within ${span(Date.parse(start) - now())}`),
    ),
    admin && revokeButton(lease),
  );
}
