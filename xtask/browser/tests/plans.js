// A plan, its tasks and their shared budget.

/** @import { Tests } from "../look.js" */

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";

import { follow, see, texts } from "../look.js";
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

/** @type {Tests} */
export default {
  async "a plan is one entry, its screen is live, and a task opens as a Goal"(world, page) {
    const [cwd, go] = [world.workspace("a"), `${world.root}/go`];
    fs.writeFileSync(`${cwd}/night.md`, PLAN);
    const identity = "git config user.name Test; git config user.email test@example.test";
    const prepare = `git init -q; ${identity}; git add .; git commit -qm start`;
    execFileSync("sh", ["-ec", prepare], { cwd, env: { PATH: "/usr/bin:/bin" } });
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
    await see(page, ".goal[aria-current]", "Plan: night");
    await follow(page, "← Plan: night");
    await see(page, "#tasks tr", /^docs.*Landed/);

    const { origin, searchParams } = new URL(link);
    const headers = { Authorization: `Bearer ${searchParams.get("token")}` };
    const { plans } = await (await fetch(`${origin}/api/plans`, { headers })).json();
    assert.deepEqual(plans, [JSON.parse(await world.goal("a", "plan", "status", "--json"))]);
  },
};
