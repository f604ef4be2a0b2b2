// Who had which device when, over the last day.

import { now } from "../api.js";
import { colourOf } from "../colours.js";
import { h } from "../dom.js";
import { choice, panel, percent } from "../parts.js";
import { update } from "../state.js";
import { DAY, HOUR, MINUTE, clock, row, span, who } from "../words.js";

/** Each span that can be shown, with its name and the time between two marks. */
const SPANS = [
  { ms: 10 * MINUTE, name: "10m", step: 2 * MINUTE },
  { ms: HOUR, name: "1h", step: 10 * MINUTE },
  { ms: 6 * HOUR, name: "6h", step: HOUR },
  { ms: DAY, name: "24h", step: 4 * HOUR },
];
/** Shares of one device lie in rows of their own, up to this many. */
const ROWS = 4;
const CUT_SHORT = ["expired", "revoked", "preempted"];

/** @typedef {{lease: Lease, from: number, to: number}} Stay */

/** @param {import("../state.js").State} state */
export function timeline({ devices, active, ended, endedCompleteFrom, spanMs }) {
  const end = now();
  const stays = [...new Map([...active, ...ended].map((lease) => [lease.id, lease])).values()]
    .map((lease) => ({
      lease,
      from: Date.parse(lease.granted_at ?? ""),
      to: lease.ended_at ? Date.parse(lease.ended_at) : end,
    }))
    .filter(({ from, to }) => from && to > end - DAY)
    .sort((a, b) => a.from - b.from);
  if (!stays.length) return panel("timeline", "Timeline", null, h("p.empty", {}, "No leases in the last day."));

  const shown = SPANS.find(({ ms }) => ms >= (spanMs ?? end - stays[0].from)) ?? SPANS[SPANS.length - 1];
  const start = end - shown.ms;
  const place = (/** @type {number} */ moment) => percent(Math.max(moment - start, 0), shown.ms);
  const marks = [];
  const zone = new Date(end).getTimezoneOffset() * MINUTE;
  // A label at the very edge would be cut off.
  const margin = shown.step / 4;
  const lastMark = end - margin - ((end - margin - zone) % shown.step);
  for (let at = lastMark; at > start + margin; at -= shown.step) marks.push(at);

  const lanes = devices.map(({ index, uuid }) => {
    const own = stays.filter(({ lease, to }) => to > start && lease.devices.some((device) => device.uuid === uuid));
    const rows = stack(own);
    return h("div.lane", {},
      h("span.faint", {}, index),
      h("div.track", { "--rows": Math.max(0, ...rows) + 1 }, own.map((stay, n) => bar(stay, rows[n], place))),
    );
  });
  return panel("timeline", "Timeline",
    choice("Span", SPANS.map(({ ms, name }) => [ms, name]), shown.ms, (ms) => update({ spanMs: ms })),
    h("div.lanes", {}, h("div.marks", {}, marks.map((at) => h("span", { "--from": place(at) }, clock(at)))), lanes),
    endedCompleteFrom > start &&
      h("p.faint", {}, `Leases asked for before ${clock(endedCompleteFrom)} that have ended are too many to show.`),
  );
}

/**
 * The first row in which each stay overlaps no other.
 * @param {Stay[]} stays In the order of their starts.
 */
function stack(stays) {
  /** @type {number[]} */
  const busyUntil = [];
  return stays.map(({ lease, from, to }) => {
    if (!lease.request.share_mib) return 0;
    const free = busyUntil.findIndex((until) => until <= from);
    const row = free < 0 ? Math.min(busyUntil.length, ROWS - 1) : free;
    busyUntil[row] = Math.max(busyUntil[row] ?? 0, to);
    return row;
  });
}

/** @param {Stay} stay @param {number} level @param {(moment: number) => string} place */
function bar({ lease, from, to }, level, place) {
  const look = lease.ended_at ? (CUT_SHORT.includes(lease.state) ? "cut" : null) : "held";
  const title = row(who(lease), `from ${clock(from)} for ${span(to - from)}`, lease.state);
  const style = { "--from": place(from), "--to": place(to), "--row": level, "--tone": colourOf(lease) };
  return h("div.stay", { class: look, title, ...style }, h("bdi", {}, who(lease)));
}
