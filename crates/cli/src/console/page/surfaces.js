// The slices and isosurfaces of a volume.

/** @import { Isosurface, Slice, Volume } from "./types.js" */
import { fill, get, iconButton, isIdle, isPressed, keyed, make, onClick, setIdle, setPressed, write } from "./dom.js";
import { draft, setKeys, showNumber, tidy } from "./look_draft.js";

const AXES = ["x", "y", "z"];
const MAX_SLICES = 8;
const MAX_ISOSURFACES = 4;
const IVORY = [0xe8, 0xdc, 0xc0];
/** The steps of a slider from one end to the other. */
const STEPS = 500;

/** Each brings one row up to date. @type {{slices: ((volume: Volume) => void)[], isosurfaces: ((volume: Volume) => void)[]}} */
const updates = { slices: [], isosurfaces: [] };

const hex = (/** @type {number[]} */ color) => `#${color.map((part) => part.toString(16).padStart(2, "0")).join("")}`;

/** The name of the axis that is a slice's normal, if one is. @param {Slice} slice */
const axisOf = ({ normal }) => AXES.find((_, axis) => normal.every((part, at) => part === Number(at === axis)));

/** How far through the volume's box a slice lies. @param {Slice} slice @param {Volume} volume */
function shareOf({ normal, point, share }, { bounds }) {
  if (!point) return share;
  let height = 0;
  let span = 0;
  normal.forEach((part, axis) => {
    const ends = [bounds.min[axis] ?? 0, bounds.max[axis] ?? 0].map((end) => part * end);
    height += part * (point[axis] ?? 0) - Math.min(...ends);
    span += Math.max(...ends) - Math.min(...ends);
  });
  return height / span;
}

/** As a show file has it. @param {Slice} slice */
function sliceKeys(slice) {
  const { normal, point, share } = slice;
  const axis = axisOf(slice);
  if (axis) return { [axis]: point ? point[AXES.indexOf(axis)] : `${tidy(100 * share, 100)}%` };
  return point ? { normal, point } : { normal, share };
}

/** @param {Isosurface} isosurface */
const isosurfaceKeys = ({ value, color, opacity }) => ({
  value,
  color: color && hex(color),
  opacity: opacity < 1 ? tidy(opacity) : null,
});

/** @param {(slices: Slice[]) => unknown} change */
function changeSlices(change) {
  const look = draft?.look.volume?.look;
  if (!look) return;
  const { slices } = look;
  const hadSurfaces = hasSurfaces(look);
  change(slices);
  setKeys({ slices: slices.length ? slices.map(sliceKeys) : null, ...followSurfaces(look, hadSurfaces) });
}

/** @param {(isosurfaces: Isosurface[]) => unknown} change */
function changeIsosurfaces(change) {
  const look = draft?.look.volume?.look;
  if (!look) return;
  const { isosurfaces } = look;
  const hadSurfaces = hasSurfaces(look);
  change(isosurfaces);
  setKeys({
    isosurfaces: isosurfaces.length ? isosurfaces.map(isosurfaceKeys) : null,
    ...followSurfaces(look, hadSurfaces),
  });
}

/** @param {Volume["look"]} look */
const hasSurfaces = ({ slices, isosurfaces }) => slices.length + isosurfaces.length > 0;

/**
 * The cloud goes with the first slice or isosurface, and returns when the last is removed.
 * @param {Volume["look"]} look @param {boolean} hadSurfaces
 */
function followSurfaces(look, hadSurfaces) {
  if (hasSurfaces(look) === hadSurfaces) return {};
  look.cloud = hadSurfaces;
  return { cloud: null };
}

/** @param {string} type @param {string} label @param {(input: HTMLInputElement) => unknown} act */
function control(type, label, act) {
  const input = keyed(label, Object.assign(make("input", ""), { type, title: label }));
  if (type === "range") Object.assign(input, { min: "0", max: "1", step: String(1 / STEPS) });
  if (type === "number") input.step = "any";
  input.setAttribute("aria-label", label);
  input.addEventListener(type === "range" ? "input" : "change", () => input.value !== "" && act(input));
  return input;
}

