// The token that opens the server. Tabs share one only once the server has accepted it.

import { store, stored } from "./storage.js";

const KEY = "token";

let lastShared = stored(KEY);
/** @type {string} */
export let token =
  new URLSearchParams(location.search).get(KEY) ?? lastShared ?? history.state?.token ?? "";
/**
 * The token, if only this tab's history can keep it for a reload.
 * @type {string | undefined}
 */
export let unsharedToken;

/** @param {string} sent */
export function accepted(sent) {
  if (sent === lastShared || sent === unsharedToken) return;
  if (store(KEY, sent)) lastShared = sent;
  else unsharedToken = sent;
}

/** Takes up a token that another tab has had accepted since. */
export function refused() {
  const shared = stored(KEY);
  if (shared !== undefined && shared !== lastShared) token = lastShared = shared;
}
