// What happens inside a turn: a real agent's frames, questions, cuts, waits and messages.

/** @import { Tests } from "../look.js" */

import assert from "node:assert/strict";
import fs from "node:fs";

import { SLEEPER, click, field, follow, gone, see } from "../look.js";

/**
 * The page says until when the Goal waits, on its card and its screen.
 * @type {Tests[string]}
 */
async function seeEndOfWait(world, page) {
  const { wait } = JSON.parse(await world.goal("a", "status", "--json"));
  const [time] = new Date(wait.until).toTimeString().split(" ");
  await see(page, "#group-running .goal", new RegExp(`Until .*${time}`));
  await see(page, "#standing", new RegExp(`until .*${time}`));
}

/** @type {Tests} */
export default {
  async "a real agent's recorded turn shows its question, tools, words and spend"(world, page) {
    await page.goto(await world.serve());
    const terminal = world.startAtTerminal("a", "run", "x", "--acp", world.replay("work"), "--max-turns", "1");
    await see(page, "#group-attention", "Asks you");
    await see(page, ".goal", "echo API Error: 429 rate limit");
    assert.equal(await page.title(), "(1) goal");
    // What is typed before the question is on the terminal does not answer it.
    const answering = setInterval(() => terminal.stdin.write("y\n"), 500);
    await see(page, "#standing", "Usage limited").finally(() => clearInterval(answering));
    await gone(page, '.goal:has-text("Asks you")');
    assert.match(await world.goal("a", "status"), /4\.2k\/30M tokens · \$0\.0139/);
    await see(page, "#meters", /4\.2k of 30M.*\$0\.0139/);
    await follow(page, "Timeline");
    await see(
      page,
      '#timeline [data-tone="bad"]',
      "Bash: echo API Error: 429 rate limit; exit 3 (failed)",
    );
    await see(page, "#timeline", "One.");
  },

  async "a turn shows its agent, and why it was cut"(world, page) {
    const agent = `[ $GOAL_TURN_KIND = wind_down ] && exit; goal report --tokens 1200; ${SLEEPER}`;
    await world.goal("a", "run", "x", "--exec", agent, "--max-tokens", "1k", "--overrun", "10");
    await page.goto(await world.serve());
    await see(page, ".legend", "cut short");
    await follow(page, "Turns");
    await see(
      page,
      "#turns tr",
      /^1exec.*1\.2k.*Cut.*The token ceiling and its overrun are spent\.$/,
    );
  },

  async "a wait says when it ends"(world, page) {
    void world.goal("a", "run", "x", "--exec", "goal wait 20m --reason 'the build'");
    await page.goto(await world.serve());
    await see(page, "#standing", "the build");
    await seeEndOfWait(world, page);
  },

  async "a wait for a real agent's provider says why, and when it ends"(world, page) {
    void world.goal("a", "run", "x", "--acp", world.replay("plan-limit"));
    await page.goto(await world.serve());
    await see(page, "#standing", /Retrying in (1h5\dm|2h(0\dm)?).*5-hour limit/);
    await seeEndOfWait(world, page);
  },

  async "a message says that it reached a real agent's running turn"(world, page) {
    const run = world.goal("a", "run", "x", "--acp", world.replay("steer"), "--judge", "none", "--until", "test -f ../go");
    await page.goto(await world.serve());
    await see(page, "#meters", "1k of 30M");
    await click(page, "Message");
    await field(page, "Message").fill("use green");
    fs.writeFileSync(`${world.root}/go`, "");
    await click(page, "Send");
    await see(page, "#toasts p", "goes to the running turn");
    await see(page, "#messages .note", "Answereduse greenturn 1");
    await run;
  },

  async "a message says whether it waits or is in the running turn"(world, page) {
    void world.goal("a", "run", "x", "--exec", SLEEPER);
    await page.goto(await world.serve());
    await see(page, "#standing", "Working on turn 1");
    await click(page, "Message");
    await field(page, "Message").fill("first");
    await click(page, "Send");
    await see(page, "#toasts p", "queued for the next turn");
    await see(page, "#messages .note", "Waits for the next turnfirst");
    await world.goal("a", "say", "second", "--interrupt");
    await see(page, "#messages .note", "In the running turnfirst");
    await see(page, "#messages .note", "In the running turnsecond");
    await world.goal("a", "say", "third");
    await see(page, "#messages .note", "Waits for the next turnthird");
  },

  async "a message can wait for its own turn, or end the running one"(world, page) {
    void world.goal("a", "run", "x", "--acp", world.replay("steer"), "--judge", "none");
    await page.goto(await world.serve());
    await see(page, "#meters", "1k of 30M");
    await click(page, "Message");
    await field(page, "Message").fill("later");
    await click(page, "After this turn");
    await see(page, "#toasts p", "queued for the next turn");
    await see(page, "#messages .note", "Waits for the next turnlater");
    await click(page, "Message");
    await field(page, "Message").fill("stop that");
    await click(page, "Interrupt");
    await see(page, "#toasts p", "The running turn is being ended");
  },
};
