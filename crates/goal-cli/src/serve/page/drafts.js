// What was typed into a form and not yet accepted. It outlasts the form, a reload and the tab.

/** @import { Action, Typed } from "page" */

import { store, stored } from "./storage.js";

/** @typedef {Record<string, Typed>} Fields By the field's name. */
/** @typedef {Partial<Record<Action, Fields>>} Drafts */

/** By Goal, the drafts that the browser would not store. */
const unstored = /** @type {Map<string, Drafts>} */ (new Map());
const keyOf = (/** @type {string} */ id) => `drafts ${id}`;

/**
 * @param {string} id
 * @returns {Drafts}
 */
export const draftsOf = (id) => unstored.get(id) ?? JSON.parse(stored(keyOf(id)) ?? "{}");

/**
 * @param {string} id
 * @param {Action} action
 * @param {Fields} fields Without any, the draft is discarded.
 */
export function keepDraft(id, action, fields) {
  const all = { ...draftsOf(id), [action]: fields };
  if (Object.keys(fields).length === 0) delete all[action];
  const isEmpty = Object.keys(all).length === 0;
  if (store(keyOf(id), isEmpty ? undefined : JSON.stringify(all)) || isEmpty) unstored.delete(id);
  else unstored.set(id, all);
}

addEventListener("beforeunload", (event) => {
  if (unstored.size > 0) event.preventDefault();
});
