// The shows' log, all of it or one node's; and each host's own.

/** @import { State } from "./api.js" */
import { fill, find, get, make } from "./dom.js";

const MOST_LINES = 1000;
const source = find("source", HTMLSelectElement);
const clock = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });

/** @type {State["lines"]} */
let lines = [];
let run = 0;
/** @type {{nodes: string[], hosts: string[]}} */
export const sources = { nodes: [], hosts: [] };

/** The host whose log is chosen, if one is. */
export const chosenHost = () => (source.value.startsWith("host ") ? source.value.slice(5) : undefined);

/** A time of 0 is not known. @param {State["lines"]} shown */
export function showLines(shown) {
  const list = get("lines");
  const isAtEnd = list.scrollHeight - list.scrollTop - list.clientHeight < 40;
  const line = (/** @type {[number, string]} */ [time, text]) => {
    const level = /(?:^|: )(warning|error): /.exec(text)?.[1] ?? "";
    return make("li", level, make("time", "", time ? clock.format(time) : ""), make("span", "", text));
  };
  fill(list, [source.value, shown.length, shown[0], shown.at(-1)], () => shown.map(line));
  if (isAtEnd) list.scrollTop = list.scrollHeight;
}

function showChosen() {
  const node = source.value.slice(5);
  const isAbout = (/** @type {string} */ text) => text.startsWith(`${node}: `) || text.includes(`node "${node}"`);
  if (!get("log").hidden && !chosenHost()) showLines(lines.filter(([, text]) => !node || isAbout(text)));
}

/** @param {State} state */
export function showLog({ seen, status, lines: fresh }) {
  [lines, run] = [[...(run === seen.run ? lines : []), ...fresh].slice(-MOST_LINES), seen.run];
  sources.nodes = status?.nodes.map((node) => node.name) ?? sources.nodes;
  const chosen = source.value;
  const option = (/** @type {string} */ label, /** @type {string} */ value) =>
    new Option(label, value, false, value === chosen);
  fill(source, sources, () => [
    option("The whole show", ""),
    ...sources.nodes.map((name) => option(`Node ${name}`, `node ${name}`)),
    ...sources.hosts.map((name) => option(`Host ${name}`, `host ${name}`)),
  ]);
  showChosen();
}

source.addEventListener("change", showChosen);
