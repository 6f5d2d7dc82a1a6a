// Keeps the page up to date, and the map, the list and the panel on the same node.

import { byId, say } from "./dom.js";
import { healthOf, titleOf } from "./health.js";
import { NodeList } from "./list.js";
import { NodePanel } from "./panel.js";
import { ask, askJson } from "./service.js";
import { showSummary } from "./summary.js";
import { utc } from "./words.js";

const POLL_MILLISECONDS = 2000;
const STALE_SECONDS = 300;

const map = await WebMap.open(document.querySelector(".webmap"));
const layer = map.layers.nodes;
const [list, panel] = [new NodeList(layer), new NodePanel(layer)];
let nodes = [];
let seen = { time: null, tag: null };

/** The fragment is the one record of it, so links and the back button work. */
function pickedName() {
  const name = location.hash.slice(1);
  try {
    return decodeURIComponent(name) || null;
  } catch {
    return name; // typed by hand, with a bare %
  }
}

async function showPicked(isNew) {
  const name = pickedName();
  const feature = layer.features.find(({ label }) => label === name) ?? null;
  map.select(feature);
  list.select(name);
  if (isNew && feature) map.reveal(feature);
  await panel.show(name, nodes.find((node) => node.node_id === name));
  const { top } = byId("node").getBoundingClientRect();
  if (isNew && name !== null && (top < 0 || top > 0.7 * innerHeight)) byId("node").scrollIntoView();
}

function showKind(kind) {
  list.filter(titleOf(kind));
  byId("list").scrollIntoView();
}

async function updateNodes() {
  const response = await ask("nodes");
  const tag = response.headers.get("ETag");
  if (tag && tag === seen.tag) return;
  nodes = (await response.json()).map((node) => Object.assign(node, healthOf(node)));
  seen.tag = tag;
  layer.show(nodes.map(({ node_id: label, lat, lon, category, note }) => ({ label, lat, lon, category, note })));
  list.show(nodes);
}

async function update() {
  const service = await askJson("service");
  const isFirst = !seen.time;
  if (service.time !== seen.time) await updateNodes();
  seen.time = service.time;
  map.date = utc(service.time);
  showSummary(service, nodes, showKind);
  const isStale = service.age_seconds > STALE_SECONDS;
  say(byId("warning"), isStale && `The service has not looked at the fleet since ${utc(seen.time)}. Its log says why.`);
  await showPicked(isFirst);
}

function tellOfLoss(error) {
  const cause = error.status ? ` (${error.message})` : "";
  const shown = seen.time ? ` This is the fleet as of ${utc(seen.time)}.` : "";
  say(byId("warning"), `Lost contact with the service${cause}; trying again.${shown}`);
  document.title = "Lost contact · Leafcast";
}

map.onpick = ({ label }) => (location.hash = encodeURIComponent(label));
addEventListener("hashchange", () => showPicked(true));
byId("close").onclick = () => {
  history.pushState(null, "", location.href.split("#")[0]); // an empty fragment would scroll
  showPicked(false);
};

for (;;) {
  await update().catch(tellOfLoss);
  await new Promise((wake) => {
    setTimeout(wake, POLL_MILLISECONDS);
    document.onvisibilitychange = wake; // a phone that wakes must not show an old answer
  });
}
