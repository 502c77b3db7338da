// The look of a volume on the wall, or of a model with fields. The wall follows each change as it is made.

/** @import { Field, ItemLook, State } from "./types.js" */
/** @import { Labels } from "./dom.js" */
import { askDocument } from "./api.js";
import { fill, find, get, isPressed, onClick, options, setPressed, setText } from "./dom.js";
import { draft, draftEvents, followWall, setKeys, setPreset, showNumber, subjectsOf, tidy } from "./look_draft.js";
import { OPTIONS } from "./options.js";
import { openPanel } from "./panels.js";
import { store } from "./store.js";
import { showSurfaces } from "./surfaces.js";
import { showTransfer } from "./transfer.js";

const FILE_FUNCTION = "From a file";
/** @type {Labels} */
const NO_FIELD = [["none", "None"]];
const KEYS_OF_COLORS = ["colormap", "range", "log", "legend"];
const KEYS_OF_VOLUMES = ["opacities", "slices", "isosurfaces", "cloud"];

/** The key of the item that the operator has chosen, which may not be on the wall. */
let chosenKey = "";

const menu = (/** @type {string} */ name) => find(`look-${name}`, HTMLSelectElement);
const low = find("look-low", HTMLInputElement);
const high = find("look-high", HTMLInputElement);

/** Pauses the show at a cue, and opens the look of one of its items. @param {number} cue @param {number} item */
export async function editLook(cue, item) {
  chosenKey = `${cue} ${item}`;
  if (await askDocument({ play: { cue, is_paused: true } })) openPanel("look");
}

/** A vector can be shown by its length, or by one of its parts. @param {Field[]} fields @returns {Labels} */
function fieldLabels(fields) {
  return fields.flatMap(({ name, location, components }) => {
    const hasTwin = location === "cells" && fields.some((other) => other.name === name && other.location !== "cells");
    const value = hasTwin ? `${name}:cells` : name;
    const label = hasTwin ? `${name} of the cells` : name;
    const parts = components > 3 ? Array.from({ length: components }, (_, part) => String(part)) : ["x", "y", "z"];
    /** @type {Labels} */
    const labels = [[value, components > 1 ? `${label}, length` : label]];
    for (const part of parts.slice(0, components > 1 ? components : 0))
      labels.push([`${value}:${part}`, `${label}, ${part}`]);
    return labels;
  });
}

/** The values at the ends of the colour map. @param {ItemLook} look @returns {[number, number]} */
function rangeOf({ volume, coloring, shown }) {
  const [least, most] = shown?.range ?? [0, 1];
  return volume?.window ?? coloring.range ?? [coloring.log ? (shown?.least_positive ?? least) : least, most];
}

/** @param {string} name @param {Labels} labels @param {string} chosen */
function showMenu(name, labels, chosen) {
  fill(menu(name), [labels, chosen], () => options(labels, chosen));
  if (menu(name) !== document.activeElement) menu(name).value = chosen;
}

function showDraft() {
  get("look-editor").hidden = !draft;
  setText("look-note", draft ? "" : "Put a volume, or a model with fields, on the wall to change its look.");
  if (!draft) return;
  const { look } = draft;
  const { volume, coloring, fields } = look;

  get("look-field-label").hidden = fields.length < (volume ? 2 : 1) && !fields.some((field) => field.components > 1);
  showMenu(
    "field",
    [["", "As the file has it"], ...(volume ? [] : NO_FIELD), ...fieldLabels(fields)],
    look.field ?? "",
  );
  get("look-colors").hidden = !look.shown;
  const offersPresets = store.catalogue.choices.volume?.includes("transfer");
  get("look-preset-label").hidden = !volume || volume.maximum || !offersPresets;
  const presets = (OPTIONS.transfer?.values ?? []).filter(([value]) => value !== "");
  showMenu("preset", presets, volume?.preset ?? FILE_FUNCTION);
  get("look-map-label").hidden = volume?.maximum ?? false;
  /** @type {Labels} */
  const maps = store.catalogue.color_maps.flatMap((name) => [name, `${name}_r`]).map((name) => [name, mapLabel(name)]);
  showMenu("map", [["", "Its own"], ...maps], typeof coloring.map === "string" ? coloring.map : "");

  const [least, most] = rangeOf(look);
  showNumber(low, tidy(least, coloring.log ? least : most - least));
  showNumber(high, tidy(most, most - least));
  setPressed(get("look-log"), coloring.log);
  setPressed(get("look-legend"), coloring.legend ?? (!volume || coloring.map !== null));
  get("look-graph").hidden = !volume;
  get("look-surfaces").hidden = !volume || volume.maximum;
  if (!volume) return;
  showTransfer(volume, coloring.log);
  showSurfaces(volume);
}

const mapLabel = (/** @type {string} */ name) => name.replace(/_r$/, ", reversed");

/** @param {State} state */
export function showLook(state) {
  const subjects = subjectsOf(state);
  get("look-tab").hidden = subjects.length === 0 && get("look").hidden;
  const subject = subjects.find(({ key }) => key === chosenKey) ?? subjects[0];
  followWall(subject, state);
  if (get("look").hidden) return;
  menu("item").hidden = subjects.length < 2;
  /** @type {Labels} */
  const names = subjects.map(({ key, name }) => [key, name]);
  showMenu("item", names, subject?.key ?? "");
  showDraft();
}

function setRange() {
  if (low.value === "" || high.value === "") setKeys({ range: null });
  else setKeys({ range: draftRange([low.valueAsNumber, high.valueAsNumber]) });
}

/** A range that does not rise is left to the console to refuse. @param {[number, number]} range */
function draftRange(range) {
  if (draft && range[0] < range[1]) {
    draft.look.coloring.range = range;
    if (draft.look.volume) draft.look.volume.window = range;
  }
  return range;
}

draftEvents.addEventListener("change", showDraft);
menu("item").addEventListener("change", () => {
  chosenKey = menu("item").value;
  if (store.state) showLook(store.state);
});
menu("field").addEventListener("change", () => {
  const field = menu("field").value || null;
  if (draft) draft.look.field = field;
  // Another field has other values.
  setKeys({ field, range: null, ...(draft?.look.volume && { isosurfaces: null }) });
});
menu("preset").addEventListener(
  "change",
  () => menu("preset").value !== FILE_FUNCTION && setPreset(menu("preset").value),
);
menu("map").addEventListener("change", () => {
  const map = menu("map").value || null;
  if (draft) draft.look.coloring.map = map;
  setKeys({ colormap: map });
});
for (const input of [low, high]) input.addEventListener("change", setRange);
onClick("look-log", () => {
  if (!draft) return;
  const isOn = !isPressed(get("look-log"));
  // A logarithmic scale begins above zero.
  const dropsRange = isOn && (draft.look.coloring.range?.[0] ?? 1) <= 0;
  draft.look.coloring.log = isOn;
  setKeys({ log: isOn || null, ...(dropsRange && { range: null }) });
});
onClick("look-legend", () => {
  const legend = !isPressed(get("look-legend"));
  if (draft) draft.look.coloring.legend = legend;
  setKeys({ legend });
});
onClick("look-reset", () => {
  const keys = draft?.look.volume ? [...KEYS_OF_COLORS, ...KEYS_OF_VOLUMES] : KEYS_OF_COLORS;
  setKeys(Object.fromEntries(keys.map((key) => [key, null])));
});
