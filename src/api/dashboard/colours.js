// A colour for each active lease, which it keeps on every panel for as long as it lasts.

/** `--lease-0` and on, in theme.css. */
const COLOURS = 8;

/** @type {Map<string, number>} */
const given = new Map();

/**
 * Gives each new lease the colour that is used least.
 * @param {string[]} ids
 */
export function assignColours(ids) {
  const active = new Set(ids);
  for (const id of given.keys()) if (!active.has(id)) given.delete(id);
  const uses = new Array(COLOURS).fill(0);
  for (const colour of given.values()) uses[colour]++;
  for (const id of [...active].sort()) {
    if (given.has(id)) continue;
    const colour = uses.indexOf(Math.min(...uses));
    given.set(id, colour);
    uses[colour]++;
  }
}

/**
 * A value for `--tone`; null if there is no such lease.
 * @param {{id: string} | undefined} lease
 */
export const colourOf = (lease) => (lease && given.has(lease.id) ? `var(--lease-${given.get(lease.id)})` : null);
