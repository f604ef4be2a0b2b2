// The machine's wiring as a picture, with leases in colour and a previewed choice lit up.

import { colourOf } from "../colours.js";
import { h } from "../dom.js";
import { RADIUS, layOut, polar } from "../graph.js";
import { panel } from "../parts.js";
import { counted, model, row, standing, who } from "../words.js";
import { chosen, preview } from "./preview.js";

/** Keeps the links of a machine with PCIe alone from looking like NVLink. */
const FULL_WIDTH_GB_PER_S = 50;

/** @typedef {import("../graph.js").Seat} Seat @typedef {import("../graph.js").Point} Point */

/** @param {import("../state.js").State} state */
export function topology(state) {
  if (!state.peers) return null;
  const graph = layOut(state.devices, state.peers);
  const { groups, seats, seatRadius, edges, hubs, broken } = graph;
  const ways = [...edges, ...hubs].sort((a, b) => b.speed - a.speed);
  const fastest = Math.max(ways[0]?.speed ?? 0, FULL_WIDTH_GB_PER_S);
  const width = (/** @type {number} */ speed) => (1 + (seatRadius / 3.2) * (speed / fastest)).toFixed(1);
  const ring = chosen(state).flatMap((uuid) => seats.filter((seat) => seat.device.uuid === uuid));

  /** @param {import("../graph.js").Way} way @param {string} d @param {string | null} colour */
  const link = ({ label, speed }, d, colour) =>
    h("path.link", { d, "stroke-width": width(speed), "--tone": colour, class: colour && "held" },
      h("title", {}, `${label}, about ${Math.round(speed)} GB/s`));

  const tall = seats.length > 2 ? RADIUS + 52 : 90;
  const picture = h("svg.picture",
    {
      viewBox: `-210 ${-tall} 420 ${2 * tall}`,
      height: 2.1 * tall,
      role: "img",
      "aria-label": describe(graph),
      class: ring.length ? "previewing" : null,
    },
    h("g", {}, groups.map((group) => band(group, groups.length, seatRadius))),
    h("g.links", {},
      edges.map((edge) => link(edge, chord(...edge.ends), colourOf(sharedLease(edge.ends)))),
      hubs.flatMap((hub) => hub.members.map((seat) => link(hub, spoke(seat, hub), colourOf(seat.device.leases[0])))),
      broken.map(({ ends }) => h("path.broken", { d: chord(...ends) }, h("title", {}, "A copy over this link failed"))),
    ),
    h("g", {}, hops(ring, graph).map((d) => h("path.hop", { d }))),
    h("g", {}, hubs.map(hubBox)),
    h("g", {}, seats.map((seat) => disc(seat, seatRadius, ring.includes(seat)))),
  );
  const kinds = ways.filter((way, place) => ways.findIndex(({ label }) => label === way.label) === place);
  const legend = h("ul.legend", {},
    kinds.map(({ label, speed }) => h("li", { "--width": `${width(speed)}px` }, `${label} ${Math.round(speed)} GB/s`)),
    broken.length > 0 && h("li.failed", {}, "failed check"),
  );
  return panel("topology", "Topology", legend, h("div.split", {}, picture, preview(state)));
}

/** @param {ReturnType<typeof layOut>} graph */
const describe = ({ seats, groups }) =>
  `${counted(seats.length, "GPU")} in ${counted(groups.length, "NUMA group")}. The peer matrix lists their links.`;

/** @param {Seat[]} ends */
const sharedLease = ([a, b]) => a.device.leases.find(({ id }) => b.device.leases.some((other) => other.id === id));

/** @param {Point} point */
const at = ({ x, y }) => `${x.toFixed(1)} ${y.toFixed(1)}`;

/** @param {Point} seat @param {Point} hub */
const spoke = (seat, hub) => `M${at(seat)}L${at(hub)}`;

/**
 * Bent towards the centre, to clear the devices between its ends.
 * @param {Point} a
 * @param {Point} b
 */
const chord = (a, b) => `M${at(a)}Q${at({ x: (a.x + b.x) * 0.3, y: (a.y + b.y) * 0.3 })} ${at(b)}`;

/**
 * The ways that a ring's traffic takes.
 * @param {Seat[]} ring
 * @param {ReturnType<typeof layOut>} graph
 */
function hops(ring, { edges, hubs }) {
  const fastestFirst = [...hubs].sort((a, b) => b.speed - a.speed);
  return ring.slice(0, ring.length > 2 ? undefined : -1).map((from, place) => {
    const to = ring[(place + 1) % ring.length];
    const joins = (/** @type {Seat[]} */ seats) => seats.includes(from) && seats.includes(to);
    const hub = !edges.some(({ ends }) => joins(ends)) && fastestFirst.find(({ members }) => joins(members));
    return hub ? spoke(from, hub) + spoke(to, hub) : chord(from, to);
  });
}

/**
 * A NUMA node, as a band behind its devices.
 * @param {{node: number | null, seats: Seat[]}} group
 * @param {number} groups
 * @param {number} seatRadius
 */
function band({ node, seats }, groups, seatRadius) {
  const [first, last] = [seats[0], seats[seats.length - 1]];
  const radius = Math.hypot(first.x, first.y);
  const width = 2 * seatRadius + 16;
  const long = Number(last.angle - first.angle > Math.PI);
  const way = groups === 1 ? "L" : `A${radius} ${radius} 0 ${long} 0 `;
  const shape = groups === 1 && seats.length > 2
    ? h("circle.band", { r: radius, "stroke-width": width })
    : h("path.band", { d: `M${at(first)}${way}${at(last)}`, "stroke-width": width });

  const angle = groups === 1 ? 0 : (first.angle + last.angle) / 2;
  const { x, y } = polar(angle, (groups === 1 && seats.length < 3 ? 0 : radius) + width / 2 + 12);
  const turn = (y > 1 ? 180 : 0) - (angle * 180) / Math.PI;
  const label = node === null ? groups > 1 && "NUMA unknown" : `NUMA ${node}`;
  const transform = `translate(${at({ x, y })}) rotate(${turn.toFixed(1)})`;
  return h("g", {}, shape, h("text.numa", { transform }, label));
}

/** @param {import("../graph.js").Hub} hub */
function hubBox(hub) {
  const title = hub.label.startsWith("NV") ? "NVSwitch" : hub.label === "PHB" ? "Host bridge" : "PCIe switch";
  return h("g.hub", { transform: `translate(${at(hub)})` },
    h("rect", { x: -44, y: -17, width: 88, height: 34, rx: 10 }),
    h("text", {}, title),
  );
}

/** @param {Seat} seat @param {number} radius @param {boolean} lit */
function disc(seat, radius, lit) {
  const { device } = seat;
  const { word, tone } = standing(device);
  const colour = tone === "held" ? colourOf(device.leases[0]) : null;
  return h("g.seat", { class: lit ? "lit" : tone, "--tone": colour, transform: `translate(${at(seat)})` },
    h("circle", { r: radius.toFixed(1) }),
    h("text", { "font-size": (radius * 0.75).toFixed(1) }, device.index),
    h("title", {}, row(`GPU ${device.index}`, model(device), word, ...device.leases.map(who))),
  );
}
