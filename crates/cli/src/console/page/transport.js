// Back, pause and next, with the cue that is on, the one that follows, and the time left.

/** @import { Player, State } from "./types.js" */
import { command } from "./api.js";
import { isArranging } from "./arrange.js";
import { duration, find, get, isPressed, onClick, setPressed, setText } from "./dom.js";

const PAUSE_BUTTONS = ["pause", "film-pause"];

/** @param {Player} player */
export function timeLeft({ seconds_left, is_paused, is_steered, is_closed }) {
  if (is_closed) return "Closed";
  if (is_steered) return "Held while steered";
  if (seconds_left === null) return is_paused ? "Paused" : "Waits for Next";
  return `${duration(seconds_left)} left${is_paused ? ", paused" : ""}`;
}

/** How much of the cue on the wall has passed. One with time left and no seconds ends with its film. */
function elapsedShare(/** @type {Player} */ { cues, current, seconds_left, film }) {
  if (!current || seconds_left === null) return 0;
  const seconds = cues[current.cue]?.seconds;
  if (seconds) return 1 - seconds_left / seconds;
  return film?.duration ? film.seconds / film.duration : 0;
}

/** @param {State} state */
export function showTransport({ player, shown, attached }) {
  const current = player?.current;
  const hasSteps = player && (player.cues.length > 1 || (current?.pages ?? 1) > 1 || (!attached && shown?.document));
  get("transport").hidden = !hasSteps || isArranging();
  for (const id of PAUSE_BUTTONS) setPressed(get(id), player?.is_paused ?? false);
  if (!player || !hasSteps) return;

  const cue = current ? player.cues[current.cue] : undefined;
  const page = current && current.pages > 1 ? `, page ${current.page} of ${current.pages}` : "";
  setText("now", current && cue ? `${current.cue + 1}. ${cue.name}${page}` : "");
  setText("time-left", current || player.is_closed ? timeLeft(player) : "");
  const next = player.next === null ? undefined : player.cues[player.next];
  setText("upcoming", next ? `Next: ${next.name}` : current ? "This is the last cue" : "");
  find("elapsed", HTMLProgressElement).value = elapsedShare(player);
}

onClick("back", () => command("cue", "back"));
onClick("next", () => command("cue", "next"));
for (const id of PAUSE_BUTTONS) onClick(id, () => command("cue", isPressed(get(id)) ? "resume" : "pause"));
