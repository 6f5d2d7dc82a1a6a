// The browser's half of groups.py: colours say whose a line is, and widths how much it carries.
"use strict";

class GroupedMeasure extends Measure {
  static THINNEST = 1; // pixels
  static #FADED = "#d9dee2";
  static #PALE = 200; // of 255: a brighter colour needs a rim, on this ground

  #data;
  #alone = -1; // the group that the legend has singled out

  constructor(data, start, source) {
    super(data, start, source);
    this.#data = data;
    this.isGrouped = true;
  }

  at(place, time, kind = 0) {
    return this.source.at(place, time, kind);
  }

  /** `widest` is for the largest figure of all times. */
  width(place, time, widest) {
    const { groups, members, top } = this.#data;
    const share = groups[members[place]].is_thin ? 0 : this.at(place, time) / top || 0;
    return Math.max(GroupedMeasure.THINNEST, widest * share);
  }

  style(place) {
    const group = this.#data.members[place];
    if (this.#alone >= 0 && group !== this.#alone) return { colour: GroupedMeasure.#FADED, isFaded: true };
    const { colour } = this.#data.groups[group];
    return { colour, isPale: GroupedMeasure.#isPale(colour) };
  }

  /** Strokes of some round figures. They follow the zoom by `--webmap-widest`. */
  legend() {
    const { samples, top } = this.#data;
    const strokes = samples.map((value) => {
      const stroke = htmlElement("i", "");
      stroke.style.height = `max(${GroupedMeasure.THINNEST}px, ${value / top} * var(--webmap-widest))`;
      return htmlElement("span", "", stroke, value.toLocaleString("en", { maximumFractionDigits: 8 }));
    });
    return [htmlElement("div", "webmap-unit", `Width, ${this.unit}`), htmlElement("div", "webmap-widths", ...strokes)];
  }

  /** A list item for each group. A press singles it out, as many colours are hard to tell apart. */
  entries(onchange) {
    const buttons = this.#data.groups.map(({ label, colour, is_thin }) => {
      const mark = markElement(is_thin ? "line" : `route${GroupedMeasure.#isPale(colour) ? " hollow" : ""}`, colour);
      return Object.assign(htmlElement("button", "", mark, label), { type: "button", title: "Show only this one" });
    });
    const press = () => buttons.forEach((button, i) => (button.ariaPressed = i === this.#alone));
    buttons.forEach((button, i) => {
      button.onclick = () => {
        this.#alone = this.#alone === i ? -1 : i;
        press();
        onchange();
      };
    });
    press();
    return buttons.map((button) => htmlElement("li", "webmap-group", button));
  }

  static #isPale(colour) {
    const [red, green, blue] = [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
    return 0.3 * red + 0.59 * green + 0.11 * blue > GroupedMeasure.#PALE;
  }
}
