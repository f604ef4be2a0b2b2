// What a person can do from the page. Each asks first.

import { call, setToken } from "./api.js";
import { ask } from "./dialog.js";
import { refreshAll, refreshPresent } from "./feeds.js";
import { update } from "./state.js";
import { who } from "./words.js";

/** @param {string} method @param {string} path @param {object} [body] */
const order = (method, path, body) => call(method, path, body).then(refreshPresent);

/** @param {Device} device */
export const cordon = ({ index, uuid }) =>
  ask({
    title: `Cordon GPU ${index}?`,
    text: "It gets no new leases until the cordon is lifted. Those that it has stay.",
    verb: "Cordon",
    field: { label: "Reason" },
    act: (reason) => order("PUT", `devices/${uuid}/cordon`, reason ? { reason } : {}),
  });

/** @param {Device} device */
export const uncordon = ({ index, uuid }) =>
  ask({
    title: `Lift the cordon on GPU ${index}?`,
    text: "It can be leased again at once.",
    verb: "Uncordon",
    act: () => order("DELETE", `devices/${uuid}/cordon`),
  });

/** @param {Device} device */
export const clearFault = ({ index, uuid }) =>
  ask({
    title: `Clear the fault of GPU ${index}?`,
    text: "Do this after a repair or a reset. A fault that the driver still reports stays.",
    verb: "Clear fault",
    act: () => order("DELETE", `devices/${uuid}/fault`),
  });

/** @param {Party & {id: string}} lease */
export const revoke = (lease) =>
  ask({
    title: "Revoke this lease?",
    text: `The lease of ${who(lease)} ends now, all of it. A job under lessor run is stopped.`,
    verb: "Revoke",
    grave: true,
    act: () => order("DELETE", `leases/${lease.id}?force=true`),
  });

/** @param {string} mode */
export const setMode = (mode) =>
  ask({
    title: `Switch to ${mode} mode?`,
    text:
      `Requests that name no mode ${mode === "safe" ? "never get" : "may also get"} a GPU ` +
      "whose watchdog ends long kernels. Leases already granted stay.",
    verb: "Switch",
    act: () => order("PUT", "mode", { mode }),
  });

/** @param {string | null} token */
function startOver(token) {
  setToken(token);
  update({ connection: "connecting" });
  refreshAll();
}

export const signIn = () =>
  ask({
    title: "Sign in",
    text: "An admin makes tokens with lessor token. This one is kept until you close the tab.",
    verb: "Sign in",
    field: { label: "Token", type: "password", required: "", pattern: "\\s*[!-~]+\\s*" },
    act: (token) => call("GET", "caller", undefined, token).then(() => startOver(token)),
  });

export const signOut = () => startOver(null);
