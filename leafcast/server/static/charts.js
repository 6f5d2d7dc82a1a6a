// Fills the charts that charts.py made.

import { make } from "./dom.js";
import { amount, clock, volts } from "./words.js";

const DAY_MILLISECONDS = 86_400_000;
const KINDS = {
  reported: { label: "Reported", sign: "●", marker: "circle", fill: "#22303c", edge: "#22303c" },
  implied: { label: "Implied", sign: "○", marker: "circle", fill: "#ffffff", edge: "#566573" },
  unconfirmed: { label: "Unconfirmed", sign: "□", marker: "square", fill: "#ffffff", edge: "#22303c" },
  outside: { label: "Outside the band", sign: "▲", marker: "triangle", fill: "#d55e00", edge: "#d55e00" },
};

/** Bokeh's axis knows only UTC, so it is given the fleet's wall clock as if that were UTC. */
const onAxis = (time) => Date.parse(`${time.slice(0, 19)}Z`);

export async function openChart(item, element) {
  return (await Bokeh.embed.embed_item(item, element)).get_by_id(item.root_id).model;
}

/** Returns the legend's items. */
export function drawReadings(plot, { from, until, readings, expected }) {
  const byTime = new Map();
  for (const each of [...expected, ...readings]) {
    byTime.set(each.time, { ...byTime.get(each.time), ...each });
  }
  const rows = [...byTime.values()].sort((one, other) => Date.parse(one.time) - Date.parse(other.time));
  for (const row of rows) {
    const isOutside = row.source !== "implied" && (row.value < row.lower || row.value > row.upper);
    row.kind = isOutside ? "outside" : row.source;
    Object.assign(row, KINDS[row.kind ?? "reported"], notesOf(row), { anchor: row.value ?? row.mean });
  }
  plot.document.get_model_by_name("dots").size = { value: rows.length > 800 ? 2 : rows.length > 200 ? 3 : 5 };
  draw(plot, rows, [onAxis(from), onAxis(until)], ["lower", "upper", "value"], 0);
  const shown = Object.entries(KINDS).filter(([kind]) => rows.some((row) => row.kind === kind));
  return [
    expected.length > 0 && make("li", {}, make("i", { className: "band" }), "Expected, with its 90% band"),
    ...shown.map(([, { label, sign, edge }]) => make("li", {}, make("i", { style: `color: ${edge}` }, sign), label)),
  ];
}

export function drawBattery(plot, samples) {
  const rows = samples.map((each) => ({ ...each, anchor: each.volts, note: volts(each.volts) }));
  const [first, last] = [rows[0], rows.at(-1)].map(({ time }) => onAxis(time));
  const margin = Math.max(last - first, DAY_MILLISECONDS) / 50;
  const span = [Math.min(first, last - DAY_MILLISECONDS) - margin, last + margin];
  draw(plot, rows, span, ["volts"], 0.2);
}

function notesOf({ value, source, at_least: least, at_most: most, mean, lower, upper }) {
  const range = (low, high) => ` (${amount(low)} to ${amount(high)})`;
  const bounds = source === "implied" ? range(least, most) : "";
  return {
    note: source ? `${KINDS[source].label} ${amount(value)}${bounds}` : "No reading",
    expected: mean === undefined ? "" : `Expected ${amount(mean)}${range(lower, upper)}`,
  };
}

/** The frame holds all of the columns named in `heights`, and is at least `least` high. */
function draw(plot, rows, [start, end], heights, least) {
  const source = plot.document.get_model_by_name("rows");
  const placed = rows.map((row) => ({ ...row, time: onAxis(row.time), when: clock(row.time) }));
  const column = (name) => [name, placed.map((row) => row[name] ?? NaN)];
  source.data = Object.fromEntries(Object.keys(source.data).map(column));
  const values = heights.flatMap((name) => source.data[name]).filter(Number.isFinite);
  const low = values.reduce((one, other) => Math.min(one, other));
  const high = values.reduce((one, other) => Math.max(one, other));
  const margin = Math.max(0.05 * (high - low), (least - (high - low)) / 2) || 1;
  plot.x_range.setv({ start, end });
  plot.y_range.setv({ start: low - margin, end: high + margin });
}
