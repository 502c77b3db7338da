// The editor of one cue. Each change goes to the console as it is made, and shows on the wall if the cue does.

/** @import { Cue, Item, Leg, State } from "./types.js" */
/** @import { Labels } from "./dom.js" */
import { askDocument, edit } from "./api.js";
import { beginArranging } from "./arrange.js";
import { fill, find, get, icon, iconButton, invalidate, keyed, make, onClick, options, select } from "./dom.js";
import { isPressed, setPressed, setText, showChoices, toast } from "./dom.js";
import { pickFile } from "./files.js";
import { editLook } from "./look.js";
import { optionMenus } from "./options.js";
import { dragToReorder } from "./reorder.js";
import { invalidateScenery, listenToScenery, showScenery } from "./scenery.js";
import { findCue, itemName, shownCueId, store } from "./store.js";

const TEXT_KEYS = /** @type {const} */ (["name", "title", "caption"]);
const NUMBER_KEYS = /** @type {const} */ (["seconds", "fade", "turntable"]);
/** @type {Labels} */
const MOTIONS = [
  ["still", "Still"],
  ["turntable", "Turntable"],
  ["flight", "Flight"],
];
const SECONDS_PER_TURN = 30;
const NEW_LEG = { seconds: 5, hold: 2 };

/** The id of the cue that is edited. @type {number | null} */
let editedId = null;
/** Fields whose text the console has not seen yet, and which a poll must not overwrite. @type {Set<Element>} */
const unsent = new Set();

const field = (/** @type {string} */ key) => find(`cue-${key}`, HTMLInputElement);
const editedCue = () => (store.state?.attached ? undefined : findCue(editedId));

/** @param {string} key @returns {string} what the edited cue has for that field */
function textOf(key) {
  const value = editedCue()?.keys[/** @type {"name" | "seconds"} */ (key)] ?? "";
  return key === "seconds" && value === "film" ? "" : String(value);
}

export const isEditing = () => editedCue() !== undefined;

/** Opens the editor, or closes it. @param {number | null} id */
export function editCue(id) {
  const left = editedId;
  editedId = id;
  unsent.clear();
  if (store.state) showEditor(store.state);
  get("cue-overview").hidden = isEditing();
  const opener = get("cue-list").querySelector(`[data-key="edit ${left}"]`);
  if (id !== null) get("close-editor").focus();
  else if (opener instanceof HTMLElement) opener.focus();
}

/** After a refusal, the menus go back to what the cue has. @param {Record<string, unknown>} change */
async function change(change) {
  if (await edit(change)) return;
  for (const id of ["cue-view", "legs", "items"]) invalidate(get(id));
  invalidateScenery();
}

/** @param {unknown} setting */
const set = (setting) => change({ set_cue: { cue: editedId, setting } });

/** @param {Leg[]} legs */
const setFlight = (legs) => set({ motion: legs.length ? { flight: legs } : "still" });

/** @param {string} motion */
function chooseMotion(motion) {
  const viewpoints = editedCue()?.viewpoints ?? [];
  if (motion === motionOf(editedCue())) return;
  if (motion === "still") set({ motion });
  else if (motion === "turntable") set({ motion: { turntable: SECONDS_PER_TURN } });
  else if (viewpoints.length) setFlight(viewpoints.map((to) => ({ to, ...NEW_LEG })));
  else toast("A flight goes through saved views. Put this cue on the wall, steer, and save some under Views");
}

/** @param {Cue | undefined} cue */
function motionOf(cue) {
  if (cue?.keys.flight?.length) return "flight";
  return cue?.keys.turntable === undefined ? "still" : "turntable";
}

/** @param {Cue} cue @param {number} index */
function legRow(cue, index) {
  const legs = () => editedCue()?.keys.flight ?? [];
  const leg = legs()[index];
  const update = (/** @type {Partial<Leg>} */ keys) =>
    setFlight(legs().map((old, at) => (at === index ? { ...old, ...keys } : old)));
  const number = (/** @type {"seconds" | "hold"} */ key, /** @type {string} */ label) => {
    const input = Object.assign(make("input", ""), {
      type: "number",
      min: "0",
      step: "any",
      value: String(leg?.[key] ?? ""),
    });
    input.addEventListener("change", () => update({ [key]: input.value === "" ? undefined : input.valueAsNumber }));
    return make("label", "short", label, keyed(`${key} ${index}`, input));
  };
  const to = select(
    "Fly to",
    cue.viewpoints.map((name) => [name, name]),
    leg?.to ?? "",
    (name) => update({ to: name }),
  );
  const remove = iconButton("remove", "Remove this leg", () => setFlight(legs().filter((_, at) => at !== index)));
  return make(
    "div",
    "line",
    make("label", "", "To", keyed(`to ${index}`, to)),
    number("seconds", "In (s)"),
    number("hold", "Stay (s)"),
    remove,
  );
}

/** Whether a model has fields is known only once it is on the wall. @param {Cue} cue @param {number} index */
const hasLook = (cue, index) => shownCueId() === cue.id && Boolean(store.state?.player?.looks[index]);

