// The browser's half of measures.py: figures, their classes, their words and their legend.
"use strict";

class Measure {
  #figures;
  #inTime;
  #start;
  #doubt;
  #form;
  #sign;

  /** `source` is the measure that this one is worked out from, if it has no figures of its own. */
  constructor({ title, unit, decimals, isSigned, isOffered = true, empty, scale, figures, series, doubt }, start, source) {
    Object.assign(this, { title, unit, scale, isSigned, isOffered, empty });
    [this.#figures, this.#start, this.#doubt] = [figures, start, doubt];
    this.#inTime = series && seriesReader(series);
    this.#sign = { signDisplay: isSigned ? "exceptZero" : "negative" };
    this.#form = new Intl.NumberFormat("en", { ...this.#sign, minimumFractionDigits: decimals, maximumFractionDigits: decimals });
    this.source = source ?? this;
    this.hasTime = source?.hasTime ?? Boolean(series);
    this.tolerance = series?.tolerance;
    this.hasInterval = figures?.length === 3;
  }

  /** Kinds 1 and 2 are the interval's ends. At the slider's start, figures are the table's own. */
  at(place, time, kind = 0) {
    if (this.#doubt) {
      const [{ source }, { floor }] = [this, this.#doubt];
      if (source.isEmpty(place, time)) return NaN;
      const reach = (source.at(place, time, 2) - source.at(place, time, 1)) / 2;
      return floor ? (100 * reach) / Math.max(source.at(place, time), floor) : reach;
    }
    return this.#inTime && time !== this.#start ? this.#inTime(place, kind, time) : this.#figures[kind][place];
  }

  /** Where nothing was seen no interval was worked out, and 0 to 0 would claim certainty. */
  isEmpty(place, time) {
    return Boolean(this.empty) && this.at(place, time, 2) === 0;
  }

  /** -1 where there is no figure. */
  classOf(place, time) {
    const [value, { breaks }] = [this.at(place, time), this.scale];
    if (Number.isNaN(value)) return -1;
    let found = 0;
    while (found < breaks.length && value >= breaks[found]) found++;
    return found;
  }

  number(value) {
    return this.#form.format(value);
  }

  text(place, time) {
    const value = this.at(place, time);
    if (value === Infinity) return "no limit";
    return `${this.#doubt ? "±" : ""}${this.number(value)}${this.unit.startsWith("%") ? "" : " "}${this.unit}`;
  }

  interval(place, time) {
    return `90% interval: ${[1, 2].map((kind) => this.number(this.at(place, time, kind))).join(" to ")}`;
  }

  /** A bar of the colours, with each break under its joint. */
  legend() {
    const { breaks, colours } = this.scale;
    const worded = (notation) => breaks.map((each) => each.toLocaleString("en", { ...this.#sign, notation, maximumFractionDigits: 8 }));
    const limits = worded(worded("standard").some((each) => each.length > 6) ? "compact" : "standard");
    const steps = colours.map((colour, i) => {
      const limit = limits[i - 1];
      const step = htmlElement("span", "", limit && htmlElement("span", "", limit.replace("-", "−")));
      step.style.borderColor = colour;
      return step;
    });
    const unit = `${this.#doubt ? "± " : ""}${this.unit}`;
    return [htmlElement("div", "webmap-unit", `${this.title}, ${unit}`), htmlElement("div", "webmap-steps", ...steps)];
  }
}
