// Every machine of the cluster, and the leases that span them.

import { now } from "../api.js";
import { colourOf } from "../colours.js";
import { h } from "../dom.js";
import { name, panel } from "../parts.js";
import { counted, model, row, span, standing, who } from "../words.js";

/** @param {import("../state.js").State} state */
export function cluster({ machine, cluster }) {
  if (!machine?.clustered || cluster === null) return null;
  if (typeof cluster === "string") return panel("cluster", "Cluster", null, h("p.note.warn", {}, cluster));
  const { machines, warnings, devices, leases } = cluster;
  const free = devices.filter((device) => device.available).length;
  const away = machines.filter((it) => !it.reachable).length;
  const tally = row(
    counted(machines.length, "machine"),
    away && `${away} unreachable`,
    `${free} of ${counted(devices.length, "GPU")} available`,
  );
  const inOrder = [...leases].sort((a, b) => (a.queue?.position ?? 0) - (b.queue?.position ?? 0));
  return panel("cluster", "Cluster", tally,
    warnings.map((warning) => h("p.note.warn", {}, warning.detail)),
    h("ul.machines", {}, machines.map((it) => tile(it, devices.filter((device) => device.machine === it.name), machine.name))),
    leases.length > 0 && h("ul.spans.scroll", { tabindex: 0 }, inOrder.map(spanning)),
  );
}

/** @param {ClusterMachine} machine @param {Device[]} devices @param {string} here */
function tile(machine, devices, here) {
  const labels = Object.entries(machine.labels).map(([key, value]) => `${key}=${value}`);
  const isHere = machine.name === here;
  return h("li", { key: machine.name, class: isHere ? "here" : null },
    h("p", {},
      isHere ? h("strong", {}, machine.name) : h("a", { href: `${machine.url}/` }, machine.name),
      h("span.faint", {}, row(...labels, machine.coordinator && "coordinator")),
    ),
    machine.reachable
      ? h("p.pips", {}, devices.map(pip))
      : h("p", {}, h("span.badge.bad", { title: machine.trouble }, "unreachable")),
  );
}

/** @param {Device} device */
function pip(device) {
  const { word, tone } = standing(device);
  const title = row(`GPU ${device.index}`, model(device), word, ...device.leases.map(who));
  const colour = tone === "held" ? colourOf(device.leases[0]) : null;
  return h("span", { class: tone, "--tone": colour, title, role: "img", "aria-label": title }, device.index);
}

/** @param {ClusterLease} lease */
function spanning(lease) {
  const { queue, members, granted_at, created_at } = lease;
  const names = members.map((member) => (member.reachable ? member.machine : `${member.machine} (unreachable)`));
  return h("li", { key: lease.id, "--tone": colourOf(lease) },
    h("span.position", { class: queue ? null : "held" }, queue?.position),
    h("div", {},
      h("p.asks", {}, name(lease), h("span.badge.quiet", {}, `${lease.machines} × ${counted(lease.request.count, "GPU")}`)),
      h("p.faint", {}, queue ? queue.reason : names.join(", ")),
    ),
    h("p", {}, `${queue ? "waited" : "held"} ${span(now() - Date.parse(granted_at ?? created_at))}`),
  );
}
