// What is wrong with the machine as a whole, or with the way to it.

import { signIn } from "../actions.js";
import { h } from "../dom.js";
import { clock } from "../words.js";

/** @param {import("../state.js").State} state */
export function notices({ connection, heardAt, refusal, unready, machine }) {
  if (connection === "locked") {
    return h("section.panel.locked", {},
      h("h2", {}, "This server needs a token"),
      h("p.faint", {}, "A reader's token shows the machine, and an admin's can change it."),
      h("button.primary", { onclick: signIn }, "Sign in"),
    );
  }
  /**
   * A tone by text, since the same cause may come by several ways.
   * @type {Map<string, string>}
   */
  const all = new Map();
  if (connection === "lost") {
    const age = heardAt ? ` This is how things stood at ${clock(heardAt)}.` : "";
    all.set(`The server does not answer.${age} Trying again…`, "bad");
  } else {
    for (const cause of [refusal, unready]) if (cause) all.set(cause, "bad");
    for (const { detail } of machine?.warnings ?? []) all.set(detail, all.get(detail) ?? "warn");
  }
  return h("div.notices", { role: "alert" }, [...all].map(([text, tone]) => h("p.note", { class: tone }, text)));
}
