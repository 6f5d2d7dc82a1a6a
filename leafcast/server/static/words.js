// Numbers, times and sentences, as the page writes them.

export const count = (number) => number.toLocaleString("en");
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;
export const volts = (value) => (value === null ? "" : `${value.toFixed(2)} V`);

export const amount = (value) =>
  value.toLocaleString("en", Math.abs(value) < 1000 ? { maximumSignificantDigits: 4 } : { maximumFractionDigits: 0 });

/** In the zone that the API gave it in. */
export const clock = (time) => (time ? time.slice(0, 16).replace("T", " ") : "");
export const utc = (time) => (time ? `${clock(time)} UTC` : "");

export function interval(minutes) {
  return { 1: "minute", 60: "hour", 1440: "day" }[minutes] ?? `${minutes} minutes`;
}
