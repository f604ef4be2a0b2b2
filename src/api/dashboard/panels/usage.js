// Who used how much.

import { h } from "../dom.js";
import { name, panel, percent } from "../parts.js";

/** @param {import("../state.js").State} state */
export function usage({ usage }) {
  const title = "GPU-hours, last 7 days";
  if (!usage?.length) return panel("usage", title, null, h("p.empty", {}, usage && "Nothing has been leased."));
  const most = usage[0].gpu_hours || 1;
  const hours = (/** @type {number} */ value) => value.toFixed(most < 0.1 ? 3 : most < 10 ? 2 : most < 1000 ? 1 : 0);
  const rows = usage.map(({ owner, gpu_hours, idle_gpu_hours }) =>
    h("tr", {},
      h("th", { scope: "row" }, name({ owner, holder: null })),
      h("td.share", {},
        h("div", { "--held": percent(gpu_hours, most), "--idle": percent(idle_gpu_hours, gpu_hours || 1) }),
      ),
      h("td", {}, hours(gpu_hours)),
      h("td.faint", {}, hours(idle_gpu_hours)),
    ),
  );
  const head = h("tr.faint", {}, h("th", {}, "Owner"), h("td"), h("th", {}, "Held"), h("th", {}, "Idle"));
  const table = h("table", {}, h("thead", {}, head), h("tbody", {}, rows));
  return panel("usage", title, null, h("div.scroll", { tabindex: 0 }, table));
}
