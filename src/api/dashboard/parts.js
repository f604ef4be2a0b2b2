// Pieces that several panels use.

import { revoke } from "./actions.js";
import { h } from "./dom.js";
import { who } from "./words.js";

/** @typedef {import("./dom.js").Child} Child */

/**
 * @param {string} name Its class.
 * @param {string} title
 * @param {Child} aside Beside the title.
 * @param {...(Child | Child[])} content
 */
export const panel = (name, title, aside, ...content) =>
  h("section.panel", { class: name, "aria-label": title },
    h("header", {}, h("h2", {}, title), h("div.aside", {}, aside)),
    ...content,
  );

/**
 * A row of buttons, of which at most one is pressed.
 * @template T
 * @param {string} label
 * @param {[T, string | number][]} options Each value with its text.
 * @param {T} chosen
 * @param {(value: T) => void} choose
 */
export const choice = (label, options, chosen, choose) =>
  h("div.choice", { role: "group", "aria-label": label },
    options.map(([value, text]) =>
      h("button", { "aria-pressed": value === chosen, onclick: () => choose(value) }, text),
    ),
  );

/**
 * `bdi` keeps a name's writing direction from reordering what is around it.
 * @param {Party} party
 */
export const name = (party) => h("bdi.name", { title: who(party) }, who(party));

/** @param {Party & {id: string}} lease */
export const revokeButton = (lease) =>
  h("button.small", { "aria-label": `Revoke the lease of ${who(lease)}`, onclick: () => revoke(lease) }, "Revoke");

/** @param {number} part @param {number} whole */
export const percent = (part, whole) => `${((100 * part) / whole).toFixed(2)}%`;
