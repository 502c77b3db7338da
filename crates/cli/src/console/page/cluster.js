// What only a cluster has: hosts, their logs, and shows that were started elsewhere.

/** @import { LogLine } from "./types.js" */
import { command, explain, request } from "./api.js";
import { button, confirmAction, fill, get, icon, keyed, make, sentence } from "./dom.js";
import { chosenHost, showLines, sources } from "./log.js";
import { fetchParameters } from "./parameters.js";
import { store } from "./store.js";

/**
 * @typedef {{name: string, is_up: boolean}} Host
 * @typedef {{id: number, host: string, pid: number}} OtherShow
 * @typedef {{hosts: Host[], shows: OtherShow[]}} Overview
 */

export async function fetchCluster() {
  if (!store.catalogue.has_cluster) return;
  try {
    /** @type {Overview} */
    const overview = await request("cluster", "overview");
    showHosts(overview.hosts);
    showOthers(overview.shows);
  } catch (error) {
    const cause = sentence(explain(error));
    showOthers([]);
    fill(get("hosts"), cause, () => [make("h3", "", "Hosts"), make("p", "note", cause)]);
  }
  await fetchParameters();
  await fetchHostLog();
}

/** Fetches and shows the log of the host that is chosen in the log's panel, if that is open. */
async function fetchHostLog() {
  const host = chosenHost();
  if (!host || get("log").hidden) return;
  /** @type {LogLine[]} */
  let lines;
  try {
    /** @type {[program: string, text: string][]} */
    const output = await request("cluster", { logs: host });
    lines = output.map(([program, text]) => ({ time: null, level: "info", node: null, text: `${program}: ${text}` }));
  } catch (error) {
    lines = [{ time: null, level: "error", node: null, text: `error: ${explain(error)}` }];
  }
  if (host === chosenHost()) showLines(lines);
}

/** @param {Host[]} hosts */
function showHosts(hosts) {
  sources.hosts = hosts.map((host) => host.name);
  const card = (/** @type {Host} */ { name, is_up }) => {
    const health = make("span", is_up ? "up" : "away", is_up ? "Ready" : "Away");
    return make("div", "card", make("div", "top", make("b", "", name), health));
  };
  fill(get("hosts"), hosts, () =>
    hosts.length ? [make("h3", "", "Hosts"), make("div", "list", ...hosts.map(card))] : [],
  );
}

/** @param {OtherShow[]} shows */
function showOthers(shows) {
  const row = (/** @type {OtherShow} */ { id, host, pid }) => {
    const text = make("span", "", make("b", "", `Steer the show on ${host}`), make("small", "", `Process ${pid}`));
    const attach = Object.assign(
      button([icon("show"), text], () => command("cluster", { attach: id })),
      { className: "main" },
    );
    const stop = button(["Stop"], async () => {
      if (await confirmAction(`Stop the show on ${host}?`, "Stop")) command("cluster", { stop: id });
    });
    stop.className = "danger";
    return make("div", "entry", keyed(`attach ${id}`, attach), keyed(`stop ${id}`, stop));
  };
  const heading = () => make("h3", "", "Started elsewhere");
  fill(get("others"), shows, () =>
    shows.length ? [heading(), make("div", "list", ...shows.map(row)), make("h3", "", "Files")] : [],
  );
}
