// The browser's half of WebMap. Its scripts are no modules, so that a page on disk can inline them.
"use strict";

/**
 * A layer has `isShown`, and any of: `box`; `*paint(pen, sheet, frame)`, which yields between short
 * spells of work; `write(lettering, sheet, frame)`; `legend()`, which gives list items; `choices` of
 * measures; and, to be found and picked, `labels`, `feature(index)`, `nearest(frame, x, y, reach, after)`
 * and `outline(feature, frame)`.
 */
class WebMap {
  static layerKinds = { points: PointsLayer, shapes: ShapesLayer, streets: StreetsLayer };
  static #REACH_PIXELS = { tap: 16, hover: 8 };
  static #KEY_PIXELS = 80;

  /** Called with the feature that a tap or a search has picked. */
  onpick = () => {};
  /** Called when the time or the measure has changed. */
  onchange = () => {};
  layers = {};
  #element;
  #painter;
  #picked = null;
  #marked = { found: [], picked: [], hovered: [] };

  /** `element` is the figure that the template made. It gets the map as `webmap`. */
  static async open(element) {
    const { plot, layers, ...rest } = JSON.parse(element.querySelector("script").textContent);
    const views = await Bokeh.embed.embed_item(plot, element.querySelector(".webmap-plot"));
    element.webmap = new WebMap(element, views.get_by_id(plot.root_id).model, await unpacked(layers), rest);
    return element.webmap;
  }

  constructor(element, plot, layers, { timeline, hasOsmRoads, focus }) {
    this.#element = element;
    this.timeline = timeline;
    this.time = timeline?.start ?? 0;
    this.view = new MapView(plot, this.#part("plot"), this.#part("scale"));
    for (const each of layers) this.layers[each.name] = new WebMap.layerKinds[each.kind](this, each);
    this.#painter = new Painter(this.#part("paint"), this.view, this.#all);
    this.view.onmove = () => {
      this.#painter.moved();
      this.#hover(null);
    };
    new MapSearch(this.#part("search"), this.#all, (features) => this.#found(features));
    this.#connectPointer(plot);
    this.#connectKeys();
    this.#connectBasemap(plot, hasOsmRoads);
    this.#connectMeasures();
    if (focus) this.view.fit(focus.flatMap(([lon, lat]) => Object.values(this.view.project(lat, lon))), 1.3);
    this.changed();
  }

  get picked() {
    return this.#picked;
  }

  set date(text) {
    this.#part("date").textContent = text;
  }

  /** The pixels of the widest line, for the legend's strokes. */
  set widest(pixels) {
    this.#part("key").style.setProperty("--webmap-widest", `${pixels}px`);
  }

  /** The view stays as it is, once there has been something to frame. */
  changed() {
    this.#part("legend").replaceChildren(...this.#all.toReversed().flatMap((layer) => layer.legend?.() ?? []));
    this.#part("key").replaceChildren(...(this.measure?.legend() ?? []));
    this.#part("time").hidden = !this.measure?.hasTime;
    this.#part("clock").textContent = this.#part("slider").ariaValueText = this.timeline?.labels[this.time];
    if (!this.view.isFramed) this.showAll();
    this.select(this.#picked?.layer.isShown ? this.#picked : null, this.#marked.found);
    this.repaint();
    this.onchange();
  }

  repaint() {
    this.#painter.repaint();
  }

  showAll() {
    this.view.fit(this.#box, this.measure ? 1.1 : 1.25);
  }

  /** Mark a feature and say what it is; null clears that. `kin` are the rest of its street. */
  select(feature, kin = []) {
    this.#picked = feature;
    Object.assign(this.#marked, { picked: feature ? [feature] : [], found: feature ? kin : [] });
    const parts = feature ? [...MapCard.facts(feature, this), ...MapCard.chart(feature, this, (at) => this.#setTime(at))] : [];
    const fresh = htmlElement("div", "", ...parts);
    // A screen reader would repeat it each time that a living page is refreshed.
    if (fresh.innerHTML !== this.#part("picked").innerHTML) this.#part("picked").replaceChildren(...parts);
    this.#part("card").hidden = !feature;
    this.#mark();
  }

  /** Pan to a feature, if it is out of sight. */
  reveal({ x, y }) {
    const { box, perPixel } = this.view.sheet;
    if (x < box[0] || y < box[1] || x > box[2] || y > box[3]) this.view.look(x, y, perPixel);
  }

  get #all() {
    return Object.values(this.layers);
  }

  get #box() {
    return Geometry.union(this.#all.flatMap(({ box }) => (box ? [box] : [])));
  }

  #part(name) {
    return this.#element.querySelector(`.webmap-${name}`);
  }

  #connectPointer(plot) {
    const area = this.#part("plot");
    area.onpointermove = ({ pointerType, buttons, clientX, clientY }) => {
      if (pointerType === "touch" || buttons) return;
      const { left, top } = area.getBoundingClientRect();
      const at = [clientX - left, clientY - top];
      this.#hover(this.#nearest(...at, WebMap.#REACH_PIXELS.hover), at);
    };
    area.onpointerleave = () => this.#hover(null);
    let last = [NaN, NaN];
    const tapped = (at, isDouble) => {
      const [x, y] = this.view.sheet.pixel(at);
      // Bokeh calls any two quick taps a double one, however far apart.
      if (isDouble && Math.hypot(x - last[0], y - last[1]) < WebMap.#REACH_PIXELS.tap) return this.view.zoom(0.5, at);
      last = [x, y];
      const feature = this.#nearest(x, y, WebMap.#REACH_PIXELS.tap, this.#picked);
      if (feature) this.#pick(feature);
      else if (this.measure) this.select(null);
    };
    plot.on_event("tap", (at) => tapped(at, false));
    plot.on_event("doubletap", (at) => tapped(at, true));
    this.#part("all").onclick = () => this.showAll();
    for (const button of this.#element.querySelectorAll("[data-zoom]")) {
      button.onclick = () => this.view.zoom(button.dataset.zoom);
    }
  }

  #connectKeys() {
    this.#part("frame").onkeydown = (event) => {
      const { x, y, perPixel } = this.view.sheet;
      const step = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] }[event.key];
      const factor = { "+": 0.5, "=": 0.5, "-": 2 }[event.key];
      if (event.ctrlKey || event.metaKey || event.altKey || !(step || factor)) return;
      event.preventDefault();
      if (factor) return this.view.zoom(factor);
      const metres = WebMap.#KEY_PIXELS * perPixel;
      this.view.look(x + metres * step[0], y + metres * step[1], perPixel);
    };
    this.#element.addEventListener("keydown", ({ key }) => key === "Escape" && this.measure && this.select(null));
  }

  #connectBasemap(plot, hasOsmRoads) {
    this.#part("credit").hidden = !hasOsmRoads;
    this.#part("basemap").onchange = ({ target: { checked } }) => {
      plot.document.get_model_by_name("basemap").visible = checked;
      this.#part("credit").hidden = !(checked || hasOsmRoads);
      this.#part("refusal").hidden = !(checked && location.protocol === "file:");
    };
  }

