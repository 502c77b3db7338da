// From fingers and the mouse to moves. One request is out at a time, and what happens meanwhile is summed for the next.

import { steer } from "./api.js";

/** The share of the distance that one notch of the wheel leaves, as in the show's windows. */
const ZOOM = 0.9;
const NOTCH_PX = 100;
/** A finger that stays this near to where it came down taps, and moves nothing. */
const TAP_PX = 6;

const noMove = () => ({ turn: { x: 0, y: 0 }, pan: { x: 0, y: 0 }, zoom: 0 });
let pendingMove = noMove();
let isSending = false;

async function send() {
  const { turn, pan, zoom } = pendingMove;
  if (isSending || ![turn.x, turn.y, pan.x, pan.y, zoom].some(Boolean)) return;
  isSending = true;
  pendingMove = noMove();
  // A move that did not arrive is forgotten, lest the scene leap when the network returns.
  if (!(await steer({ move: { turn: [turn.x, turn.y], pan: [pan.x, pan.y], zoom } }))) pendingMove = noMove();
  isSending = false;
  requestAnimationFrame(send);
}

/** @param {number} notches towards the scene */
export function zoom(notches) {
  pendingMove.zoom += notches;
  send();
}

/**
 * Steers by the gestures on `pad`, while that has the class `steerable`. A tap is dispatched there as the mouse event `tap`.
 * @param {HTMLElement} pad
 */
export function listen(pad) {
  /** @type {Map<number, {x: number, y: number}>} */
  const fingers = new Map();
  let isTap = false;
  const isSteerable = () => pad.classList.contains("steerable");
  const spread = () => {
    const [one, other] = fingers.values();
    return one && other ? Math.max(Math.hypot(one.x - other.x, one.y - other.y), 10) : 1;
  };
  pad.addEventListener("pointerdown", (event) => {
    if (!isSteerable()) return;
    pad.setPointerCapture(event.pointerId);
    fingers.set(event.pointerId, { x: event.clientX, y: event.clientY });
    isTap = fingers.size === 1 && event.button === 0;
  });
  pad.addEventListener("pointermove", (event) => {
    const finger = fingers.get(event.pointerId);
    if (!finger || !isSteerable()) return;
    isTap &&= Math.hypot(event.clientX - finger.x, event.clientY - finger.y) < TAP_PX;
    if (isTap) return;
    const pans = fingers.size > 1 || event.shiftKey || event.buttons > 1;
    const move = pans ? pendingMove.pan : pendingMove.turn;
    const spreadBefore = spread();
    const unit = pad.clientHeight * fingers.size;
    move.x += (event.clientX - finger.x) / unit;
    move.y += (event.clientY - finger.y) / unit;
    finger.x = event.clientX;
    finger.y = event.clientY;
    zoom(Math.log(spreadBefore / spread()) / Math.log(ZOOM));
  });
  pad.addEventListener("pointerup", ({ pointerId }) => {
    const finger = fingers.get(pointerId);
    if (finger && isTap) pad.dispatchEvent(new MouseEvent("tap", { clientX: finger.x, clientY: finger.y }));
  });
  for (const end of /** @type {const} */ (["pointerup", "pointercancel", "lostpointercapture"])) {
    pad.addEventListener(end, (event) => fingers.delete(event.pointerId));
  }
  pad.addEventListener("contextmenu", (event) => {
    if (isSteerable()) event.preventDefault();
  });
  pad.addEventListener(
    "wheel",
    (event) => {
      if (!isSteerable()) return;
      event.preventDefault();
      zoom(-event.deltaY / (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? NOTCH_PX : 3));
    },
    { passive: false },
  );
}
