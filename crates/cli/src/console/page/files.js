// The operator's files: playing one, choosing its options, and adding it to the open show.

/** @import { Kind, State } from "./types.js" */
import { askDocument, command, edit, request } from "./api.js";
import { mayDiscard } from "./cues.js";
import { button, fileName, fill, find, get, icon, iconButton, invalidate, keyed, make, openDialog } from "./dom.js";
import { sentence, setPressed, setText, size, toast } from "./dom.js";
import { optionMenus } from "./options.js";
import { openPanel } from "./panels.js";
import { store } from "./store.js";

/** @typedef {[name: string, about: {kind: Kind, bytes: number}]} File */

const MAX_SHOWN = 200;
/** With fewer files than this, there is nothing to search for. */
const MIN_SEARCHED = 10;
const search = find("search", HTMLInputElement);
const pickerSearch = find("picker-search", HTMLInputElement);

/** Tries until the console answers, since the page has nothing to offer before. */
export async function fetchCatalogue() {
  try {
    store.catalogue = await request("models");
  } catch {
    if (Object.keys(store.catalogue.choices).length === 0) setTimeout(fetchCatalogue, 1000);
    return;
  }
  get("parameters-tab").hidden = !store.catalogue.has_cluster;
  if (store.state) showFiles(store.state);
}

/** The files whose names have the text, with the shows first, and then the live addresses. @param {string} text */
function matching(text) {
  const files = Object.entries(store.catalogue.listing.files);
  const found = files.filter(([name]) => name.toLowerCase().includes(text.trim().toLowerCase()));
  const rank = (/** @type {File} */ [, { kind }]) => ["live", "show"].indexOf(kind);
  return found.sort((one, other) => rank(other) - rank(one));
}

/** @param {File} file */
function label([name, { kind, bytes }]) {
  const title = kind === "show" ? fileName(name).replace(/\.show\.toml$/i, "") : fileName(name);
  const about = [sentence(kind)];
  // A folder whose slices lie further down has no size of its own.
  if (kind !== "show" && bytes > 0) about.push(size(bytes));
  if (kind !== "live" && name.includes("/")) about.push(name.slice(0, name.lastIndexOf("/")));
  return [icon(kind), make("span", "", make("b", "", title), make("small", "", about.join(" · ")))];
}

/** @param {string} name @param {boolean} plays whether the show goes on the wall too */
async function openShow(name, plays) {
  const isOpen = store.show?.file === name;
  if (!isOpen && !(await mayDiscard())) return;
  const opened = plays
    ? command("start", { model: name, discard: !isOpen })
    : askDocument({ open: { name, discard: !isOpen } });
  if (await opened) openPanel("cues");
}

/** The request for a new show, until the state has that show. @type {Promise<unknown> | undefined} */
let opening;

/** @param {string} name */
async function addCue(name) {
  if (!store.show) {
    opening ??= askDocument({ new: { discard: false } });
    if (!(await opening)) {
      opening = undefined;
      return;
    }
  }
  if (await edit({ add_cue: { file: name } }))
    toast(`${fileName(name)} is the last cue of ${store.show?.title ?? "a new show"}`);
}

/** @param {string | null} name `null` for the demo scene @param {Kind} kind @param {Node[]} text */
function row(name, kind, text) {
  const main = keyed(
    `play ${name}`,
    button(text, () => (name && kind === "show" ? openShow(name, true) : command("start", { model: name }))),
  );
  main.className = "main";
  main.value = name ?? "";
  if (name === null) return make("div", "entry", main);
  if (kind === "show")
    return make(
      "div",
      "entry",
      main,
      iconButton("edit", `Edit ${fileName(name)}`, () => openShow(name, false)),
    );

  const menus = optionMenus(name, kind, store.options.files[name] ?? {}, async (option, value) => {
    if (!(await command("option", { of: { file: name }, name: option, value }))) invalidate(get("models"));
  });
  const add = iconButton("add", `Add ${fileName(name)} to the show`, () => addCue(name));
  return make("div", "entry", main, make("div", "menus", ...menus), add);
}

/** @param {State} state */
export function showFiles({ phase, attached, shown, requested, rejected }) {
  if (store.show) opening = undefined;
  if (get("files").hidden) return;
  const { listing, choices } = store.catalogue;
  const count = Object.keys(listing.files).length;
  const found = matching(search.value);
  const listed = found.slice(0, MAX_SHOWN);
  search.hidden = count < MIN_SEARCHED && !search.value;
  fill(get("models"), [listed, choices, store.options], () => [
    ...listed.map((file) => row(file[0], file[1].kind, label(file))),
    row(null, "model", [icon("model"), make("span", "", make("b", "", "Demo scene"), make("small", "", "Built in"))]),
  ]);

  const isOwn = !attached && phase !== "stopped" && phase !== "failed";
  /** The demo scene's button has the empty value, and a show without a file has no button. */
  const valueOf = (/** @type {State["shown"]} */ program) =>
    isOwn && program ? (program.file ?? (program.document ? undefined : "")) : undefined;
  for (const main of get("models").querySelectorAll("button.main")) {
    if (!(main instanceof HTMLButtonElement)) continue;
    setPressed(main, main.value === valueOf(shown));
    main.classList.toggle("waiting", main.value === valueOf(requested));
    main.classList.toggle("failed", main.value === rejected?.file);
  }

  const notes = [];
  if (count === 0) notes.push("Start the console with --models FOLDER to offer your own files.");
  if (found.length > listed.length) notes.push(`Search to find the other ${found.length - listed.length}.`);
  if (listing.is_cut_short) notes.push("The folders hold more than can be listed.");
  setText("models-note", notes.join(" "));
}

function showPicker() {
  const dialog = find("picker", HTMLDialogElement);
  const listed = matching(pickerSearch.value)
    .filter(([, { kind }]) => kind !== "show")
    .slice(0, MAX_SHOWN);
  const choice = (/** @type {File} */ file) =>
    Object.assign(
      button(label(file), () => dialog.close(file[0])),
      { className: "main", value: file[0] },
    );
  fill(get("picker-files"), listed, () => listed.map(choice));
}

/** Lets the operator choose a file for a cue. The name is empty if they cancel. @param {string} heading */
export function pickFile(heading) {
  setText("picker-title", heading);
  pickerSearch.value = "";
  pickerSearch.hidden = Object.keys(store.catalogue.listing.files).length < MIN_SEARCHED;
  showPicker();
  fetchCatalogue().then(showPicker);
  return openDialog("picker");
}

search.addEventListener("input", () => store.state && showFiles(store.state));
pickerSearch.addEventListener("input", showPicker);
