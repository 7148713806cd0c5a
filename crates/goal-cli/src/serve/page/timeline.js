// A Goal's events as a story, newest first, and the last result of each check.

/** @import { NumberedEvent } from "api" */
/** @import { Story } from "./story.js" */

import { html, section } from "./dom.js";
import {
  ago,
  brief,
  capital,
  ceiling,
  counted,
  day,
  duration,
  row,
  spend,
  time,
  whole,
  words,
} from "./format.js";
import { kindOf } from "./standing.js";

/**
 * @typedef {object} Passage
 * @property {string} headline Ours.
 * @property {string | undefined} [said] Someone else's words; long ones fold.
 * @property {string} [output] Always folded.
 * @property {string} [tone]
 */

/** @param {Story} story */
export function timelineView(story) {
  const items = [];
  let lastDay = day(Date.now());
  for (const event of story.events.toReversed()) {
    const told = passage(event);
    if (!told) continue;
    if (day(event.at) !== lastDay) {
      lastDay = day(event.at);
      items.push(html("li", { id: `day-${event.id}`, class: "day" }, lastDay));
    }
    items.push(item(event, told));
  }
  return section(
    "timeline",
    "Timeline",
    html("small", {}, "newest first"),
    story.problem && html("p", { class: "notice" }, capital(story.problem)),
    html("ol", {}, items),
    story.hasEarlier && html("button", { "data-command": "earlier" }, "Show earlier events"),
  );
}

/**
 * @param {NumberedEvent} event
 * @param {Passage} passage
 */
function item(event, { headline, said = "", output = "", tone }) {
  const short = brief(said, 110);
  const line = [html("b", {}, headline), short && " ", short];
  const folded = [short === said.trim() ? "" : said, output].filter(Boolean).join("\n\n");
  return html(
    "li",
    { id: `event-${event.id}`, "data-type": event.type, "data-tone": tone },
    html("time", {}, time(event.at)),
    html("span", { class: "actor" }, event.actor),
    folded ? html("details", {}, html("summary", {}, line), printed(folded)) : html("p", {}, line),
  );
}

/** @param {string} text */
const printed = (text) => html("pre", { tabindex: 0 }, text);

/**
 * @param {NumberedEvent} event
 * @returns {Passage | null} Null for what only a program would want to know.
 */
function passage(event) {
  switch (event.type) {
    case "attached":
    case "detached":
    case "spent":
    case "verification_started":
    case "wait_ended":
      return null;
    case "created":
    case "edited":
    case "offered":
      return { headline: capital(event.type), said: event.objective, tone: "active" };
    case "stopped": {
      const headline = `${capital(words(event.status))} (${kindOf(event)})`;
      return { headline, said: event.reason, tone: event.status };
    }
    case "host_lost":
      return {
        headline: "The runner had died",
        said: "The time since is not charged.",
        tone: "warning",
      };
    case "ceiling_moved": {
      const said = event.ceiling === undefined ? "none" : ceiling[event.budget](event.ceiling);
      return { headline: `Ceiling on ${event.budget}`, said };
    }
    case "files_protected":
      return { headline: `Protected ${counted(event.count, "file")}` };
    case "turn_started":
      return {
        headline: `Turn ${whole(event.turn)} began`,
        said: event.kind === "continuation" ? "" : words(event.kind),
      };
    case "turn_finished": {
      const found = event.progress ? counted(event.progress, "new result") : "nothing new";
      const said = row(
        event.progress === undefined ? "not measured" : found,
        spend(event.tokens, event.costUsd),
      );
      return { headline: `Turn ${whole(event.turn)} ended`, said };
    }
    case "tool_result": {
      const { tool, input: said, output, failed } = event;
      return failed
        ? { headline: `${tool} failed`, said, output, tone: "bad" }
        : { headline: tool, said, output };
    }
    case "agent_text":
      return { headline: "Said", said: event.text };
    case "hand_off":
      return { headline: "Left a hand-off", output: event.text };
    case "check":
      return checkPassage(event);
    case "proposed":
      return { headline: `Proposed ${words(event.proposal.status)}`, said: event.proposal.reason };
    case "verdict": {
      const tone = event.decision === "accept" ? "good" : "bad";
      return { headline: `Verdict: ${event.decision}`, said: event.reason, tone };
    }
    case "stalled":
      return { headline: "No progress", said: row(event.repeated, event.refused), tone: "warning" };
    case "cancelled":
      return { headline: "Cancelled", said: words(event.cause), tone: "warning" };
    case "wait_started":
      return {
        headline: `Waiting ${duration(event.wait.until - event.at)}`,
        said: event.wait.reason,
      };
    case "checkpoint_finished":
      return { headline: "Evidence summarised", output: event.claims?.join("\n") ?? "" };
    default: {
      const said = "text" in event ? event.text : "reason" in event ? event.reason : "";
      return { headline: capital(words(event.type)), said };
    }
  }
}

/** @param {Extract<NumberedEvent, { type: "check" }>} check */
function checkPassage({ passed, command, output }) {
  return {
    headline: passed ? "Check passed" : "Check failed",
    said: command,
    output,
    tone: passed ? "good" : "bad",
  };
}

/** @param {NumberedEvent[]} events */
export function checksView(events) {
  const checks = events.filter((event) => event.type === "check");
  const latest = [...new Map(checks.map((check) => [check.command, check])).values()];
  const result = (/** @type {(typeof checks)[number]} */ { passed, command, output, at }) =>
    html(
      "details",
      { open: !passed, "data-tone": passed ? "good" : "bad" },
      html(
        "summary",
        {},
        html("span", { class: "badge" }, passed ? "Passed" : "Failed"),
        html("code", {}, brief(command)),
        html("small", {}, ago(at)),
      ),
      printed(output || "(no output)"),
    );
  return latest.length > 0 && section("checks", "Checks", null, latest.map(result));
}
