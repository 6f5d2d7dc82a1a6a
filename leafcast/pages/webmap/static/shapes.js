// The browser's half of Shapes in shapes.py.
"use strict";

class ShapesLayer {
  static #GREY = "#b4bdc5";
  static #BATCH = 400;
  static #LANE_GAP = 0.4; // pixels

  #map;
  #data;
  #geometry;
  #spacing = 20; // pixels between the shapes in sight, by which they are sized
  #isHidden = false;
  #barred;
  #widest; // pixels, where widths show a figure
  #lanes = null; // how far right of its way each line lies, as last painted

  constructor(map, data) {
    [this.#map, this.#data] = [map, data];
    this.#geometry = new Geometry(data.geometry, map.view);
    this.count = this.#geometry.count;
    this.#barred = new Set(data.barred);
    const own = data.measures.map((each) => (each.of === null ? new Measure(each, map.time) : null));
    this.measures = data.measures.map((each, i) => own[i] ?? new (each.groups ? GroupedMeasure : Measure)(each, map.time, own[each.of]));
    this.choices = data.areDots ? [] : this.measures.filter(({ isOffered }) => isOffered);
  }

  get isShown() {
    return !this.#isHidden && (!this.choices.length || this.choices.includes(this.#map.measure));
  }

  /** Strays with no figure, such as those outside a model's area, do not widen the view. */
  get box() {
    const [measure, all] = [this.measures[0], [...Array(this.#data.isFramed ? this.count : 0).keys()]];
    const known = all.filter((i) => !Number.isNaN(measure?.at(i, this.#map.time)));
    return Geometry.union((known.length ? known : all).map((i) => this.#geometry.box(i)));
  }

  get labels() {
    return this.#data.labels;
  }

  feature(index) {
    const { labels, notes, noun, blank } = this.#data;
    const box = this.#geometry.box(index);
    const [x, y] = [(box[0] + box[2]) / 2, (box[1] + box[3]) / 2];
    return { layer: this, index, isUnnamedDot: this.#data.areDots, label: labels[index] || noun, note: notes[index], blank, box, x, y };
  }

  *paint(pen, sheet, frame) {
    const { time, measure: chosen } = this.#map;
    const measure = this.choices.includes(chosen) ? chosen : null;
    const inSight = this.#geometry.within(frame.box).length;
    this.#spacing = Math.sqrt((frame.width * frame.height) / (inSight + 1));
    if (measure?.isGrouped) this.#map.widest = this.#widest = this.#widestIn(frame);
    if (this.#data.tracks) this.#layLanes(measure, time);
    if (measure?.isGrouped) yield* this.#paintGroups(pen, sheet, measure, time);
    else yield* this.#paintClasses(pen, sheet, measure, time);
    for (const look of [Barriers.glow, Barriers.stripes]) {
      for (const i of this.#barred) {
        this.#trace(pen, sheet, i);
        look(pen, this.#widthOf(i, measure, time));
      }
    }
  }

  *#paintGroups(pen, sheet, measure, time) {
    const lines = this.#geometry.within(sheet.box).map((i) => ({ i, width: this.#widthOf(i, measure, time), ...measure.style(i) }));
    // Thin lines lie on top, where wide ones cannot hide them.
    lines.sort((one, other) => Boolean(other.isFaded) - Boolean(one.isFaded) || other.width - one.width);
    pen.lineCap = "round";
    for (const [done, { i, width, colour, isPale }] of lines.entries()) {
      this.#trace(pen, sheet, i);
      if (isPale) Object.assign(pen, { strokeStyle: "#8b949c", lineWidth: width + 1 }).stroke();
      Object.assign(pen, { strokeStyle: colour, lineWidth: width }).stroke();
      if (done % ShapesLayer.#BATCH === 0) yield;
    }
  }

  *#paintClasses(pen, sheet, measure, time) {
    const classes = new Map();
    for (const [done, i] of this.#geometry.within(sheet.box).entries()) {
      const key = 3 * ((measure?.classOf(i, time) ?? -1) + 1) + this.#geometry.dimensions[i];
      (classes.get(key) ?? classes.set(key, []).get(key)).push(i);
      if (done % 4096 === 4095) yield;
    }
    const styleOf = (key) => {
      const rank = Math.floor(key / 3) - 1;
      return { colour: measure?.scale.colours[rank], weight: measure?.scale.weights[rank] ?? -0.1, dimension: key % 3 };
    };
    for (const key of [...classes.keys()].sort((one, other) => styleOf(one).weight - styleOf(other).weight)) {
      const [members, style] = [classes.get(key), styleOf(key)];
      for (let first = 0; first < members.length; first += ShapesLayer.#BATCH) {
        const batch = members.slice(first, first + ShapesLayer.#BATCH);
        if (style.dimension) this.#paintOutlines(pen, sheet, batch, style);
        else this.#paintPoints(pen, sheet, batch, style);
        yield;
      }
    }
  }

  /** Points that have a figure carry their names, once they lie well apart. */
  write(lettering, sheet, frame) {
    if (this.#data.areDots || !this.choices.length || this.#spacing < 90) return;
    const points = this.#geometry.within(frame.box).filter((i) => !this.#geometry.dimensions[i] && this.labels[i]);
    const { picked } = this.#map;
    // Or its mark would carry the name of a neighbour.
    if (picked?.layer === this) points.sort((one, other) => (other === picked.index) - (one === picked.index));
    for (const i of points) lettering.reserve(...sheet.pixel(this.feature(i)));
    for (const i of points) {
      const [x, y] = sheet.pixel(this.feature(i));
      lettering.write(this.labels[i], x, y - 21);
    }
  }

  /** Of points that lie on each other, the one that follows the feature `after`. */
  nearest(frame, x, y, reach, after) {
    if (!this.labels.length) return null;
    const near = [];
    for (const i of this.#geometry.within(frame.around(x, y, reach + 20))) {
      const away = this.#geometry.distance(i, frame, this.#aside(i), x, y);
      // A point counts from its rim, and a polygon gives way to all that lies on it.
      const pixels = away + [-this.#radius(0.5), 0, reach][this.#geometry.dimensions[i]];
      if (pixels <= reach) near.push({ pixels, i });
    }
    const [best] = near.reverse().sort((one, other) => one.pixels - other.pixels);
    if (!best) return null;
    const stack = near.filter(({ pixels, i }) => i === best.i || (!this.#geometry.dimensions[i] && pixels < best.pixels + 1));
    const last = stack.findIndex(({ i }) => after?.layer === this && i === after.index);
    // A backdrop gives way to all that has a figure.
    const pixels = best.pixels + (this.measures.length ? 0 : 2 * reach + 20);
    return { pixels, feature: this.feature(stack[(last + 1) % stack.length].i) };
  }

  outline({ index }, frame) {
    if (!this.#geometry.dimensions[index]) return circlePath(frame.pixel(this.feature(index)), this.#radius(1) + 4);
    let path = "";
    this.#geometry.walk(index, frame, this.#aside(index), (x, y, isFirst) => (path += `${isFirst ? "M" : "L"}${x} ${y}`));
    return path;
  }

  legend() {
    const { legend, areDots, blank, barredLegend } = this.#data;
    const counted = (text, count) => `${text} (${count.toLocaleString("en")})`;
    const grey = markElement(this.#geometry.dimensions[0] ? "line" : "circle", ShapesLayer.#GREY);
    if (this.choices.includes(this.#map.measure)) {
      const { measure } = this.#map;
      let count = 0;
      for (let i = 0; i < this.count; i++) count += Number.isNaN(measure.at(i, this.#map.time));
      return [
        this.#barred.size && htmlElement("li", "", htmlElement("span", "webmap-mark striped"), counted(barredLegend, this.#barred.size)),
        count && htmlElement("li", "", grey, counted(measure.source.empty || blank, count)),
        ...(measure.entries?.(() => this.#map.repaint()) ?? []),
      ].filter(Boolean);
    }
    if (!legend) return [];
    const box = Object.assign(document.createElement("input"), { type: "checkbox", checked: !this.#isHidden });
    box.onchange = () => {
      this.#isHidden = !box.checked;
      this.#map.repaint();
    };
    const mark = areDots ? markElement("dot", "#22303c") : grey;
    return [htmlElement("li", "", htmlElement("label", "", box, mark, counted(legend, this.count)))];
  }

  #radius(weight) {
    const [least, most, share] = this.#data.areDots ? [0.6, 3.2, 1 / 16] : [1.4, 7, 1 / 5.5];
    const radius = Math.max(least, Math.min(most, this.#spacing * share));
    return this.#data.areDots ? radius : radius * (this.choices.length ? 0.85 + 0.3 * weight : 0.5);
  }

  #width(weight) {
    const isLaned = Boolean(this.#data.tracks);
    const base = Math.max(isLaned ? 0.8 : 0.5, Math.min(2.6, this.#spacing / (isLaned ? 26 : 10)));
    return weight < 0 ? Math.min(Math.max(base, 0.7), 1.5) : base * (0.9 + 1.7 * weight);
  }

  /** Lines nearly as wide as they are long would run into blots. */
  #widestIn(frame) {
    const sizes = this.#geometry.within(frame.box).map((i) => {
      const [west, south, east, north] = this.#geometry.box(i);
      return Math.hypot(east - west, north - south) / frame.perPixel;
    });
    const median = sizes.sort((one, other) => one - other)[sizes.length >> 1] ?? Infinity;
    return Math.max(4, Math.min(14, this.#spacing / 4, median / 3));
  }

  #widthOf(i, measure, time) {
    const width = measure?.isGrouped ? measure.width(i, time, this.#widest) : this.#width(measure?.scale.weights[measure.classOf(i, time)] ?? -1);
    return this.#barred.has(i) ? Math.max(width, Barriers.THINNEST) : width;
  }

  #layLanes(measure, time) {
    const [{ tracks }, taken] = [this.#data, new Map()];
    this.#lanes = Float32Array.from(tracks, (track, i) => {
      const [edge, width] = [taken.get(track) ?? ShapesLayer.#LANE_GAP, this.#widthOf(i, measure, time)];
      taken.set(track, edge + width + ShapesLayer.#LANE_GAP);
      return edge + width / 2;
    });
  }

  #aside(i) {
    return this.#lanes?.[i] ?? 0;
  }

  #trace(pen, sheet, i) {
    pen.beginPath();
    this.#geometry.walk(i, sheet, this.#aside(i), (x, y, isFirst) => (isFirst ? pen.moveTo(x, y) : pen.lineTo(x, y)));
  }

  #paintOutlines(pen, sheet, members, { colour = ShapesLayer.#GREY, weight, dimension }) {
    const isFilled = dimension === 2 && this.choices.length;
    const width = dimension === 2 ? 1 : this.#width(weight);
    Object.assign(pen, { strokeStyle: isFilled ? "#fff" : colour, fillStyle: `${colour}d8`, lineWidth: width });
    pen.lineCap = width > 2 ? "round" : "butt"; // round ends double the work
    for (const i of members) {
      this.#trace(pen, sheet, i);
      if (isFilled) pen.fill("evenodd");
      pen.stroke();
    }
  }

  #paintPoints(pen, sheet, members, { colour = ShapesLayer.#GREY, weight }) {
    const [{ areDots }, radius] = [this.#data, this.#radius(weight)];
    Object.assign(pen, { fillStyle: areDots ? "#22303c" : colour, strokeStyle: "#fff", lineWidth: 0.9 });
    for (const i of members) {
      this.#geometry.walk(i, sheet, 0, (x, y) => {
        pen.beginPath();
        pen.arc(x, y, radius, 0, 2 * Math.PI);
        pen.fill();
        if (radius > (areDots ? 1.6 : 3)) pen.stroke();
      });
    }
  }
}
