// Making the page's elements. Strings only ever become text nodes, and the page's policy forbids parsing any as markup.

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

/** @param {Element} element @param {boolean} isPressed */
export const setPressed = (element, isPressed) => element.setAttribute("aria-pressed", String(isPressed));

/** @param {(Node | string)[]} label @param {() => unknown} act @param {boolean} [isPressed] */
export function button(label, act, isPressed) {
  const made = make("button", "", ...label);
  made.addEventListener("click", act);
  if (isPressed !== undefined) setPressed(made, isPressed);
  return made;
}

/**
 * A button for each of the labels, by their values.
 * @param {Record<string, string>} labels @param {string} chosen @param {(value: string) => unknown} choose
 */
export function choices(labels, chosen, choose) {
  const one = (/** @type {[string, string]} */ [value, label]) => {
    const made = button([label], () => choose(value), value === chosen);
    made.value = value;
    return made;
  };
  return Object.entries(labels).map(one);
}

/** The key with which each element was last filled. @type {WeakMap<Element, string>} */
const filled = new WeakMap();

/**
 * Builds an element's children only when `key` has changed, so that a button does not vanish under a finger.
 * @param {Element} element @param {unknown} key @param {() => (Node | string)[]} build
 */
export function fill(element, key, build) {
  const text = JSON.stringify(key);
  if (filled.get(element) === text) return;
  filled.set(element, text);
  element.replaceChildren(...build());
}

/** @param {string} id @param {string} text */
export const setText = (id, text) => fill(get(id), text, () => [text]);

/** @param {string} text */
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @param {number} bytes */
export const size = (bytes) => (bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${Math.round(bytes / 1e6)} MB`);

/** A node's tint on the wall. @param {number[]} linear */
export const color = (linear) => `rgb(${linear.map((part) => 60 + 180 * Math.sqrt(part / 255)).join(" ")})`;

let toastTimer = 0;

/** @param {string} text */
export function toast(text) {
  setText("toast", text);
  get("toast").hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (get("toast").hidden = true), 3000 + 50 * text.length);
}

/** @param {string} question @returns {Promise<boolean>} */
export function confirmStop(question) {
  const dialog = find("confirm", HTMLDialogElement);
  setText("question", question);
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true });
  });
}
