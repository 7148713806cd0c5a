// The small things that every view is made of.

/** @import { Badge, Link } from "page" */
/** @import { Attributes } from "./dom.js" */

import { href } from "./address.js";
import { html } from "./dom.js";
import { direction } from "./format.js";

/** @param {Badge} badge */
export const badge = ({ text, tone }) => html("span", { class: "badge", "data-tone": tone }, text);

/**
 * @param {Link} link
 * @param {Attributes} attributes
 */
export const link = ({ label, to }, attributes = {}) =>
  html("a", { href: href(to), ...attributes }, label);

/**
 * Someone's words, in whichever direction they run.
 * @param {keyof HTMLElementTagNameMap} tag
 * @param {string} text
 * @param {Attributes} attributes
 */
export const said = (tag, text, attributes = {}) =>
  html(tag, { dir: direction(text), ...attributes }, text);

/** @param {string} text */
export const prose = (text) => said("p", text, { class: "prose" });

/**
 * @param {string} command
 * @param {string} value
 * @param {string} label
 * @param {Attributes} attributes
 */
export const button = (command, value, label, attributes = {}) =>
  html("button", { type: "button", "data-command": command, value, ...attributes }, label);
