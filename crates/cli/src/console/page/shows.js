// Choosing what to show.

/** @import { State } from "./api.js" */
import { request, command } from "./api.js";
import { button, choices, fill, find, get, make, setText, sentence, size } from "./dom.js";

/**
 * Each option's label, and the labels of its values. The first value is the default, and is not sent. A number has an
 * `x` before it, because JavaScript would otherwise list it before the default.
 * @type {Record<string, [string, Record<string, string>]>}
 */
const OPTIONS = {
  up: ["Which way is up in the model", { "": "Y", z: "Z", x: "X" }],
  picture: ["A picture is", { "": "Flat", panorama: "Panorama", dome: "Dome master" }],
  split: ["Divide the work by", { "": "Screen", data: "Data", time: "Time", eye: "Eye" }],
  samples: ["Edges", { "": "Plain", x4: "Smooth" }],
  "target-fps": ["Lower the detail to hold", { "": "Never", x30: "30 frames/s", x60: "60 frames/s" }],
};
const MAX_SHOWN = 200;
const search = find("search", HTMLInputElement);

/** @type {{listing: {files: Record<string, {kind: string, bytes: number}>, is_cut_short: boolean}, choices: string[], has_cluster: boolean}} */
export let catalogue = { listing: { files: {}, is_cut_short: false }, choices: [], has_cluster: false };
/** @type {Record<string, string>} */
const chosen = {};
/** The model that is shown: `null` for the demo scene, and `undefined` for none. @type {string | null | undefined} */
let playing;

/** @param {string | null} model */
export const title = (model) => model?.slice(model.lastIndexOf("/") + 1) ?? "Demo scene";

/** @param {string | null} model */
export function start(model) {
  const isPicture = catalogue.listing.files[model ?? ""]?.kind === "picture";
  const given = Object.entries(chosen).filter(([name, value]) => value && (name !== "picture" || isPicture));
  const options = Object.fromEntries(given.map(([name, value]) => [name, value.replace(/^x(?=\d)/, "")]));
  return command("start", { model, options });
}

export async function fetchCatalogue() {
  catalogue = await request("models");
  showOptions();
  showModels();
}

/** @param {State} state */
export function showShows({ phase, model }) {
  const now = phase === "starting" || phase === "running" ? model : undefined;
  if (now === playing) return;
  playing = now;
  showModels();
}

function showOptions() {
  const option = (/** @type {string} */ name) => {
    const [label, values] = OPTIONS[name] ?? [name, {}];
    const choose = (/** @type {string} */ value) => {
      chosen[name] = value;
      showOptions();
    };
    return [make("label", "", label), make("div", "segments", ...choices(values, chosen[name] ?? "", choose))];
  };
  fill(get("options"), [catalogue.choices, chosen], () => catalogue.choices.flatMap(option));
}

function showModels() {
  const all = Object.entries(catalogue.listing.files);
  const found = all.filter(([name]) => name.toLowerCase().includes(search.value.trim().toLowerCase()));
  const shown = found.slice(0, MAX_SHOWN);
  const row = (/** @type {string | null} */ model, /** @type {string} */ about) =>
    button([make("b", "", title(model)), make("small", "", about)], () => start(model), model === playing);
  search.hidden = all.length < 10 && !search.value;
  fill(get("models"), [shown, { playing }], () => [
    ...shown.map(([name, { kind, bytes }]) =>
      row(name, `${sentence(kind)} · ${size(bytes)} · ${name.slice(0, name.lastIndexOf("/"))}`),
    ),
    row(null, "Built in"),
  ]);
  let note = all.length ? "" : "Start the console with --models FOLDER to offer your own.";
  if (found.length > shown.length) note = `Search to find the other ${found.length - shown.length}.`;
  if (catalogue.listing.is_cut_short) note += " The folders hold more than can be listed.";
  setText("models-note", note);
}

search.addEventListener("input", showModels);
