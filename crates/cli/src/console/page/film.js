// The controls of the film on the wall: where it is, its speed, and the volume.

/** @import { State } from "./types.js" */
/** @import { Labels } from "./dom.js" */
import { command } from "./api.js";
import { isArranging } from "./arrange.js";
import { duration, fill, find, get, invalidate, onClick, options, setText } from "./dom.js";

const SKIP_SECONDS = 10;
/** The seconds by which each key moves the seek bar. @type {Record<string, number>} */
const KEY_SECONDS = { ArrowLeft: -5, ArrowDown: -5, ArrowRight: 5, ArrowUp: 5 };
const SPEEDS = [0.25, 0.5, 0.75, 1, 1.25, 1.5, 2, 4];
/** A sudden change of volume would click. */
const VOLUME_FADE_SECONDS = 0.1;
/** How long the page trusts its own slider after it was moved, since a poll may have been under way. */
const SETTLING_MS = 700;

/** @param {unknown} film */
const steerFilm = (film) => command("cue", { film });

/** A slider that follows the show, except while the operator moves it. */
class Slider {
  isHeld = false;
  movedMs = -Infinity;
  isSending = false;
  /** @type {number | undefined} */
  unsent;

  /**
   * @param {string} id
   * @param {"input" | "change"} sendsOn whether values are sent during a drag, or only at its end
   * @param {(value: number) => unknown} commandOf @param {(value: number) => string} textOf
   */
  constructor(id, sendsOn, commandOf, textOf) {
    this.input = find(id, HTMLInputElement);
    this.commandOf = commandOf;
    this.textOf = textOf;
    this.input.addEventListener("pointerdown", () => (this.isHeld = true));
    for (const end of ["pointerup", "pointercancel"]) addEventListener(end, () => (this.isHeld = false));
    this.input.addEventListener("input", () => {
      this.movedMs = performance.now();
      this.describe(this.input.valueAsNumber);
    });
    this.input.addEventListener(sendsOn, () => this.send(this.input.valueAsNumber));
  }

  /** One command is out at a time, and only the latest value is sent next. @param {number} value */
  async send(value) {
    this.unsent = value;
    if (this.isSending) return;
    this.isSending = true;
    while (this.unsent !== undefined) {
      const next = this.unsent;
      this.unsent = undefined;
      await steerFilm(this.commandOf(next));
    }
    this.isSending = false;
    this.movedMs = performance.now();
  }

  /** @param {number} value */
  follow(value) {
    if (this.isHeld || this.isSending || performance.now() - this.movedMs < SETTLING_MS) return;
    this.input.valueAsNumber = value;
    this.describe(value);
  }

  /** @param {number} value */
  describe(value) {
    setText(`${this.input.id}-text`, this.textOf(value));
    this.input.setAttribute("aria-valuetext", this.textOf(value));
  }
}

const seekBar = new Slider(
  "seek",
  "change",
  (seek) => ({ seek }),
  (seconds) => duration(Math.floor(seconds)),
);
const volume = new Slider(
  "volume",
  "input",
  (level) => ({ volume: { level, fade: VOLUME_FADE_SECONDS } }),
  (level) => `${Math.round(100 * level)}%`,
);
const speed = find("speed", HTMLSelectElement);

/** @param {State} state */
export function showFilm({ player }) {
  const film = player?.film;
  get("film").hidden = !film || isArranging();
  if (!player || !film) return;

  // The cues' own pause stops the film too.
  get("film-pause").hidden = !get("transport").hidden;
  seekBar.input.max = String(film.duration);
  seekBar.follow(film.seconds);
  setText("film-length", duration(Math.round(film.duration)));
  volume.follow(player.volume);
  const speeds = [...new Set([...SPEEDS, film.speed])].sort((one, other) => one - other);
  /** @type {Labels} */
  const labels = speeds.map((factor) => [String(factor), `${Number(factor.toFixed(2))}×`]);
  fill(speed, film.speed, () => options(labels, String(film.speed)));
}

onClick("skip-back", () => steerFilm({ skip: -SKIP_SECONDS }));
onClick("skip-on", () => steerFilm({ skip: SKIP_SECONDS }));
speed.addEventListener("change", async () => {
  if (!(await steerFilm({ speed: Number(speed.value) }))) invalidate(speed);
});
// The browser's own step is a share of the film, which is minutes in a long one.
seekBar.input.addEventListener("keydown", (event) => {
  const skip = KEY_SECONDS[event.key];
  if (!skip || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  steerFilm({ skip });
});
