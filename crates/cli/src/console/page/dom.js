// Making the page's elements. Strings only ever become text nodes, and the page's policy forbids parsing any as markup.

export const SVG = "http://www.w3.org/2000/svg";
const FOCUSABLE = "button:enabled, input:enabled, select:enabled, [tabindex]";

/**
 * @template {Element} T
 * @param {string} id @param {new () => T} kind
 */
export function find(id, kind) {
  const found = document.getElementById(id);
  if (!(found instanceof kind)) throw new Error(`the page lacks #${id}`);
  return found;
}

/** @param {string} id */
export const get = (id) => find(id, HTMLElement);

/** @param {string} id @param {() => unknown} act */
export const onClick = (id, act) => get(id).addEventListener("click", act);

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag @param {string} className @param {(Node | string)[]} children
 */
export function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

/**
 * Names a control, so that it gets the keyboard's focus back when `fill` has made it anew.
 * @template {HTMLElement} T
 * @param {string} key @param {T} element
 */
export function keyed(key, element) {
  element.dataset.key = key;
  return element;
}

/** @param {Element} element @param {boolean} isPressed */
export const setPressed = (element, isPressed) => element.setAttribute("aria-pressed", String(isPressed));

/** @param {Element} element */
export const isPressed = (element) => element.getAttribute("aria-pressed") === "true";

/** @param {(Node | string)[]} label @param {() => unknown} act */
export function button(label, act) {
  const made = make("button", "", ...label);
  made.type = "button";
  made.addEventListener("click", act);
  return made;
}

/** One of the symbols in index.html. @param {string} name */
export function icon(name) {
  const svg = document.createElementNS(SVG, "svg");
  svg.classList.add("icon");
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(document.createElementNS(SVG, "use")).setAttribute("href", `#icon-${name}`);
  return svg;
}

/** @param {string} name of the symbol, and the button's class @param {string} label @param {() => unknown} act */
export function iconButton(name, label, act) {
  const made = button([icon(name)], act);
  made.className = `square ${name}`;
  made.title = label;
  made.setAttribute("aria-label", label);
  return made;
}

/** @typedef {[value: string, label: string][]} Labels */

/**
 * @param {string} label for screen readers
 * @param {Labels} labels @param {string} chosen @param {(value: string) => unknown} choose
 */
export function select(label, labels, chosen, choose) {
  const made = make("select", "", ...options(labels, chosen));
  made.setAttribute("aria-label", label);
  made.addEventListener("change", () => choose(made.value));
  return made;
}

/** A value that has no label is listed as it is. @param {Labels} labels @param {string} chosen */
export function options(labels, chosen) {
  /** @type {Labels} */
  const all = labels.some(([value]) => value === chosen) ? labels : [...labels, [chosen, chosen]];
  return all.map(([value, label]) => new Option(label, value, false, value === chosen));
}

/** The key with which each element was last filled. @type {WeakMap<Element, string>} */
const filled = new WeakMap();

/**
 * Builds an element's children only when `key` has changed, so that a button does not vanish under a finger. The
 * keyboard's focus goes to the new control of the same name, or else to the one at the same place.
 * @param {Element} element @param {unknown} key @param {() => (Node | string)[]} build
 */
export function fill(element, key, build) {
  const text = JSON.stringify(key);
  if (filled.get(element) === text) return;
  filled.set(element, text);

  const controls = () => [...element.querySelectorAll(FOCUSABLE)].filter((it) => it instanceof HTMLElement);
  const place = controls().findIndex((control) => control === document.activeElement);
  const name = controls()[place]?.dataset.key;
  element.replaceChildren(...build());
  if (place < 0) return;
  const fresh = controls();
  const successor = fresh.find((control) => name && control.dataset.key === name) ?? fresh[place] ?? fresh.at(-1);
  successor?.focus({ preventScroll: true });
}

/** Makes the next `fill` build the children again, as after an edit that was refused. @param {Element} element */
export const invalidate = (element) => filled.delete(element);

/**
 * Gives an element a button for each of the labels, and marks the chosen one. The buttons are made only once.
 * @param {Element} element @param {Labels} labels @param {string} chosen @param {(value: string) => unknown} choose
 */
export function showChoices(element, labels, chosen, choose) {
  fill(element, labels, () =>
    labels.map(([value, label]) =>
      Object.assign(
        button([label], () => choose(value)),
        { value },
      ),
    ),
  );
  for (const choice of element.querySelectorAll("button")) setPressed(choice, choice.value === chosen);
}

/** @param {Element} element @param {string} text */
export function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** @param {string} id @param {string} text */
export const setText = (id, text) => write(get(id), text);

/**
 * Marks a button as having nothing to do. Unlike a disabled one, it keeps the keyboard's focus.
 * @param {Element} element @param {boolean} isIdle
 */
export const setIdle = (element, isIdle) => element.setAttribute("aria-disabled", String(isIdle));

/** @param {Element} element */
export const isIdle = (element) => element.getAttribute("aria-disabled") === "true";

/** @param {HTMLElement} element @param {number[]} rect @param {number} totalWidth @param {number} totalHeight */
export function place(element, [x = 0, y = 0, width = 0, height = 0], totalWidth = 1, totalHeight = 1) {
  const percent = (/** @type {number} */ share) => `${100 * share}%`;
  element.style.left = percent(x / totalWidth);
  element.style.top = percent(y / totalHeight);
  element.style.width = percent(width / totalWidth);
  element.style.height = percent(height / totalHeight);
  return element;
}

/** @param {string} text */
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @param {number} bytes */
export function size(bytes) {
  if (bytes < 1e6) return `${Math.ceil(bytes / 1e3)} kB`;
  return bytes < 1e9 ? `${Math.round(bytes / 1e6)} MB` : `${(bytes / 1e9).toFixed(1)} GB`;
}

/** Minutes and seconds, as in 1:05. @param {number} seconds */
export function duration(seconds) {
  const whole = Math.max(Math.ceil(seconds), 0);
  return `${Math.floor(whole / 60)}:${String(whole % 60).padStart(2, "0")}`;
}

/** @param {number} count @param {string} one @param {string} [many] */
export const counted = (count, one, many = `${one}s`) => `${count} ${count === 1 ? one : many}`;

/** The last part of a path, of either system. @param {string} path */
export const fileName = (path) => path.split(/[/\\]/).at(-1) ?? path;

/** A node's tint on the wall. @param {number[]} linear */
export const color = (linear) => `rgb(${linear.map((part) => 60 + 180 * Math.sqrt(part / 255)).join(" ")})`;

let toastTimer = 0;

/** Says something for a few seconds. As a popover, it lies above an open dialog. @param {string} text */
export function toast(text, className = "") {
  const element = get("toast");
  element.hidePopover();
  element.showPopover();
  element.className = className;
  element.textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => element.hidePopover(), 3000 + 60 * text.length);
}

/** Takes away an error that the operator has since mended. */
export const clearError = () => get("toast").classList.contains("error") && get("toast").hidePopover();

/**
 * Opens a dialog, and returns the value of the button that closed it.
 * @param {string} id @returns {Promise<string>}
 */
export function openDialog(id) {
  const dialog = find(id, HTMLDialogElement);
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue), { once: true }));
}

/** @param {string} question @param {string} verb */
export async function confirmAction(question, verb) {
  setText("question", question);
  setText("yes", verb);
  return (await openDialog("confirm")) === "yes";
}

for (const closer of document.querySelectorAll("dialog .close")) {
  closer.addEventListener("click", () => closer.closest("dialog")?.close());
}
