// The browser's half of the layer in points.py.
"use strict";

class PointsLayer {
  // Corners, for a mark of radius 1; of about equal weight.
  static #CORNERS = {
    square: [[-0.9, -0.9], [0.9, -0.9], [0.9, 0.9], [-0.9, 0.9]],
    diamond: [[0, -1.4], [1.1, 0], [0, 1.4], [-1.1, 0]],
    triangle: [[0, -1.5], [1.35, 0.9], [-1.35, 0.9]],
    cross: [
      [-0.75, -1.25], [0, -0.5], [0.75, -1.25], [1.25, -0.75], [0.5, 0], [1.25, 0.75],
      [0.75, 1.25], [0, 0.5], [-0.75, 1.25], [-1.25, 0.75], [-0.5, 0], [-1.25, -0.75],
    ],
  };
  static #NUMBERED_RADIUS = 10;
  static #MOST_NUMBERED = 60; // in sight at once

  isShown = true;
  features = [];
  #map;
  #radii = {};

  constructor(map, { categories, points }) {
    this.#map = map;
    this.categories = categories;
    this.#take(points);
  }

  /** Replace the points. Each has label, lat, lon, category and note. */
  show(points) {
    this.#take(points);
    this.#map.changed();
  }

  get box() {
    return Geometry.union(this.features.map(({ box }) => box));
  }

  feature(index) {
    return this.features[index];
  }

  /** A category's shape in its colour, to stand before text. */
  mark(key) {
    const { shape, colour } = this.categories.find((each) => each.key === key);
    return markElement(shape, colour);
  }

  legend() {
    return this.categories.flatMap(({ key, label }) => {
      const count = this.features.filter((each) => each.category === key).length;
      return count ? [htmlElement("li", "", this.mark(key), `${label} (${count.toLocaleString("en")})`)] : [];
    });
  }

  *paint(pen, sheet, frame) {
    for (const category of this.categories.toReversed()) {
      const inSight = this.#within(frame, category);
      // A rare category keeps large marks, and stands out from a crowd.
      const spacing = Math.sqrt((frame.width * frame.height) / inSight.length);
      const [least, share] = category.shows_names ? [1, 1 / 22] : [1.75, 1 / 9];
      const fitting = Math.max(least, Math.min(inSight.length > 10 ? 5.5 : 7, spacing * share));
      const radius = category.shape === "barred" ? Barriers.SIGN_RADIUS : fitting;
      const numbered = new Set(inSight.filter(({ number }) => number).slice(0, PointsLayer.#MOST_NUMBERED));
      this.#radii[category.key] = numbered.size ? PointsLayer.#NUMBERED_RADIUS : radius;
      for (const [done, each] of this.#within(sheet, category).reverse().entries()) {
        PointsLayer.#paintMark(pen, sheet.pixel(each), category, radius, numbered.has(each) && each.number);
        if (done % 512 === 511) yield;
      }
    }
  }

  write(lettering, sheet, frame) {
    for (const category of this.categories) {
      const own = this.#within(frame, category);
      for (const each of own) if (each.number || category.shape === "barred") lettering.reserve(...sheet.pixel(each));
      const spare = lettering.spare(own.length);
      for (const each of category.shows_names ? own : []) {
        const [x, y] = sheet.pixel(each);
        if (lettering.room > spare) (category.shape === "barred" ? [-24, 25] : [-13, 14]).some((down) => lettering.write(each.label, x, y + down));
      }
    }
  }

  /** A tap on a mark means that one, though smaller ones beneath it may be nearer. */
  nearest(frame, x, y, reach) {
    const near = this.features.flatMap((feature) => {
      const [left, top] = frame.pixel(feature);
      const pixels = Math.hypot(left - x, top - y) - (this.#radii[feature.category] ?? 0) - 2;
      return pixels <= reach ? [{ feature, pixels }] : [];
    });
    near.sort((one, other) => one.pixels - other.pixels);
    const hit = ({ key }) => near.find(({ feature, pixels }) => feature.category === key && pixels < 0);
    return this.categories.map(hit).find(Boolean) ?? near[0];
  }

  outline(feature, frame) {
    return circlePath(frame.pixel(feature), feature.number ? 14 : 12);
  }

  #take(points) {
    this.features = points.map((each) => {
      const { x, y } = this.#map.view.project(each.lat, each.lon);
      return { ...each, x, y, box: [x, y, x, y], layer: this };
    });
    this.labels = points.map(({ label }) => label);
  }

  #within({ box: [west, south, east, north] }, { key }) {
    return this.features.filter(({ category, x, y }) => category === key && west < x && x < east && south < y && y < north);
  }

  static #paintMark(pen, [x, y], { shape, colour }, size, number) {
    if (shape === "barred") return Barriers.sign(pen, [x, y], colour);
    const [corners, isHollow] = [PointsLayer.#CORNERS[shape], colour === "#ffffff"];
    const radius = number ? PointsLayer.#NUMBERED_RADIUS : size;
    pen.beginPath();
    if (corners) for (const [across, down] of corners) pen.lineTo(x + radius * across, y + radius * down);
    else pen.arc(x, y, radius, 0, 2 * Math.PI);
    pen.closePath();
    Object.assign(pen, { fillStyle: colour, strokeStyle: isHollow ? "#22303c" : "#fff", lineWidth: Math.min(1, radius / 2) });
    pen.fill();
    if (isHollow || radius > 2) pen.stroke();
    if (!number) return;
    pen.font = `bold ${number < 100 ? 12 : 9}px system-ui, sans-serif`;
    Object.assign(pen, { fillStyle: isHollow ? "#22303c" : "#fff", textAlign: "center", textBaseline: "middle" });
    pen.fillText(number, x, y + 1);
  }
}
