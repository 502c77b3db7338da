// The operator's token. The browser remembers one only after the console has taken it, so that an old link or a typing
// error cannot erase a good one. Unlike a cookie, the browser's storage is not shared with other ports of the same host.

import { get, setText, toast } from "./dom.js";

const WRONG = "That link is wrong or out of date. Use the one that the console printed when it last started.";
const EXPIRED = "The link that this browser had is out of date.";
const INCOMPLETE = "That is not a whole link. It ends with # and 32 letters and digits.";

/** The token of a link that the console has not judged yet. */
let candidate = "";
/** The last token that the console took. Without storage, it lasts as long as the page. */
let accepted = "";
/** What to say about the last link, once it is known whether the remembered token works. */
let complaint = "";

function remembered() {
  try {
    return localStorage.getItem("token") ?? accepted;
  } catch {
    return accepted;
  }
}

export const currentToken = () => candidate || remembered();

/** @param {string} link */
export function tryLink(link) {
  candidate = /(?:^|#)([0-9a-f]{32})$/i.exec(link.trim())?.[1]?.toLowerCase() ?? "";
  complaint = candidate ? "" : INCOMPLETE;
  setText("login-error", "");
}

/** @param {string} token the one that a poll was answered for */
export function onAccepted(token) {
  if (token === candidate) {
    accepted = token;
    candidate = "";
    try {
      localStorage.setItem("token", token);
    } catch {
      // The browser has no storage for this page.
    }
  }
  if (complaint) toast("That link does not work, so this browser goes on with the one that it had");
  complaint = "";
  setText("login-error", "");
}

/**
 * Returns whether there is another token to try.
 * @param {string} token the one that a poll was refused for
 */
export function onRefused(token) {
  if (token && token === candidate) {
    candidate = "";
    complaint = WRONG;
  }
  if (currentToken() && currentToken() !== token) return true;
  if (complaint) setText("login-error", complaint);
  else if (token && get("login").hidden) setText("login-error", EXPIRED);
  complaint = "";
  return false;
}
