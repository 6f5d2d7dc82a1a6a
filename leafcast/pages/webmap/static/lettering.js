// Names on the map. The first to ask for a spot gets it.
"use strict";

class Lettering {
  static #CELL = 8;
  static #REPEAT_PIXELS = 380;
  static #APART_PIXELS = 50; // where they are crowded
  static #PIXELS_A_NAME = 11000;

  #pen;
  #apart = 0;
  #taken = new Set();
  #places = new Map();

  constructor(pen, sheet, frame) {
    this.#pen = pen;
    const [left, top] = [(sheet.width - frame.width) / 2, (sheet.height - frame.height) / 2];
    /** The part of the sheet that is in sight. */
    this.box = [left, top, left + frame.width, top + frame.height];
    /** How many more names it should take. */
    this.room = (frame.width * frame.height) / Lettering.#PIXELS_A_NAME;
    pen.font = "12px system-ui, sans-serif";
    Object.assign(pen, { textAlign: "center", textBaseline: "middle", lineWidth: 3.5 });
    Object.assign(pen, { strokeStyle: "#fffffff0", fillStyle: "#22303c" });
  }

  get written() {
    return [...this.#places.keys()];
  }

  /** The room to leave. From afar a few names say where one is, and more would hide the colours. */
  spare(candidates) {
    const isCrowded = candidates > 3.5 * this.room;
    this.#apart = isCrowded ? Lettering.#APART_PIXELS : 0;
    return isCrowded ? 0.65 * this.room : 0;
  }

  /** Keep names off a mark. */
  reserve(x, y) {
    for (const cell of this.#cells(x, y, 0, 6)) this.#taken.add(cell);
  }

  /** Centred on x and y. Says whether there was room. */
  write(text, x, y, angle = 0) {
    const [[left, top, right, bottom], half] = [this.box, this.#pen.measureText(text).width / 2];
    const [across, down] = [Math.cos(angle), Math.sin(angle)].map((share) => Math.abs(share) * half + 5);
    if (x - across < left || x + across > right || y - down < top || y + down > bottom) return false;
    const earlier = this.#places.get(text) ?? [];
    const isNear = (places, pixels) => places.some(([x0, y0]) => Math.hypot(x - x0, y - y0) < pixels);
    if (isNear(earlier, Lettering.#REPEAT_PIXELS) || isNear([...this.#places.values()].flat(), this.#apart)) return false;
    const cells = this.#cells(x, y, angle, half);
    if (cells.some((cell) => this.#taken.has(cell))) return false;
    for (const cell of cells) this.#taken.add(cell);
    this.#places.set(text, [...earlier, [x, y]]);
    this.room--;
    const pen = this.#pen;
    pen.save();
    pen.translate(x, y);
    pen.rotate(angle);
    pen.strokeText(text, 0, 0);
    pen.fillText(text, 0, 0);
    pen.restore();
    return true;
  }

  #cells(x, y, angle, half) {
    const [cos, sin, cells] = [Math.cos(angle), Math.sin(angle), []];
    const cell = (at) => Math.floor(at / Lettering.#CELL);
    for (let along = -half; along <= half + 2; along += Lettering.#CELL / 2) {
      for (const aside of [-6, 0, 6]) {
        cells.push(cell(x + along * cos - aside * sin) * 4096 + cell(y + along * sin + aside * cos));
      }
    }
    return cells;
  }
}

/** The browser's half of StreetNames in shapes.py: each name runs beside a straight stretch. */
class StreetsLayer {
  static #ASIDE_PIXELS = 9;

  isShown = true;
  #geometry;
  #names;

  constructor(map, { geometry, names }) {
    this.#geometry = new Geometry(geometry, map.view);
    this.#names = names;
  }

  write(lettering, sheet, frame) {
    const inSight = this.#geometry.within(frame.box);
    const spare = lettering.spare(inSight.length);
    for (const street of inSight) {
      if (lettering.room <= spare) return;
      const [name, stretches] = [this.#names[street], []];
      const shortest = 30 + 2.5 * name.length;
      let from;
      this.#geometry.walk(street, sheet, 0, (x, y, isFirst) => {
        if (!isFirst && Math.hypot(x - from[0], y - from[1]) > shortest) {
          stretches.push(StreetsLayer.#clipped(from, [x, y], lettering.box));
        }
        from = [x, y];
      });
      const long = stretches.filter(({ length }) => length > shortest);
      for (const { at, angle, length } of long.sort((one, other) => other.length - one.length)) {
        const [dx, dy] = [Math.sin(angle), -Math.cos(angle)].map((share) => share * StreetsLayer.#ASIDE_PIXELS);
        const shares = length > 3 * shortest ? [0.5, 0.3, 0.7, 0.15, 0.85] : [0.5];
        shares.map(at).some(([x, y]) => lettering.write(name, x + dx, y + dy, angle));
      }
    }
  }

  /** What a box holds of a stretch, with the angle at which text on it stands upright. */
  static #clipped(from, to, box) {
    const move = [to[0] - from[0], to[1] - from[1]];
    let [first, last] = [0, 1];
    for (const axis of [0, 1]) {
      const ends = [box[axis], box[axis + 2]].map((side) => (side - from[axis]) / (move[axis] || 1e-9));
      [first, last] = [Math.max(first, Math.min(...ends)), Math.min(last, Math.max(...ends))];
    }
    return {
      length: (last - first) * Math.hypot(...move),
      angle: Math.atan(move[1] / (move[0] || -1e-9)),
      at: (share) => from.map((start, axis) => start + (first + share * (last - first)) * move[axis]),
    };
  }
}
