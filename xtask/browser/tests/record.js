// The record of the work: the summary, diffs, undo and scores.

/** @import { Tests } from "../look.js" */

import assert from "node:assert/strict";
import fs from "node:fs";

import { SLEEPER, click, count, follow, gone, open, overflow, see, texts } from "../look.js";

const WRITER = 'echo "turn $GOAL_TURN_NUMBER" > notes.txt';

/** @type {Tests} */
export default {
  async "a Goal opens on what deserves a look, and on its changes"(world, page) {
    fs.writeFileSync(`${world.workspace("a")}/notes.txt`, "mine\n");
    await world.goal("a", "run", "x", "--exec", `${WRITER}; echo 'GOAL COMPLETE: done'`);
    await page.goto(await world.serve());
    await see(page, "#attention", "Nothing has verified");
    await see(page, "#changes", "1 file, +1 -1");
    await follow(page, "Show");
    await texts(page, ".diff :is(.removed, .added)", ["mine", "turn 1"]);
  },

  async "a replaced Goal keeps its own changes, and offers no undo"(world, page) {
    await world.goal("a", "run", "first", "--exec", WRITER, "--max-turns", "1");
    await world.goal("a", "run", "second", "--replace", "--exec", "echo GOAL COMPLETE: x | tee other");
    await page.goto(await world.serve());
    await open(page, "first");
    await texts(page, "#changes code", ["notes.txt"]);
    await follow(page, "The whole diff");
    await texts(page, ".diff .added", ["turn 2"]);
    await count(page, "#record", 0);
    await follow(page, "Turns");
    await follow(page, "1");
    await texts(page, ".diff .added", ["turn 1"]);
    await world.goal("a", "prune", "--older-than", "0");
    await page.reload();
    await see(page, "#changes", /pruned/);
  },

  async "a Goal that completed in a worktree offers its merge, and no undo"(world, page) {
    world.repository("a");
    await world.goal("a", "run", "x", "--exec", WRITER, "--until", "test -f notes.txt", "--worktree");
    await page.goto(await world.serve());
    await see(page, "#standing code", `git -C ${world.workspace("a")} merge goal/x`);
    assert.match(await world.goal("a", "status"), /Next +git merge goal\/x/);
    await follow(page, "Changes");
    await see(page, ".added", "turn 1");
    await count(page, "#record a", 0);
  },

  async "clearing a Goal says, as the command does, where its worktree stays"(world, page) {
    world.repository("a");
    await world.goal("a", "run", "x", "--exec", WRITER, "--max-turns", "1", "--worktree");
    await page.goto(await world.serve());
    await click(page, "Clear");
    await click(page, "Clear the Goal");
    await see(page, "#notices", "work stays in its worktree");
  },

  async "names and contents stay text, and a huge or binary file is folded"(world, page) {
    const agent = `[ -f big ] && exit; printf '<img class=planted>\\342\\200\\256\\n' > '<b class=planted>&'
      seq 5000 > big; printf 'a\\0b' > blob; head -c 99999 /dev/zero | tr '\\0' w > wide`;
    await world.goal("a", "run", "x", "--exec", agent, "--max-turns", "1");
    await page.goto(await world.serve());
    await follow(page, "Changes");
    await texts(page, ".file code", ["<b class=planted>&", "big", "blob", "wide"]);
    await texts(page, ".diff .added", ["<img class=planted>\\u{202e}"]);
    await see(page, ".file", /blob.*binary/);
    await count(page, ".planted", 0);
    await page.locator("#show-wide").click();
    await see(page, ".added", "98999 more characters");
    assert.equal(await overflow(page), 0);
    await follow(page, "All files");
    await page.locator("#show-big").click();
    await follow(page, "Last");
    await see(page, ".added", /^5000$/);
  },

  async "a diff of 5,000 files comes a page at a time"(world, page) {
    const agent = '[ -f 1000 ] || for n in $(seq 1000 5999); do echo "$n" > "$n"; done';
    await world.goal("a", "run", "x", "--exec", agent, "--max-turns", "1");
    await page.goto(await world.serve());
    await see(page, "#changes", "5000 files");
    await follow(page, "Changes");
    await see(page, "#changes", "files 1 to 100 of 5000");
    await follow(page, "Last");
    await see(page, ".added", "5999");
    await count(page, ".file", 100);
  },

  async "undo shows what would change, does only that, and redo returns"(world, page) {
    await world.goal("a", "run", "x", "--exec", WRITER, "--max-turns", "2");
    const [notes, mine] = [`${world.workspace("a")}/notes.txt`, `${world.workspace("a")}/mine.txt`];
    await page.goto(await world.serve());
    await follow(page, "Turns");
    await follow(page, "2");
    await texts(page, ".diff :is(.removed, .added)", ["turn 1", "turn 2"]);
    await follow(page, "Undo to before this turn…");
    await see(page, "#undo", "as they were at the end of turn 1");
    await texts(page, ".file code", ["notes.txt"]);
    fs.writeFileSync(mine, "written meanwhile");
    await click(page, "Undo");
    await see(page, "#obstacle", "nothing was done");
    await texts(page, ".file code", ["mine.txt", "notes.txt"]);
    assert.equal(fs.readFileSync(notes, "utf8"), "turn 3\n");
    await click(page, "Undo");
    await see(page, ".added", "turn 1");
    assert.deepEqual([fs.readFileSync(notes, "utf8"), fs.existsSync(mine)], ["turn 1\n", false]);
    await follow(page, "Turns");
    await count(page, '#turns .badge:text-is("Undone")', 2);
    await follow(page, "Changes");
    await follow(page, "Redo…");
    await click(page, "Redo");
    await see(page, ".added", "written meanwhile");
    assert.equal(fs.readFileSync(notes, "utf8"), "turn 3\n");
  },

  async "an undo is refused while a turn runs, as by the command"(world, page) {
    await world.goal("a", "run", "x", "--exec", WRITER, "--max-turns", "1");
    await page.goto(await world.serve());
    await follow(page, "Changes");
    await follow(page, "Undo the last turn…");
    await see(page, "#act", "Undo");
    void world.goal("a", "resume", "--exec", SLEEPER);
    await see(page, "#undo", "The Goal is running, and its agent may be changing the files");
    await gone(page, "#act");
    await follow(page, "Back to the changes");
    await see(page, "#record", "pause the Goal first");
    await count(page, "#record a", 0);
  },

  async "a score has a chart, with the best and the undone turns marked"(world, page) {
    fs.writeFileSync(`${world.workspace("a")}/score`, "50\n");
    const agent = "echo 40 45 30 35 | cut -d' ' -f $GOAL_TURN_NUMBER > score";
    await world.goal(
      "a",
      "run",
      "x",
      "--exec",
      agent,
      "--minimize",
      "cat score",
      "--max-turns",
      "3",
    );
    await page.goto(await world.serve());
    await see(page, "#score header", "best 30 · at the start 50 · lower is better");
    const marks = await page
      .locator("#score circle")
      .evaluateAll((all) => all.map((it) => it.dataset["mark"] ?? ""));
    assert.deepEqual(marks.slice(0, 4), ["", "", "undone", "best"]);
    await page.locator("#score .plot").press("Home");
    await see(page, "#score .reading", "At the start · 50");
  },
};
