// The head of a screen: what it is about, where that stands, and its tabs.

/** @import { Screen } from "page" */
/** @import { Child } from "./dom.js" */

import { html } from "./dom.js";
import { moment } from "./format.js";
import { badge, button, link, prose, said } from "./parts.js";

/**
 * @typedef {object} Extras
 * @property {Child[]} controls
 * @property {number | undefined} oldSince When the server was last heard, if it is silent.
 * @property {string | undefined} copied
 */

/**
 * @param {Screen} screen
 * @param {Extras} extras
 */
export function headView(screen, extras) {
  const { folder, facts, title, objective, parent, tabs } = screen;
  return [
    html(
      "header",
      { id: "heading" },
      link({ label: "← All Goals", to: {} }, { id: "back" }),
      html("p", {}, html("b", {}, html("bdi", {}, folder)), ` · ${facts}`),
      parent && html("p", {}, link(parent, { id: "parent" })),
      said("h1", title),
      objective && html("details", {}, html("summary", {}, "Whole objective"), prose(objective)),
    ),
    standingView(screen, extras),
    tabs.length > 0 &&
      html(
        "div",
        { id: "tabs", role: "navigation", "aria-label": "This Goal" },
        tabs.map((tab, index) =>
          link(tab, { id: `tab-${index}`, "aria-current": index === screen.tab && "page" }),
        ),
      ),
  ];
}

/**
 * @param {Screen} screen
 * @param {Extras} extras
 */
function standingView({ standing, next }, { controls, oldSince, copied }) {
  return html(
    "section",
    { id: "standing", "data-tone": standing.badge.tone },
    html(
      "header",
      { "aria-live": "polite" },
      oldSince !== undefined && html("b", {}, `As it was at ${moment(oldSince)}:`),
      badge(standing.badge),
      standing.kind && html("b", {}, standing.kind),
      standing.until !== undefined && html("b", {}, `until ${moment(standing.until)}`),
    ),
    prose(standing.text),
    controls,
    next &&
      html(
        "footer",
        {},
        html("span", {}, "In a terminal"),
        // A line must not break after a flag's dash.
        html("code", {}, next.split(/( )/).map((word) => (word === " " ? word : html("span", {}, word)))),
        button("copy", next, copied === next ? "Copied" : "Copy", { id: "copy" }),
      ),
  );
}
