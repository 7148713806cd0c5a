// A plan, its tasks and their shared budget.

/** @import { Tests } from "../look.js" */
/** @import { World } from "../world.js" */

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import fs from "node:fs";

import { click, follow, gone, overflow, see, texts } from "../look.js";
import { eventually } from "../world.js";

const PLAN = `# Clean-up

## parser
until: test -f parser.txt
Parse.

## docs
after: parser
until: test -f docs.txt
Describe.
`;

/** @type {(world: World, text: string) => void} */
function writePlan(world, text) {
  fs.writeFileSync(`${world.workspace("a")}/night.md`, text);
  world.repository("a");
}

/** @type {Tests} */
export default {
  async "a cleared task's spend stays, and a damaged task is given its own repair"(world, page) {
    writePlan(world, PLAN);
    const agent = "goal report --cost 0.25; [ $GOAL_NAME = parser ] && touch parser.txt";
    await world.goal("a", "plan", "run", "night.md", "--exec", agent);
    await world.goal("a", "clear", "--name", "parser");
    await page.goto(await world.serve());
    await texts(page, "#tally", ["1 plan · $0.50"]);

    await page.locator(".goal", { hasText: "Plan: night" }).click();
    await see(page, "#controls", "Resume");
    const journal = (await world.goal("a", "journal", "path", "--name", "docs")).trim();
    fs.writeFileSync(journal, fs.readFileSync(journal).fill(1, 0, 64));
    await click(page, "Resume");
    await see(page, "#obstacle", `goal -C ${world.workspace("a")} --name docs journal repair`);
  },

  async "a plan is one entry, its screen is live, and a task opens as a Goal"(world, page) {
    const go = `${world.root}/go`;
    writePlan(world, PLAN);
    const agent = `goal report --cost 0.25; until [ -f ${go} ]; do sleep 0.1; done; echo x > $GOAL_NAME.txt`;
    const run = world.goal("a", "plan", "run", "night.md", "--exec", agent, "--total-cost", "2");
    const link = await world.serve();
    await eventually("the plan", () => world.goal("a", "plan", "status").catch(() => false));
    await page.goto(link);
    try {
      await see(page, "#tasks tr", /^parser.*Running/);
      await see(page, "#tasks tr", /^docs.*WaitingWaits for parser/);
      await see(page, "#meters", "$0.25 of $2.00");
      await texts(page, "#group-running .goal strong", ["Plan: night"]);
    } finally {
      fs.writeFileSync(go, "");
    }
    await run;
    await see(page, "#standing", "2 of 2 landed");
    await see(page, "#meters", "$0.50 of $2.00");
    await texts(page, ".goal strong", ["Plan: night"]);
    await follow(page, "docs");
    await see(page, "#standing", "verified by its checks");
    await texts(page, "h1, #tally", ["1 plan · $0.50", "docs: Describe."]);
    assert.match(await world.goal("a", "list"), /^docs Describe\.$/m);
    await see(page, ".goal[aria-current]", "Plan: night");
    await follow(page, "← Plan: night");
    await see(page, "#tasks tr", /^docs.*Landed/);

    const { origin, searchParams } = new URL(link);
    const headers = { Authorization: `Bearer ${searchParams.get("token")}` };
    const { plans } = await (await fetch(`${origin}/api/plans`, { headers })).json();
    assert.deepEqual(plans, [JSON.parse(await world.goal("a", "plan", "status", "--json"))]);
  },

  async "a plan is paused and resumed from its screen, unless its file is gone"(world, page) {
    const [go, file] = [`${world.root}/go`, `${world.workspace("a")}/night.md`];
    writePlan(world, PLAN);
    const agent = `until [ -f ${go} ]; do sleep 0.1; done; echo x > $GOAL_NAME.txt`;
    await world.goal("a", "plan", "run", "night.md", "--exec", agent, "--detach");
    await page.goto(await world.serve());
    await see(page, "#tasks tr", /^parser.*Runningturn 1/);
    await click(page, "Pause");
    await see(page, "#standing .badge", "Paused");
    await see(page, "#standing code", `goal -C ${world.workspace("a")} plan run night.md`);
    fs.renameSync(file, `${file}.away`);
    await see(page, "#obstacle", `cannot read ${file}`);
    await gone(page, "#toggle");
    fs.renameSync(`${file}.away`, file);
    fs.writeFileSync(go, "");
    await click(page, "Resume");
    await see(page, "#standing", "Complete2 of 2 landed");
    await see(page, "#standing code", `git -C ${world.workspace("a")} merge goal/night`);
    await gone(page, "#toggle");
  },

  async "a task that its plan holds up says so, and offers no resume"(world, page) {
    writePlan(world, "## first\nAsk.\n\n## second\nSpend.\n");
    const go = `${world.root}/go`;
    const agent = `touch f; [ $GOAL_NAME = first ] && echo 'GOAL BLOCKED (authority): may I?' && exit
      until [ -f ${go} ]; do sleep 0.1; done; goal report --cost 3`;
    await world.goal("a", "plan", "run", "night.md", "--exec", agent, "--total-cost", "2", "--detach");
    await page.goto(await world.serve());
    try {
      await see(page, "#tasks tr", /^second.*Running/);
      await follow(page, "first");
      await click(page, "Resume");
      await see(page, "#standing", "Its plan goes on with it");
      await gone(page, "#toggle");
    } finally {
      fs.writeFileSync(go, "");
    }
    await see(page, "#standing", "--total-cost is spent");
    await see(page, "#standing code", "plan run night.md --total-cost 8.00");
    await texts(page, "#controls button", ["Message", "Edit", "Budget", "Clear"]);
  },

  async "a plan that a resume would not move shows the command that would"(world, page) {
    writePlan(world, "## guess\nGuess.\n\n## ask\nafter: guess\nAsk.\n");
    const agent = `touch $GOAL_NAME; [ $GOAL_NAME = ask ] && ! grep -q blue &&
      echo 'GOAL BLOCKED (authority): which colour?' || echo 'GOAL COMPLETE: done'`;
    await world.goal("a", "plan", "run", "night.md", "--exec", agent);
    await page.goto(await world.serve());
    await see(page, "#group-attention .goal", "which colour?");
    await see(page, "#standing code", '--name ask say "YOUR DECISION"');
    await gone(page, "#toggle");
    await see(page, "#tasks tr", /^guess11 file.*Landed.*\(unverified\)/);
    await page.setViewportSize({ width: 320, height: 640 });
    assert.equal(await overflow(page), 0);
    await page.setViewportSize({ width: 1280, height: 720 });
    await follow(page, "ask");
    await click(page, "Message");
    await page.keyboard.type("blue");
    await click(page, "Send and resume");
    await see(page, "#group-complete .goal", "Complete, unverified");
  },

  async "a branch is read, revised, rejected and updated from its plan's screen"(world, page) {
    writePlan(world, PLAN);
    const agent = `grep -q Shorter && echo short > $GOAL_NAME.txt && echo 'GOAL COMPLETE: done' && exit
      echo long > $GOAL_NAME.txt; echo Wrote it.`;
    await world.goal("a", "plan", "run", "night.md", "--exec", agent);
    await page.goto(await world.serve());
    await see(page, "#tasks tr", /^docs.*Landed/);
    await click(page, "Revise");
    await page.fill("#field-text", "Shorter");
    await page.click("#submit");
    await see(page, "#trouble", "Choose a task.");
    await page.selectOption("#field-task", "parser");
    await page.click("#submit");
    await follow(page, "Changes");
    await see(page, "#changes", "short");

    await click(page, "Reject");
    await page.selectOption("#field-task", "docs");
    await page.click("#submit");
    await see(page, "#standing", "1 of 2 landed (1 unverified, 1 rejected)");
    await see(page, "#standing .badge", "Complete");
    await follow(page, "Summary");
    await see(page, "#commits", /parser: Parse\..*Wrote it\..*Revise after review/s);

    const git = (/** @type {string[]} */ ...words) =>
      spawnSync("git", ["-c", "user.name=n", "-c", "user.email=e", ...words], { cwd: world.workspace("a") });
    git("commit", "--allow-empty", "-m", "later");
    await click(page, "Update");
    await page.click("#submit");
    await eventually("the merge", async () => git("merge-base", "--is-ancestor", "HEAD", "goal/night").status === 0);
  },

  async "a spent total is raised from the plan's screen, which names each conflict"(world, page) {
    const go = `${world.root}/go`;
    const agent = `until [ -f ${go} ]; do sleep 0.1; done
      [ -f log ] && printf 'one\\ntwo\\n' > log || echo $GOAL_NAME > log`;
    writePlan(world, "## first\nuntil: test -f f\n## one\nafter: first\nuntil: grep -q one log\n## two\nafter: first\nuntil: grep -q two log\n");
    const first = `[ $GOAL_NAME = first ] && touch f && goal report --cost 1 && exit; ${agent}`;
    await world.goal("a", "plan", "run", "night.md", "--exec", first, "--total-cost", "1", "--jobs", "2");
    await page.goto(await world.serve());
    await see(page, "#standing", "--total-cost is spent");
    await click(page, "Totals");
    await page.click("#submit");
    await see(page, "#trouble", "is spent already");
    await page.fill("#field-cost", "5");
    await page.click("#submit");
    await see(page, "#tasks tr", /^one.*turn 1/);
    await see(page, "#tasks tr", /^two.*turn 1/);
    fs.writeFileSync(go, "");
    await see(page, "#standing", "3 of 3 landed");
    await see(page, "#meters", "$1.00 of $5.00");
    await see(page, "#conflicts", /conflicted with (one|two) in log/);
  },
};
