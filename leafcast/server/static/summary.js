// The top of the page: the answer, and the problems with what to do.

import { byId, fill, make, nodeLink } from "./dom.js";
import { titleOf } from "./health.js";
import { count, counted, sentence, utc } from "./words.js";

const NAMED = 3; // nodes for each kind of problem

/** `showKind` is called when the reader wants all the nodes with one. */
export function showSummary(service, nodes, showKind) {
  const answer = answerOf(nodes);
  fill(byId("answer"), answer);
  document.title = `${answer} · Leafcast`;
  fill(byId("state"), stateOf(service, nodes).join(" "));
  const kinds = new Map();
  for (const node of nodes) {
    for (const problem of node.details) {
      if (!kinds.has(problem.kind)) kinds.set(problem.kind, []);
      kinds.get(problem.kind).push({ name: node.node_id, ...problem });
    }
  }
  const cards = [...kinds].sort(([, one], [, other]) => other.length - one.length);
  fill(
    byId("problems"),
    service.problems.map(problemCard),
    cards.map(([kind, found]) => kindCard(kind, found, showKind)),
  );
}

export function problemCard({ kind, detail, advice }) {
  return card(titleOf(kind), make("p", {}, detail && sentence(detail)), toDo(advice));
}

function answerOf(nodes) {
  const all = counted(nodes.length, "node");
  const troubled = nodes.filter((node) => node.problems.length).length;
  const heard = nodes.filter((node) => node.last_contact_utc).length;
  if (!nodes.length) return "The fleet has no nodes yet";
  if (troubled) return `${count(troubled)} of ${all} ${troubled === 1 ? "needs" : "need"} attention`;
  if (heard < nodes.length) return `No problems; ${count(heard)} of ${all} heard so far`;
  return nodes.length === 1 ? "The one node is well" : `All ${all} are well`;
}

function stateOf({ connected, retraining }, nodes) {
  const updating = nodes.filter((node) => !node.finished).length;
  const rehearsed = nodes.filter((node) => node.board === "rehearsal").length;
  return [
    !nodes.length && "Add some with “leafcast init --nodes”.",
    !connected && "The service cannot reach a broker, so reports may be waiting.",
    updating && `${counted(updating, "node")} yet to confirm a deployment.`,
    rehearsed && `${counted(rehearsed, "node")} in a rehearsal, which has its own clock.`,
    retraining && `Retraining of ${utc(retraining.started)}: ${retraining.note}.`,
  ].filter(Boolean);
}

function kindCard(kind, found, showKind) {
  const named = found.slice(0, NAMED);
  const more = { className: "link", type: "button", onclick: () => showKind(kind) };
  return card(
    `${titleOf(kind)}: ${counted(found.length, "node")}`,
    named.map(({ name, detail }) => make("p", {}, nodeLink(name), `: ${detail}.`)),
    found.length > NAMED && make("button", more, `List all ${count(found.length)}`),
    [...new Set(named.map(({ advice }) => advice))].map(toDo),
  );
}

const toDo = (advice) => make("p", {}, make("b", {}, "To do: "), `${advice}.`);

const card = (title, ...parts) =>
  make("section", { className: "problem" }, make("h2", {}, title), ...parts);
