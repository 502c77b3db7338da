// The page's loop: it polls for what is new, shows it, and polls again. A page that is hidden or slow polls less.

/** @import { State } from "./types.js" */
import { Refusal, commandEvents, request } from "./api.js";
import { showArrangement } from "./arrange.js";
import { fetchCluster } from "./cluster.js";
import { fetchPreviews, showCues } from "./cues.js";
import { showDisplays } from "./displays.js";
import { find, get } from "./dom.js";
import { showEditor } from "./editor.js";
import { fetchCatalogue, showFiles } from "./files.js";
import { showFilm } from "./film.js";
import { showLog } from "./log.js";
import { showLook } from "./look.js";
import { showNodes } from "./nodes.js";
import { openPanel, panelEvents } from "./panels.js";
import { fetchParameters } from "./parameters.js";
import { showPhase, showUnreachable } from "./phase.js";
import { showRoom } from "./room.js";
import { remember, store } from "./store.js";
import { currentToken, onAccepted, onRefused, tryLink } from "./token.js";
import { fetchTools } from "./tool_state.js";
import { showTools } from "./tools.js";
import { showTransport } from "./transport.js";
import { showViewpoints } from "./viewpoints.js";

const POLL_INTERVAL_MS = 500;
const STEERING_POLL_INTERVAL_MS = 160;
/** How long after a command the operator still counts as steering. */
const STEERING_MS = 1000;
const POLL_TIMEOUT_MS = 5000;
const CLUSTER_INTERVAL_MS = 2000;
const PREVIEW_INTERVAL_MS = 700;
/** Each shows its part of the page, in this order. @type {((state: State) => void)[]} */
const PARTS = [
  showPhase,
  showArrangement,
  showRoom,
  showTransport,
  showFilm,
  showViewpoints,
  showFiles,
  showEditor,
  showCues,
  showLook,
  showTools,
  showDisplays,
  showNodes,
  showLog,
];

let lastCommandMs = -Infinity;
/** Ends the wait for the next poll. */
let wake = () => {};

const isSteering = () => performance.now() - lastCommandMs < STEERING_MS;

/** @param {boolean} isLocked */
function showLocked(isLocked) {
  get("login").hidden = !isLocked;
  get("app").hidden = isLocked;
}

async function poll() {
  const token = currentToken();
  /** @type {State} */
  let state;
  try {
    state = await request("poll", store.state?.seen ?? { run: 0, serial: 0 }, POLL_TIMEOUT_MS);
  } catch (error) {
    if (!(error instanceof Refusal && error.status === 401)) return showUnreachable();
    if (onRefused(token)) return poll();
    return showLocked(true);
  }
  onAccepted(token);
  showLocked(false);
  if (state.seen.run !== store.state?.seen.run) fetchCatalogue();
  remember(state);
  for (const show of PARTS) show(state);
}

/** Takes the token out of the address bar, where a visitor could read it. */
function takeLink() {
  if (location.hash.length > 1) tryLink(location.hash);
  history.replaceState(null, "", location.pathname);
  wake();
}

/** Does something again and again, while the page is in sight and let in. @param {() => Promise<unknown>} work */
async function repeat(work, /** @type {number} */ intervalMs) {
  const isReady = store.state && !document.hidden && get("login").hidden;
  if (isReady) await work();
  setTimeout(() => repeat(work, intervalMs), isReady ? intervalMs : 200);
}

get("login").addEventListener("submit", (event) => {
  event.preventDefault();
  tryLink(find("link", HTMLInputElement).value);
  find("login", HTMLFormElement).reset();
  wake();
});
commandEvents.addEventListener("change", () => {
  if (!isSteering()) setTimeout(() => wake(), 50);
  lastCommandMs = performance.now();
});
panelEvents.addEventListener("change", () => {
  if (store.state && !get("files").hidden) fetchCatalogue();
  fetchParameters();
  fetchTools();
  wake();
});
addEventListener("hashchange", takeLink);
takeLink();
openPanel("files");

repeat(fetchCluster, CLUSTER_INTERVAL_MS);
repeat(fetchPreviews, PREVIEW_INTERVAL_MS);
repeat(fetchTools, POLL_INTERVAL_MS);
for (;;) {
  if (!document.hidden) await poll();
  await new Promise((resolve) => {
    wake = () => resolve(undefined);
    setTimeout(wake, isSteering() ? STEERING_POLL_INTERVAL_MS : POLL_INTERVAL_MS);
  });
}
