// The panel of tools: the tool in hand, tapping the room with it, the pick, moving an item, and saving.

/** @import { Labels } from "./dom.js" */
/** @import { Tools } from "./types.js" */
import { command } from "./api.js";
import { mayDiscard, saveShow } from "./cues.js";
import { get, isIdle, make, onClick, sentence, setIdle, setText, showChoices } from "./dom.js";
import { nextLabelText, showMarks } from "./marks.js";
import { showParts } from "./parts.js";
import { displayAt } from "./room.js";
import { showSections } from "./sections.js";
import { store } from "./store.js";
import { inTurn, jog, runTool, sceneSize, toolEvents, tools, trouble } from "./tool_state.js";

/** @type {Labels} */
const TOOLS = [
  ["pick", "Pick"],
  ["move", "Move"],
  ["section", "Section"],
  ["ruler", "Ruler"],
  ["label", "Label"],
  ["teleport", "Teleport"],
];
/** What a tap does with each tool. The empty name is for none. @type {Record<string, string>} */
const HINTS = {
  "": "Tap the picture to pick a part, or choose one below.",
  pick: "Tap the picture to pick a part, or choose one below.",
  move: "Tap the picture to pick an item, and slide it below.",
  section: "Tap the picture to put the selected section there.",
  ruler: "Tap the picture at both ends of a ruler.",
  label: "Tap the picture to put a label there.",
  teleport: "Tap the picture to take the viewer there.",
};
/** The buttons that act on the pick, and their commands. */
const PICK_ACTIONS = {
  "hide-pick": { hide: null },
  "isolate-pick": { isolate: null },
  "ghost-pick": { ghost: null },
  "show-pick": { show: null },
  "pick-parent": "select_parent",
  unpick: "unpick",
};

/** Writes coordinates to a ten-thousandth of the greatest, or of the scene if that is less. @param {number[]} position */
function coordinates(position) {
  const scale = Math.min(Math.max(...position.map(Math.abs)) || 1, sceneSize());
  const decimals = Math.min(Math.max(4 - Math.floor(Math.log10(scale)), 0), 12);
  return position.map((number) => String(Number(number.toFixed(decimals)) || 0)).join(", ");
}

/** @param {Tools} status */
function showPick({ pick, items }) {
  const item = items.find(({ id }) => id === pick?.item);
  setText("pick-name", pick?.name ?? "Nothing is picked");
  const facts = [pick?.position && coordinates(pick.position), pick?.part === null ? "The whole item" : item?.name];
  setText("pick-about", facts.filter(Boolean).join(" · "));
  for (const id of Object.keys(PICK_ACTIONS)) setIdle(get(id), !pick);
  setIdle(get("pick-parent"), !pick || pick.part === null);
  get("jogs").toggleAttribute("disabled", !pick);
  setIdle(get("put-back"), !(item ? item.is_moved : items.some((other) => other.is_moved)));
  setText("put-back", item ? "Put it back" : "Put all back");
}

export function showTools() {
  const status = store.state?.phase === "running" && tools?.items.length ? tools : undefined;
  get("room").classList.toggle("pickable", status !== undefined && !get("tools").hidden);
  if (get("tools").hidden) return;
  get("toolbox").hidden = !status;
  const absence = trouble ? `${sentence(trouble)}.` : "The tools work on what is on the wall. Choose a file under Files.";
  setText("tools-note", status ? "" : absence);
  if (!status) return;

  const tool = status.tool ?? "";
  showChoices(get("tool-choices"), TOOLS, tool, (chosen) => runTool({ take: chosen === tools?.tool ? null : chosen }));
  setText("tool-hint", status.ruler_start ? "Tap the ruler's other end." : (HINTS[tool] ?? ""));
  for (const group of get("toolbox").querySelectorAll("div")) {
    if (group.dataset.tool) group.hidden = group.dataset.tool !== (tool || "pick");
  }
  get("save-markup").hidden = Boolean(store.state?.attached);
  showPick(status);
  showParts(status);
  showSections(status);
  showMarks(status);
}

/** @param {number} x @param {number} y in the page */
async function tap(x, y) {
  const display = displayAt(x, y);
  if (!display || !get("room").classList.contains("pickable")) return;
  const text = tools?.tool === "label" ? nextLabelText() : "";
  if (tools?.tool && !text) return runTool({ click: { display } });
  if ((await runTool({ pick: { display } })) && text) runTool({ add_label: { text } });
}

/** Makes the markup an edit of the show, which is then saved as any other. */
async function save() {
  const makesShow = Boolean(store.state?.shown?.file) && !store.state?.shown?.document;
  if (makesShow && !(await mayDiscard())) return;
  const kept = await inTurn(() => command("tools", { keep: { discard: makesShow } }));
  const isPartial = tools?.rulers.length || tools?.items.some((item) => item.is_moved);
  if (kept) saveShow(kept.answer.file, isPartial ? ", without rulers and moves" : "");
}

get("jogs").append(
  ...["X", "Y", "Z"].map((name, axis) => {
    const by = (/** @type {number} */ length) => [0, 1, 2].map((other) => (other === axis ? length : 0));
    const input = jog(`Move along ${name}`, (length) => ({ move: { by: by(length) } }));
    return make("div", "slider", make("span", "", name), input);
  }),
);
for (const [id, run] of Object.entries({ ...PICK_ACTIONS, "put-back": { put_back: null }, "show-all": "show_all" })) {
  onClick(id, () => isIdle(get(id)) || runTool(run));
}
onClick("save-markup", save);
get("room").addEventListener("tap", (event) => event instanceof MouseEvent && tap(event.clientX, event.clientY));
toolEvents.addEventListener("change", showTools);
