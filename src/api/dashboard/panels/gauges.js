// A device's use and memory: now, and over the last minutes.

import { now } from "../api.js";
import { h } from "../dom.js";
import { READINGS_SPAN } from "../feeds.js";
import { SECOND, gib, span } from "../words.js";

const WIDTH = 100;
const HEIGHT = 30;
/** Readings further apart than this are not joined by a line. */
const BREAK = 15 * SECOND;

/** @param {Device} device @param {DeviceUsage} usage @param {Reading[]} past */
export function gauges({ memory_mib }, usage, past) {
  const { utilization_percent: use, memory_used_mib: used } = usage;
  const readings = [...past, usage];
  const age = now() - Date.parse(usage.sampled_at);
  return h("div.gauges", {},
    gauge("Use", use, "%", sparkline(readings, "utilization_percent", 100)),
    gauge("Memory", used === null ? null : gib(used), memory_mib ? ` / ${gib(memory_mib)} GiB` : " GiB",
      sparkline(readings, "memory_used_mib", memory_mib ?? Infinity)),
    age > BREAK && h("p.faint", {}, `Last sampled ${span(age)} ago`),
  );
}

/**
 * @param {string} label
 * @param {string | number | null} value
 * @param {string} unit
 * @param {import("../dom.js").Tag} chart
 */
const gauge = (label, value, unit, chart) =>
  h("div.gauge", {},
    h("span.faint", {}, label),
    value === null ? h("span.faint", {}, "unknown") : h("span", {}, h("strong", {}, value), h("span.faint", {}, unit)),
    chart,
  );

/** @param {Reading[]} readings @param {"utilization_percent" | "memory_used_mib"} field @param {number} full */
function sparkline(readings, field, full) {
  const start = now() - READINGS_SPAN;
  /** @type {string[][][]} */
  const runs = [];
  let previous = -Infinity;
  for (const { sampled_at, [field]: value } of readings) {
    const at = Date.parse(sampled_at);
    if (value === null || at < previous) continue;
    if (at - previous > BREAK) runs.push([]);
    const point = [(WIDTH * (at - start)) / READINGS_SPAN, HEIGHT - 1 - (HEIGHT - 3) * Math.min(value / full, 1)];
    runs[runs.length - 1].push(point.map((coordinate) => coordinate.toFixed(1)));
    previous = at;
  }
  const line = (/** @type {string[][]} */ run) => `M${run.join("L")}`;
  const area = (/** @type {string[][]} */ run) => `${line(run)}V${HEIGHT}H${run[0][0]}Z`;
  return h("svg.sparkline", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: "none", "aria-hidden": true },
    h("title", {}, `The last ${span(READINGS_SPAN)}`),
    h("path.area", { d: runs.map(area).join("") }),
    h("path.line", { d: runs.map(line).join("") }),
  );
}
