// The latest that the page knows, for all of its parts.

/** @import { Catalogue, Cue, Item, KeptOptions, ShowDocument, State } from "./types.js" */
import { fileName } from "./dom.js";

/** @type {{state: State | undefined, show: ShowDocument | null, options: KeptOptions, catalogue: Catalogue}} */
export const store = {
  state: undefined,
  show: null,
  options: { show: {}, files: {} },
  catalogue: {
    listing: { files: {}, is_cut_short: false },
    folders: [],
    choices: {},
    color_maps: [],
    has_cluster: false,
  },
};

/** @param {State} state */
export function remember(state) {
  store.state = state;
  if (state.document !== undefined) store.show = state.document;
  if (state.options !== undefined) store.options = state.options;
}

/** @param {number | null} id @returns {Cue | undefined} */
export const findCue = (id) => store.show?.cues.find((cue) => cue.id === id);

/** @param {Item} item */
export const itemName = (item) => item.live ?? fileName(item.file ?? "");

/** The ids of the cues that the player has, if it plays the show that is open. */
export function playedCueIds() {
  const { state, show } = store;
  const played = (state?.requested ?? state?.shown)?.document;
  return state?.player && played && played.id === show?.id ? played.cues : [];
}

/** The id of the open show's cue that is on the wall. */
export function shownCueId() {
  const { state, show } = store;
  const index = state?.player?.current?.cue;
  const shown = state?.attached ? undefined : state?.shown?.document;
  return index !== undefined && shown && shown.id === show?.id ? shown.cues[index] : undefined;
}
