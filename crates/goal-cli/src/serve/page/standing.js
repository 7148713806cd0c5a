// Where a Goal stands: its words, its colour, and whether it needs a person.

/** @import { GoalView, ListedView } from "api" */

import { html } from "./dom.js";
import { capital, duration, words } from "./format.js";

/** @typedef {ListedView & { goal: GoalView }} Row */
/** @typedef {"attention" | "running" | "complete" | "earlier"} Group */

/**
 * @template {ListedView} Listed
 * @param {Listed} listed
 * @returns {listed is Listed & Row}
 */
export const hasGoal = (listed) => listed.goal !== null;

/** @param {Row} row */
export const isCurrent = (row) => row.tenure === "current";

/** @param {Row} row */
export const isDriven = (row) => row.goal.status === "active" && row.host !== undefined;

/**
 * @param {Row} row
 * @returns {Group}
 */
export function groupOf(row) {
  if (!isCurrent(row)) return "earlier";
  if (row.goal.status === "complete") return "complete";
  return isDriven(row) ? "running" : "attention";
}

/**
 * The name by which the style sheet colours a Goal.
 * @param {Row} row
 */
export function toneOf(row) {
  const { status } = row.goal;
  if (status === "complete") return status;
  if (!isCurrent(row)) return "past";
  return status === "active" && !isDriven(row) ? "abandoned" : status;
}

/** @param {Row} row */
export function badge(row) {
  return html("span", { class: "badge" }, capital(label(row)));
}

/** @param {Row} row */
function label(row) {
  const { status } = row.goal;
  if (status !== "complete" && !isCurrent(row)) return row.tenure;
  if (status !== "active") return words(status);
  if (!isDriven(row)) return "not running";
  return row.activity === "idle" ? status : row.activity;
}

/**
 * The kind of a stop, in words.
 * @param {Pick<GoalView, "pauseKind" | "limitKind" | "blockerKind" | "assurance">} stop
 */
export function kindOf({ pauseKind, limitKind, blockerKind, assurance }) {
  if (assurance && assurance !== "unverified") return `verified by ${words(assurance)}`;
  if (pauseKind === "command") return "by you";
  return words(pauseKind ?? limitKind ?? blockerKind ?? assurance ?? "");
}

/**
 * Why the Goal stopped, or what it is doing.
 * @param {Row} row
 */
export function explain(row) {
  const { goal, wait, turnKind } = row;
  if (!isCurrent(row) && goal.status !== "complete") {
    return `It was ${words(goal.status)} when it was ${row.tenure}.`;
  }
  if (goal.lastReason) return goal.lastReason;
  if (!isDriven(row)) return "It is active, but nothing is driving it. Resume to start a runner.";
  if (row.host === "intermittent") return "An interactive agent drives it through its Stop hook.";
  if (wait) {
    const left = duration(Math.max(0, wait.until - Date.now()));
    return `${wait.kind === "provider" ? "Retrying in" : "Waiting up to"} ${left}: ${wait.reason}`;
  }
  if (row.activity === "verifying") return `Verifying the work of turn ${goal.turnCount}.`;
  if (!turnKind) return "Between turns.";
  const kind = turnKind === "continuation" ? "" : ` (${words(turnKind)})`;
  return `Working on turn ${goal.turnCount + 1}${kind}.`;
}
