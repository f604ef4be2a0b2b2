// Every link, as nvidia-smi labels it.

import { h } from "../dom.js";
import { panel, percent } from "../parts.js";
import { row } from "../words.js";
import { chosen } from "./preview.js";

/** With more columns than this, the labels get smaller. */
const ROOMY = 10;

/** @param {import("../state.js").State} state */
export function matrix(state) {
  const { peers } = state;
  if (!peers || peers.devices.length < 2) return null;
  const lit = peers.devices.map(({ uuid }) => chosen(state).includes(uuid));
  const fastest = peers.gb_per_s.flat().reduce((/** @type {number} */ most, speed) => Math.max(most, speed ?? 0), 100);
  const heading = (/** @type {number} */ slot, /** @type {string} */ scope) =>
    h("th", { scope, class: lit[slot] ? "lit" : null }, peers.devices[slot].index);

  /** @param {number} from @param {number} to */
  const cell = (from, to) => {
    if (from === to) return h("td.self");
    const [label, speed, check] = [peers.links[from][to], peers.gb_per_s[from][to], peers.checks[from][to]];
    const failed = check?.status === "failed";
    const access = peers.access[from][to];
    const facts = row(
      `GPU ${peers.devices[from].index} to ${peers.devices[to].index}`,
      access ? "peer access" : "no peer access",
      speed && `about ${Math.round(speed)} GB/s`,
      check && `check ${check.status}`,
      check?.gb_per_s && `${Math.round(check.gb_per_s)} GB/s measured`,
    );
    const look = [failed ? "failed" : !access && "indirect", lit[from] && lit[to] && "lit"].filter(Boolean).join(" ");
    const heat = percent(speed ?? 0, fastest);
    return h("td", { class: look, title: facts, "--heat": heat }, failed ? "failed" : label ?? "?");
  };

  const slots = [...peers.devices.keys()];
  return panel("matrix", "Peer matrix", "Filled: peer access. Stronger is faster.",
    h("div.scroll", { tabindex: 0 },
      h("table", { class: slots.length > ROOMY ? "dense" : null },
        h("thead", {}, h("tr", {}, h("td.corner"), slots.map((to) => heading(to, "col")))),
        h("tbody", {}, slots.map((from) => h("tr", {}, heading(from, "row"), slots.map((to) => cell(from, to))))),
      ),
    ),
  );
}
