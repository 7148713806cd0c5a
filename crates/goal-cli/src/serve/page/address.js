// Where the reader is: what the address names, and the scrolling and focus that go with it.

/** @import { Address } from "page" */

import { byId } from "./dom.js";
import { unsharedToken } from "./token.js";

/**
 * What an entry of the browser's history keeps beside its address.
 * @typedef {object} Place
 * @property {number} list How far the list is scrolled.
 * @property {number} screen How far the screen is scrolled.
 * @property {string} [focus] The id of what has the focus.
 */

/** Browsers limit how often history may be written. */
const REMEMBER_MS = 300;

/** @type {Place} */
let place = { list: 0, screen: 0, ...history.state };
/** Whether the page has yet to be put as `place` says. */
let isReturning = true;
let timer = 0;
let onMove = () => {};

/** @param {Address} address */
export function query(address) {
  const given = Object.entries(address).filter(([, value]) => value !== undefined && value !== "");
  return String(new URLSearchParams(given.map(([name, value]) => [name, String(value)])));
}

/** @param {string} hash `#ID?NAME=VALUE`. The server makes sense of it. */
function parse(hash) {
  const [id = "", ...rest] = hash.slice(1).split("?");
  const fields = Object.fromEntries(new URLSearchParams(rest.join("?")));
  return /** @type {Address} */ ({ ...(id && { id }), ...fields });
}

export const here = () => parse(location.hash);

/**
 * The filter goes wherever the reader does.
 * @param {Address} address
 */
export function href({ id = "", ...rest }) {
  const fields = query({ filter: here().filter, ...rest });
  return `#${id}${fields && `?${fields}`}`;
}

/**
 * @param {Address} address
 * @param {"push" | "replace"} how Whether Back returns to the present address.
 */
export function go(address, how) {
  const from = here();
  const to = href(address);
  if (to === href(from)) return;
  remember();
  history[`${how}State`](history.state, "", to);
  if (href({ ...from, filter: address.filter ?? from.filter }) !== to) {
    place = { ...place, screen: 0, focus: address.id ? place.focus : `goal-${from.id}` };
    isReturning = true;
  }
  onMove();
}

function remember() {
  clearTimeout(timer);
  if (!isReturning) {
    const list = byId("sidebar");
    const screen = byId("detail");
    // A pane that is hidden has lost its scrolling.
    if (list.checkVisibility()) place.list = list.scrollTop;
    place = { ...place, screen: screen.scrollTop, focus: document.activeElement?.id };
  }
  history.replaceState({ ...place, token: unsharedToken }, "", location.pathname + location.hash);
}

function rememberSoon() {
  clearTimeout(timer);
  timer = window.setTimeout(remember, REMEMBER_MS);
}

/** Call it once all that the address names is drawn. */
export function arrive() {
  if (!isReturning) return;
  isReturning = false;
  byId("sidebar").scrollTop = place.list;
  byId("detail").scrollTop = place.screen;
  document.querySelector("#list [aria-current]")?.scrollIntoView({ block: "nearest" });
  const focus = document.getElementById(place.focus ?? "");
  if (focus?.checkVisibility()) focus.focus({ preventScroll: true });
  else if (place.focus) byId("detail").focus({ preventScroll: true });
  remember();
}

/** The reader has moved on before the page arrived, and must not be pulled back. */
function takeOver() {
  if (isReturning) place.focus = undefined;
}

/** @param {() => void} moved */
export function followAddress(moved) {
  onMove = moved;
  history.scrollRestoration = "manual";
  history.replaceState(history.state, "", location.pathname + location.hash);
  addEventListener("popstate", ({ state }) => {
    clearTimeout(timer);
    place = { list: place.list, screen: 0, ...state };
    isReturning = true;
    moved();
  });
  addEventListener("scroll", rememberSoon, { capture: true });
  addEventListener("focusin", () => {
    takeOver();
    rememberSoon();
  });
  addEventListener("beforeunload", remember);
  addEventListener("click", (event) => {
    const link = event.target instanceof Element ? event.target.closest("a") : null;
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    go(parse(link.hash), "push");
  });
}
