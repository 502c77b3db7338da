// A volume's histogram, over which the operator drags the window and the points of the opacity.

/** @import { Volume } from "./types.js" */
import { fill, find, get, isIdle, keyed, make, onClick, setIdle, setText } from "./dom.js";
import { draft, setKeys, tidy } from "./look_draft.js";

/** How far an arrow key moves a handle, as a share of the graph. */
const KEY_STEP = 0.01;
/** @type {Record<string, [number, number]>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowDown: [0, -1], ArrowUp: [0, 1] };
/** The narrowest window that a drag leaves, as a share of the graph. */
const MIN_WIDTH = 0.002;
const MAX_POINTS = 256;
const CURVE_STEPS = 200;

const plot = get("plot");
let isLogarithmic = false;
/** The scaled values at the graph's two sides. They stay while a handle is held. @type {[number, number]} */
let sides = [0, 1];
let isDragging = false;
let selected = -1;

const clamp = (/** @type {number} */ value, least = 0, most = 1) => Math.min(Math.max(value, least), most);
const scaled = (/** @type {number} */ value) => (isLogarithmic ? Math.log(Math.max(value, Number.MIN_VALUE)) : value);
const xOf = (/** @type {number} */ value) => (scaled(value) - sides[0]) / (sides[1] - sides[0]);
/** The height of an opacity is its root, since a haze needs very small ones. */
const heightOf = Math.sqrt;

/** @param {number} x */
function valueAt(x) {
  const value = sides[0] + x * (sides[1] - sides[0]);
  return isLogarithmic ? tidy(Math.exp(value), Math.exp(value)) : tidy(value, sides[1] - sides[0]);
}

/** Where the window's ends are on the graph. @param {Volume} volume @returns {[number, number]} */
const endsOf = ({ window }) => [xOf(window[0]), xOf(window[1])];

/** The function is linear between its points, and level beyond them. @param {Volume} volume @param {number} share */
function opacityAt({ opacities }, share) {
  const after = opacities.findIndex(([at]) => at >= share);
  const [from, below] = opacities.at(after < 0 ? -1 : Math.max(after - 1, 0)) ?? [0, 0];
  const [to, above] = opacities.at(after) ?? [0, 0];
  return to > from ? below + ((above - below) * (share - from)) / (to - from) : above;
}

/** The outline of the counts, on a logarithmic scale. @param {Volume} volume */
function histogramPath({ histogram: { range, counts } }) {
  const tallest = Math.log1p(Math.max(...counts, 1));
  const edge = (/** @type {number} */ bin) => clamp(xOf(range[0] + ((range[1] - range[0]) * bin) / counts.length));
  const bars = counts.map((count, bin) => `V${1 - Math.log1p(count) / tallest}H${edge(bin + 1)}`);
  return `M${edge(0)} 1${bars.join("")}V1Z`;
}

/** @param {[number, number]} ends on the graph @param {Volume} volume @param {number} [moved] the one end that has moved */
function setWindow(ends, volume, moved) {
  /** @type {[number, number]} */
  const range = [moved === 1 ? volume.window[0] : valueAt(ends[0]), moved === 0 ? volume.window[1] : valueAt(ends[1])];
  if (range[0] >= range[1]) return;
  volume.window = range;
  setKeys({ range });
}

/** @param {Volume} volume */
function sendOpacities({ opacities }) {
  setKeys({ opacities: opacities.map(([share, opacity]) => [tidy(share), tidy(opacity, 0.1)]) });
}

/** A point stays between its neighbours. @param {Volume} volume @param {number} index @param {number} x @param {number} y */
function movePoint(volume, index, x, y) {
  const [left, right] = endsOf(volume);
  const { opacities } = volume;
  const share = (clamp(x) - left) / (right - left);
  const between = clamp(share, opacities[index - 1]?.[0] ?? -Infinity, opacities[index + 1]?.[0] ?? Infinity);
  opacities[index] = [between, clamp(y) ** 2];
  sendOpacities(volume);
}

/** Where a pointer is, from the plot's lower left corner. @param {MouseEvent} event @returns {[number, number]} */
function placeOf({ clientX, clientY }) {
  const { left, bottom, width, height } = plot.getBoundingClientRect();
  return [(clientX - left) / width, (bottom - clientY) / height];
}

/**
 * Lets pointers and the arrow keys move a handle. `take` is given the volume as it is then, and returns what moves the
 * handle by some distance from there.
 * @param {HTMLElement} handle @param {(volume: Volume) => (right: number, up: number) => void} take
 */
function makeMovable(handle, take) {
  handle.addEventListener("pointerdown", (press) => {
    if (!draft?.look.volume) return;
    const move = take(draft.look.volume);
    const [startX, startY] = placeOf(press);
    const ended = new AbortController();
    const follow = (/** @type {PointerEvent} */ event) => move(placeOf(event)[0] - startX, placeOf(event)[1] - startY);
    const end = () => {
      isDragging = false;
      ended.abort();
    };
    isDragging = true;
    handle.setPointerCapture(press.pointerId);
    handle.addEventListener("pointermove", follow, { signal: ended.signal });
    for (const name of ["pointerup", "pointercancel"]) addEventListener(name, end, { signal: ended.signal });
  });
  handle.addEventListener("keydown", (event) => {
    const arrow = ARROWS[event.key];
    if (!arrow || !draft?.look.volume) return;
    event.preventDefault();
    take(draft.look.volume)(arrow[0] * KEY_STEP, arrow[1] * KEY_STEP);
  });
}