  #connectMeasures() {
    const measures = this.#all.toReversed().flatMap((layer) => layer.choices ?? []);
    const buttons = measures.map(({ title }) => Object.assign(htmlElement("button", "", title), { type: "button" }));
    const choose = (chosen) => {
      this.measure = measures[chosen];
      buttons.forEach((button, i) => (button.ariaPressed = i === chosen));
    };
    buttons.forEach((button, i) => (button.onclick = () => (choose(i), this.changed())));
    choose(0);
    // A page without measures says itself what is picked, and when no more.
    Object.assign(this.#part("close"), { hidden: !this.measure, onclick: () => this.select(null) });
    this.#part("switch").append(...(buttons.length > 1 ? buttons : []));
    const slider = Object.assign(this.#part("slider"), { max: (this.timeline?.labels.length ?? 1) - 1, value: this.time });
    slider.oninput = () => this.#setTime(slider.valueAsNumber);
  }

  #setTime(time) {
    this.time = this.#part("slider").value = time;
    this.changed();
  }

  #nearest(x, y, reach, after) {
    const frame = this.view.sheet;
    const found = this.#all.map((layer) => layer.isShown && layer.nearest?.(frame, x, y, reach, after)).filter(Boolean);
    const [best, next] = found.reverse().sort((one, other) => one.pixels - other.pixels).map(({ feature }) => feature);
    const street = best?.isUnnamedDot && next?.layer.labels[next.index];
    return street ? { ...best, note: `At ${street} · ${best.note}` } : best;
  }

  #hover(feature, at) {
    const tip = this.#part("tip");
    this.#marked.hovered = feature ? [feature] : [];
    this.#mark();
    tip.hidden = !feature;
    if (!feature) return;
    tip.replaceChildren(...MapCard.facts(feature, this));
    const { width, height } = this.view.sheet;
    const beside = (point, size, room) => `${Math.max(0, point + 14 + size < room ? point + 14 : point - 14 - size)}px`;
    Object.assign(tip.style, { left: beside(at[0], tip.offsetWidth, width), top: beside(at[1], tip.offsetHeight, height) });
  }

  #mark() {
    const frame = this.view.sheet;
    for (const path of this.#part("marks").children) {
      const outline = this.#marked[path.dataset.of].map((each) => each.layer.outline(each, frame)).join("");
      if (path.getAttribute("d") !== outline) path.setAttribute("d", outline);
    }
  }

  /** Of a street's pieces, the one with the highest figure is picked. */
  #found(features) {
    const figure = ({ layer, index }) => layer.measures?.[0]?.at(index, this.time) || 0;
    const box = Geometry.union(features.map((each) => each.box));
    // A lone point is shown with some of its surroundings.
    const [west, south, east, north] = this.#box;
    const reach = box[0] === box[2] ? Math.min(Math.max(east - west, north - south, 8000) / 16, 3000) : 0;
    this.view.fit(box.map((side, i) => side + (i < 2 ? -reach : reach)), 1.6);
    const best = features.reduce((one, other) => (figure(other) > figure(one) ? other : one));
    this.#pick(best, features.length > 1 ? features.slice(0, 1000) : []);
  }

  #pick(feature, kin) {
    this.#hover(null);
    this.select(feature, kin);
    if (feature.box[0] === feature.box[2]) this.repaint(); // for a point's name
    if (this.measure) this.#part("card").scrollIntoView({ block: "nearest" });
    this.onpick(feature);
  }
}
