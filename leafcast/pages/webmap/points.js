// The browser's half of the layer in points.py.
"use strict";

WebMap.layerKinds.points = class Points {
  // Bokeh's shapes of one size differ in weight.
  static #WEIGHTS = { circle: 1, square: 0.9, diamond: 1.4, triangle: 1.4, cross: 1.4 };

  features = [];
  #map;
  #ring;
  #renderers;

  constructor(map, { name, categories, points }) {
    const named = (key) => map.plot.document.get_model_by_name(`${name}/${key}`);
    this.#map = map;
    this.categories = categories;
    this.#renderers = categories.map(({ key }) => named(key));
    this.#ring = map.plot.document.get_model_by_name(name);
    this.show(points);
  }

  /** Replace the points. Each has label, lat, lon, category and note. */
  show(points) {
    this.features = points.map((each) => ({ ...each, ...this.#map.project(each.lat, each.lon) }));
    this.categories.forEach(({ key, shape }, i) => {
      const own = this.features.filter((each) => each.category === key);
      const columns = ["x", "y", "label", "note"].map((name) => [name, own.map((it) => it[name])]);
      // A rare category keeps large marks, and stands out from a crowd.
      const size = Math.max(3.5, Math.min(11, 120 / Math.sqrt(own.length)));
      this.#renderers[i].glyph.size = { value: size * Points.#WEIGHTS[shape] };
      // A crowd draws far faster without outlines.
      this.#renderers[i].glyph.line_color = { value: own.length > 2000 ? null : "white" };
      this.#renderers[i].data_source.data = Object.fromEntries(columns);
    });
    this.#map.changed();
  }

  /** A category's shape in its colour, to stand before text. */
  mark(key) {
    const { shape, colour } = this.categories.find((each) => each.key === key);
    const mark = document.createElement("span");
    mark.className = `webmap-mark ${shape}`;
    mark.style.background = colour;
    return mark;
  }

  legend() {
    return this.categories.flatMap(({ key, label }, i) => {
      const count = this.#renderers[i].data_source.data.x.length;
      const item = document.createElement("li");
      item.append(this.mark(key), `${label} (${count.toLocaleString("en")})`);
      return count ? [item] : [];
    });
  }

  /** A tap on a mark means that one, though smaller ones beneath it may be nearer. */
  nearest(x, y, reach) {
    const away = (each) => Math.hypot(each.x - x, each.y - y);
    const near = this.features.filter((each) => away(each) <= reach);
    near.sort((one, other) => away(one) - away(other));
    const hit = ({ key }) => near.find((each) => each.category === key && away(each) < reach / 3);
    return this.categories.map(hit).find(Boolean) ?? near[0];
  }

  highlight(feature) {
    const own = this.features.includes(feature) ? [feature] : [];
    this.#ring.data = { x: own.map(({ x }) => x), y: own.map(({ y }) => y) };
  }
};
