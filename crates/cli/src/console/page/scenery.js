// The background, the ground, the sun and the exposure in the editor of a cue.

/** @import { Labels } from "./dom.js" */
/** @import { CueKeys } from "./types.js" */
import { fill, find, get, invalidate, options } from "./dom.js";

/** The value that stands for any colour without a name. */
const OWN_COLOR = "color";
/** @type {Labels} */
const BACKGROUNDS = [
  ["", "Automatic"],
  ["sky", "Sky"],
  ["black", "Black"],
  ["grey", "Grey"],
  ["white", "White"],
  [OWN_COLOR, "A colour"],
];
/** Without the key, the console's own options decide. @type {Labels} */
const GROUNDS = [
  ["", "Automatic"],
  ["true", "With a ground"],
  ["false", "None"],
];
/** Where the sun stands unless a cue says otherwise, in degrees to the right and up. */
const USUAL_SUN = [-40, 42];

const background = find("cue-background", HTMLSelectElement);
const ground = find("cue-ground", HTMLSelectElement);
const color = find("cue-color", HTMLInputElement);
const exposure = find("cue-exposure", HTMLInputElement);
const sun = ["cue-sun-right", "cue-sun-up"].map((id) => find(id, HTMLInputElement));

/** The values that the fields were last given. A poll leaves what is being typed alone, unless the cue has changed. */
let shownValues = "";

/** @param {number} cue its id @param {CueKeys} keys */
export function showScenery(cue, keys) {
  const isColor = keys.background?.startsWith("#") ?? false;
  const chosen = isColor ? OWN_COLOR : (keys.background ?? "");
  fill(background, [cue, chosen], () => options(BACKGROUNDS, chosen));
  fill(ground, [cue, keys.ground], () => options(GROUNDS, String(keys.ground ?? "")));
  color.hidden = !isColor;

  const texts = [keys.exposure, keys.sun?.[0], keys.sun?.[1]].map((number) => String(number ?? ""));
  const values = JSON.stringify([cue, keys.background, texts]);
  if (values === shownValues) return;
  shownValues = values;
  if (isColor) color.value = keys.background?.slice(0, 7) ?? "";
  [exposure, ...sun].forEach((input, index) => {
    if (!input.matches(":focus[data-typed]")) input.value = texts[index] ?? "";
  });
}

/** Makes the controls show what the cue has, as after an edit that was refused. */
export function invalidateScenery() {
  invalidate(background);
  invalidate(ground);
  shownValues = "";
}

/** @param {(setting: unknown) => unknown} set gives the edited cue a setting */
export function listenToScenery(set) {
  const numberOf = (/** @type {HTMLInputElement} */ input) => (input.value === "" ? null : input.valueAsNumber);
  const sunAngles = () => sun.map((input, axis) => numberOf(input) ?? USUAL_SUN[axis]);
  background.addEventListener("change", () =>
    set({ background: background.value === OWN_COLOR ? color.value : background.value }),
  );
  color.addEventListener("change", () => set({ background: color.value }));
  ground.addEventListener("change", () => set({ ground: ground.value === "" ? null : ground.value === "true" }));
  exposure.addEventListener("change", () => set({ exposure: numberOf(exposure) }));
  // Emptying either angle returns to the usual sun.
  for (const input of sun) input.addEventListener("change", () => set({ sun: input.value ? sunAngles() : null }));

  const controls = get("cue-scenery");
  controls.addEventListener("input", ({ target }) => target instanceof HTMLElement && (target.dataset.typed = ""));
  controls.addEventListener("change", ({ target }) => target instanceof HTMLElement && delete target.dataset.typed);
}
