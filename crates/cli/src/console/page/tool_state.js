// The state of the show's tools, and sending them commands.
//
// Requests are made one after another, and each is answered with the whole state. So no answer is older than the one before.

/** @import { Tools } from "./types.js" */
import { Refusal, command, explain, request } from "./api.js";
import { get, keyed, make } from "./dom.js";
import { store } from "./store.js";

/** Dispatches `change` when an answer has come. */
export const toolEvents = new EventTarget();

/** It is `undefined` until the show has answered, and again once that has ended. @type {Tools | undefined} */
export let tools;
/** Why the show last failed to say what its tools do, or an empty string. */
export let trouble = "";

/** @type {Promise<unknown>} */
let queue = Promise.resolve();

/** @template T @param {() => Promise<T>} work */
export function inTurn(work) {
  const result = queue.then(work);
  queue = result.catch(() => {});
  return result;
}

/** @param {Tools | undefined} status */
function takeIn(status, cause = "") {
  tools = status;
  trouble = cause;
  toolEvents.dispatchEvent(new Event("change"));
}

/** Follows what the wand, the mouse and other browsers do, while the panel is open. */
export async function fetchTools() {
  if (get("tools").hidden) return;
  if (store.state?.phase !== "running") return takeIn(undefined);
  try {
    takeIn(await inTurn(() => request("tools", { run: "status" })));
  } catch (error) {
    takeIn(error instanceof Refusal ? undefined : tools, explain(error));
  }
}

/** @param {unknown} run */
async function send(run) {
  const result = await command("tools", { run });
  if (result) takeIn(result.answer);
  return result !== undefined;
}

/** Returns whether the command was carried out. If not, the operator has been told why. @param {unknown} run */
export const runTool = (run) => inTurn(() => send(run));

/**
 * Returns a function that asks for a command to be sent. However often that is called during a drag, at most one command
 * waits, and `makeCommand` makes it only when its turn has come.
 * @param {() => unknown} makeCommand
 */
export function coalesced(makeCommand) {
  let isWaiting = false;
  return () => {
    if (isWaiting) return;
    isWaiting = true;
    inTurn(() => {
      isWaiting = false;
      return send(makeCommand());
    });
  };
}

/** The length of the longest side of the box around the scene. */
export function sceneSize() {
  const [least = [], most = []] = tools?.bounds ?? [];
  return Math.max(0, ...most.map((end, axis) => end - (least[axis] ?? 0))) || 1;
}

/** @param {string} label @param {number} least @param {number} most */
export function slider(label, least, most) {
  const input = keyed(label, Object.assign(make("input", ""), { type: "range", title: label }));
  Object.assign(input, { min: String(least), max: String(most), step: String((most - least) / 200), value: "0" });
  input.setAttribute("aria-label", label);
  return input;
}

/**
 * A slider that springs back to its middle. From there to either end is half the scene's size.
 * @param {string} label @param {(length: number) => unknown} commandFor makes the command that moves by a length
 */
export function jog(label, commandFor) {
  const input = slider(label, -0.5, 0.5);
  let lastShare = 0;
  let unsentLength = 0;
  /** The scene's size when the drag began, since a move may change it. @type {number | undefined} */
  let size;
  const sendLength = coalesced(() => {
    const length = unsentLength;
    unsentLength = 0;
    return commandFor(length);
  });
  input.className = "jog";
  input.addEventListener("input", () => {
    size ??= sceneSize();
    unsentLength += (input.valueAsNumber - lastShare) * size;
    lastShare = input.valueAsNumber;
    sendLength();
  });
  input.addEventListener("change", () => {
    input.valueAsNumber = 0;
    lastShare = 0;
    size = undefined;
  });
  return input;
}
