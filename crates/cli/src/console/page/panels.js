// The tabs, and which of their panels is open.

import { get, setPressed } from "./dom.js";

/** Dispatches `change` when a panel has been opened. */
export const panelEvents = new EventTarget();

const tabs = get("tabs").querySelectorAll("button");

/** @param {string | undefined} name */
export function openPanel(name) {
  for (const tab of tabs) {
    setPressed(tab, tab.dataset.panel === name);
    get(tab.dataset.panel ?? "").hidden = tab.dataset.panel !== name;
  }
  panelEvents.dispatchEvent(new Event("change"));
}

for (const tab of tabs) tab.addEventListener("click", () => openPanel(tab.dataset.panel));
