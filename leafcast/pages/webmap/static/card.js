// What is said of one feature: its name, its figures, and their course over the slider's times.
"use strict";

class MapCard {
  static #CHART = { width: 300, height: 112, top: 14, bottom: 96 };

  /** The chosen measure comes first, with its interval. */
  static facts({ layer, index, label, note, blank, facts = [] }, { measure: chosen, time, timeline }) {
    const lead = MapCard.#lead(layer, chosen);
    const isKnown = (measure) => !Number.isNaN(measure.at(index, time));
    const isBounded = (measure) => measure.hasInterval && !measure.isEmpty(index, time);
    const others = (layer.measures ?? []).filter((each) => each !== lead && !each.isGrouped && isKnown(each));
    const line = (kind, text) => text && htmlElement("div", `webmap-${kind}`, text);
    const when = (measure) => {
      const isRounded = measure.tolerance && time !== timeline.start;
      return timeline.labels[time] + (isRounded ? `, rounded by up to ${Math.round(100 * measure.tolerance)}%` : "");
    };
    const told = (each) => `${each.title}: ${each.text(index, time)}${isBounded(each) ? ` (${each.interval(index, time)})` : ""}`;
    const [alike, unlike] = [true, false].map((isSame) => others.filter((each) => (each.hasTime === lead.hasTime) === isSame));
    return [
      line("name", label),
      line("note", note),
      ...facts.map((each) => line("other", each)),
      line("when", lead?.hasTime ? when(lead) : unlike.length && timeline.whole),
      line("figure", lead && (isKnown(lead) ? `${lead.isSigned ? `${lead.title}: ` : ""}${lead.text(index, time)}` : blank)),
      line("interval", lead && isBounded(lead) && isKnown(lead) && lead.interval(index, time)),
      ...alike.map((each) => line("other", told(each))),
      line("when", unlike.length && (lead.hasTime ? timeline.whole : when(unlike[0]))),
      ...unlike.map((each) => line("other", told(each))),
    ].filter(Boolean);
  }

  /** A click on the chart calls `ontime`. */
  static chart({ layer, index }, { measure: chosen, time, timeline }, ontime) {
    const timed = [MapCard.#lead(layer, chosen), ...(layer.measures ?? [])].filter((each) => each?.hasTime);
    const measure = timed.find((each) => each.hasInterval) ?? timed[0];
    if (!measure) return [];
    // One in the same unit is drawn beside it.
    const rival = timed.find((each) => each.source === each && each !== measure && each.unit === measure.unit);
    const beside = rival ? timeline.labels.map((_, at) => rival.at(index, at)) : [];
    const { width, height, top, bottom } = MapCard.#CHART;
    const kinds = measure.hasInterval ? [0, 1, 2] : [0];
    const [mean, lower, upper] = kinds.map((kind) => timeline.labels.map((_, at) => measure.at(index, at, kind)));
    const known = [...mean, ...beside, ...(lower ?? []), ...(upper ?? [])].filter(Number.isFinite);
    if (!known.length) return [];
    const [least, high] = [Math.min(...known), Math.max(...known)];
    const low = least > 0.6 * high ? least : Math.min(least, 0);
    const x = (at) => ((at + 0.5) * width) / mean.length;
    const y = (value) => bottom - ((bottom - top) * (value - low)) / (high - low || 1);
    const points = (values) => values.flatMap((value, at) => (Number.isFinite(value) ? [`${x(at)},${y(value)}`] : []));
    const text = (words, left, base) => svgElement("text", { x: left, y: base }, words);
    const rule = (left, kind) => svgElement("path", { class: kind, d: `M${left} ${top}V${bottom + 3}` });
    const ticks = timeline.ticks.filter(([at, words]) => x(at - 0.5) + 6 * words.length < width);
    const chart = svgElement(
      "svg",
      { class: "webmap-chart", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": `${measure.title} over time` },
      svgElement("path", { class: "grid", d: `M0 ${top}H${width}M0 ${bottom}H${width}` }),
      ...ticks.flatMap(([at, words]) => [rule(x(at - 0.5), "grid"), text(words, x(at - 0.5) + 2, height - 3)]),
      svgElement("polygon", { points: lower ? [...points(upper), ...points(lower).reverse()].join(" ") : "" }),
      svgElement("polyline", { points: points(mean).join(" ") }),
      svgElement("polyline", { class: "rival", points: points(beside).join(" ") }),
      rule(x(time), "now"),
      text(`Top of chart: ${measure.number(high)} ${measure.unit}`, 0, top - 4),
      text(low ? measure.number(low) : "", 2, bottom - 3),
    );
    chart.onclick = ({ clientX }) => {
      const box = chart.getBoundingClientRect();
      ontime(Math.min(Math.floor(((clientX - box.left) / box.width) * mean.length), mean.length - 1));
    };
    return rival ? [chart, htmlElement("div", "webmap-note", `Blue: ${measure.title}. Orange: ${rival.title}.`)] : [chart];
  }

  static #lead(layer, chosen) {
    return layer.measures?.includes(chosen) ? chosen.source : layer.measures?.[0]?.source;
  }
}
