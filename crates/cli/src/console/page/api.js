// Requests to the console.

import { sentence, toast } from "./dom.js";
import { currentToken } from "./token.js";

/** An answer that says no. Any other error means that there was no answer. */
export class Refusal extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @param {string} route @param {unknown} body @returns {Promise<any>} */
export async function request(route, body = null, timeoutMs = 15_000) {
  const response = await fetch(`api/${route}`, {
    method: "POST",
    headers: { authorization: `Bearer ${currentToken()}`, "content-type": "application/json" },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(timeoutMs),
  });
  if (!response.ok) throw new Refusal(response.status, await response.text());
  return response.json();
}

/** @param {unknown} error */
export const explain = (error) => (error instanceof Refusal ? error.message : "the console does not answer");

/** Dispatches `change` after each command, so that the page polls for its effect at once. */
export const commandEvents = new EventTarget();

/**
 * Makes a request that changes something, and returns the answer. If it fails, the operator is told why, and the result
 * is `undefined`.
 * @param {string} route @param {unknown} [body] @param {number} [timeoutMs]
 * @returns {Promise<{answer: any} | undefined>}
 */
export async function command(route, body, timeoutMs) {
  try {
    return { answer: await request(route, body, timeoutMs) };
  } catch (error) {
    toast(sentence(explain(error)), "error");
    return undefined;
  } finally {
    commandEvents.dispatchEvent(new Event("change"));
  }
}

/** @param {unknown} change */
export const steer = (change) => command("steer", change);

/** The edit that is under way. @type {Promise<unknown>} */
let lastEdit = Promise.resolve();

/**
 * Asks something of the open show. These requests are made one after another, so that a save follows the edit of the
 * field that the operator left for it.
 * @param {unknown} body
 */
export function askDocument(body) {
  const result = lastEdit.then(() => command("document", body));
  lastEdit = result;
  return result;
}

/** @param {unknown} change */
export const edit = (change) => askDocument({ edit: change });
