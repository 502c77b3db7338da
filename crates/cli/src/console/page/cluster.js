// What only a cluster has: hosts, parameters, and shows that were started elsewhere.

/** @import { LogLine } from "./api.js" */
import { request, explain, command } from "./api.js";
import { button, confirmStop, fill, find, get, make, setText, sentence, toast } from "./dom.js";
import { chosenHost, showLines, sources } from "./log.js";
import { catalogue } from "./shows.js";

/**
 * @typedef {{host: string, group: string, key: string, value: string | null}} Parameter
 * @typedef {object} Overview
 * @property {{name: string, is_up: boolean}[]} hosts
 * @property {{id: number, host: string, pid: number}[]} shows
 * @property {Parameter[]} parameters
 * @property {number} parameter_count
 */

/** A reload may have to start nodes. */
const RELOAD_TIMEOUT_MS = 130_000;
const FIELDS = /** @type {const} */ (["host", "group", "key", "value"]);
const field = (/** @type {string} */ id) => find(id, HTMLInputElement);

export async function fetchCluster() {
  if (!catalogue.has_cluster) {
    get("store").hidden = true;
    setText("parameters-note", "Parameters are kept by a cluster's hub. Start the console with --cluster to change them.");
    return;
  }
  try {
    showOverview(await request("cluster", "overview"));
  } catch (error) {
    const cause = sentence(explain(error));
    get("store").hidden = true;
    setText("parameters-note", cause);
    fill(get("hosts"), cause, () => [make("h3", "", "Hosts"), make("p", "note", cause)]);
  }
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

/** @param {Overview} overview */
function showOverview({ hosts, shows, parameters, parameter_count }) {
  sources.hosts = hosts.map((host) => host.name);
  const host = (/** @type {Overview["hosts"][0]} */ { name, is_up }) => {
    const health = make("span", is_up ? "up" : "away", is_up ? "Ready" : "Away");
    return make("div", "card", make("div", "top", make("b", "", name), health));
  };
  fill(get("hosts"), hosts, () => (hosts.length ? [make("h3", "", "Hosts"), make("div", "list", ...hosts.map(host))] : []));

  const other = (/** @type {Overview["shows"][0]} */ { id, host, pid }) => {
    const label = [make("b", "danger", "Stop the show that was started elsewhere"), make("small", "", `Process ${pid} on ${host}`)];
    return button(label, async () => {
      if (await confirmStop(`Stop the show on ${host}?`)) command("cluster", { stop: id });
    });
  };
  fill(get("others"), shows, () => (shows.length ? [make("div", "list", ...shows.map(other))] : []));

  const row = (/** @type {Parameter} */ parameter) =>
    button([make("b", "", `${parameter.key} = ${parameter.value}`), make("small", "", `${parameter.host} · ${parameter.group}`)], () => {
      for (const id of FIELDS) field(id).value = parameter[id] ?? "";
      field("value").focus();
    });
  fill(get("stored"), parameters, () => parameters.map(row));
  const more = parameter_count > parameters.length ? ` Only the first ${parameters.length} are listed.` : "";
  setText("parameters-note", `The group display.NAME of a host overrides that display's keys.${more}`);
  get("store").hidden = false;
}

/** @param {string | null} value `null` removes the parameter */
async function store(value) {
  if (!find("parameter", HTMLFormElement).reportValidity()) return;
  const [host, group, key] = FIELDS.map((id) => field(id).value.trim());
  if (await command("cluster", { set: { host, group, key, value } })) await fetchCluster();
}

get("parameter").addEventListener("submit", (event) => {
  event.preventDefault();
  store(field("value").value);
});
get("unset").addEventListener("click", () => store(null));
get("reload").addEventListener("click", async () => {
  toast("Applying…");
  if (await command("cluster", "reload", RELOAD_TIMEOUT_MS)) toast("The show has its new parameters");
});
