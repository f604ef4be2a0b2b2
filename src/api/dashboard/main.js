// Lays the panels out, and draws them again whenever the state changes.

import { assignColours } from "./colours.js";
import { h, render } from "./dom.js";
import { refreshAll } from "./feeds.js";
import { cards } from "./panels/cards.js";
import { cluster } from "./panels/cluster.js";
import { header } from "./panels/header.js";
import { matrix } from "./panels/matrix.js";
import { notices } from "./panels/notices.js";
import { queue } from "./panels/queue.js";
import { summary } from "./panels/summary.js";
import { timeline } from "./panels/timeline.js";
import { topology } from "./panels/topology.js";
import { usage } from "./panels/usage.js";
import { changes, state } from "./state.js";
import { row } from "./words.js";

/** In the page's order. Each is a function of the state. */
const PANELS = [summary, cluster, cards, topology, matrix, queue, usage, timeline];

const page = /** @type {HTMLElement} */ (document.getElementById("page"));
let frame = 0;

function draw() {
  const { machine, devices, connection, refusal } = state;
  const elsewhere = typeof state.cluster === "string" ? [] : state.cluster?.devices ?? [];
  assignColours([...devices, ...elsewhere].flatMap((device) => device.leases.map((lease) => lease.id)));
  document.title = row(machine?.name, "lessor");
  const stale = connection === "lost" || refusal !== null;
  render(page, [
    header(state),
    h("main", { class: stale ? "stale" : null }, notices(state), machine ? PANELS.map((panel) => panel(state)) : []),
  ]);
}

changes.addEventListener("change", () => {
  cancelAnimationFrame(frame);
  frame = requestAnimationFrame(draw);
});
document.addEventListener("visibilitychange", refreshAll);
draw();
refreshAll();
