// The page's loop: it asks what is new, shows it, and asks again. A page that is hidden or slow asks less.

/** @import { State } from "./api.js" */
import { Refusal, ask, order, orders, useLink } from "./api.js";
import { fetchCluster } from "./cluster.js";
import { confirmStop, find, get, press, say, sentence } from "./dom.js";
import { showLog } from "./log.js";
import { showNodes } from "./nodes.js";
import { showRoom } from "./room.js";
import { fetchCatalogue, showShows, start, title } from "./shows.js";
import { showWall } from "./wall.js";

/** Between two looks: as a rule, and just after an order. */
const LOOK_MS = [500, 160];
const JUST_AFTER_MS = 1000;
const PATIENCE_MS = 5000;
const CLUSTER_MS = 2000;
const STALLED_S = 5;

/** @type {State | undefined} */
let last;
let ordered = -Infinity;
let wake = () => {};

/** @param {string} phase @param {string} word @param {string} [heading] @param {string} [text] */
function showPhase(phase, word, heading = "", text = "") {
  const isLive = !heading;
  document.body.dataset.phase = phase;
  say("phase", word);
  say("veil-title", heading);
  say("veil-text", text);
  get("veil").hidden = isLive;
  get("veil-text").classList.toggle("lines", text.includes("\n"));
  get("again").hidden = phase !== "failed";
  get("room").classList.toggle("steers", isLive);
  get("stop").toggleAttribute("disabled", !isLive && phase !== "starting");
  for (const control of document.querySelectorAll(".live")) control.toggleAttribute("disabled", !isLive);
}

/** @param {string} text */
function notice(text) {
  say("notice", text);
  get("notice").hidden = !text;
}

/** @param {State} state */
function showState(state) {
  const { phase, status, waiting_s } = state;
  const absent = phase === "running" ? (status?.nodes.filter((node) => node.health !== "drawing") ?? []) : [];
  const isStalled = phase === "running" && waiting_s >= STALLED_S;
  const troubles = absent.map((node) => sentence(node.trouble || `node "${node.name}" is ${node.health}`));
  if (isStalled) troubles.push(`No frame has been finished for ${waiting_s} s`);
  notice([...new Set(troubles)].map((text) => `${text}.`).join(" "));
  say("title", phase === "stopped" ? "Cyclorama" : title(state.model));
  const frameMs = phase === "running" && !isStalled ? status?.pace.frame_ms : 0;
  say("rate", frameMs ? ` · ${(1000 / frameMs).toFixed(frameMs > 100 ? 1 : 0)} frames/s` : "");

  const slow = "A model that is new takes a while to prepare. The log tells of any trouble.";
  if (phase === "stopped") showPhase(phase, "Stopped", "No show is running", "Choose one under Shows.");
  else if (phase === "starting") showPhase(phase, "Starting", "Starting…", waiting_s < 3 ? "" : `${waiting_s} s so far. ${slow}`);
  else if (phase === "stopping") showPhase(phase, "Stopping", "Stopping…");
  else if (phase === "failed") showPhase(phase, "Failed", "The show has failed", sentence(state.failure));
  else if (absent.length) showPhase("troubled", absent.length > 1 ? `${absent.length} nodes are away` : "A node is away");
  else if (isStalled) showPhase("troubled", "Stalled");
  else showPhase(phase, status?.controls.pattern === "black" ? "Running, blacked out" : "Running");

  for (const show of [showRoom, showWall, showShows, showLog]) show(state);
  if (!get("nodes").hidden) showNodes(state);
}

async function look() {
  /** @type {State | undefined} */
  let state;
  let isLocked = false;
  try {
    state = await ask("look", last?.seen ?? { run: 0, serial: 0 }, PATIENCE_MS);
    if (state?.seen.run !== last?.seen.run) await fetchCatalogue();
  } catch (error) {
    [state, isLocked] = [undefined, error instanceof Refusal && error.status === 401];
  }
  [get("gate").hidden, get("app").hidden] = [!isLocked, isLocked];
  if (state) return showState((last = state));
  notice("");
  say("rate", "");
  const remedy = "Check this device's network, and that the console is running. This page keeps trying.";
  showPhase("unreachable", "Unreachable", "The console does not answer", remedy);
}

/** @param {string | undefined} name */
function openPanel(name) {
  for (const tab of get("tabs").querySelectorAll("button")) {
    press(tab, tab.dataset.panel === name);
    get(tab.dataset.panel ?? "").hidden = tab.dataset.panel !== name;
  }
  // The loop says so if the console is away.
  if (last && name === "shows") fetchCatalogue().catch(() => {});
  wake();
}

/** The token leaves the address bar, where a visitor could read it. */
function takeLink() {
  useLink(location.hash);
  history.replaceState(null, "", location.pathname);
  wake();
}

for (const tab of get("tabs").querySelectorAll("button")) {
  tab.addEventListener("click", () => openPanel(tab.dataset.panel));
}
get("stop").addEventListener("click", async () => (await confirmStop("Stop the show?")) && order("stop"));
get("again").addEventListener("click", () => start(last?.model ?? null));
get("gate").addEventListener("submit", (event) => {
  event.preventDefault();
  useLink(find("link", HTMLInputElement).value);
  find("gate", HTMLFormElement).reset();
  wake();
});
orders.addEventListener("change", () => {
  if (performance.now() - ordered > JUST_AFTER_MS) setTimeout(() => wake(), 50);
  ordered = performance.now();
});
addEventListener("hashchange", takeLink);
takeLink();
openPanel("shows");

async function watchCluster() {
  if (last && !document.hidden) await fetchCluster();
  setTimeout(watchCluster, last ? CLUSTER_MS : 200);
}

watchCluster();
for (;;) {
  if (!document.hidden) await look();
  await new Promise((resolve) => {
    wake = () => resolve(undefined);
    setTimeout(wake, LOOK_MS[Number(performance.now() - ordered < JUST_AFTER_MS)]);
  });
}
