// The browser's half of WebMap. It is no module, so that a page on disk can inline it.
"use strict";

/**
 * A layer has `features`, each with label, note, x and y; `legend()`, which gives list items;
 * `nearest(x, y, reach)`; and `highlight(feature)`. It calls `changed()` when they change.
 */
class WebMap {
  static layerKinds = {};
  static #RADIUS = 6378137;
  static #FINGER_PIXELS = 22;
  static #SCALE_PIXELS = 110;
  static #NARROWEST_METRES = 600;
  static #MOST_FOUND = 8;

  /** Called with the feature that a tap or a search has picked. */
  onpick = () => {};
  layers = {};
  #element;
  #middleLon = null;
  #isFramed = false;
  #isDue = false;

  /** `element` is the figure that the template made. */
  static async open(element) {
    const { plot, layers } = JSON.parse(element.querySelector("script").textContent);
    const views = await Bokeh.embed.embed_item(plot, element.querySelector(".webmap-plot"));
    return new WebMap(element, views.get_by_id(plot.root_id).model, layers);
  }

  constructor(element, plot, layers) {
    this.#element = element;
    this.plot = plot;
    for (const each of layers) this.layers[each.name] = new WebMap.layerKinds[each.kind](this, each);
    this.#connectView();
    this.#connectSearch();
    plot.on_event("tap", ({ x, y }) => this.#tapped(x, y));
    this.changed();
  }

  /** To Web Mercator, on the side of the 180th meridian where the first position was. */
  project(lat, lon) {
    this.#middleLon ??= lon;
    const east = lon - 360 * Math.round((lon - this.#middleLon) / 360);
    const north = (Math.max(-85, Math.min(85, lat)) * Math.PI) / 180;
    return {
      x: (WebMap.#RADIUS * east * Math.PI) / 180,
      y: WebMap.#RADIUS * Math.asinh(Math.tan(north)),
    };
  }

  set date(text) {
    this.#part("date").textContent = text;
  }

  /** The view stays as it is, once there has been something to frame. */
  changed() {
    const legend = Object.values(this.layers).flatMap((layer) => layer.legend());
    this.#part("legend").replaceChildren(...legend);
    if (!this.#isFramed) this.showAll();
  }

  showAll() {
    const features = this.#features();
    if (!features.length) return;
    const [[west, east], [south, north]] = ["x", "y"].map((axis) =>
      features.reduce(
        ([low, high], each) => [Math.min(low, each[axis]), Math.max(high, each[axis])],
        [Infinity, -Infinity],
      ),
    );
    const { width, height } = this.#size();
    const across = Math.max(east - west, WebMap.#NARROWEST_METRES);
    const perPixel = 1.25 * Math.max(across / width, (north - south) / height);
    this.#look((west + east) / 2, (south + north) / 2, perPixel);
    this.#isFramed = true;
  }

  /** Mark a feature and say what it is; null clears that. */
  select(feature) {
    for (const layer of Object.values(this.layers)) layer.highlight(feature);
    const text = feature ? [feature.label, feature.note].filter(Boolean).join(": ") : "";
    if (this.#part("picked").textContent !== text) this.#part("picked").textContent = text;
  }

  /** Pan to a feature, if it is out of sight. */
  reveal({ x, y }) {
    const holds = (range, value) => range.start < value && value < range.end;
    if (!holds(this.plot.x_range, x) || !holds(this.plot.y_range, y)) {
      this.#look(x, y, this.#view().perPixel);
    }
  }

  #part(name) {
    return this.#element.querySelector(`.webmap-${name}`);
  }

  #features() {
    return Object.values(this.layers).flatMap((layer) => layer.features);
  }

  #size() {
    const { clientWidth, clientHeight } = this.#part("plot");
    return { width: clientWidth || 1, height: clientHeight || 1 };
  }

  #view() {
    const { x_range: across, y_range: up } = this.plot;
    const perPixel = (across.end - across.start) / this.#size().width;
    return { x: (across.start + across.end) / 2, y: (up.start + up.end) / 2, perPixel };
  }

  #look(x, y, perPixel) {
    const { width, height } = this.#size();
    const around = (at, pixels) => ({
      start: at - (perPixel * pixels) / 2,
      end: at + (perPixel * pixels) / 2,
    });
    this.plot.x_range.setv(around(x, width));
    this.plot.y_range.setv(around(y, height));
  }

  #connectView() {
    const moved = () => {
      if (this.#isDue) return;
      this.#isDue = true;
      requestAnimationFrame(() => {
        this.#keepShape();
        this.#drawScale();
        this.#isDue = false;
      });
    };
    for (const range of [this.plot.x_range, this.plot.y_range]) range.change.connect(moved);
    new ResizeObserver(moved).observe(this.#part("plot"));
    this.#part("all").onclick = () => this.showAll();
    for (const button of this.#element.querySelectorAll("[data-zoom]")) {
      button.onclick = () => {
        const { x, y, perPixel } = this.#view();
        this.#look(x, y, Math.min(Math.max(perPixel * button.dataset.zoom, 0.2), 1e5));
      };
    }
    this.#element.querySelector("[type=checkbox]").onchange = ({ target }) => {
      this.plot.document.get_model_by_name("basemap").visible = target.checked;
      this.#part("credit").hidden = !target.checked;
    };
  }

  /** Bokeh keeps the ranges when the frame changes shape, which would stretch the map. */
  #keepShape() {
    const { x, y, perPixel } = this.#view();
    const { start, end } = this.plot.y_range;
    const stretch = (end - start) / this.#size().height / perPixel;
    if (Math.abs(stretch - 1) > 0.01) this.#look(x, y, perPixel);
  }

  /** Bokeh's own bar would show Mercator's metres, which at 60° north are half a real one. */
  #drawScale() {
    const { y, perPixel } = this.#view();
    const onGround = perPixel / Math.cosh(y / WebMap.#RADIUS);
    const most = onGround * WebMap.#SCALE_PIXELS;
    const power = 10 ** Math.floor(Math.log10(most));
    const metres = power * ([5, 2].find((step) => step * power <= most) ?? 1);
    const bar = this.#part("scale");
    bar.hidden = !this.#isFramed;
    bar.style.width = `${metres / onGround}px`;
    bar.textContent = metres < 1000 ? `${+metres.toPrecision(1)} m` : `${metres / 1000} km`;
  }

  #tapped(x, y) {
    const reach = WebMap.#FINGER_PIXELS * this.#view().perPixel;
    const found = Object.values(this.layers).map((layer) => layer.nearest(x, y, reach));
    const feature = found.findLast(Boolean);
    if (feature) this.#pick(feature);
  }

