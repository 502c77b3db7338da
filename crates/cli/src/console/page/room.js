// The room unfolded, with its thumbnails and who draws what; and the controls that steer the scene.

/** @import { Display, State } from "./types.js" */
import { steer } from "./api.js";
import { isArranging } from "./arrange.js";
import { color, fill, get, make, onClick, place, showChoices, write } from "./dom.js";
import { listen, zoom } from "./gestures.js";

/** @type {import("./dom.js").Labels} */
const GAITS = [
  ["orbit", "Orbit"],
  ["walk", "Walk"],
  ["fly", "Fly"],
];

/** Data URLs, by the names of their displays. @type {Map<string, string>} */
const thumbnails = new Map();
/** @type {Map<string, {box: HTMLElement, image: HTMLImageElement, tag: HTMLElement, tasks: HTMLElement}>} */
const panes = new Map();
let shownShow = "";

/** @param {Display[]} displays @param {number} totalWidth @param {number} totalHeight */
function layOut(displays, totalWidth, totalHeight) {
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

/** Lays out all displays, or only the front wall while items are arranged on it. @param {State} state */
function showLayout({ status, room }) {
  const displays = isArranging() ? room.wall : (status?.displays ?? room.displays);
  const width = isArranging() ? 1 : Math.max(...displays.map(({ rect }) => rect[0] + rect[2]));
  const height = isArranging() ? 1 : Math.max(...displays.map(({ rect }) => rect[1] + rect[3]));
  get("room").style.setProperty("--aspect", String(isArranging() ? room.wall_aspect : width / height));
  fill(get("panes"), displays, () => layOut(displays, width, height));
  return displays;
}

/** @param {State} state */
export function showRoom(state) {
  const { seen, show, phase, status } = state;
  if (phase === "stopped" || phase === "failed" || shownShow !== `${seen.run} ${show}`) thumbnails.clear();
  shownShow = `${seen.run} ${show}`;
  for (const { display, jpeg } of state.thumbnails) thumbnails.set(display, `data:image/jpeg;base64,${jpeg}`);
  get("room").classList.toggle("steerable", get("room").classList.contains("live-room") && !isArranging());

  const nodes = status?.nodes ?? [];
  // Tasks that draw ranges of the data cover each other, and have no outlines of their own.
  const regions = status?.pace.tasks.filter(({ range }) => range[0] === 0 && range[1] === 1) ?? [];
  for (const { name, rect } of showLayout(state)) {
    const pane = panes.get(name);
    const source = thumbnails.get(name);
    if (!pane) continue;
    const isAway = nodes.some((node) => node.displays.includes(name) && node.health !== "drawing");
    if (!source) pane.image.removeAttribute("src");
    else if (pane.image.src !== source) pane.image.src = source;
    pane.box.classList.toggle("away", isAway);
    write(pane.tag, isAway ? `${name}: its node is away` : name);
    const tasks = regions.filter((task) => task.display === name && !isAway && !isArranging());
    fill(pane.tasks, tasks, () =>
      tasks.map((task) => {
        const box = place(make("div", "task", make("span", "", task.node)), task.rect, rect[2], rect[3]);
        box.style.setProperty("--color", color(nodes.find((node) => node.name === task.node)?.color ?? [0, 0, 0]));
        return box;
      }),
    );
  }

  const gait = status ? status.navigation.gait : "";
  // A picture has no ways of moving. Hiding them would shift the page under a finger whenever the cue changes.
  get("gaits").toggleAttribute("disabled", gait === null);
  showChoices(get("gaits"), GAITS, gait ?? "", (navigate) => steer({ navigate }));
}

/** The display at a point of the page, and that point in shares of its picture. @param {number} x @param {number} y */
export function displayAt(x, y) {
  for (const [name, { box }] of panes) {
    const { left, top, width, height } = box.getBoundingClientRect();
    const at = [(x - left) / width, (y - top) / height];
    if (at.every((share) => share >= 0 && share <= 1)) return { name, at };
  }
  return undefined;
}

listen(get("room"));
onClick("nearer", () => zoom(2));
onClick("farther", () => zoom(-2));
onClick("reset", () => steer("reset"));
