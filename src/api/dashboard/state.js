// All that the page shows. Panels read it, and change it only through `update`.

const blank = () => ({
  /** @type {"connecting" | "live" | "lost" | "locked"} */
  connection: "connecting",
  /** When the server last answered. */
  heardAt: 0,
  /**
   * Why the server will not describe its machine.
   * @type {string | null}
   */
  refusal: null,
  /**
   * Why it grants nothing.
   * @type {string | null}
   */
  unready: null,
  /** The name that the server knows us by. */
  owner: "",
  admin: false,

  /** @type {Machine | null} */
  machine: null,
  /** @type {Device[]} */
  devices: [],
  /** @type {PeerMatrix | null} */
  peers: null,
  /**
   * By UUID, oldest first.
   * @type {Map<string, Reading[]>}
   */
  readings: new Map(),
  /** @type {Lease[]} */
  active: [],
  /** @type {Lease[]} */
  queued: [],
  /** @type {Lease[]} */
  ended: [],
  /** Leases from before this time were too many to read. */
  endedCompleteFrom: 0,
  /** @type {OwnerUsage[] | null} */
  usage: null,

  /**
   * Or why it cannot be shown.
   * @type {Cluster | string | null}
   */
  cluster: null,

  /** How many devices "what would I get" asks for; 0 if it is off. */
  count: 0,
  /**
   * The choice, or why there is none.
   * @type {PlacementPreview | string | null}
   */
  preview: null,
  /**
   * The timeline's span; null fits it to the leases.
   * @type {number | null}
   */
  spanMs: null,
});

/** @typedef {ReturnType<typeof blank>} State */

/** @type {State} */
export const state = blank();

/** Fires `change`. */
export const changes = new EventTarget();

/** @param {Partial<State>} news */
export function update(news) {
  Object.assign(state, news);
  changes.dispatchEvent(new Event("change"));
}

/** Forgets all that was read, since the reader may no longer see it. */
export const lock = () => update({ ...blank(), connection: "locked" });
