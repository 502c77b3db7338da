// Arranging a cue's items on the front wall: drag one, pinch it or pull its corner, or use the arrow keys, + and -.
// Rectangles are in shares of the wall. One edit is out at a time, and only the latest place is sent next.

/** @import { Item, Rect, State } from "./types.js" */
import { askDocument, command, edit } from "./api.js";
import { fill, get, isIdle, keyed, make, onClick, place, setIdle } from "./dom.js";
import { findCue, itemName, shownCueId, store } from "./store.js";

/** @typedef {{x: number, y: number}} Point */

const MIN_SIDE = 0.04;
const MAX_SIDE = 4;
/** This much of an item always stays on the wall. */
const MIN_VISIBLE = 0.03;
const KEY_STEP = 0.01;
const KEY_SCALE = 1.05;
/** An edge or a middle that comes this near to the wall's goes there. */
const SNAP_PX = 6;
/** How long the page trusts its own rectangle after it has sent it, since a poll may have been under way. */
const SETTLING_MS = 700;

/** @type {{cue: number, resumes: boolean} | null} */
let session = null;
let selected = 0;
/** The rectangles that are newer than the console's, by the items' indices. @type {Map<number, Rect>} */
const local = new Map();
/** The items whose latest rectangle has not been sent. @type {Set<number>} */
const unsent = new Set();
let isSending = false;
let lastSentMs = 0;
/** @type {Map<number, Point>} */
const fingers = new Map();
/** The state when the number of fingers last changed. @type {{rect: Rect, points: Point[], isResizing: boolean} | null} */
let grip = null;

export const isArranging = () => session !== null;

/** Puts the cue on the wall, and pauses there until the operator is done. @param {number} cue */
export async function beginArranging(cue) {
  const resumes = !store.state?.player?.is_paused;
  if (!(await askDocument({ play: { cue, is_paused: true } }))) return;
  session = { cue, resumes };
  selected = (findCue(cue)?.kinds.length ?? 1) - 1;
  get("room").scrollIntoView({ block: "nearest" });
}

function endArranging() {
  if (session?.resumes && store.state?.player) command("cue", "resume");
  session = null;
  local.clear();
}

/** Where an item is drawn: as large as fits its rectangle. One that has none is taken to fill the wall. */
function rectOf(/** @type {number} */ index) {
  const own = local.get(index);
  if (own) return own;
  const [x, y, width, height] = findCue(session?.cue ?? null)?.keys.item?.[index]?.rect ?? [0, 0, 1, 1];
  const isShown = shownCueId() === session?.cue;
  const aspect = isShown ? store.state?.player?.item_aspects[index] : undefined;
  const widthPerHeight = aspect ? aspect / (store.state?.room.wall_aspect ?? 1) : width / height;
  const fittedWidth = Math.min(width, height * widthPerHeight);
  const fittedHeight = fittedWidth / widthPerHeight;
  return /** @type {Rect} */ ([
    x + (width - fittedWidth) / 2,
    y + (height - fittedHeight) / 2,
    fittedWidth,
    fittedHeight,
  ]);
}

async function send() {
  const [item] = unsent;
  if (isSending || item === undefined || !session) return;
  isSending = true;
  unsent.delete(item);
  await edit({ place_item: { cue: session.cue, item, rect: local.get(item) } });
  isSending = false;
  lastSentMs = performance.now();
  requestAnimationFrame(send);
}

/** @param {number} start @param {number} side @param {number} snap in shares of the wall */
function settled(start, side, snap) {
  const snapped = [0, (1 - side) / 2, 1 - side].find((stop) => Math.abs(start - stop) < snap) ?? start;
  return Math.min(Math.max(snapped, MIN_VISIBLE - side), 1 - MIN_VISIBLE);
}

/**
 * Scales the selected item about a point, and then moves it.
 * @param {Rect} from @param {number} wanted the scale @param {Point} pivot @param {Point} shift @param {number} snapPx
 */
function transform([x, y, width, height], wanted, pivot, shift, snapPx = 0) {
  const scale = Math.min(Math.max(wanted, MIN_SIDE / Math.min(width, height)), MAX_SIDE / Math.max(width, height));
  const wall = get("wall").getBoundingClientRect();
  const left = settled(pivot.x + (x - pivot.x) * scale + shift.x, width * scale, snapPx / wall.width);
  const top = settled(pivot.y + (y - pivot.y) * scale + shift.y, height * scale, snapPx / wall.height);
  local.set(selected, [left, top, width * scale, height * scale]);
  unsent.add(selected);
  showBoxes();
  send();
}

/** @param {Point[]} points */
function middle(points) {
  const mean = (/** @type {"x" | "y"} */ axis) => points.reduce((sum, point) => sum + point[axis], 0) / points.length;
  return { x: mean("x"), y: mean("y") };
}

/** @param {Point | undefined} one @param {Point | undefined} other */
function distance(one, other) {
  const aspect = store.state?.room.wall_aspect ?? 1;
  return one && other ? Math.max(Math.hypot((one.x - other.x) * aspect, one.y - other.y), 0.001) : 1;
}

