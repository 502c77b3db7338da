// What the displays show in place of the scene, and how their work is shared.

/** @import { State } from "./api.js" */
import { steer } from "./api.js";
import { choices, fill, get, setPressed, setText } from "./dom.js";

const PATTERNS = {
  "": "Scene",
  names: "Names",
  grid: "Grid",
  globe: "Globe",
  white: "White",
  gray: "Gray",
  bars: "Bars",
  sweep: "Sweep",
};
const BALANCERS = { auto: "Auto", estimate: "Estimate", feedback: "Feedback", off: "Off" };
/** @type {Record<string, string>} */
const NOTES = {
  auto: "Work moves to other nodes whenever that makes frames faster.",
  estimate: "Work is shared by where the scene lies in each frame.",
  feedback: "Work is shared by how long the last frames took.",
  off: "Each node draws only its own displays.",
};

/** @param {State} state */
export function showDisplays({ status }) {
  const pattern = status?.controls.pattern ?? "";
  const balance = status?.controls.balance ?? "";
  setPressed(get("blackout"), pattern === "black");
  setPressed(get("tint"), status?.controls.tint ?? false);
  fill(get("patterns"), pattern, () => choices(PATTERNS, pattern, (name) => steer({ pattern: name || null })));
  fill(get("balancers"), balance, () => choices(BALANCERS, balance, (name) => steer({ balance: name })));
  setText("balancer-note", NOTES[balance] ?? "Start a show to use these.");
}

/** @param {string} id @param {(isOn: boolean) => unknown} turn */
function onSwitch(id, turn) {
  get(id).addEventListener("click", () => turn(get(id).getAttribute("aria-pressed") !== "true"));
}

/** @param {boolean} isOn */
function outline(isOn) {
  setPressed(get("outline"), isOn);
  get("wall").classList.toggle("outlined", isOn);
}

onSwitch("blackout", (isOn) => steer({ pattern: isOn ? "black" : null }));
onSwitch("tint", (tint) => steer({ tint }));
onSwitch("outline", outline);
outline(true);