/** @param {Slice} slice @param {number} index */
function sliceRow(slice, index) {
  const name = `slice ${index + 1}`;
  const place = control("range", `The place of ${name}`, ({ valueAsNumber: share }) =>
    changeSlices((slices) => Object.assign(slices[index] ?? {}, { point: null, share })),
  );
  const text = make("span", "amount");
  updates.slices.push((volume) => {
    const share = shareOf(volume.look.slices[index] ?? slice, volume);
    showNumber(place, share);
    write(text, `${Math.round(100 * share)}%`);
  });
  const remove = iconButton("remove", `Remove ${name}`, () => changeSlices((slices) => slices.splice(index, 1)));
  return make("div", "slider", make("span", "", axisOf(slice)?.toUpperCase() ?? "Oblique"), place, text, remove);
}

/** @param {Isosurface} isosurface @param {number} index */
function isosurfaceRow(isosurface, index) {
  const name = `isosurface ${index + 1}`;
  const set = (/** @type {Partial<Isosurface>} */ keys) =>
    changeIsosurfaces((isosurfaces) => Object.assign(isosurfaces[index] ?? {}, keys));
  const level = control("range", `The level of ${name}`, ({ valueAsNumber: share }) => {
    const [least, most] = draft?.look.volume?.histogram.range ?? [0, 1];
    set({ value: tidy(least + share * (most - least), most - least) });
  });
  const value = control("number", `The value of ${name}`, (input) => set({ value: input.valueAsNumber }));
  const color = control("color", `The colour of ${name}`, (input) =>
    set({ color: [1, 3, 5].map((at) => parseInt(input.value.slice(at, at + 2), 16)) }),
  );
  const opacity = control("range", `The opacity of ${name}`, (input) => set({ opacity: input.valueAsNumber }));
  updates.isosurfaces.push(({ look, histogram: { range } }) => {
    const own = look.isosurfaces[index] ?? isosurface;
    showNumber(level, (own.value - range[0]) / (range[1] - range[0]));
    showNumber(value, own.value);
    showNumber(opacity, own.opacity);
    if (color !== document.activeElement) color.value = hex(own.color ?? IVORY);
  });
  const remove = iconButton("remove", `Remove ${name}`, () => changeIsosurfaces((all) => all.splice(index, 1)));
  const first = make("div", "slider", make("span", "", "Value"), level, value);
  return make("div", "isosurface", first, make("div", "slider", make("span", "", "Opacity"), opacity, color, remove));
}

/** @param {Volume} volume */
export function showSurfaces(volume) {
  const { slices, isosurfaces, cloud } = volume.look;
  fill(get("slices"), slices.map(axisOf), () => {
    updates.slices = [];
    return slices.map(sliceRow);
  });
  fill(get("isosurfaces"), isosurfaces.length, () => {
    updates.isosurfaces = [];
    return isosurfaces.map(isosurfaceRow);
  });
  for (const update of [...updates.slices, ...updates.isosurfaces]) update(volume);
  for (const axis of AXES) setIdle(get(`add-slice-${axis}`), slices.length >= MAX_SLICES);
  setIdle(get("add-isosurface"), isosurfaces.length >= MAX_ISOSURFACES);
  get("cloud").hidden = !hasSurfaces(volume.look) && cloud;
  setPressed(get("cloud"), cloud);
}

for (const axis of AXES) {
  const normal = AXES.map((other) => Number(other === axis));
  const add = () => changeSlices((slices) => slices.push({ normal, point: null, share: 0.5 }));
  onClick(`add-slice-${axis}`, () => isIdle(get(`add-slice-${axis}`)) || add());
}
onClick("add-isosurface", () => {
  if (isIdle(get("add-isosurface"))) return;
  const [low, high] = draft?.look.volume?.window ?? [0, 1];
  // A new one lies between the highest so far and the window's end.
  changeIsosurfaces((isosurfaces) => {
    const highest = Math.max(low, ...isosurfaces.map(({ value }) => value));
    isosurfaces.push({ value: tidy(highest + (high - highest) / 3, high - low), color: null, opacity: 1 });
  });
});
onClick("cloud", () => {
  const cloud = !isPressed(get("cloud"));
  if (draft?.look.volume) draft.look.volume.look.cloud = cloud;
  setKeys({ cloud });
});
