// Where each device and link goes in the picture of the topology.
//
// Devices sit on a circle, NUMA node by NUMA node, so no link passes through a device whatever
// the wiring. A crowd whose members all reach each other alike is drawn as spokes to one hub.

export const RADIUS = 150;
/** Up to four GPUs are wired to each other directly. More need a switch. */
const LARGEST_MESH = 4;
/** Between two NUMA nodes, in places on the circle. */
const GAP = 0.45;
/** The way between devices that have nothing better goes without saying. */
const IMPLIED = ["X", "NODE", "SYS"];

/**
 * @typedef {{x: number, y: number}} Point
 * @typedef {Point & {device: Device, slot: number, angle: number}} Seat
 * @typedef {{label: string, speed: number}} Way
 * @typedef {Way & {ends: [Seat, Seat]}} Edge
 * @typedef {Way & Point & {members: Seat[]}} Hub
 */

/**
 * Anticlockwise from the top.
 * @param {number} angle
 * @param {number} radius
 * @returns {Point}
 */
export const polar = (angle, radius) => ({ x: -Math.sin(angle) * radius, y: -Math.cos(angle) * radius });

/** @param {Device[]} devices @param {PeerMatrix} peers */
export function layOut(devices, peers) {
  const slots = new Map(peers.devices.map(({ uuid }, slot) => [uuid, slot]));
  const known = devices.filter(({ uuid }) => slots.has(uuid));
  const nodes = [...new Set(known.map((device) => device.numa_node))];
  nodes.sort((a, b) => (a ?? Infinity) - (b ?? Infinity));
  const gap = nodes.length > 1 ? GAP : 0;
  const step = (2 * Math.PI) / (known.length + gap * nodes.length);

  let place = 0;
  const groups = nodes.map((node, before) => ({
    node,
    seats: known.filter((device) => device.numa_node === node).map((device) => {
      const angle = (place++ + 0.5 + gap * (before + 0.5)) * step;
      return { device, slot: slots.get(device.uuid) ?? 0, angle, ...polar(angle, known.length > 1 ? RADIUS : 0) };
    }),
  }));
  const seats = groups.flatMap((group) => group.seats);
  return { groups, seats, seatRadius: Math.min(23, step * RADIUS * 0.36), ...wire(seats, peers) };
}

/** @param {Seat[]} seats @param {PeerMatrix} peers */
function wire(seats, peers) {
  const pairs = seats.flatMap((a, place) => seats.slice(place + 1).map((b) => edge(a, b, peers)));
  const drawn = pairs.filter(({ label }) => label && !IMPLIED.includes(label));
  const linked = new Set(drawn.flatMap(({ ends: [a, b] }) => [`${a.slot} ${b.slot}`, `${b.slot} ${a.slot}`]));
  /** @type {Hub[]} */
  const hubs = [];
  /** @type {Edge[]} */
  const edges = [];
  for (const alike of clusters(drawn)) {
    const members = [...new Set(alike.flatMap(({ ends }) => ends))];
    const { label } = alike[0];
    const whole = label.startsWith("NV")
      ? alike.length === (members.length * (members.length - 1)) / 2
      : members.every((a) => members.every((b) => a === b || linked.has(`${a.slot} ${b.slot}`)));
    if (members.length > LARGEST_MESH && whole) {
      const speed = Math.max(...alike.map((way) => way.speed));
      hubs.push({ label, speed, members, ...middle(members, seats.length) });
    } else {
      edges.push(...alike);
    }
  }
  const failed = (/** @type {Seat} */ a, /** @type {Seat} */ b) => peers.checks[a.slot][b.slot]?.status === "failed";
  return { hubs, edges, broken: pairs.filter(({ ends: [a, b] }) => failed(a, b) || failed(b, a)) };
}

/**
 * A pair counts as its slower direction.
 * @param {Seat} a
 * @param {Seat} b
 * @param {PeerMatrix} peers
 * @returns {Edge}
 */
function edge(a, b, { links, gb_per_s }) {
  const speed = Math.min(gb_per_s[a.slot][b.slot] ?? 0, gb_per_s[b.slot][a.slot] ?? 0);
  return { ends: [a, b], label: links[a.slot][b.slot] ?? "", speed };
}

/**
 * The sets of edges that have one label and touch.
 * @param {Edge[]} edges
 */
function clusters(edges) {
  /** @type {{seats: Set<Seat>, edges: Edge[]}[]} */
  let found = [];
  for (const next of edges) {
    const touched = found.filter(
      ({ seats, edges }) => edges[0].label === next.label && next.ends.some((end) => seats.has(end)),
    );
    const [home = { seats: new Set(), edges: [] }, ...others] = touched;
    for (const joining of [next, ...others.flatMap((other) => other.edges)]) {
      home.edges.push(joining);
      joining.ends.forEach((end) => home.seats.add(end));
    }
    found = [home, ...found.filter((cluster) => !touched.includes(cluster))];
  }
  return found.map((cluster) => cluster.edges);
}

/**
 * A hub of most of the machine is at its centre.
 * @param {Seat[]} members
 * @param {number} all
 * @returns {Point}
 */
function middle(members, all) {
  const pull = members.length > all / 2 ? 0 : 0.65 / members.length;
  const sum = (/** @type {"x" | "y"} */ axis) => members.reduce((total, seat) => total + seat[axis], 0);
  return { x: sum("x") * pull, y: sum("y") * pull };
}
