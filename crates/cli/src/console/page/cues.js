// The list of cues: those of the open show, or those of a show that was started elsewhere.

/** @import { Cue, Player, ShowDocument, State } from "./types.js" */
import { askDocument, command, edit, request } from "./api.js";
import { button, confirmAction, counted, duration, fill, find, get, iconButton, isIdle, isPressed } from "./dom.js";
import {
  keyed,
  make,
  onClick,
  openDialog,
  options,
  sentence,
  setIdle,
  setPressed,
  setText,
  toast,
  write,
} from "./dom.js";
import { editCue, isEditing } from "./editor.js";
import { fetchCatalogue, pickFile } from "./files.js";
import { dragToReorder } from "./reorder.js";
import { playedCueIds, shownCueId, store } from "./store.js";
import { timeLeft } from "./transport.js";

/** The most thumbnails that one request asks for. */
const MAX_ASKED = 50;

/** Data URLs by their keys. One that cannot be made is empty. @type {Map<string, string>} */
const previews = new Map();
/** The parts of each row that change while the show plays. @type {{row: HTMLElement, mark: HTMLElement, failure: HTMLElement, image: HTMLImageElement}[]} */
let rows = [];

/** Asks for the thumbnails that are missing, which has the console make them. */
export async function fetchPreviews() {
  const keys = new Set(store.show?.cues.flatMap((cue) => cue.preview ?? []));
  for (const key of previews.keys()) if (!keys.has(key)) previews.delete(key);
  const missing = [...keys].filter((key) => !previews.has(key)).slice(0, MAX_ASKED);
  if (missing.length === 0 || get("cues").hidden || isEditing()) return;
  /** @type {Record<string, string | null>} */
  const made = await request("previews", missing).catch(() => ({}));
  for (const [key, jpeg] of Object.entries(made)) previews.set(key, jpeg ? `data:image/jpeg;base64,${jpeg}` : "");
}

/** Asks before the open show's changes are lost. */
export const mayDiscard = async () =>
  !store.show?.is_modified || confirmAction(`Discard the changes to ${store.show.title}?`, "Discard");

/** @param {Cue["keys"]["seconds"]} seconds */
function lengthText(seconds) {
  if (seconds === undefined) return "Until Next";
  return seconds === "film" ? "As long as its film" : duration(seconds);
}

/** @param {Cue} cue */
function summary({ keys, kinds }) {
  const facts = [lengthText(keys.seconds)];
  if (kinds.includes("live")) facts.push("live");
  if (keys.fade) facts.push("fades in");
  if (keys.turntable) facts.push("turns");
  if (keys.flight?.length) facts.push("flies");
  if ((keys.item?.length ?? 0) > 1) facts.push(counted(keys.item?.length ?? 0, "item"));
  return facts.join(" · ");
}

/** @param {number} index @param {string} name @param {string} about @param {() => unknown} play */
function makeRow(index, name, about, play) {
  const image = Object.assign(make("img", ""), { alt: "", draggable: false });
  const mark = make("small", "mark");
  const failure = make("small", "failure");
  const preview = make("span", "preview", image, make("span", "number", String(index + 1)));
  const main = button([preview, make("span", "", make("b", "", name), make("small", "", about), mark, failure)], play);
  main.className = "main";
  const row = make("li", "entry", main);
  rows.push({ row, mark, failure, image });
  return { row, main };
}

/** @param {Cue} cue @param {number} index */
function editableRow(cue, index) {
  const { row, main } = makeRow(index, cue.name, summary(cue), () => askDocument({ play: { cue: cue.id } }));
  const handle = iconButton("grip", `Move ${cue.name}: drag, or use the arrow keys`, () => {});
  dragToReorder(handle, row, (to) => edit({ move_cue: { cue: cue.id, to } }));
  keyed(`play ${cue.id}`, main);
  row.prepend(keyed(`move ${cue.id}`, handle));
  row.append(
    keyed(
      `edit ${cue.id}`,
      iconButton("edit", `Edit ${cue.name}`, () => editCue(cue.id)),
    ),
  );
  return row;
}

/**
 * Marks a row as on the wall, as next, or as failed.
 * @param {number} rowIndex @param {Player | null} player
 * @param {number} playedIndex the cue's place in the player's list, or -1 @param {boolean} isOn
 */
function markRow(rowIndex, player, playedIndex, isOn) {
  const parts = rows[rowIndex];
  if (!parts) return;
  const isNext = !isOn && player?.next === playedIndex;
  const failure = player?.cues[playedIndex]?.failure ?? "";
  parts.row.classList.toggle("on", isOn);
  parts.row.classList.toggle("next", isNext);
  parts.row.toggleAttribute("aria-current", isOn);
  write(parts.mark, isOn && player ? `On · ${timeLeft(player)}` : isNext ? "Next" : "");
  write(parts.failure, sentence(failure));
}

