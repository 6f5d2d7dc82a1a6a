// Reads what packing.py and series.py wrote.
"use strict";

/** A copy of the page's data, with each packed array or list of texts opened. */
async function unpacked(value) {
  if (value === null || typeof value !== "object") return value;
  if (Array.isArray(value)) return Promise.all(value.map(unpacked));
  if ("$floats" in value) return new Float64Array(await inflated(value.$floats));
  if ("$texts" in value) return JSON.parse(new TextDecoder().decode(await inflated(value.$texts)));
  if ("$integers" in value) return integersOf(await inflated(value.$integers), value.width);
  const opened = await Promise.all(Object.values(value).map(unpacked));
  return Object.fromEntries(Object.keys(value).map((key, i) => [key, opened[i]]));
}

function inflated(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"))).arrayBuffer();
}

function integersOf(buffer, width) {
  const planes = new Uint8Array(buffer);
  const count = planes.length / width;
  const values = new ([Int8Array, Int16Array][width - 1] ?? Int32Array)(count);
  for (let i = 0; i < count; i++) {
    let folded = planes[i];
    for (let plane = 1; plane < width; plane++) folded |= planes[plane * count + i] << (8 * plane);
    values[i] = (folded >>> 1) ^ -(folded & 1);
  }
  return values;
}

/** Gives a function of a place, a kind of figure and a time. */
function seriesReader({ unit, step, scale, shapes, weights, rests, gaps, times }) {
  const places = gaps.length / times;
  const [columns, count] = [rests.length / places, weights.length / places];
  return (place, kind, time) => {
    if (gaps[place * times + time]) return NaN;
    const column = kind * times + time;
    let sum = 0;
    for (let k = 0; k < count; k++) sum += weights[k * places + place] * shapes[k * columns + column];
    const code = Math.floor(sum / scale + 0.5) + rests[place * columns + column];
    return unit * Math.round(step ? Math.sinh(code * step) / step : code);
  };
}
