// Every Goal, with those that need a person first.

/** @import { Group, Row } from "./standing.js" */

import { html } from "./dom.js";
import { ago, brief, counted, duration, row, spend, whole } from "./format.js";
import { badge, explain, groupOf, isCurrent, toneOf } from "./standing.js";

/** @type {Record<Group, string>} */
const TITLES = {
  attention: "Needs you",
  running: "Running",
  complete: "Complete",
  earlier: "Earlier",
};
const ORDER = /** @type {Group[]} */ (Object.keys(TITLES));
/** Of a longer group, the rest is reached through the filter. */
const GROUP_LIMIT = 100;

/**
 * In the order shown. The server puts the latest activity first, which suits all but running
 * Goals: those would keep changing places.
 * @param {Row[]} rows
 */
export function arrange(rows) {
  return rows.toSorted(
    (a, b) =>
      ORDER.indexOf(groupOf(a)) - ORDER.indexOf(groupOf(b)) ||
      (groupOf(a) === "running" ? b.goal.createdAt - a.goal.createdAt : 0),
  );
}

/**
 * @param {Row[]} rows
 * @param {string} filter
 * @param {string | undefined} selected
 */
export function listView(rows, filter, selected) {
  const wanted = filter.trim().toLowerCase();
  const matches = (/** @type {Row} */ { goal, workspace, name }) =>
    [goal.objective, goal.status, workspace, name].some((text) =>
      text.toLowerCase().includes(wanted),
    );
  const groups = [...Map.groupBy(wanted ? rows.filter(matches) : rows, groupOf)];
  if (groups.length === 0) return [html("p", { class: "aside" }, `No Goal matches “${filter}”.`)];
  return groups.map(([group, members]) => {
    const hidden = members.length - GROUP_LIMIT;
    return html(
      "section",
      { id: `group-${group}` },
      html("h2", {}, TITLES[group], html("span", {}, whole(members.length))),
      members.slice(0, GROUP_LIMIT).map((member) => card(member, selected)),
      hidden > 0 && html("p", { class: "aside" }, `${whole(hidden)} more; filter to find one.`),
    );
  });
}

/**
 * @param {Row} member
 * @param {string | undefined} selected
 */
function card(member, selected) {
  const { goal } = member;
  return html(
    "a",
    {
      id: `goal-${goal.goalId}`,
      class: "goal",
      href: `#${goal.goalId}`,
      "data-tone": toneOf(member),
      "aria-current": goal.goalId === selected && "true",
    },
    html(
      "div",
      { class: "heading" },
      badge(member),
      html("span", { class: "place" }, placeOf(member)),
      html("span", { class: "age" }, ago(member.updatedAt)),
    ),
    html("strong", {}, brief(goal.objective)),
    groupOf(member) === "attention" && html("p", {}, brief(explain(member))),
    html(
      "small",
      {},
      row(
        counted(goal.turnCount, "turn"),
        duration(goal.activeTimeMs),
        spend(goal.tokensUsed, goal.costUsd),
      ),
    ),
  );
}

/**
 * The current Goals in one line.
 * @param {Row[]} rows
 */
export function tally(rows) {
  const current = rows.filter(isCurrent);
  const total = (/** @type {"tokensUsed" | "costUsd"} */ field) => {
    const known = current.flatMap(({ goal }) => goal[field] || []);
    return known.length > 0 ? known.reduce((sum, amount) => sum + amount) : undefined;
  };
  if (current.length === 0) return "";
  return row(counted(current.length, "current Goal"), spend(total("tokensUsed"), total("costUsd")));
}

/**
 * The workspace's folder, with the Goal's name if it has one.
 * @param {Row} row
 */
function placeOf({ workspace, name }) {
  const folder = workspace.split(/[\\/]/).findLast(Boolean) ?? workspace;
  return name === "default" ? folder : `${folder} / ${name}`;
}