/** @param {number} index */
function pointHandle(index) {
  const handle = keyed(`point ${index}`, make("div", "handle point"));
  handle.tabIndex = 0;
  handle.setAttribute("aria-label", `Opacity point ${index + 1}: drag, or use the arrow keys`);
  const select = () => {
    selected = index;
    if (draft?.look.volume) showPoints(draft.look.volume);
  };
  for (const name of ["focus", "pointerdown"]) handle.addEventListener(name, select);
  handle.addEventListener("keydown", (event) => event.key === "Delete" && removePoint());
  makeMovable(handle, (volume) => {
    const [share = 0, opacity = 0] = volume.opacities[index] ?? [];
    const [left, right] = endsOf(volume);
    return (x, y) => movePoint(volume, index, clamp(left + share * (right - left)) + x, heightOf(opacity) + y);
  });
  return handle;
}

const percent = (/** @type {number} */ share) => `${100 * share}%`;

/** @param {Volume} volume */
function showPoints(volume) {
  const opacities = volume.maximum ? [] : volume.opacities;
  const [left, right] = endsOf(volume);
  fill(get("points"), opacities.length, () => opacities.map((_, index) => pointHandle(index)));
  opacities.forEach(([share, opacity], index) => {
    const handle = get("points").children[index];
    if (!(handle instanceof HTMLElement)) return;
    handle.style.left = percent(clamp(left + share * (right - left)));
    handle.style.top = percent(1 - heightOf(opacity));
    handle.classList.toggle("selected", index === selected);
  });

  const places = Array.from({ length: opacities.length && CURVE_STEPS + 1 }, (_, step) => step / CURVE_STEPS);
  const corner = (/** @type {number} */ x) => `${x},${1 - heightOf(opacityAt(volume, (x - left) / (right - left)))}`;
  find("curve", SVGElement).setAttribute("points", places.map(corner).join(" "));

  const [share, opacity] = opacities[selected] ?? [];
  const value = valueAt(left + (share ?? 0) * (right - left));
  get("point-line").hidden = volume.maximum;
  setText(
    "point-text",
    opacity === undefined ? "Tap the graph to add a point." : `Opacity ${tidy(opacity, 1)} at ${value}`,
  );
  setIdle(get("remove-point"), opacity === undefined || opacities.length < 2);
}

/** @param {Volume} volume @param {boolean} isLog */
export function showTransfer(volume, isLog) {
  const { histogram, window } = volume;
  if (!isDragging) {
    isLogarithmic = isLog && window[0] > 0;
    const least = isLogarithmic ? (histogram.least_positive ?? window[0]) : histogram.range[0];
    sides = [scaled(Math.min(least, window[0])), scaled(Math.max(histogram.range[1], window[1]))];
  }
  find("histogram", SVGElement).setAttribute("d", histogramPath(volume));
  const lines = volume.look.isosurfaces.map(({ value }) => `M${clamp(xOf(value))} 0V1`);
  find("isovalues", SVGElement).setAttribute("d", lines.join(""));

  const [left, right] = endsOf(volume);
  get("look-graph").style.setProperty("--low", percent(left));
  get("look-graph").style.setProperty("--high", percent(right));
  const colors = volume.maximum ? ["black", "white"] : volume.colors.map((color) => `rgb(${color.join(" ")})`);
  get("window").style.backgroundImage = `linear-gradient(to right, ${colors.join(", ")})`;
  showPoints(volume);
}

function removePoint() {
  const volume = draft?.look.volume;
  if (!volume || isIdle(get("remove-point"))) return;
  volume.opacities.splice(selected, 1);
  selected = -1;
  sendOpacities(volume);
}

plot.addEventListener("click", (event) => {
  const volume = draft?.look.volume;
  if (event.target !== plot || !volume || volume.maximum || volume.opacities.length >= MAX_POINTS) return;
  const [x, y] = placeOf(event);
  const [left, right] = endsOf(volume);
  selected = volume.opacities.filter(([share]) => left + share * (right - left) <= x).length;
  volume.opacities.splice(selected, 0, [0, 0]);
  movePoint(volume, selected, x, y);
});
onClick("remove-point", removePoint);
makeMovable(get("window-low"), (volume) => {
  const [left, right] = endsOf(volume);
  return (x) => setWindow([clamp(left + x, 0, right - MIN_WIDTH), right], volume, 0);
});
makeMovable(get("window-high"), (volume) => {
  const [left, right] = endsOf(volume);
  return (x) => setWindow([left, clamp(right + x, left + MIN_WIDTH, 1)], volume, 1);
});
makeMovable(get("window"), (volume) => {
  const [left, right] = endsOf(volume);
  return (x) => setWindow([left + clamp(x, -left, 1 - right), right + clamp(x, -left, 1 - right)], volume);
});
