// The look that is being edited: whose it is, the page's own copy of it, and sending its changes.

/** @import { ItemLook, State } from "./types.js" */
import { command, edit } from "./api.js";
import { fileName, get } from "./dom.js";
import { findCue, itemName, shownCueId } from "./store.js";

/**
 * An item on the wall. It is in a cue of the open show, or else it is the one file that plays.
 * @typedef {object} Subject
 * @property {string} key tells it from all others
 * @property {string} name
 * @property {{cue: number, item: number} | {file: string}} address
 * @property {ItemLook} look
 */

/** Dispatches `change` when the draft has been changed on this page. */
export const draftEvents = new EventTarget();

/** What the controls show. It runs ahead of the wall while the operator moves them. @type {Subject | undefined} */
export let draft;

let isHeld = false;
/** Whether the present press of a pointer has sent a change already. */
let hasSent = false;
/** @type {{address: Subject["address"], keys: Record<string, unknown>, continues: boolean}[]} */
const unsent = [];
let sendingCount = 0;
/** Whether the next poll may have begun before the last change arrived. */
let isPollStale = false;

/** The items on the wall whose looks can be edited. @param {State} state @returns {Subject[]} */
export function subjectsOf({ player, shown, attached }) {
  const cue = findCue(shownCueId() ?? null);
  const file = attached || shown?.document ? null : shown?.file;
  return (player?.looks ?? []).flatMap((look, item) => {
    const keys = cue?.keys.item?.[item];
    /** @type {Subject[]} */
    const subjects = [];
    if (look && cue && keys) {
      subjects.push({ key: `${cue.id} ${item}`, name: itemName(keys), address: { cue: cue.id, item }, look });
    } else if (look && file) {
      subjects.push({ key: file, name: fileName(file), address: { file }, look });
    }
    return subjects;
  });
}

/** Takes the look as the wall has it, unless the draft is newer. @param {Subject | undefined} subject @param {State} state */
export function followWall(subject, { requested }) {
  const isAhead = isHeld || sendingCount > 0 || isPollStale || requested !== null;
  isPollStale = false;
  if (!isAhead || subject?.key !== draft?.key) draft = structuredClone(subject);
  else if (draft?.look.volume && subject?.look.volume) draft.look.volume.colors = subject.look.volume.colors;
}

/** @param {Promise<unknown>} request */
async function whileSending(request) {
  sendingCount += 1;
  await request;
  sendingCount -= 1;
  isPollStale = true;
}

/** One request is out at a time, and what a drag changes meanwhile is sent as one. */
async function sendAll() {
  for (let next = unsent.shift(); next; next = unsent.shift()) {
    const { address, keys, continues } = next;
    const isFile = "file" in address;
    await whileSending(
      isFile ? command("look", { ...address, keys }) : edit({ set_look: { ...address, keys, continues } }),
    );
  }
}

/** @type {Promise<unknown>} */
let queue = Promise.resolve();

/** Sets keys of the item, as a show file has them. `null` removes a key. @param {Record<string, unknown>} keys */
export function setKeys(keys) {
  if (!draft) return;
  const continues = isHeld && hasSent;
  const last = unsent.at(-1);
  if (last && continues) Object.assign(last.keys, keys);
  else unsent.push({ address: draft.address, keys, continues });
  hasSent = true;
  queue = whileSending(queue.then(sendAll));
  draftEvents.dispatchEvent(new Event("change"));
}

/** Chooses a transfer function, in place of the colours and opacities that were given. @param {string} value */
export function setPreset(value) {
  if (!draft) return;
  const { address } = draft;
  if (draft.look.volume) draft.look.volume.preset = value;
  setKeys({ colormap: null, opacities: null });
  const option = { name: "transfer", value };
  const send = () =>
    "file" in address ? command("option", { of: address, ...option }) : edit({ set_item: { ...address, ...option } });
  queue = whileSending(queue.then(send));
}

/** Four digits within a span are finer than a finger, and keep the show file readable. */
export function tidy(/** @type {number} */ value, span = 1) {
  const digits = Math.floor(Math.log10(Math.abs(value))) - Math.floor(Math.log10(span)) + 4;
  return digits < 1 ? 0 : Number(value.toPrecision(Math.min(digits, 15)));
}

/** Shows a number in a control, unless the operator is typing there. @param {HTMLInputElement} input */
export function showNumber(input, /** @type {number} */ value) {
  const isTyped = input.type === "number" && input.dataset.typed !== undefined;
  if (!isTyped && input.valueAsNumber !== value) input.valueAsNumber = value;
}

function beginPress() {
  isHeld = true;
  hasSent = false;
}

const panel = get("look");
panel.addEventListener("pointerdown", beginPress, { capture: true });
for (const end of ["pointerup", "pointercancel"]) addEventListener(end, () => (isHeld = false));
// A menu or a colour picker that opens can swallow the end of the press.
panel.addEventListener("change", () => (isHeld = false), { capture: true });
panel.addEventListener("input", ({ target }) => target instanceof HTMLElement && (target.dataset.typed = ""));
for (const end of ["change", "focusout"]) {
  panel.addEventListener(end, ({ target }) => target instanceof HTMLElement && delete target.dataset.typed, true);
}
