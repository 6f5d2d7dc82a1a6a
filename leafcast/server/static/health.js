// A node's health, as a category of the map and in words.

const TITLES = {
  overdue: "Not calling",
  battery_low: "Battery low",
  battery_falling: "Battery falling",
  stuck: "Sensor stuck",
  unmeasured: "Not measuring",
  unlike_neighbours: "Unlike its neighbours",
  resets: "Resetting",
  clock_off: "Clock off",
  release_refused: "Release refused",
  firmware_outdated: "Firmware outdated",
  broker_away: "The broker is away",
};

export const titleOf = (kind) =>
  TITLES[kind] ?? kind[0].toUpperCase() + kind.slice(1).replaceAll("_", " ");

/** `category` is a key of the legend in page.py. */
export function healthOf(node) {
  if (node.problems.length) {
    const category = node.problems.includes("overdue") ? "overdue" : "troubled";
    return { category, note: node.problems.map(titleOf).join(", ") };
  }
  if (!node.last_contact_utc) {
    return { category: "unheard", note: node.board ? "Not heard yet" : "No board yet" };
  }
  return node.finished
    ? { category: "well", note: "Well" }
    : { category: "updating", note: "Updating" };
}
