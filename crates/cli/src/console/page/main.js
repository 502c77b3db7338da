// The page's loop: it polls for what is new, shows it, and polls again. A page that is hidden or slow polls less.

/** @import { State } from "./api.js" */
import { Refusal, request, command, commandEvents, useLink } from "./api.js";
import { fetchCluster } from "./cluster.js";
import { confirmStop, find, get, setPressed, setText, sentence } from "./dom.js";
import { showLog } from "./log.js";
import { showNodes } from "./nodes.js";
import { showRoom } from "./room.js";
import { fetchCatalogue, showShows, start, title } from "./shows.js";
import { showDisplays } from "./displays.js";

const POLL_INTERVAL_MS = 500;
const STEERING_POLL_INTERVAL_MS = 160;
/** How long after a command the operator still counts as steering. */
const STEERING_MS = 1000;
const POLL_TIMEOUT_MS = 5000;
const CLUSTER_INTERVAL_MS = 2000;
const STALLED_S = 5;

/** @type {State | undefined} */
let last;
let lastCommandMs = -Infinity;
/** Ends the wait for the next poll. */
let wake = () => {};

const isSteering = () => performance.now() - lastCommandMs < STEERING_MS;

/**
 * With a heading, an overlay covers the room and the controls are disabled.
 * @param {string} phase @param {string} word @param {string} [heading] @param {string} [text]
 */
function showPhase(phase, word, heading = "", text = "") {
  const isLive = !heading;
  document.body.dataset.phase = phase;
  setText("phase", word);
  setText("overlay-title", heading);
  setText("overlay-text", text);
  get("overlay").hidden = isLive;
  get("overlay-text").classList.toggle("lines", text.includes("\n"));
  get("again").hidden = phase !== "failed";
  get("room").classList.toggle("steerable", isLive);
  get("stop").toggleAttribute("disabled", !isLive && phase !== "starting");
  for (const control of document.querySelectorAll(".live")) control.toggleAttribute("disabled", !isLive);
}

/** @param {string} text */
function notice(text) {
  setText("notice", text);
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
  setText("title", phase === "stopped" ? "Cyclorama" : title(state.model));
  const frameMs = phase === "running" && !isStalled ? status?.pace.frame_ms : 0;
  setText("rate", frameMs ? ` · ${(1000 / frameMs).toFixed(frameMs > 100 ? 1 : 0)} frames/s` : "");

  const slow = "A model that is new takes a while to prepare. The log tells of any trouble.";
  if (phase === "stopped") showPhase(phase, "Stopped", "No show is running", "Choose one under Shows.");
  else if (phase === "starting") showPhase(phase, "Starting", "Starting…", waiting_s < 3 ? "" : `${waiting_s} s so far. ${slow}`);
  else if (phase === "stopping") showPhase(phase, "Stopping", "Stopping…");
  else if (phase === "failed") showPhase(phase, "Failed", "The show has failed", sentence(state.failure));
  else if (absent.length) showPhase("troubled", absent.length > 1 ? `${absent.length} nodes are away` : "A node is away");
  else if (isStalled) showPhase("troubled", "Stalled");
  else showPhase(phase, status?.controls.pattern === "black" ? "Running, blacked out" : "Running");

  for (const show of [showRoom, showDisplays, showShows, showLog]) show(state);
  if (!get("nodes").hidden) showNodes(state);
}

async function poll() {
  /** @type {State | undefined} */
  let state;
  let isLocked = false;
  try {
    state = await request("poll", last?.seen ?? { run: 0, serial: 0 }, POLL_TIMEOUT_MS);
    if (state?.seen.run !== last?.seen.run) await fetchCatalogue();
  } catch (error) {
    state = undefined;
    isLocked = error instanceof Refusal && error.status === 401;
  }
  get("login").hidden = !isLocked;
  get("app").hidden = isLocked;
  if (state) {
    last = state;
    showState(state);
    return;
  }
  notice("");
  setText("rate", "");
  const remedy = "Check this device's network, and that the console is running. This page keeps trying.";
  showPhase("unreachable", "Unreachable", "The console does not answer", remedy);
}

/** @param {string | undefined} name */
function openPanel(name) {
  for (const tab of get("tabs").querySelectorAll("button")) {
    setPressed(tab, tab.dataset.panel === name);
    get(tab.dataset.panel ?? "").hidden = tab.dataset.panel !== name;
  }
  // A failure is ignored here, because the next poll reports an unreachable console.
  if (last && name === "shows") fetchCatalogue().catch(() => {});
  wake();
}

/** Takes the token out of the address bar, where a visitor could read it. */
function takeLink() {
  useLink(location.hash);
  history.replaceState(null, "", location.pathname);
  wake();
}

for (const tab of get("tabs").querySelectorAll("button")) {
  tab.addEventListener("click", () => openPanel(tab.dataset.panel));
}
get("stop").addEventListener("click", async () => {
  if (await confirmStop("Stop the show?")) command("stop");
});
get("again").addEventListener("click", () => start(last?.model ?? null));
get("login").addEventListener("submit", (event) => {
  event.preventDefault();
  useLink(find("link", HTMLInputElement).value);
  find("login", HTMLFormElement).reset();
  wake();
});
commandEvents.addEventListener("change", () => {
  if (!isSteering()) setTimeout(() => wake(), 50);
  lastCommandMs = performance.now();
});
addEventListener("hashchange", takeLink);
takeLink();
openPanel("shows");

async function watchCluster() {
  if (last && !document.hidden) await fetchCluster();
  setTimeout(watchCluster, last ? CLUSTER_INTERVAL_MS : 200);
}

watchCluster();
for (;;) {
  if (!document.hidden) await poll();
  await new Promise((resolve) => {
    wake = () => resolve(undefined);
    setTimeout(wake, isSteering() ? STEERING_POLL_INTERVAL_MS : POLL_INTERVAL_MS);
  });
}
