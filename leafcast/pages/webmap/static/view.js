// Which part of the world is in the frame. Bokeh's ranges hold that, and its tools move them.
"use strict";

/** A rectangle of pixels that is laid on the world. */
class Sheet {
  constructor(x, y, perPixel, width, height) {
    Object.assign(this, { x, y, perPixel, width, height });
    this.west = x - (perPixel * width) / 2;
    this.north = y + (perPixel * height) / 2;
    this.box = [this.west, 2 * y - this.north, 2 * x - this.west, this.north];
  }

  pixel({ x, y }) {
    return [(x - this.west) / this.perPixel, (this.north - y) / this.perPixel];
  }

  /** The world's box around a pixel. */
  around(left, top, pixels) {
    const [x, y] = [this.west + left * this.perPixel, this.north - top * this.perPixel];
    return new Sheet(x, y, this.perPixel, 2 * pixels, 2 * pixels).box;
  }

  equals(other) {
    return ["x", "y", "perPixel", "width", "height"].every((key) => this[key] === other?.[key]);
  }
}

class MapView {
  static #RADIUS = 6378137;
  static #SCALE_PIXELS = 110;
  static #NARROWEST_METRES = 600;

  /** Called at most once a frame. */
  onmove = () => {};
  isFramed = false;
  #plot;
  #bar;
  #size;
  #middleLon = null;
  #isDue = false;

  constructor(plot, element, bar) {
    this.#plot = plot;
    this.#bar = bar;
    const measure = () => (this.#size = [element.clientWidth || 1, element.clientHeight || 1]);
    measure();
    for (const range of [plot.x_range, plot.y_range]) range.change.connect(() => this.#moved());
    new ResizeObserver(() => (measure(), this.#moved())).observe(element);
  }

  /** To Web Mercator, on the side of the 180th meridian where the first position was. */
  project(lat, lon) {
    this.#middleLon ??= lon;
    const east = lon - 360 * Math.round((lon - this.#middleLon) / 360);
    const north = (Math.max(-85, Math.min(85, lat)) * Math.PI) / 180;
    return { x: (MapView.#RADIUS * east * Math.PI) / 180, y: MapView.#RADIUS * Math.asinh(Math.tan(north)) };
  }

  get sheet() {
    const { x_range: across, y_range: up } = this.#plot;
    const perPixel = (across.end - across.start) / this.#size[0];
    return new Sheet((across.start + across.end) / 2, (up.start + up.end) / 2, perPixel, ...this.#size);
  }

  look(x, y, perPixel) {
    const [west, south, east, north] = new Sheet(x, y, perPixel, ...this.#size).box;
    this.#plot.x_range.setv({ start: west, end: east });
    this.#plot.y_range.setv({ start: south, end: north });
  }

  /** `fixed` keeps its place in the frame. */
  zoom(factor, fixed = this.sheet) {
    const { x, y, perPixel } = this.sheet;
    const change = Math.min(Math.max(perPixel * factor, 0.2), 1e5) / perPixel;
    this.look(fixed.x + (x - fixed.x) * change, fixed.y + (y - fixed.y) * change, perPixel * change);
  }

  /** `spare` is how many times the box the frame is to hold. */
  fit([west, south, east, north], spare) {
    if (!(west <= east)) return;
    const [width, height] = this.#size;
    const across = Math.max(east - west, MapView.#NARROWEST_METRES);
    this.look((west + east) / 2, (south + north) / 2, spare * Math.max(across / width, (north - south) / height));
    this.isFramed = true;
  }

  #moved() {
    if (this.#isDue) return;
    this.#isDue = true;
    requestAnimationFrame(() => {
      this.#keepShape();
      this.#drawScale();
      this.#isDue = false;
      this.onmove();
    });
  }

  /** Bokeh keeps the ranges when the frame changes shape, which would stretch the map. */
  #keepShape() {
    const { x, y, perPixel, height } = this.sheet;
    const { start, end } = this.#plot.y_range;
    if (Math.abs((end - start) / height / perPixel - 1) > 0.01) this.look(x, y, perPixel);
  }

  /** Bokeh's own bar would show Mercator's metres, which at 60° north are half a real one. */
  #drawScale() {
    const { y, perPixel } = this.sheet;
    const onGround = perPixel / Math.cosh(y / MapView.#RADIUS);
    const most = onGround * MapView.#SCALE_PIXELS;
    const power = 10 ** Math.floor(Math.log10(most));
    const metres = power * ([5, 2].find((step) => step * power <= most) ?? 1);
    const text = metres < 1000 ? `${+metres.toPrecision(1)} m` : `${metres / 1000} km`;
    this.#bar.hidden = !this.isFramed;
    this.#bar.style.width = `${(metres / onGround).toFixed(1)}px`;
    if (this.#bar.textContent !== text) this.#bar.textContent = text;
  }
}
