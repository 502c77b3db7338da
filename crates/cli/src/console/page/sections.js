// The section planes and boxes of the tools.

/** @import { Labels } from "./dom.js" */
/** @import { Plane, Section, Tools } from "./types.js" */
import { button, fill, get, iconButton, keyed, make, onClick, select, setPressed } from "./dom.js";
import { coalesced, jog, runTool, slider, tools } from "./tool_state.js";

const AXES = ["x", "y", "z"];
/** @type {Labels} */
const FACES = [
  ["", "All sides"],
  ["-x", "−X side"],
  ["x", "+X side"],
  ["-y", "−Y side"],
  ["y", "+Y side"],
  ["-z", "−Z side"],
  ["z", "+Z side"],
];

/** Each brings one row up to date. @type {((status: Tools) => void)[]} */
let updates = [];

/** @param {number[]} one @param {number[]} other */
const dot = (one, other) => one.reduce((sum, part, axis) => sum + part * (other[axis] ?? 0), 0);

/** @param {number} id */
const planeOf = (id) => tools?.sections.find((section) => section.id === id)?.cut.plane;

/**
 * The line along which a plane slides, and where the scene begins and ends on it. Flipping the plane changes neither.
 * @param {Plane} plane
 */
function trackOf({ normal }) {
  const greatest = normal.reduce((one, other) => (Math.abs(other) > Math.abs(one) ? other : one));
  const direction = normal.map((part) => (Math.sign(greatest) * part) / Math.hypot(...normal));
  const [least = [], most = []] = tools?.bounds ?? [];
  const ends = direction.map((part, axis) => [part * (least[axis] ?? 0), part * (most[axis] ?? 0)]);
  const start = ends.reduce((sum, pair) => sum + Math.min(...pair), 0);
  const end = ends.reduce((sum, pair) => sum + Math.max(...pair), 0);
  return { direction, start, length: end - start || 1 };
}

/** @param {Section} section */
function nameOf({ cut: { plane } }) {
  if (!plane) return "Box";
  const axis = trackOf(plane).direction.findIndex((part) => part > 0.9999);
  return axis < 0 ? "Oblique plane" : `Plane across ${AXES[axis]?.toUpperCase()}`;
}

/** @param {number} id @param {string} name */
function planeSlider(id, name) {
  const input = slider(`The place of ${name}`, 0, 1);
  /** Where the operator has put the slider, until that is sent. @type {number | undefined} */
  let unsentShare;
  let isHeld = false;
  const send = coalesced(() => {
    const share = unsentShare ?? 0;
    unsentShare = undefined;
    const plane = planeOf(id);
    if (!plane) return "status";
    const { direction, start, length } = trackOf(plane);
    const shift = start + share * length - dot(plane.point, direction);
    return { slide_section: { section: id, by: shift * Math.sign(dot(plane.normal, direction)) } };
  });
  input.addEventListener("input", () => {
    isHeld = true;
    unsentShare = input.valueAsNumber;
    send();
  });
  for (const end of ["change", "pointerup", "blur"]) input.addEventListener(end, () => (isHeld = false));
  updates.push(() => {
    const plane = planeOf(id);
    if (!plane || isHeld || unsentShare !== undefined) return;
    const { direction, start, length } = trackOf(plane);
    input.valueAsNumber = (dot(plane.point, direction) - start) / length;
  });
  return [input];
}

/** @param {number} id @param {string} name */
function boxControls(id, name) {
  const face = select(`The side of ${name} that slides`, FACES, "", () => {});
  const command = (/** @type {number} */ by) => ({ slide_section: { section: id, face: face.value || null, by } });
  return [keyed(`face ${id}`, face), jog(`Shrink or grow ${name}`, command)];
}

/** @param {Section} section @param {number} index */
function sectionRow(section, index) {
  const { id, cut } = section;
  const name = `section ${index + 1}`;
  const main = keyed(`select ${id}`, button([nameOf(section)], () => runTool({ select_section: id })));
  main.className = "main";
  updates.push((status) => setPressed(main, status.selected_section === id));
  const heading = make("div", "entry", main);
  if (cut.plane) heading.append(iconButton("flip", `Flip ${name}`, () => runTool({ flip_section: id })));
  heading.append(iconButton("remove", `Remove ${name}`, () => runTool({ remove_section: id })));
  return make("li", "", heading, make("div", "slider", ...(cut.plane ? planeSlider(id, name) : boxControls(id, name))));
}

/** @param {Tools} status */
export function showSections(status) {
  const listed = status.sections.map((section) => [section.id, nameOf(section)]);
  fill(get("section-list"), listed, () => {
    updates = [];
    return status.sections.map(sectionRow);
  });
  for (const update of updates) update(status);
}

for (const axis of AXES) onClick(`add-plane-${axis}`, () => runTool({ add_plane: axis }));
onClick("add-box", () => runTool("add_box"));
