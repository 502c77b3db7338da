// The shows' log, all of it or one node's; and each host's own.

/** @import { LogLine, State } from "./types.js" */
import { fill, find, get, make } from "./dom.js";

const MAX_LINES = 1000;
/** Within this distance of its end, the list follows new lines. */
const FOLLOW_PX = 40;
const source = find("source", HTMLSelectElement);
const clock = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });

/** @type {LogLine[]} */
let lines = [];
/** The run of the console that the lines came from. */
let run = 0;
/** The names of those whose log can be chosen. @type {{nodes: string[], hosts: string[]}} */
export const sources = { nodes: [], hosts: [] };

/** The host whose log is chosen, if one is. */
export const chosenHost = () => source.selectedOptions[0]?.dataset.host;
const chosenNode = () => source.selectedOptions[0]?.dataset.node;

/** @param {LogLine} line */
function listItem({ time, level, text }) {
  return make("li", level, make("time", "", time === null ? "" : clock.format(time)), make("span", "", text));
}

/** @param {LogLine[]} shown */
export function showLines(shown) {
  const list = get("lines");
  const isAtEnd = list.scrollHeight - list.scrollTop - list.clientHeight < FOLLOW_PX;
  fill(list, [source.value, shown.length, shown[0], shown.at(-1)], () => shown.map(listItem));
  if (isAtEnd) list.scrollTop = list.scrollHeight;
}

/** Shows the whole log, or the lines about the chosen node. A host's log is fetched with the cluster's overview. */
function showChosen() {
  if (get("log").hidden || chosenHost()) return;
  const node = chosenNode();
  showLines(node ? lines.filter((line) => line.node === node) : lines);
}

/** @param {string} label @param {{node?: string, host?: string}} data */
function option(label, data) {
  const element = new Option(label, label, false, label === source.value);
  Object.assign(element.dataset, data);
  return element;
}

/** @param {State} state */
export function showLog({ seen, status, lines: newLines }) {
  if (run !== seen.run) lines = [];
  run = seen.run;
  lines = [...lines, ...newLines].slice(-MAX_LINES);
  if (status) sources.nodes = status.nodes.map((node) => node.name);
  fill(source, sources, () => [
    option("The whole show", {}),
    ...sources.nodes.map((node) => option(`Node ${node}`, { node })),
    ...sources.hosts.map((host) => option(`Host ${host}`, { host })),
  ]);
  showChosen();
}

source.addEventListener("change", showChosen);
