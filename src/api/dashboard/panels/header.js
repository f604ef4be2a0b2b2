// Which machine this is, whether the page is live, and the mode.

import { setMode, signIn, signOut } from "../actions.js";
import { hasToken } from "../api.js";
import { h } from "../dom.js";
import { choice } from "../parts.js";
import { row } from "../words.js";

const CONNECTION = {
  connecting: ["Connecting", "quiet"],
  live: ["Live", "good"],
  lost: ["Offline", "bad"],
  locked: ["Locked", "warn"],
};

/** @param {import("../state.js").State} state */
export function header({ machine, connection, owner, admin }) {
  const [word, tone] = CONNECTION[connection];
  return h("header.top", {},
    h("img", { src: "assets/icon.svg", alt: "", width: 28, height: 28 }),
    h("div.title", {},
      h("h1", {}, machine?.name ?? "lessor"),
      machine && h("p.faint", {}, versions(machine)),
    ),
    machine?.simulated && h("span.badge.warn", { title: "These GPUs do not exist." }, "Simulated machine"),
    h("span.connection", { class: tone, role: "status" }, word),
    h("nav", {},
      machine && (admin ? modeSwitch(machine.mode) : h("span.badge.quiet", {}, `${machine.mode} mode`)),
      h("a", { href: "docs" }, "API"),
      hasToken() && h("button", { onclick: signOut }, `Sign out ${owner}`.trim()),
      !hasToken() && !admin && h("button", { onclick: signIn }, "Sign in"),
    ),
  );
}

/** @param {Machine} machine */
const versions = ({ version, driver_version, cuda_version }) =>
  row(`lessor ${version}`, driver_version && `driver ${driver_version}`, cuda_version && `CUDA ${cuda_version}`);

/** @param {string} mode */
const modeSwitch = (mode) =>
  choice("Mode", [["safe", "Safe"], ["unsafe", "Unsafe"]], mode, (chosen) => chosen !== mode && setMode(chosen));