/** @param {Cue} cue @param {Item} item @param {number} index */
function itemRow(cue, item, index) {
  const name = itemName(item);
  const kind = cue.kinds[index] ?? null;
  const address = { cue: cue.id, item: index };
  const about = kind === "sky" ? "Lights the scene" : item.rect ? "Placed on the wall" : "In the scene";
  const text = make(
    "div",
    "main",
    icon(kind ?? "model"),
    make("span", "", make("b", "", name), make("small", "", about)),
  );
  const menus = optionMenus(name, kind, item, (option, value) =>
    change({ set_item: { ...address, name: option, value } }),
  );
  const row = make("li", "entry", text, make("div", "menus", ...menus));
  if (kind === "volume" || (kind === "model" && hasLook(cue, index))) {
    row.append(iconButton("look", `Change the look of ${name}`, () => editLook(cue.id, index)));
  }
  row.append(iconButton("remove", `Remove ${name}`, () => change({ remove_item: address })));
  if (cue.kinds.length > 1) {
    const handle = iconButton("grip", `Move ${name}: drag, or use the arrow keys`, () => {});
    dragToReorder(handle, row, (to) => change({ move_item: { ...address, to } }));
    row.prepend(keyed(`move ${item.file ?? name}`, handle));
  }
  return row;
}

/** @param {State} state */
export function showEditor({ phase }) {
  const cue = editedCue();
  get("cue-editor").hidden = !cue;
  if (!cue) return;
  const { keys } = cue;
  setText("edited-cue", `Cue ${(store.show?.cues.indexOf(cue) ?? 0) + 1}`);
  setText("show-cue", shownCueId() === cue.id && phase === "running" ? "On the wall" : "Show it");
  for (const key of [...TEXT_KEYS, ...NUMBER_KEYS]) {
    const text = textOf(key);
    if (!unsent.has(field(key)) && field(key).value !== text) field(key).value = text;
  }
  field("name").placeholder = cue.name;
  const endsWithFilm = keys.seconds === "film";
  field("seconds").placeholder = endsWithFilm ? "Its film's length" : "Until Next";
  // Time steps play as a film does, but are known only once the cue is on the wall.
  const hasFilm = cue.kinds.includes("film") || (shownCueId() === cue.id && Boolean(store.state?.player?.film));
  get("ends-with-film").hidden = !endsWithFilm && !hasFilm;
  setPressed(get("ends-with-film"), endsWithFilm);

  /** @type {Labels} */
  const views = cue.viewpoints.map((name) => [name, name]);
  const usualView = keys.camera === undefined ? "The whole scene" : `The model's camera ${keys.camera}`;
  fill(get("cue-view"), [cue.id, views, keys.view, usualView], () =>
    options([["", usualView], ...views], keys.view ?? ""),
  );
  showScenery(cue.id, keys);
  showChoices(get("motions"), MOTIONS, motionOf(cue), chooseMotion);
  get("turntable").hidden = motionOf(cue) !== "turntable";
  get("flight").hidden = motionOf(cue) !== "flight";
  const legs = keys.flight ?? [];
  fill(get("legs"), [cue.id, legs, views], () => legs.map((_, index) => legRow(cue, index)));

  const items = keys.item ?? [];
  const listed = items.map((item, index) => ({ ...item, rect: item.rect !== undefined, look: hasLook(cue, index) }));
  fill(get("items"), [cue.id, listed, store.catalogue.choices], () =>
    items.map((item, index) => itemRow(cue, item, index)),
  );
  get("arrange").hidden = items.length === 0;
  get("cue-camera").hidden = items.length === 0;
}

/** @param {string} key @param {(input: HTMLInputElement) => unknown} settingOf */
function listenTo(key, settingOf) {
  const input = field(key);
  input.addEventListener("input", () => unsent.add(input));
  input.addEventListener("blur", () => input.value === textOf(key) && unsent.delete(input));
  input.addEventListener("change", async () => {
    const sent = input.value;
    await set(settingOf(input));
    if (input.value === sent) unsent.delete(input);
  });
}

const numberOf = (/** @type {HTMLInputElement} */ input) => (input.value === "" ? null : input.valueAsNumber);
for (const key of TEXT_KEYS) listenTo(key, (input) => ({ [key]: input.value }));
for (const key of ["seconds", "fade"]) listenTo(key, (input) => ({ [key]: numberOf(input) }));
listenTo("turntable", (input) => ({ motion: { turntable: numberOf(input) ?? SECONDS_PER_TURN } }));
listenToScenery(set);

get("cue-view").addEventListener("change", () => set({ view: find("cue-view", HTMLSelectElement).value }));
onClick("ends-with-film", () => set({ ends_with_film: !isPressed(get("ends-with-film")) }));
onClick("close-editor", () => editCue(null));
onClick("show-cue", () => askDocument({ play: { cue: editedId } }));
onClick("arrange", () => editedId !== null && beginArranging(editedId));
onClick("add-leg", () => {
  const cue = editedCue();
  setFlight([...(cue?.keys.flight ?? []), { to: cue?.viewpoints[0] ?? "", ...NEW_LEG }]);
});
onClick("add-item", async () => {
  const file = await pickFile("Add a file to this cue");
  if (file) change({ add_item: { cue: editedId, file } });
});
onClick("remove-cue", async () => {
  if (!(await edit({ remove_cue: editedId }))) return;
  editCue(null);
  get("undo").focus();
});
