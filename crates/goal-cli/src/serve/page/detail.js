// One Goal: what happened and why, what to do next, and what it cost.

/** @import { DetailView } from "api" */
/** @import { Row } from "./standing.js" */

import { html, section } from "./dom.js";
import { ago, brief, counted, row } from "./format.js";
import { metersView } from "./meters.js";
import { badge, explain, isCurrent, kindOf, toneOf } from "./standing.js";

/** @typedef {DetailView & Row} Shown */

/**
 * @param {Shown} shown
 * @param {Node | false} controls
 */
export function detailView(shown, controls) {
  const { goal } = shown;
  const messages = goal.unansweredMessages ?? [];
  return [
    heading(shown),
    standing(shown, controls),
    metersView(goal),
    quotation("hand-off", goal.status === "usage_limited" ? "Hand-off" : "Last hand-off", [
      goal.handOff,
    ]),
    quotation(
      "messages",
      goal.status === "complete" ? "Messages that never ran" : "Messages waiting for a turn",
      messages,
    ),
    quotation("offer", "The agent suggests a new Goal; goal approve accepts it", [shown.offer]),
  ];
}

/** @param {Shown} shown */
function heading(shown) {
  const { objective, revision, createdAt } = shown.goal;
  const title = brief(objective.split("\n", 1)[0] ?? "");
  return html(
    "header",
    { id: "heading" },
    html("a", { id: "back", href: "#" }, "← All Goals"),
    html(
      "p",
      {},
      html("b", {}, shown.workspace),
      ` · ${row(shown.name !== "default" && shown.name, `created ${ago(createdAt)}`, revision > 1 && `revision ${revision}`)}`,
    ),
    html("h1", { dir: "auto" }, title),
    title !== objective &&
      html("details", {}, html("summary", {}, "Whole objective"), prose(objective)),
  );
}

/**
 * @param {Shown} shown
 * @param {Node | false} controls
 */
function standing(shown, controls) {
  const { goal, next } = shown;
  const quiet = isCurrent(shown) && goal.status === "active" && goal.noProgressTurns;
  return html(
    "section",
    { id: "standing", "data-tone": toneOf(shown) },
    html(
      "header",
      { "aria-live": "polite" },
      badge(shown),
      html(
        "b",
        {},
        quiet ? `${counted(quiet, "quiet turn")} of ${goal.noProgressLimit}` : kindOf(goal),
      ),
    ),
    prose(explain(shown)),
    controls,
    next &&
      html(
        "footer",
        {},
        html("span", {}, "In a terminal"),
        html("code", {}, next),
        html("button", { "data-command": "copy", value: next }, "Copy"),
      ),
  );
}

/** @param {string} text */
const prose = (text) => html("p", { class: "prose", dir: "auto" }, text);

/**
 * @param {string} id
 * @param {string} title
 * @param {(string | undefined)[]} texts
 */
function quotation(id, title, texts) {
  const paragraphs = texts.flatMap((text) => (text ? prose(text) : []));
  return paragraphs.length > 0 && section(id, title, null, paragraphs);
}
