// The frame times, and each node's health and crashes.

/** @import { Crashes, State } from "./types.js" */
import { SVG, color, counted, get, make, sentence, size } from "./dom.js";

const POINTS = 120;
const count = new Intl.NumberFormat("en", { notation: "compact" });
const clock = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium", hourCycle: "h23" });

/**
 * Draws values from zero to `top`, with the newest at the right. Every line but the first is faint.
 * @param {number[][]} lines @param {number} top
 */
function chart(lines, top) {
  const svg = document.createElementNS(SVG, "svg");
  svg.setAttribute("viewBox", "0 0 1 1");
  svg.setAttribute("preserveAspectRatio", "none");
  lines.forEach((values, index) => {
    const line = svg.appendChild(document.createElementNS(SVG, "polyline"));
    const across = Math.min(Math.max(values.length - 1, 20), POINTS);
    const point = (/** @type {number} */ value, /** @type {number} */ at) =>
      `${1 - (values.length - 1 - at) / across},${1 - Math.min(value / top, 1)}`;
    line.setAttribute("points", values.map(point).join(" "));
    line.classList.toggle("faint", index > 0);
  });
  return svg;
}

/** @param {Crashes} crashes */
function crashRecord({ count, time, cause }) {
  const when = `${counted(count, "crash", "crashes")}, ${count === 1 ? "at" : "the last at"} ${clock.format(time)}`;
  return make("p", "crashes", make("b", "", when), make("small", "", sentence(cause)));
}

/** @param {string} name @param {Crashes} crashes */
const crashCard = (name, crashes) => make("div", "card", make("div", "top", make("b", "", name)), crashRecord(crashes));

/** @param {State} state */
export function showNodes({ status, history, crashes, node_crashes }) {
  const records = new Map(Object.entries(node_crashes));
  get("nodes-tab").classList.toggle("marked", crashes !== null || records.size > 0);
  if (get("nodes").hidden) return;
  const ownCrashes = crashes ? [crashCard("The show's process", crashes)] : [];
  if (!status) {
    const cards = [...records].map(([name, record]) => crashCard(name, record));
    return get("cards").replaceChildren(make("p", "note", "Nodes run while a show does."), ...ownCrashes, ...cards);
  }
  const means = history.map((times) => times.frame_ms);
  const slowest = history.map((times) => times.slowest_ms);
  const top = 1.5 * Math.max(...means, 1);
  const { frame_ms, slowest_ms, screen, loads } = status.pace;
  const frames = make(
    "div",
    "card",
    make("div", "top", make("b", "", "Frames"), make("span", "", `${frame_ms.toFixed(1)} ms`)),
    chart([means, slowest], top),
    make("small", "", `The slowest just now took ${slowest_ms.toFixed(1)} ms`),
  );
  if (screen) {
    const facts = [
      `Displays at ${(1000 / screen.refresh_ms).toFixed(0)} Hz, up to ${screen.skew_ms.toFixed(1)} ms apart`,
      `${screen.latency_ms.toFixed(0)} ms from input to screen`,
      `${screen.missed_refreshes} ${screen.missed_refreshes === 1 ? "refresh" : "refreshes"} missed just now`,
    ];
    frames.append(make("small", "", facts.join(" · ")));
  }
  const cards = status.nodes.map((node, index) => {
    const health = make("span", node.health, sentence(node.health));
    const card = make("div", "card", make("div", "top", make("span", "swatch"), make("b", "", node.name), health));
    card.style.setProperty("--color", color(node.color));
    const load = loads[index];
    if (node.health === "drawing" && load) {
      const facts = [`Draws for ${load.draw_ms.toFixed(1)} ms`, `${count.format(load.triangles)} triangles`];
      if (load.resident_bytes) facts.push(size(load.resident_bytes));
      if (load.range) facts.push(`${load.range.map((end) => Math.round(100 * end)).join(" to ")}% of the data`);
      const drawing = history.map((times) => times.draw_ms[index] ?? 0);
      card.append(chart([drawing], top), make("small", "", facts.join(" · ")));
    } else {
      card.append(make("small", "trouble", sentence(node.trouble)));
    }
    const work = node.displays.length ? `Shows ${node.displays.join(", ")}` : "Helps";
    card.append(make("small", "", [work, node.host ?? "this machine", node.gpu].filter(Boolean).join(" · ")));
    const record = records.get(node.name);
    if (record) card.append(crashRecord(record));
    return card;
  });
  get("cards").replaceChildren(frames, ...ownCrashes, ...cards);
}
