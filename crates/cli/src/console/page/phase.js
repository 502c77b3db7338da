// The top of the page: what plays, how it is doing, and what is wrong.

/** @import { State } from "./types.js" */
import { command, steer } from "./api.js";
import { confirmAction, get, isPressed, onClick, sentence, setPressed, setText } from "./dom.js";

const STALLED_S = 5;
/** A start that takes longer than this is explained. */
const SLOW_START_S = 3;

/**
 * With a heading, an overlay covers the room and the controls are disabled.
 * @param {string} phase @param {string} word @param {string} [heading] @param {string} [text]
 */
function setPhase(phase, word, heading = "", text = "") {
  const isLive = !heading;
  document.body.dataset.phase = phase;
  setText("phase", word);
  setText("overlay-title", heading);
  setText("overlay-text", text);
  get("overlay").hidden = isLive;
  get("overlay-text").classList.toggle("lines", text.includes("\n"));
  get("again").hidden = phase !== "failed";
  get("room").classList.toggle("live-room", isLive);
  get("stop").toggleAttribute("disabled", !isLive && phase !== "starting");
  get("blackout").toggleAttribute("disabled", phase === "unreachable");
  for (const control of document.querySelectorAll(".live")) control.toggleAttribute("disabled", !isLive);
}

/** @param {string[]} texts */
function setNotice(texts) {
  setText("notice", [...new Set(texts)].map((text) => `${sentence(text)}.`).join(" "));
  get("notice").hidden = texts.length === 0;
}

/** @param {State} state */
function runningWord({ is_blacked_out, player }) {
  if (is_blacked_out) return "Running, blacked out";
  if (player?.is_closed) return "Closed until its opening hours";
  return player?.is_paused ? "Paused" : "Running";
}

/** @param {State} state */
function showLoading({ requested, player, phase }) {
  get("loading").hidden = !requested || phase !== "running";
  if (!requested) return;
  const loading = player?.loading;
  const progress = loading?.doing ? ` · ${loading.doing} ${Math.round(100 * loading.fraction)}%` : "";
  setText("loading", `Loading ${requested.title}${progress}`);
}

/** @param {State} state */
export function showPhase(state) {
  const { phase, status, waiting_s, attached, rejected } = state;
  const isRunning = phase === "running";
  const absent = isRunning ? (status?.nodes.filter((node) => node.health !== "drawing") ?? []) : [];
  const isStalled = isRunning && waiting_s >= STALLED_S;
  const troubles = absent.map((node) => node.trouble || `node "${node.name}" is ${node.health}`);
  if (isStalled) troubles.push(`no frame has been finished for ${waiting_s} s`);
  if (rejected) troubles.push(`${rejected.title} could not be shown: ${rejected.cause}`);
  setNotice(troubles);

  const own = phase === "stopped" ? undefined : (state.shown ?? state.requested)?.title;
  setText("title", attached ? `The show on ${attached.host}` : (own ?? "Cyclorama"));
  const frameMs = isRunning && !isStalled ? status?.pace.frame_ms : 0;
  setText("rate", frameMs ? ` · ${(1000 / frameMs).toFixed(frameMs > 100 ? 1 : 0)} frames/s` : "");
  setPressed(get("blackout"), state.is_blacked_out);
  get("stop").hidden = attached !== null;
  get("detach").hidden = attached === null;
  showLoading(state);

  const obstacle = state.obstacle ? `${sentence(state.obstacle)}.` : "The displays are being opened.";
  const waiting = waiting_s < SLOW_START_S ? "" : `${waiting_s} s so far. ${obstacle}`;
  const dark = state.is_blacked_out ? " It will start blacked out." : "";
  if (phase === "stopped") setPhase(phase, "Stopped", "No show is running", `Choose one under Files.${dark}`);
  else if (phase === "starting")
    setPhase(phase, "Starting", attached ? "Connecting…" : "Starting…", attached ? "" : waiting);
  else if (phase === "restarting")
    setPhase("starting", "Restarting", "The show is starting again…", waiting || sentence(state.failure));
  else if (phase === "stopping") setPhase(phase, "Stopping", "Stopping…");
  else if (phase === "failed") setPhase(phase, "Failed", "The show has failed", sentence(state.failure));
  else if (absent.length)
    setPhase("troubled", absent.length > 1 ? `${absent.length} nodes are away` : "A node is away");
  else if (isStalled) setPhase("troubled", "Stalled");
  else setPhase(phase, runningWord(state));
}

export function showUnreachable() {
  setNotice([]);
  setText("rate", "");
  get("loading").hidden = true;
  const remedy = "Check this device's network, and that the console is running. This page keeps trying.";
  setPhase("unreachable", "Unreachable", "The console does not answer", remedy);
}

onClick("blackout", () => steer({ blackout: !isPressed(get("blackout")) }));
onClick("again", () => command("retry"));
onClick("detach", () => command("cluster", "detach"));
onClick("stop", async () => {
  if (await confirmAction("Stop the show, and close its windows?", "Stop")) command("stop");
});
