// The picked node: its problems, readings, battery and releases.

import { drawBattery, drawReadings, openChart } from "./charts.js";
import { byId, fill, make, say } from "./dom.js";
import { healthOf } from "./health.js";
import { askJson } from "./service.js";
import { problemCard } from "./summary.js";
import { clock, counted, interval, sentence, utc, volts } from "./words.js";

const CHARTS = JSON.parse(byId("charts").textContent);
const MOST_INTERVALS = 3000; // more are a smear, so a longer span than a week is not offered then
const FRESH_MILLISECONDS = 30_000; // a cable or a backfill adds readings, and leaves its row as it is

export class NodePanel {
  #layer;
  #name = null;
  #days = 7;
  #asked = 0; // counts the requests, as only the last one's answer is wanted
  #shown = { row: null, at: 0 };
  #charts = {};

  constructor(layer) {
    this.#layer = layer;
    for (const button of byId("spans").children) {
      button.onclick = () => {
        this.#days = Number(button.value);
        this.#load();
      };
    }
  }

  /** `row` is the node's in the list, if it has one. It asks again only if there may be news. */
  async show(name, row) {
    const isOther = name !== this.#name;
    const text = JSON.stringify(row);
    const isFresh = text === this.#shown.row && Date.now() - this.#shown.at < FRESH_MILLISECONDS;
    this.#name = name;
    byId("node").hidden = name === null;
    if (name === null || (isFresh && !isOther)) return;
    this.#shown = { row: text, at: Date.now() };
    await this.#load();
  }

  async #load() {
    const [name, asked] = [this.#name, ++this.#asked];
    try {
      const node = await askJson("node", { node_id: name });
      const fits = (days) => days <= Math.max(7, (MOST_INTERVALS * node.interval_minutes) / 1440);
      const days = fits(this.#days) ? this.#days : 7;
      const span = await askJson("readings", { node_id: name, days });
      if (asked !== this.#asked) return;
      for (const button of byId("spans").children) {
        button.hidden = !fits(button.value);
        button.ariaPressed = Number(button.value) === days;
      }
      this.#head(name, "");
      await this.#draw(node, span);
    } catch (error) {
      if (asked !== this.#asked) return;
      this.#shown.at = error.status === 404 ? this.#shown.at : 0;
      this.#head(name, error.status ? sentence(error.message) : "The service does not answer.");
    }
  }

  /** After a failure, what was shown stays if it is this node's. */
  #head(name, failure) {
    const body = byId("node-body");
    if (!failure || byId("node-name").textContent !== name) body.hidden = Boolean(failure);
    fill(byId("node-name"), name);
    say(byId("node-failure"), failure);
  }

  async #draw(node, span) {
    const { category, note } = healthOf(node);
    fill(
      byId("node-facts"),
      make("p", {}, this.#layer.mark(category), note),
      make("p", { className: "small" }, factsOf(node, span).join(" · ")),
      node.details.map(problemCard),
    );
    say(byId("readings-note"), span.readings.length ? "" : whyNoReadings(node));
    const what = node.quantity === "level" ? "Level, each" : "Count per";
    const period = `${clock(span.from)} to ${clock(span.until)}, ${span.timezone}`;
    fill(byId("readings-caption"), `${what} ${interval(node.interval_minutes ?? 60)}; ${period}`);
    fill(byId("battery-note"), batteryOf(node));
    fill(byId("releases"), releasesOf(node));
    const hasChart = span.readings.length + span.expected.length > 0;
    byId("readings").hidden = !hasChart;
    byId("battery-chart").hidden = !node.battery.length;
    if (hasChart) fill(byId("readings-legend"), drawReadings(await this.#chart("readings"), span));
    if (node.battery.length) drawBattery(await this.#chart("battery"), node.battery);
  }

  /** Each is opened once it can be seen, as Bokeh measures its frame. */
  #chart(name) {
    return (this.#charts[name] ??= openChart(CHARTS[name], byId(`${name}-chart`)));
  }
}

function factsOf(node, span) {
  return [
    node.sensor_id && `Site ${node.sensor_id}`,
    `${node.lat}, ${node.lon}`,
    node.radio === "wifi" ? "Wi-Fi" : `LoRaWAN (${node.radio})`,
    node.last_contact_utc && `last contact ${utc(node.last_contact_utc)}`,
    span.rehearsal && "a rehearsal, on its own clock",
  ].filter(Boolean);
}

function whyNoReadings(node) {
  if (!node.board) {
    const band = node.target ? " The band is that of the release made for it." : "";
    return `No readings: it has no board yet. “leafcast flash” makes one.${band}`;
  }
  if (node.withholds_readings) {
    return "No readings: its strategy keeps them on the node. “leafcast collect --backfill” asks for them.";
  }
  return node.last_contact_utc ? "No readings in this span." : "No readings: it has not called yet.";
}

function batteryOf({ battery_volts: now, battery_days: days }) {
  if (now === null) return "It has told no voltage.";
  return `${volts(now)}${days === null ? "" : `, with about ${counted(days, "day")} left`}.`;
}

function releasesOf({ releases, release, target, refusal, timezone }) {
  if (!releases.length) return make("p", { className: "small" }, "None yet. “leafcast deploy” makes one.");
  const stateOf = ({ number, taken }) => {
    if (number === release) return "Running";
    if (number === target) return refusal ? "Refused" : "Offered";
    return taken ? "Replaced" : "Not confirmed";
  };
  const row = (tag, ...cells) => make("tr", {}, cells.map((cell) => make(tag, {}, cell || "–")));
  return [
    make(
      "table",
      {},
      row("th", "No.", "State", "Strategy", "Issued", "Taken"),
      releases.map((each) =>
        row("td", each.number, stateOf(each), each.strategy, clock(each.issued), clock(each.taken)),
      ),
    ),
    make("p", { className: "small" }, `Times are in ${timezone}.`),
  ];
}
