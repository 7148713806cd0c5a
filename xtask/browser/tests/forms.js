// What is typed into the Budget and Edit forms.

/** @import { Tests } from "../look.js" */

import assert from "node:assert/strict";

import { SLEEPER, becomes, click, field, gone, see } from "../look.js";

/** Spends $12 in a turn and a hand-off, and then works until it is stopped. */
const SPENDER = `[ $GOAL_TURN_NUMBER -le 2 ] || ${SLEEPER}; goal report --cost 6 --progress 1`;

/** @type {Tests} */
export default {
  async "a ceiling that is spent already is not moved in silence"(world, page) {
    await world.goal("a", "run", "x", "--exec", SPENDER, "--max-cost", "5");
    await page.goto(await world.serve());
    await click(page, "Budget");
    await field(page, "Dollars").fill("12");
    await click(page, "Save and resume");
    await see(page, "#trouble", "A ceiling of $12.00 is spent already");
    assert.equal((await world.current("a")).costBudgetUsd, 5);
    await click(page, "Save");
    await see(page, "#notices", "a resume moves it to $17.00");
    await click(page, "Budget");
    await field(page, "Dollars").fill("15");
    await click(page, "Save");
    await see(page, ".goal", "there is room for $3.00");
    await click(page, "Budget");
    await field(page, "Dollars").fill("16");
    await click(page, "Save and resume");
    await see(page, "#standing", "Working on turn 3");
    assert.equal((await world.current("a")).costBudgetUsd, 16);
  },

  async "amounts are read as the command reads them, or refused in the form's words"(world, page) {
    await world.goal("a", "set", "x", "--max-turns", "5");
    await page.goto(await world.serve());
    await click(page, "Budget");
    await field(page, "Tokens").fill("500k");
    for (const [label, wrong, right] of /** @type {const} */ ([
      ["Minutes", "2h", "120"],
      ["Minutes", "0", "120"],
      ["Dollars", "1,50", "$1.50"],
    ])) {
      await field(page, label).fill(wrong);
      await click(page, "Save");
      await see(page, "#trouble", new RegExp(`^${label} must be .* not “${wrong}”`));
      await field(page, label).fill(right);
    }
    await world.goal("a", "budget", "--max-turns", "9");
    await click(page, "Save");
    await gone(page, "dialog");
    const { tokenBudget, activeTimeBudgetMs, costBudgetUsd, turnBudget } = await world.current("a");
    assert.deepEqual(
      [tokenBudget, activeTimeBudgetMs, costBudgetUsd, turnBudget],
      [500_000, 7_200_000, 1.5, 9],
    );
    await click(page, "Budget");
    await field(page, "Tokens").fill("");
    await click(page, "Save");
    await becomes(async () => (await world.current("a")).tokenBudget, undefined);
  },

  async "a reopened form has current figures, and its draft can be discarded"(world, page) {
    await world.goal("a", "set", "x", "--max-turns", "5");
    await page.goto(await world.serve());
    await click(page, "Budget");
    await field(page, "Tokens").fill("1m");
    await click(page, "Close");
    await world.goal("a", "budget", "--max-turns", "9", "--max-tokens", "2m");
    await click(page, "Budget");
    const values = () => Promise.all(["Turns", "Tokens"].map((it) => field(page, it).inputValue()));
    await becomes(values, ["9", "1m"]);
    await see(page, "dialog", "used of 2M");
    await click(page, "Discard the draft");
    await becomes(values, ["9", "2M"]);
  },

  async "an unchanged form changes nothing, and still resumes"(world, page) {
    await world.goal("a", "set", "x", "--exec", SLEEPER);
    await page.goto(await world.serve());
    await click(page, "Budget");
    await click(page, "Save and resume");
    await see(page, "#standing", "Working on turn 1");
    await click(page, "Edit");
    await field(page, "Objective").fill("x \n");
    await click(page, "Save");
    await see(page, "#toasts p", /^Nothing was changed\.$/);
    assert.doesNotMatch(await world.goal("a", "log"), /cancelled|edited/);
  },

  async "a conflict shows the difference, however deep, and keeps what was typed"(world, page) {
    const long = "A line that stays as it is.\n".repeat(100);
    await world.goal("a", "set", `${long}End.`);
    await page.goto(await world.serve());
    await click(page, "Edit");
    await field(page, "Objective").fill("from the page");
    await world.goal("a", "edit", `${long}End.\nLeave the database alone.`);
    await click(page, "Save");
    await see(page, "dialog ins", "Leave the database alone.");
    assert.equal((await world.current("a")).revision, 2);
    await click(page, "Save");
    await see(page, "h1", "from the page");
    assert.equal((await world.current("a")).revision, 3);
  },
};
