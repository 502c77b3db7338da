// The hub's parameters. The form offers the hosts, displays and keys that are known, and the console checks the rest.

import { command, explain, request } from "./api.js";
import { button, clearError, counted, fill, find, get, keyed, make, onClick, sentence, setText } from "./dom.js";

/**
 * @typedef {{host: string, group: string, key: string, value: string | null}} Parameter
 * @typedef {Parameter & {problem: string | null}} Stored
 *
 * @typedef {object} Store
 * @property {Stored[]} parameters
 * @property {number} parameter_count
 * @property {string[]} hosts
 * @property {{name: string, host: string}[]} displays
 * @property {{name: string, values: string[]}[]} keys
 * @property {string | null} site_error why the site file cannot be read
 */

/** A reload may have to start nodes. */
const RELOAD_TIMEOUT_MS = 130_000;
const FIELDS = /** @type {const} */ (["host", "group", "key", "value"]);
const field = (/** @type {string} */ id) => find(id, HTMLInputElement);
const displayMenu = find("display", HTMLSelectElement);

/** @type {Store | undefined} */
let known;

/** @param {string} id of a datalist @param {string[]} values */
const suggest = (id, values) => fill(get(id), values, () => values.map((value) => new Option(value, value)));

/** Fits the form to the chosen display and key. */
function showForm() {
  const display = known?.displays.find(({ name }) => name === displayMenu.value);
  get("other-group").hidden = display !== undefined;
  if (display) {
    field("host").value = display.host;
    field("group").value = `display.${display.name}`;
  }
  const keys = display ? (known?.keys ?? []) : [];
  const values = keys.find(({ name }) => name === field("key").value.trim())?.values ?? [];
  suggest("known-hosts", known?.hosts ?? []);
  suggest(
    "known-keys",
    keys.map(({ name }) => name),
  );
  suggest("known-values", values);
  field("value").placeholder = values[0] ?? "";
}

/** @param {Stored} parameter */
function row(parameter) {
  const { host, group, key, value, problem } = parameter;
  const text = [
    make("b", "", `${key} = ${value}`),
    make("small", "", `${host} · ${group}`),
    make("small", "failure", sentence(problem ?? "")),
  ];
  const choose = () => {
    displayMenu.value = known?.displays.find((it) => it.host === host && `display.${it.name}` === group)?.name ?? "";
    for (const id of FIELDS) field(id).value = parameter[id] ?? "";
    showForm();
    field("value").focus();
  };
  return keyed(`${host} ${group} ${key}`, button(text, choose));
}

/** @param {Store} store */
function showParameters(store) {
  const { parameters, parameter_count, displays, site_error } = store;
  const chosen = known ? displayMenu.value : displays[0]?.name;
  known = store;
  fill(displayMenu, displays, () => [
    ...displays.map(({ name, host }) => new Option(`Display ${name}, on ${host}`, name, false, name === chosen)),
    new Option("Another group", "", false, chosen === ""),
  ]);
  fill(get("stored"), parameters, () => parameters.map(row));
  const notes = [
    site_error ? `${sentence(site_error)}.` : "A display's parameters override its keys in the site file.",
  ];
  if (parameter_count > parameters.length) notes.push(`Only the first ${parameters.length} are listed.`);
  setText("parameters-note", notes.join(" "));
  get("store").hidden = false;
  showForm();
}

/** Trying the parameters on the site takes the console some work, so they are fetched only while their panel is open. */
export async function fetchParameters() {
  if (get("parameters").hidden) return;
  try {
    showParameters(await request("cluster", "store"));
  } catch (error) {
    get("store").hidden = true;
    setText("parameters-note", sentence(explain(error)));
  }
}

/** @param {string | null} value `null` removes the parameter */
async function save(value) {
  if (!find("parameter", HTMLFormElement).reportValidity()) return;
  const [host, group, key] = FIELDS.map((id) => field(id).value.trim());
  setText("parameter-result", "");
  const stored = await command("cluster", { set: { host, group, key, value } });
  if (!stored) return;
  clearError();
  const effect = stored.answer.applies
    ? "The next show has that; Apply gives it to the one that runs."
    : "No display of this site reads it.";
  setText("parameter-result", `${value === null ? "Removed" : "Stored"}. ${effect}`);
  await fetchParameters();
}

get("parameter").addEventListener("submit", (event) => {
  event.preventDefault();
  save(field("value").value);
});
displayMenu.addEventListener("change", () => {
  field("group").value = "";
  showForm();
});
field("key").addEventListener("input", showForm);
onClick("unset", () => save(null));
onClick("reload", async () => {
  setText("parameter-result", "Applying…");
  const reloaded = await command("cluster", "reload", RELOAD_TIMEOUT_MS);
  const { applied, ignored } = reloaded?.answer ?? {};
  const others = ignored ? ` It ignores ${counted(ignored, "other")}, as the list says.` : "";
  setText(
    "parameter-result",
    reloaded ? `The show has read its site again, with ${counted(applied, "parameter")}.${others}` : "",
  );
  await fetchParameters();
});
