// Turns, checks, the chart and the timeline.

/** @import { Tests } from "../look.js" */

import assert from "node:assert/strict";
import { writeFile } from "node:fs/promises";

import { SLEEPER, WORKER, click, count, follow, overflow, see, texts } from "../look.js";

/** @type {Tests} */
export default {
  async "a doubt is on the summary, and each turn has its test counts"(world, page) {
    const result = (/** @type {number} */ passed, /** @type {number} */ failed) =>
      `test result: ${failed ? "FAILED" : "ok"}. ${passed} passed; ${failed} failed; 0 ignored; 0 measured; 0 filtered out`;
    await writeFile(`${world.workspace("a")}/results`, `${result(3, 1)}\n`);
    const agent = `echo '${result(3, 0)}' > results; echo 'GOAL COMPLETE: done'`;
    const checks = [
      "--check",
      "cat results; grep -q ok results",
      "--hidden-check",
      "echo held back",
    ];
    await world.goal("a", "run", "x", "--exec", agent, ...checks);
    await page.goto(await world.serve());
    const [doubt] = (await world.current("a")).doubts ?? [];
    assert.ok(doubt);
    await see(page, ".goal", "unverified");
    await see(page, "#verification", doubt.reason);
    await see(page, "#verification", "(at the start: 3 passed, 1 failed");
    await see(page, "#checks", "Hidden, passedecho held back");
    await follow(page, "Turns");
    await see(page, "#turns td", /^3 passed/);
  },

  async "a stop shows its reason, meters, chart, check output and hand-off"(world, page) {
    const agent = `goal report --tokens 500; [ $GOAL_TURN_NUMBER = 2 ] || { ${WORKER}; }`;
    const until = "echo 3 tests are red; false";
    await world.goal("a", "run", "x", "--exec", agent, "--until", until, "--max-turns", "3");
    await page.goto(await world.serve());
    await see(page, "#standing", "The budget of 3 turns is spent");
    await see(page, "#standing code", `goal -C ${world.workspace("a")} resume`);
    await see(page, "#hand-off", "did turn 4");
    await see(page, "#checks pre", "3 tests are red");
    await see(page, ".reading", "Turn 4 · 500 tokens");
    const marks = ["progress", ".plot .bar", '.plot .bar[data-mark="quiet"]', ".plot .stop"];
    assert.deepEqual(
      await Promise.all(marks.map((mark) => page.locator(mark).count())),
      [2, 4, 1, 1],
    );
  },

  async "what a paused or crashed turn spent is in the chart and the timeline"(world, page) {
    const agent = `goal report --tokens 700; ${SLEEPER}`;
    await world.goal("a", "set", "x", "--exec", agent);
    await page.goto(await world.serve());
    await click(page, "Resume");
    await see(page, "#meters", "700");
    await click(page, "Pause");
    await see(page, "#standing", "Paused");
    await world.idle();
    const runner = world.start("a", "resume");
    await see(page, "#meters", "1.4k");
    runner.kill("SIGKILL");
    await see(page, "#standing", "Not running");
    await follow(page, "Turns");
    await count(page, ".plot .bar", 2);
    await texts(page, '#turns td:text-is("700")', ["700", "700"]);
    await follow(page, "Timeline");
    await see(page, "#timeline", "Turn 1 has not ended; so far it spent 700 tokens");
    await see(
      page,
      "#timeline",
      "Turn 1 was cancelled: the Goal was paused, changed or interrupted · 700 tokens",
    );
  },

  async "a rejection 250 turns ago is marked and named, and its check shows"(world, page) {
    const agent = `${WORKER}; [ $GOAL_TURN_NUMBER != 3 ] || echo 'GOAL COMPLETE: done'`;
    const check = ["--check", "echo still red; false"];
    await world.goal("a", "run", "x", "--exec", agent, ...check, "--max-turns", "252");
    await page.goto(await world.serve());
    await see(page, "#checks pre", "still red");
    await see(page, "#rejections", "turn 3");
    await count(page, '.plot .bar[data-mark="rejected"]', 1);
    await see(page, ".reading", "Turn 253");
    await page.locator("#rejections a").click();
    await see(page, "#turns", "Proposal rejected");
    await see(page, "#timeline", "Turn 3 began");
    await follow(page, "Timeline");
    await see(page, "#timeline", "Turn 253 ended");
    await count(page, '.headline:has-text("New Goal")', 0);
    await follow(page, "Oldest");
    await see(page, "#timeline", "New Goal: x");
  },

  async "a chart of 10,000 made-up turns without tokens fits, and keeps its one quiet turn"(
    world,
    page,
  ) {
    await world.goal("a", "set", "x");
    const goal = { id: (await world.current("a")).goalId, revision: 1 };
    const exported = (await world.goal("a", "journal", "export")).trim().split("\n");
    const { end } = JSON.parse(exported.pop() ?? "");
    const [kind, usage] = ["continuation", { tokens: null, cost_micros: null }];
    const commit = Array.from({ length: 10_000 }, (_, index) => index + 1)
      .flatMap((number) => [
        { TurnStarted: { permit: { goal, turn: number }, number, kind } },
        { TimeCharged: { millis: 2_000 } },
        { TurnFinished: { number, kind, progress: number === 7_777 ? 0 : 1, usage } },
      ])
      .map((event) => ({ at: Date.now(), actor: "runtime", event }));
    const made = [{ commit }, { end: { records: end.records + commit.length } }];
    const lines = [...exported, ...made.map((line) => JSON.stringify(line))];
    await writeFile(`${world.root}/export`, lines.join("\n"));
    await world.goal("a", "journal", "import", "--replace", `${world.root}/export`);
    await page.goto(await world.serve());
    await see(page, ".reading", "to 10000");
    assert.equal(await page.locator(".plot").getAttribute("aria-label"), "Time by turn");
    assert.ok((await page.locator(".plot .bar").count()) <= 120);
    await count(page, '.plot .bar[data-mark="quiet"]', 1);
    assert.equal(await overflow(page), 0);
    await page.locator('.plot .bar[data-mark="quiet"]').click({ force: true });
    await see(page, "#turns tr", /^7777.*No progress/);
    await follow(page, "Turns");
    await count(page, "#turns tbody tr", 100);
  },
};
