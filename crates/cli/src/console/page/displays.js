// What the displays show in place of the scene, how their work is shared, and the options of the whole show.

/** @import { State } from "./types.js" */
/** @import { Labels } from "./dom.js" */
import { command, steer } from "./api.js";
import { confirmAction, fill, get, isPressed, make, onClick, setPressed, setText, showChoices } from "./dom.js";
import { OPTIONS } from "./options.js";
import { store } from "./store.js";

/** @type {Labels} */
const PATTERNS = [
  ["", "Scene"],
  ["names", "Names"],
  ["grid", "Grid"],
  ["globe", "Globe"],
  ["white", "White"],
  ["gray", "Gray"],
  ["bars", "Bars"],
  ["sweep", "Sweep"],
];
/** @type {Labels} */
const BALANCERS = [
  ["auto", "Auto"],
  ["estimate", "Estimate"],
  ["feedback", "Feedback"],
  ["off", "Off"],
];
/** @type {Record<string, string>} */
const NOTES = {
  auto: "Work moves to other nodes whenever that makes frames faster.",
  estimate: "Work is shared by where the scene lies in each frame.",
  feedback: "Work is shared by how long the last frames took.",
  off: "Each node draws only its own displays.",
};

/** @param {string} name @param {string} value */
async function chooseOption(name, value) {
  if (value === (store.options.show[name] ?? "")) return;
  const restarts = store.state?.phase === "running";
  if (
    restarts &&
    !(await confirmAction("The windows close for a moment, and the show goes on at the same cue.", "Restart"))
  )
    return;
  command("option", { of: "show", name, value: value || null });
}

/** @param {boolean} isOwn */
function showOptions(isOwn) {
  const names = isOwn ? (store.catalogue.choices.show ?? []) : [];
  const group = (/** @type {string} */ name) => [
    make("h3", "", OPTIONS[name]?.label ?? name),
    Object.assign(make("div", "segments"), { id: `option-${name}` }),
  ];
  fill(get("show-options"), names, () => names.flatMap(group));
  for (const name of names) {
    showChoices(get(`option-${name}`), OPTIONS[name]?.values ?? [], store.options.show[name] ?? "", (value) =>
      chooseOption(name, value),
    );
  }
}

/** @param {State} state */
export function showDisplays({ status, attached, is_blacked_out }) {
  const pattern = status?.controls.pattern ?? "";
  const balance = status?.controls.balance ?? "";
  setPressed(get("tint"), status?.controls.tint ?? false);
  showChoices(get("patterns"), PATTERNS, pattern, (name) => steer({ pattern: name || null }));
  showChoices(get("balancers"), BALANCERS, balance, (name) => steer({ balance: name }));
  setText("patterns-note", is_blacked_out ? "The blackout hides the patterns too." : "");
  setText("balancer-note", NOTES[balance] ?? "Start a show to use these.");
  showOptions(!attached);
}

onClick("tint", () => steer({ tint: !isPressed(get("tint")) }));
onClick("outline", () => setPressed(get("outline"), get("wall").classList.toggle("outlined")));
