// Paints the layers on a bitmap larger than the frame. A moving map only moves that bitmap, and the
// next one is painted out of sight, a few milliseconds in each frame.
"use strict";

class Painter {
  static #MARGIN = 0.3; // of the frame, on each side
  static #REST_MILLISECONDS = 120;
  static #SLICE_MILLISECONDS = { moving: 5, resting: 30 };

  #holder;
  #view;
  #layers;
  #shown = null; // the canvas in sight, its sheet, and the frame that it was painted for
  #spare = document.createElement("canvas");
  #job = null;
  #isStale = true;
  #isDue = false;
  #movedAt = -Infinity;

  constructor(holder, view, layers) {
    [this.#holder, this.#view, this.#layers] = [holder, view, layers];
  }

  moved() {
    this.#movedAt = performance.now();
    this.#place();
    this.#wake();
  }

  repaint() {
    this.#isStale = true;
    this.#wake();
  }

  #wake() {
    if (this.#isDue) return;
    this.#isDue = true;
    this.#holder.ariaBusy = "true";
    requestAnimationFrame(() => this.#work());
  }

  #work() {
    const [frame, now] = [this.#view.sheet, performance.now()];
    const isMoving = now - this.#movedAt < Painter.#REST_MILLISECONDS;
    const isBehind = () => this.#isStale || !frame.equals(this.#shown.frame);
    if (!this.#job && (this.#isStale || (isMoving ? this.#isWornOut(frame) : isBehind()))) {
      this.#isStale = false;
      this.#job = this.#paint(frame);
    }
    const until = now + Painter.#SLICE_MILLISECONDS[isMoving ? "moving" : "resting"];
    while (this.#job && performance.now() < until) if (this.#job.next().done) this.#job = null;
    this.#isDue = false;
    if (this.#job || isBehind()) this.#wake();
    else this.#holder.ariaBusy = "false";
  }

  /** Whether the bitmap's edge is about to show, or its lines are getting coarse. */
  #isWornOut({ x, y, perPixel, width, height }) {
    const old = this.#shown.frame;
    const drift = Math.max(Math.abs(x - old.x) / width, Math.abs(y - old.y) / height) / perPixel;
    return drift > 0.6 * Painter.#MARGIN || Math.abs(Math.log(perPixel / old.perPixel)) > 0.4;
  }

  *#paint(frame) {
    const [width, height] = [frame.width, frame.height].map((side) => side + 2 * Math.round(side * Painter.#MARGIN));
    const sheet = new Sheet(frame.x, frame.y, frame.perPixel, width, height);
    const [canvas, density] = [this.#spare, Math.min(devicePixelRatio, 2)];
    Object.assign(canvas, { width: width * density, height: height * density });
    const pen = canvas.getContext("2d", { willReadFrequently: true });
    pen.scale(density, density);
    pen.lineCap = pen.lineJoin = "round";
    const layers = this.#layers.filter((layer) => layer.isShown);
    for (const layer of layers) {
      for (const _ of layer.paint?.(pen, sheet, frame) ?? []) {
        pen.getImageData(0, 0, 1, 1); // or the browser would put off all the work until the end
        yield;
      }
    }
    const lettering = new Lettering(pen, sheet, frame);
    for (const layer of layers.toReversed()) {
      layer.write?.(lettering, sheet, frame);
      yield;
    }
    Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
    this.#spare = this.#shown?.canvas ?? document.createElement("canvas");
    this.#shown = { canvas, sheet, frame };
    this.#holder.replaceChildren(canvas);
    this.#holder.ariaLabel = ["Map", ...lettering.written].join(", ");
    this.#place();
  }

  #place() {
    if (!this.#shown) return;
    const [{ canvas, sheet }, frame] = [this.#shown, this.#view.sheet];
    const [left, top] = frame.pixel({ x: sheet.west, y: sheet.north }).map(Math.round);
    canvas.style.transform = `translate(${left}px, ${top}px) scale(${+(sheet.perPixel / frame.perPixel).toFixed(5)})`;
  }
}
