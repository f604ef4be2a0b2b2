// One question at a time, in the browser's own modal dialog.

import { Refusal } from "./api.js";
import { h, render } from "./dom.js";

const dialog = /** @type {HTMLDialogElement} */ (document.getElementById("dialog"));
let asked = 0;

/**
 * Stays open, and shows the cause, if `act` fails.
 * @param {object} question
 * @param {string} question.title
 * @param {string} question.text
 * @param {string} question.verb
 * @param {boolean} [question.grave]
 * @param {import("./dom.js").Props & {label: string}} [question.field]
 * @param {(answer: string) => Promise<unknown>} question.act
 */
export function ask({ title, text, verb, grave, field, act }) {
  const key = ++asked;

  /** @param {Event} event */
  async function onsubmit(event) {
    event.preventDefault();
    try {
      await act(dialog.querySelector("input")?.value.trim() ?? "");
      dialog.close();
    } catch (error) {
      draw(error instanceof Refusal ? error.message : "The server did not answer. Try again.");
    }
  }

  /** @param {string} failure */
  function draw(failure) {
    const { label, ...input } = field ?? { label: null };
    const form = h("form", { key, onsubmit },
      h("h2", { id: "question" }, title),
      h("p", {}, text),
      label && h("label", {}, label, h("input", { autocomplete: "off", ...input })),
      h("p.failure", { role: "alert" }, failure),
      h("footer", {},
        h("button", { type: "button", onclick: () => dialog.close() }, "Cancel"),
        h("button.primary", { class: grave ? "grave" : null }, verb),
      ),
    );
    render(dialog, [form]);
  }

  draw("");
  dialog.showModal();
}
