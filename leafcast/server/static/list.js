// The list of nodes, worst first. Only a few are on the page at once, however many there are.

import { byId, fill, make, nodeLink } from "./dom.js";
import { clock, count, volts } from "./words.js";

const FIRST_ROWS = 25;
const MORE_ROWS = 100;

export class NodeList {
  #layer;
  #nodes = [];
  #picked = null;
  #room = FIRST_ROWS;

  /** `layer` is the map's, which has the categories and their marks. */
  constructor(layer) {
    this.#layer = layer;
    byId("filter").oninput = ({ target }) => this.filter(target.value);
    byId("more").onclick = () => {
      this.#room += MORE_ROWS;
      this.#draw();
    };
  }

  /** Each node comes with its `category` and `note`. */
  show(nodes) {
    const worstFirst = this.#layer.categories.map(({ key }) => key);
    this.#nodes = worstFirst.flatMap((key) => nodes.filter((node) => node.category === key));
    this.#draw();
  }

  select(name) {
    this.#picked = name;
    this.#draw();
  }

  filter(text) {
    byId("filter").value = text;
    this.#room = FIRST_ROWS;
    this.#draw();
  }

  #draw() {
    const wanted = MapSearch.folded(byId("filter").value.trim());
    const words = (node) => [node.node_id, node.sensor_id, node.note, ...node.problems].join("\n");
    const matches = (node) => MapSearch.folded(words(node)).includes(wanted);
    const found = wanted ? this.#nodes.filter(matches) : this.#nodes;
    const rows = found.slice(0, this.#room).map((node) => this.#row(node));
    fill(byId("rows"), rows);
    const matching = wanted ? " that match" : "";
    fill(byId("listed"), `${count(rows.length)} of ${count(found.length)}${matching}`);
    byId("more").hidden = rows.length === found.length;
  }

  #row(node) {
    const isBehind = node.target !== null && node.target !== node.release;
    const release = `${node.release ?? "–"}${isBehind ? ` → ${node.target}` : ""}`;
    return make(
      "tr",
      { ariaCurrent: node.node_id === this.#picked ? "true" : null },
      make("td", {}, nodeLink(node.node_id)),
      make("td", {}, this.#layer.mark(node.category), node.note),
      make("td", { className: "wide" }, clock(node.last_contact_utc) || "–"),
      make("td", { className: "number" }, volts(node.battery_volts) || "–"),
      make("td", { className: "number wide" }, release),
    );
  }
}
