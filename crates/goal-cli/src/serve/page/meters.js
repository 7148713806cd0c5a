// What a Goal has spent, against its ceilings.

/** @import { Budget, Control, GoalView } from "api" */

import { html } from "./dom.js";
import { capital, duration, money, tokens, whole } from "./format.js";

/**
 * @typedef {object} Meter
 * @property {"turnCount" | "tokensUsed" | "activeTimeMs" | "costUsd"} used
 * @property {keyof GoalView & keyof Extract<Control, { action: "budget" }>} ceiling
 * @property {(amount: number) => string} show
 * @property {string} unit What a person types a ceiling in.
 * @property {number} scale That unit in the API's.
 */

/** @type {Record<Budget, Meter>} */
export const METERS = {
  turns: { used: "turnCount", ceiling: "turnBudget", show: whole, unit: "Turns", scale: 1 },
  time: {
    used: "activeTimeMs",
    ceiling: "activeTimeBudgetMs",
    show: duration,
    unit: "Minutes",
    scale: 60e3,
  },
  tokens: { used: "tokensUsed", ceiling: "tokenBudget", show: tokens, unit: "Tokens", scale: 1 },
  cost: { used: "costUsd", ceiling: "costBudgetUsd", show: money, unit: "Dollars", scale: 1 },
};

/** @param {GoalView} goal */
export function metersView(goal) {
  const tiles = Object.entries(METERS).map(([budget, meter]) => tile(budget, meter, goal));
  return html("div", { id: "meters" }, tiles);
}

/**
 * @param {string} budget
 * @param {Meter} meter
 * @param {GoalView} goal
 */
function tile(budget, { show, ...fields }, goal) {
  const [used, ceiling] = [goal[fields.used], goal[fields.ceiling]];
  const spent = used !== undefined && ceiling !== undefined && used >= ceiling;
  const share = spent ? "spent" : `${Math.floor(((used ?? 0) / (ceiling ?? 1)) * 100)}%`;
  return html(
    "div",
    { class: spent ? "meter spent" : "meter" },
    html(
      "h3",
      {},
      capital(budget),
      ceiling !== undefined && used !== undefined && html("span", {}, share),
    ),
    html(
      "p",
      {},
      used === undefined ? html("span", {}, "unknown") : html("strong", {}, show(used)),
      ceiling !== undefined && html("span", {}, ` of ${show(ceiling)}`),
    ),
    ceiling === undefined
      ? html("small", {}, "no ceiling")
      : html("progress", {
          value: used ?? 0,
          max: ceiling,
          "aria-label": `${capital(budget)} used`,
        }),
  );
}
