// Requests to the console, and the shapes of its answers.

/**
 * @typedef {[x: number, y: number, width: number, height: number]} Rect
 * @typedef {{name: string, rect: Rect}} Display
 * @typedef {{node: string, display: string, rect: Rect, range: [number, number]}} Task
 * @typedef {{draw_ms: number, triangles: number, resident_bytes: number, range: [number, number] | null}} Load
 *
 * @typedef {object} NodeStatus
 * @property {string} name
 * @property {string | null} host
 * @property {string[]} displays
 * @property {"drawing" | "joining" | "away" | "stopped"} health
 * @property {string} trouble
 * @property {string | null} gpu
 * @property {number[]} color in linear RGB
 *
 * @typedef {{refresh_ms: number, skew_ms: number, latency_ms: number, missed_refreshes: number}} Screen
 *
 * @typedef {object} Status
 * @property {Display[]} displays
 * @property {NodeStatus[]} nodes
 * @property {{frames: number, frame_ms: number, slowest_ms: number, screen: Screen | null, loads: Load[], tasks: Task[]}} pace
 * @property {{pattern: string | null, tint: boolean, balance: string}} controls
 * @property {{gait: string | null, viewpoints: number[]}} navigation
 *
 * @typedef {{frame_ms: number, slowest_ms: number, draw_ms: number[]}} FrameTimes
 *
 * @typedef {object} LogLine
 * @property {number | null} time in milliseconds since 1970, if it is known
 * @property {"info" | "warning" | "error"} level
 * @property {string | null} node the node that the line is about
 * @property {string} text
 *
 * @typedef {object} State
 * @property {{run: number, serial: number}} seen the cursor to send with the next poll
 * @property {number} show
 * @property {"stopped" | "starting" | "running" | "stopping" | "failed"} phase
 * @property {string | null} model
 * @property {string} failure
 * @property {Display[]} layout
 * @property {Status | null} status
 * @property {number} waiting_s the seconds since the last frame
 * @property {FrameTimes[]} history
 * @property {{display: string, jpeg: string}[]} thumbnails the thumbnails since the last poll
 * @property {LogLine[]} lines the log lines since the last poll
 */

import { toast } from "./dom.js";

/** An answer that says no. Any other error means that there was no answer. */
export class Refusal extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

let token = "";

/**
 * Takes the token of a link, or else the one that this browser last had. Unlike a cookie, the browser's storage is not
 * shared with other ports of the same host.
 * @param {string} link
 */
export function useLink(link) {
  token = /[0-9a-f]{32}$/i.exec(link.trim())?.[0].toLowerCase() ?? "";
  try {
    if (token) localStorage.setItem("token", token);
    token = localStorage.getItem("token") ?? "";
  } catch {
    // Without storage, the token lasts as long as the page.
  }
}

/** @param {string} route @param {unknown} body @returns {Promise<any>} */
export async function request(route, body = null, timeoutMs = 15_000) {
  const response = await fetch(`api/${route}`, {
    method: "POST",
    headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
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
 * Makes a request that changes something. Tells the operator if that fails, and returns whether it succeeded.
 * @param {string} route @param {unknown} [body] @param {number} [timeoutMs]
 */
export async function command(route, body, timeoutMs) {
  try {
    await request(route, body, timeoutMs);
    commandEvents.dispatchEvent(new Event("change"));
    return true;
  } catch (error) {
    toast(`That did not work: ${explain(error)}`);
    return false;
  }
}

/** @param {unknown} change */
export const steer = (change) => command("steer", change);
