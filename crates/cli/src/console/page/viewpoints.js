// The viewpoints of what is on the wall: going to them, and saving, naming and removing them.

/** @import { State } from "./types.js" */
import { command } from "./api.js";
import { button, fill, find, get, iconButton, invalidate, make, onClick, openDialog, toast } from "./dom.js";
import { findCue, shownCueId } from "./store.js";

/** @typedef {{name: string, address: {digit: number} | {in_cue: {cue: number, index: number}}}} View */

/** What to say of a saved view, by where the console says that it is kept. @type {Record<string, string>} */
const KEPT = {
  file: "is saved",
  document: "is part of this cue now. Save the show to keep it",
  console: "is kept until the console ends. Start it with --keep to keep views",
  show: "is saved in the running show",
};
const newName = find("view-name", HTMLInputElement);

/**
 * A cue of the open show has its own viewpoints, and perhaps those of a file. Anything else has only the player's.
 * @param {State} state @returns {View[]}
 */
function viewsOf({ status }) {
  const saved = status?.navigation.viewpoints ?? [];
  const ofPlayer = saved.map(({ digit, name }) => ({ name: name ?? `View ${digit}`, address: { digit } }));
  const cue = findCue(shownCueId() ?? null);
  if (!cue) return ofPlayer;
  const own = (cue.keys.viewpoint ?? []).map(({ name }, index) => ({
    name: name ?? `View ${index + 1}`,
    address: { in_cue: { cue: cue.id, index } },
  }));
  return cue.keys.viewpoints === undefined ? own : [...own, ...ofPlayer];
}

/** @param {View} view */
function row({ name, address }) {
  const field = Object.assign(make("input", ""), { value: name, maxLength: 60 });
  field.setAttribute("aria-label", `The name of ${name}`);
  field.addEventListener("change", async () => {
    const renamed = await command("viewpoints", { rename: { viewpoint: address, name: field.value } });
    if (!renamed) invalidate(get("saved-views"));
  });
  const remove = iconButton("remove", `Remove ${name}`, () => command("viewpoints", { remove: address }));
  return make("div", "line", field, remove);
}

/** @param {State} state */
export function showViewpoints(state) {
  const views = viewsOf(state);
  const chip = (/** @type {View} */ { name, address }) =>
    button([name], () => command("viewpoints", { visit: address }));
  fill(get("viewpoints"), views, () => views.map(chip));
  fill(get("saved-views"), views, () => views.map(row));
}

onClick("views", () => {
  newName.value = "";
  openDialog("views-dialog");
});
get("new-view").addEventListener("submit", async (event) => {
  event.preventDefault();
  const saved = await command("viewpoints", { save: newName.value });
  if (!saved) return;
  find("views-dialog", HTMLDialogElement).close();
  toast(`"${saved.answer.name}" ${KEPT[saved.answer.kept]}`);
});