/** @param {Player | null} player */
function showAttachedCues(player) {
  const cues = player?.cues.map(({ name, seconds }) => ({ name, seconds })) ?? [];
  const row = (/** @type {(typeof cues)[0]} */ { name, seconds }, /** @type {number} */ index) =>
    makeRow(index, name, seconds === null ? "No fixed time" : duration(seconds), () =>
      command("cue", { go_to: String(index + 1) }),
    ).row;
  fill(get("cue-list"), { attached: cues }, () => {
    rows = [];
    return cues.map(row);
  });
  cues.forEach((_, index) => markRow(index, player, index, player?.current?.cue === index));
  setText(
    "cues-note",
    player ? "This show was started elsewhere, so it cannot be edited here." : "This show has no cues.",
  );
}

/** @param {ShowDocument} show @param {Player | null} player */
function showOwnCues(show, player) {
  fill(
    get("cue-list"),
    show.cues.map((cue) => [cue.id, cue.name, summary(cue)]),
    () => {
      rows = [];
      return show.cues.map(editableRow);
    },
  );
  const played = playedCueIds();
  show.cues.forEach((cue, index) => {
    markRow(index, player, played.indexOf(cue.id), shownCueId() === cue.id);
    // The old thumbnail stays until the new one has been made.
    const source = cue.preview === null ? "" : previews.get(cue.preview);
    const image = rows[index]?.image;
    if (source === "") image?.removeAttribute("src");
    else if (source && image && image.src !== source) image.src = source;
  });
  let note = played.length ? "" : "Tap a cue to put this show on the wall.";
  if (show.cues.length === 0) note = "Add the first cue below, or with + under Files.";
  setText("cues-note", note);
}

/** @param {ShowDocument} show */
function showHeading(show) {
  const lengths = show.cues.map((cue) => cue.keys.seconds);
  const seconds = lengths.filter((length) => typeof length === "number").reduce((sum, length) => sum + length, 0);
  // A film's length is known only once it is loaded.
  const films = lengths.filter((length) => length === "film").length;
  const total = [...(seconds ? [duration(seconds)] : []), ...(films ? [counted(films, "film")] : [])].join(" and ");
  const facts = [counted(show.cues.length, "cue"), ...(total ? [total] : [])];
  setText("show-title", show.title);
  setText("show-about", [...facts, show.is_modified ? "not saved" : "saved"].join(" · "));
  get("save-show").classList.toggle("primary", show.is_modified);
  setIdle(get("save-show"), !show.is_modified);
  setIdle(get("undo"), !show.can_undo);
  setPressed(get("loop"), show.loops);
  get("revert").hidden = show.file === null;
}

/** @param {State} state */
export function showCues({ attached, player }) {
  if (get("cues").hidden) return;
  const show = attached ? null : store.show;
  get("no-show").hidden = attached !== null || show !== null;
  get("show-heading").hidden = show === null;
  get("show-actions").hidden = show === null;
  get("cue-overview").hidden = isEditing() || !get("no-show").hidden;
  get("cue-list").classList.toggle("plain", attached !== null);
  if (attached) showAttachedCues(player);
  if (!show) return;
  showHeading(show);
  showOwnCues(show, player);
}

async function saveAs() {
  const folder = find("save-folder", HTMLSelectElement);
  const { folders } = store.catalogue;
  folder.replaceChildren(
    ...options(
      folders.map((name) => [name, name]),
      folders[0] ?? "",
    ),
  );
  get("save-folder-label").hidden = folders.length < 2;
  find("save-name", HTMLInputElement).value = "";
  openDialog("save-dialog");
}

/**
 * Saves the open show, or asks for a name if it has no file.
 * @param {string | null | undefined} file @param {string} remark is added to what the operator is told
 */
export async function saveShow(file, remark = "") {
  if (!file) return saveAs();
  const saved = await askDocument("save");
  if (saved) toast(`Saved as ${saved.answer}${remark}`);
}

async function newShow() {
  if (await mayDiscard()) askDocument({ new: { discard: true } });
}

get("save-form").addEventListener("submit", async (event) => {
  event.preventDefault();
  const folder = find("save-folder", HTMLSelectElement).value;
  const saved = await askDocument({ save_as: { folder, name: find("save-name", HTMLInputElement).value } });
  if (!saved) return;
  find("save-dialog", HTMLDialogElement).close();
  toast(`Saved as ${saved.answer}`);
  fetchCatalogue();
});
onClick("save-show", () => saveShow(store.show?.file));
onClick("save-as", saveAs);
onClick("first-show", newShow);
onClick("new-show", newShow);
onClick("undo", () => isIdle(get("undo")) || askDocument("undo"));
onClick("loop", () => edit({ set_loop: !isPressed(get("loop")) }));
onClick("revert", async () => {
  if (await mayDiscard()) askDocument({ open: { name: store.show?.file, discard: true } });
});
onClick("add-cue", async () => {
  const file = await pickFile("Add a cue");
  if (file) edit({ add_cue: { file } });
});
onClick("add-title", async () => {
  const added = await edit({ add_cue: { file: null } });
  if (added) editCue(added.answer);
});
