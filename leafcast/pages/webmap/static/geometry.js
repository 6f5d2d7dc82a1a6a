// A layer's shapes in Mercator's metres, in flat arrays.
"use strict";

class Geometry {
  constructor({ step, dimensions, parts, vertices, moves }, view) {
    const starts = (counts) => {
      const sums = new Int32Array(counts.length + 1);
      counts.forEach((count, i) => (sums[i + 1] = sums[i] + count));
      return sums;
    };
    this.count = parts.length;
    this.dimensions = dimensions;
    this.firstPart = starts(parts);
    this.firstVertex = starts(vertices);
    this.xy = new Float64Array(moves.length);
    for (let at = 0, lon = 0, lat = 0; at < moves.length; at += 2) {
      lon += moves[at];
      lat += moves[at + 1];
      ({ x: this.xy[at], y: this.xy[at + 1] } = view.project(lat * step, lon * step));
    }
    this.boxes = new Float64Array(4 * this.count);
    for (let i = 0; i < this.count; i++) {
      let [west, south, east, north] = Geometry.NOWHERE;
      for (let at = this.#start(i); at < this.#start(i + 1); at += 2) {
        west = Math.min(west, this.xy[at]);
        east = Math.max(east, this.xy[at]);
        south = Math.min(south, this.xy[at + 1]);
        north = Math.max(north, this.xy[at + 1]);
      }
      this.boxes.set([west, south, east, north], 4 * i);
    }
  }

  static NOWHERE = [Infinity, Infinity, -Infinity, -Infinity];

  /** A box is west, south, east and north. */
  static union(boxes) {
    const all = [...Geometry.NOWHERE];
    for (const box of boxes) {
      for (let side = 0; side < 4; side++) all[side] = (side < 2 ? Math.min : Math.max)(all[side], box[side]);
    }
    return all;
  }

  box(i) {
    return this.boxes.subarray(4 * i, 4 * i + 4);
  }

  within([west, south, east, north]) {
    const [{ boxes }, found] = [this, []];
    for (let i = 0, at = 0; i < this.count; i++, at += 4) {
      if (boxes[at] <= east && boxes[at + 2] >= west && boxes[at + 1] <= north && boxes[at + 3] >= south) found.push(i);
    }
    return found;
  }

  /** Calls `visit(x, y, isFirst)` for each vertex, in a sheet's pixels and moved to the right. */
  walk(i, sheet, aside, visit) {
    const [{ xy }, { west, north, perPixel }] = [this, sheet];
    for (let part = this.firstPart[i]; part < this.firstPart[i + 1]; part++) {
      const [first, last] = [2 * this.firstVertex[part], 2 * this.firstVertex[part + 1] - 2];
      const [across, up] = [xy[last] - xy[first], xy[last + 1] - xy[first + 1]];
      const shift = aside && aside / (Math.hypot(across, up) || 1);
      for (let at = first; at <= last; at += 2) {
        visit((xy[at] - west) / perPixel + shift * up, (north - xy[at + 1]) / perPixel + shift * across, at === first);
      }
    }
  }

  /** In pixels; 0 inside a polygon. */
  distance(i, sheet, aside, x, y) {
    let [least, isInside, x0, y0] = [Infinity, false, 0, 0];
    this.walk(i, sheet, aside, (x1, y1, isFirst) => {
      if (isFirst) [x0, y0] = [x1, y1];
      const [dx, dy] = [x1 - x0, y1 - y0];
      const along = Math.max(0, Math.min(1, ((x - x0) * dx + (y - y0) * dy) / (dx * dx + dy * dy || 1)));
      least = Math.min(least, Math.hypot(x0 + along * dx - x, y0 + along * dy - y));
      if (y0 > y !== y1 > y && x < x0 + (dx * (y - y0)) / dy) isInside = !isInside;
      [x0, y0] = [x1, y1];
    });
    return isInside && this.dimensions[i] === 2 ? 0 : least;
  }

  #start(i) {
    return 2 * this.firstVertex[this.firstPart[i]];
  }
}