function follow() {
  if (!grip) return;
  const points = [...fingers.values()];
  const from = middle(grip.points);
  const to = middle(points);
  const [x, y, width, height] = grip.rect;
  if (grip.isResizing) {
    const scale = 1 + ((to.x - from.x) / width + (to.y - from.y) / height) / 2;
    transform(grip.rect, scale, { x, y }, { x: 0, y: 0 });
  } else {
    const scale = distance(points[0], points[1]) / distance(grip.points[0], grip.points[1]);
    transform(grip.rect, scale, from, { x: to.x - from.x, y: to.y - from.y }, SNAP_PX);
  }
}

/** @param {PointerEvent} event */
function pointOf({ clientX, clientY }) {
  const wall = get("wall").getBoundingClientRect();
  return { x: (clientX - wall.left) / wall.width, y: (clientY - wall.top) / wall.height };
}

/** @param {boolean} isResizing */
function regrip(isResizing) {
  grip = fingers.size ? { rect: rectOf(selected), points: [...fingers.values()], isResizing } : null;
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const shifts = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
  const [right = 0, down = 0] = shifts[/** @type {keyof typeof shifts} */ (event.key)] ?? [];
  const scale = { "+": KEY_SCALE, "=": KEY_SCALE, "-": 1 / KEY_SCALE }[event.key] ?? 1;
  if (!right && !down && scale === 1) return;
  event.preventDefault();
  const [x, y, width, height] = rectOf(selected);
  transform(
    rectOf(selected),
    scale,
    { x: x + width / 2, y: y + height / 2 },
    { x: right * KEY_STEP, y: down * KEY_STEP },
  );
}

/** @param {Item} item @param {number} index */
function makeBox(item, index) {
  const box = make("div", "box", make("span", "tag", itemName(item)), make("span", "corner"));
  box.tabIndex = 0;
  box.setAttribute("role", "group");
  box.setAttribute("aria-label", `${itemName(item)}: the arrow keys move it, and + and - resize it`);
  box.addEventListener("focus", () => {
    if (fingers.size === 0) selected = index;
    showBoxes();
  });
  box.addEventListener("keydown", onKey);
  return keyed(item.file ?? itemName(item), box);
}

function showBoxes() {
  const items = findCue(session?.cue ?? null)?.keys.item ?? [];
  const files = items.map((item) => item.file ?? item.live);
  fill(get("boxes"), files, () => items.map(makeBox));
  selected = Math.min(selected, items.length - 1);
  [...get("boxes").children].forEach((box, index) => {
    if (!(box instanceof HTMLElement)) return;
    // A panorama or a dome master surrounds the viewer, and has no place on the wall.
    box.hidden = items[index]?.picture === "panorama" || items[index]?.picture === "dome";
    place(box, rectOf(index));
    box.classList.toggle("selected", index === selected);
    box.classList.toggle("unplaced", !items[index]?.rect && !local.has(index));
  });
  setIdle(get("to-front"), selected === items.length - 1);
  setIdle(get("unplace"), !items[selected]?.rect);
}

/** @param {State} state */
export function showArrangement({ phase, attached }) {
  const isOver = attached || phase === "stopped" || phase === "failed";
  if (session && (isOver || !findCue(session.cue)?.kinds.length)) endArranging();
  if (!isSending && !grip && unsent.size === 0 && performance.now() - lastSentMs > SETTLING_MS) local.clear();
  document.body.classList.toggle("arranging", isArranging());
  showBoxes();
}

const room = get("room");
room.addEventListener("pointerdown", (event) => {
  if (!session || !(event.target instanceof Element)) return;
  const box = event.target.closest(".box");
  // A second finger may come down anywhere.
  if (fingers.size === 0 && !box) return;
  if (fingers.size === 0 && box) selected = [...get("boxes").children].indexOf(box);
  room.setPointerCapture(event.pointerId);
  fingers.set(event.pointerId, pointOf(event));
  regrip(fingers.size === 1 && event.target.classList.contains("corner"));
  showBoxes();
});
room.addEventListener("pointermove", (event) => {
  if (!fingers.has(event.pointerId)) return;
  fingers.set(event.pointerId, pointOf(event));
  follow();
});
for (const end of /** @type {const} */ (["pointerup", "pointercancel"])) {
  room.addEventListener(end, (event) => fingers.delete(event.pointerId) && regrip(false));
}
onClick("arranged", endArranging);
onClick("unplace", () => {
  if (!session || isIdle(get("unplace"))) return;
  local.clear();
  edit({ place_item: { cue: session.cue, item: selected, rect: null } });
});
onClick("to-front", async () => {
  if (!session || isIdle(get("to-front"))) return;
  const to = get("boxes").children.length - 1;
  local.clear();
  if (await edit({ move_item: { cue: session.cue, item: selected, to } })) selected = to;
});
