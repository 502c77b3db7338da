// The room unfolded, with its thumbnails and who draws what; and the controls that steer the scene.

/** @import { Display, Rect, State } from "./api.js" */
import { steer } from "./api.js";
import { button, choices, color, fill, get, make, setPressed, setText, toast } from "./dom.js";
import { listen, zoom } from "./gestures.js";

const GAITS = { orbit: "Orbit", walk: "Walk", fly: "Fly" };
const DIGITS = [1, 2, 3, 4, 5, 6, 7, 8, 9, 0];

/** Data URLs, by the names of their displays. @type {Map<string, string>} */
const thumbnails = new Map();
/** @type {Map<string, {box: HTMLElement, image: HTMLImageElement, tag: HTMLElement, tasks: HTMLElement}>} */
const panes = new Map();
let shownShow = "";
let isSaving = false;
/** @type {number[]} */
let saved = [];

/** @param {HTMLElement} element @param {Rect} rect @param {number} totalWidth @param {number} totalHeight */
function place(element, [x, y, width, height], totalWidth, totalHeight) {
  const percent = (/** @type {number} */ share) => `${100 * share}%`;
  element.style.left = percent(x / totalWidth);
  element.style.top = percent(y / totalHeight);
  element.style.width = percent(width / totalWidth);
  element.style.height = percent(height / totalHeight);
  return element;
}

/** @param {Display[]} displays */
function layOut(displays) {
  const totalWidth = Math.max(...displays.map(({ rect }) => rect[0] + rect[2]));
  const totalHeight = Math.max(...displays.map(({ rect }) => rect[1] + rect[3]));
  get("wall").style.setProperty("--aspect", String(totalWidth / totalHeight));
  panes.clear();
  return displays.map(({ name, rect }) => {
    const image = make("img", "");
    const tag = make("span", "tag");
    const tasks = make("div", "");
    image.alt = name;
    const box = place(make("div", "display", image, tasks, tag), rect, totalWidth, totalHeight);
    panes.set(name, { box, image, tag, tasks });
    return box;
  });
}

/** @param {State} state */
export function showRoom({ seen, show, phase, status, layout, thumbnails: fresh }) {
  if (phase === "stopped" || phase === "failed" || shownShow !== `${seen.run} ${show}`) thumbnails.clear();
  shownShow = `${seen.run} ${show}`;
  for (const { display, jpeg } of fresh) thumbnails.set(display, `data:image/jpeg;base64,${jpeg}`);
  const displays = status?.displays ?? layout;
  const nodes = status?.nodes ?? [];
  fill(get("wall"), displays, () => layOut(displays));
  for (const { name, rect } of displays) {
    const pane = panes.get(name);
    const source = thumbnails.get(name);
    if (!pane) continue;
    const isAway = nodes.some((node) => node.displays.includes(name) && node.health !== "drawing");
    if (!source) pane.image.removeAttribute("src");
    else if (pane.image.src !== source) pane.image.src = source;
    pane.box.classList.toggle("away", isAway);
    pane.tag.textContent = isAway ? `${name}: its node is away` : name;
    // Tasks that draw ranges of the data cover each other, and have no outlines of their own.
    const regions = status?.pace.tasks.filter(({ range }) => range[0] === 0 && range[1] === 1) ?? [];
    const tasks = regions.filter((task) => task.display === name && !isAway);
    fill(pane.tasks, tasks, () =>
      tasks.map((task) => {
        const box = place(make("div", "task", make("span", "", task.node)), task.rect, rect[2], rect[3]);
        box.style.setProperty("--color", color(nodes.find((node) => node.name === task.node)?.color ?? [0, 0, 0]));
        return box;
      }),
    );
  }
  const gait = status ? status.navigation.gait : "";
  get("gaits").hidden = gait === null;
  fill(get("gaits"), gait, () => choices(GAITS, gait ?? "", (navigate) => steer({ navigate })));
  saved = status?.navigation.viewpoints ?? [];
  if (!status) isSaving = false;
  showViewpoints();
}

function showViewpoints() {
  setPressed(get("save"), isSaving);
  setText("save", isSaving ? "Cancel" : "Save view");
  const choose = async (/** @type {number} */ digit) => {
    if (!isSaving) return steer({ visit: digit });
    isSaving = false;
    if (await steer({ save: digit })) toast(`Saved as view ${digit}`);
  };
  fill(get("viewpoints"), [saved, isSaving], () =>
    DIGITS.filter((digit) => isSaving || saved.includes(digit)).map((digit) =>
      button([isSaving ? `${digit}` : `View ${digit}`], () => choose(digit), isSaving && saved.includes(digit)),
    ),
  );
}

listen(get("room"));
get("nearer").addEventListener("click", () => zoom(2));
get("farther").addEventListener("click", () => zoom(-2));
get("reset").addEventListener("click", () => steer("reset"));
get("save").addEventListener("click", () => {
  isSaving = !isSaving;
  if (isSaving) toast("Choose a number for this view");
  showViewpoints();
});
