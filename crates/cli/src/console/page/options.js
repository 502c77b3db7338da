// The options that the page offers, for a file, for an item of a cue, and for the whole show.

/** @import { Labels } from "./dom.js" */
import { keyed, select } from "./dom.js";
import { store } from "./store.js";

/**
 * Each option's label, and the labels of its values. The empty value is the default.
 * @type {Record<string, {label: string, values: Labels}>}
 */
export const OPTIONS = {
  up: {
    label: "Which way is up",
    values: [
      ["", "Auto up"],
      ["y", "Y up"],
      ["z", "Z up"],
      ["x", "X up"],
      ["-y", "−Y up"],
      ["-z", "−Z up"],
      ["-x", "−X up"],
    ],
  },
  transfer: {
    label: "Colours",
    values: [
      ["", "Auto colour"],
      ["amber", "Amber"],
      ["grey", "Grey"],
      ["bone", "Bone"],
      ["fire", "Fire"],
      ["diverging", "Diverging"],
      ["plant", "Plant"],
      ["ct", "CT"],
    ],
  },
  picture: {
    label: "What the picture is",
    values: [
      ["", "Flat"],
      ["panorama", "Panorama"],
      ["dome", "Dome"],
    ],
  },
  stereo: {
    label: "How it holds both eyes",
    values: [
      ["", "Mono"],
      ["side_by_side", "Left, right"],
      ["top_bottom", "Top, bottom"],
    ],
  },
  split: {
    label: "Divide the work by",
    values: [
      ["", "Screen"],
      ["data", "Data"],
      ["time", "Time"],
      ["eye", "Eye"],
    ],
  },
  samples: {
    label: "Edges",
    values: [
      ["", "Smooth on a GPU"],
      ["1", "Plain"],
      ["4", "Smooth"],
    ],
  },
  "target-fps": {
    label: "Lower the detail to hold",
    values: [
      ["", "Never"],
      ["30", "30 frames/s"],
      ["60", "60 frames/s"],
    ],
  },
};

/** By default a film is what its tags say, which need not be flat or mono. @type {Record<string, Labels>} */
const FILM_VALUES = {
  picture: [
    ["", "As tagged"],
    ["wall", "Flat"],
    ["panorama", "Panorama"],
    ["dome", "Dome"],
  ],
  stereo: [
    ["", "Auto 3D"],
    ["side_by_side", "Left, right"],
    ["top_bottom", "Top, bottom"],
  ],
};

/**
 * A menu for each option that a file of this kind has.
 * @param {string} subject names the file, for screen readers and for the focus
 * @param {string | null} kind @param {Record<string, unknown>} chosen
 * @param {(name: string, value: string | null) => unknown} choose
 */
export function optionMenus(subject, kind, chosen, choose) {
  const names = kind === "show" ? [] : (store.catalogue.choices[kind ?? ""] ?? []);
  return names.map((name) => {
    const { label, values } = OPTIONS[name] ?? { label: name, values: [] };
    const labels = (kind === "film" && FILM_VALUES[name]) || values;
    const menu = select(`${label}: ${subject}`, labels, String(chosen[name] ?? ""), (value) =>
      choose(name, value || null),
    );
    menu.name = name;
    menu.classList.toggle("changed", name in chosen);
    return keyed(`${name} ${subject}`, menu);
  });
}
