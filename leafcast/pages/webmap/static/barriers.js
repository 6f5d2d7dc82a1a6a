// How a closed line and a closed place look. Their patterns stand out whatever the colours around.
"use strict";

class Barriers {
  static THINNEST = 3; // pixels
  static SIGN_RADIUS = 9;
  static #RED = "#d7191c";

  /** These stroke the pen's path. Every line's glow comes before any line's stripes. */
  static glow(pen, width) {
    Object.assign(pen, { strokeStyle: Barriers.#RED, lineWidth: width + 6, lineCap: "round" });
    pen.stroke();
  }

  static stripes(pen, width) {
    Object.assign(pen, { strokeStyle: "#fff", lineWidth: width, lineCap: "butt" });
    pen.stroke();
    pen.setLineDash([4, 4]);
    pen.strokeStyle = "#000";
    pen.stroke();
    pen.setLineDash([]);
  }

  /** A cross in a ring. */
  static sign(pen, [x, y], colour) {
    const [radius, arm] = [Barriers.SIGN_RADIUS, 0.42 * Barriers.SIGN_RADIUS];
    pen.beginPath();
    pen.arc(x, y, radius, 0, 2 * Math.PI);
    Object.assign(pen, { fillStyle: "#fff", strokeStyle: "#fff", lineWidth: 6, lineCap: "round" });
    pen.fill();
    pen.stroke();
    Object.assign(pen, { strokeStyle: colour, lineWidth: 3 });
    pen.stroke();
    pen.beginPath();
    for (const side of [-1, 1]) {
      pen.moveTo(x - arm, y - side * arm);
      pen.lineTo(x + arm, y + side * arm);
    }
    Object.assign(pen, { strokeStyle: "#000", lineWidth: 2.5 });
    pen.stroke();
  }
}
