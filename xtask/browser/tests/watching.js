// What the page says while a Goal works, and of what has happened to it since.

/** @import { Tests } from "../look.js" */

import assert from "node:assert/strict";
import fs from "node:fs";

import { SLEEPER, WORKER, click, follow, open, see, texts } from "../look.js";

const CLAIM = "touch f; echo 'GOAL COMPLETE: done'";

/** @type {Tests} */
export default {
  async "a running check is named, and unfolds when it fails"(world, page) {
    const go = `${world.root}/go`;
    const until = `test ! -f f && exit; until [ -f ${go} ]; do sleep 0.1; done; echo broken; false`;
    void world.goal("a", "run", "x", "--exec", `[ -f f ] && ${SLEEPER}; touch f`, "--until", until);
    await page.goto(await world.serve());
    await see(page, "#standing", /Running: checking: test ! -f f.*\(for \d+s\)/);
    await see(page, "#checks", "Passed at the start");
    fs.writeFileSync(go, "");
    await see(page, "#checks details[open] pre", "broken");
    await see(page, "#standing", "Running: the agent: ");
  },

  async "a turn shows its prompt, and a message that it has answered"(world, page) {
    await world.goal("a", "set", "Paint the shed", "--exec", WORKER, "--max-turns", "1");
    await world.goal("a", "say", "use green");
    await world.goal("a", "run");
    await page.goto(await world.serve());
    await see(page, "#messages .note", "Answereduse greenturn 1");
    await follow(page, "turn 1");
    await page.locator("#prompt summary").click();
    await see(page, "#prompt pre", /use green.*Paint the shed/s);
  },

  async "a judge's rejection is shown with its turn"(world, page) {
    const judge = `echo '{"decision": "reject", "reason": "The door is unpainted."}'`;
    await world.goal("a", "run", "x", "--exec", CLAIM, "--judge", judge, "--max-turns", "1");
    await page.goto(await world.serve());
    await see(page, "#rejections .note", /The door is unpainted\.turn 1/);
  },

  async "a fallback agent is named, with why it took over"(world, page) {
    const [first, second] = [world.replay("plan-limit"), world.replay("steer")];
    world.install("qwen", second);
    void world.goal("a", "run", "x", "--acp", first, "--fallback", "qwen", "--judge", "none");
    await page.goto(await world.serve());
    await see(page, "#heading", "agent: qwen");
    await follow(page, "Timeline");
    await see(page, "#timeline", /cannot work for.*5-hour limit/);
  },

  async "a scored Goal shows the latest run of its checks"(world, page) {
    const score = ["--maximize", "cat work.txt | wc -l", "--check", "true", "--max-turns", "2"];
    await world.goal("a", "run", "x", "--exec", WORKER, ...score);
    await page.goto(await world.serve());
    await see(page, "#checks summary", /^Passedtrueturn [23]/);
  },

  async "a complete Goal says when it is replaced, or its folder is gone"(world, page) {
    await world.goal("a", "run", "first", "--exec", CLAIM, "--until", "test -f f");
    await world.goal("a", "run", "second", "--exec", "touch g", "--until", "test -f g");
    fs.rmSync(world.workspace("a"), { recursive: true });
    await page.goto(await world.serve());
    await texts(page, ".goal .badge", ["Complete, folder gone", "Replaced, was complete"]);
    await open(page, "first");
    await see(page, "#standing", "Replaced");
  },

  async "a journal that was cut to nothing is named"(world, page) {
    await world.goal("a", "set", "x");
    fs.truncateSync((await world.goal("a", "journal", "path")).trim(), 0);
    await page.goto(await world.serve());
    await see(page, "#notices", "the journal is empty");
  },

  async "a change at the end of a long line can be read"(world, page) {
    fs.writeFileSync(`${world.workspace("a")}/long`, `${"x".repeat(3000)} old\n`);
    await world.goal("a", "run", "x", "--exec", "sed -i s/old/new/ long; echo GOAL COMPLETE: x");
    await page.goto(await world.serve());
    await follow(page, "Changes");
    await see(page, ".diff .removed", /x old$/);
    await see(page, ".diff .added", /x new$/);
  },

  async "an undo's preview names the turn, and marks the user's own files"(world, page) {
    await world.goal("a", "run", "x", "--exec", CLAIM);
    fs.writeFileSync(`${world.workspace("a")}/mine`, "mine\n");
    await page.goto(await world.serve());
    await follow(page, "Changes");
    await follow(page, "Undo the last turn…");
    await see(page, "#undo", "before turn 1");
    await follow(page, "Back to the changes");
    await follow(page, "Undo to the start…");
    await texts(page, "#changes .file:has-text('your own edit') code", ["mine"]);
  },

  async "a refused redo is offered again once its cause has gone"(world, page) {
    await world.goal("a", "run", "first", "--exec", CLAIM);
    await world.goal("a", "undo");
    await page.goto(await world.serve());
    await follow(page, "Changes");
    await follow(page, "Redo…");
    await see(page, "#undo", "Redo puts the files back");
    const neighbour = world.goal("a", "run", "other", "--name", "other", "--exec", SLEEPER);
    await see(page, "#group-running", "other");
    await click(page, "Redo");
    await see(page, "#undo", "Refused");
    await world.goal("a", "pause", "--name", "other");
    await neighbour;
    await see(page, "#undo", "Redo puts the files back");
    await texts(page, "#obstacle", []);
  },

  async "an old draft of a budget is a conflict"(world, page) {
    await world.goal("a", "set", "x", "--max-turns", "5");
    await page.goto(await world.serve());
    await click(page, "Budget");
    await page.getByLabel("Turns", { exact: true }).fill("7");
    await world.goal("a", "budget", "--max-turns", "50");
    await click(page, "Save");
    await texts(page, "dialog blockquote", ["5 50"]);
    assert.equal((await world.current("a")).turnBudget, 50);
  },
};