  #pick(feature) {
    this.select(feature);
    this.onpick(feature);
  }

  #connectSearch() {
    const [input, list] = this.#part("search").children;
    const choice = (feature) =>
      Object.assign(document.createElement("button"), {
        textContent: feature.label,
        onclick: () => {
          list.hidden = true;
          const near = (3 * WebMap.#NARROWEST_METRES) / this.#size().width;
          this.#look(feature.x, feature.y, Math.min(this.#view().perPixel, near));
          this.#pick(feature);
        },
      });
    input.oninput = () => {
      const wanted = WebMap.folded(input.value.trim());
      const found = this.#features()
        .filter((each) => WebMap.folded(each.label).includes(wanted))
        .sort((one, other) => one.label.length - other.label.length);
      const none = Object.assign(document.createElement("div"), { textContent: "Nothing found" });
      const choices = found.slice(0, WebMap.#MOST_FOUND).map(choice);
      list.replaceChildren(...(choices.length ? choices : [none]));
      list.hidden = !wanted;
    };
    input.onkeydown = ({ key }) => {
      if (key === "Enter" && !list.hidden) list.querySelector("button")?.click();
      if (key === "Escape") list.hidden = true;
    };
    document.addEventListener("pointerdown", ({ target }) => {
      if (!this.#part("search").contains(target)) list.hidden = true;
    });
  }

  /** For searches that mind neither case nor accents. */
  static folded(text) {
    return text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();
  }
}
