// Pictures of the page over a night's worth of scripted Goals, for the docs and for the eye.

import fs from "node:fs";
import path from "node:path";

import { World, launchChromium } from "./world.js";

const HAND_OFF = `Done: invoices and refunds use the new client, and their 41 tests pass.
Remaining: the webhook handler still verifies signatures the old way.
Next: port verify_signature in src/webhooks.rs, then delete the legacy module.`;
const RED_TESTS = `test webhooks::rejects_a_stale_signature ... FAILED
test result: FAILED. 41 passed; 1 failed`;

/**
 * An agent that reports a made-up spend and then runs `script`, with the turn's number as `$N`.
 * @param {string} script
 */
const agent = (script) => `N=$GOAL_TURN_NUMBER; T=$(( (N * N * 7919 % 130 + 60 + N * 4) * 1037 ))
  goal report --tokens $T --cost $(( T * 2 ))e-6; ${script}`;
const EDIT = 'echo $N >> work; echo "Ported the next module and ran its tests."';

/**
 * A script takes milliseconds where a model takes minutes, so its journal is stretched to match.
 * @param {World} world
 * @param {string} folder
 * @param {number} minutesAgo When it is to have ended.
 */
async function stretch(world, folder, minutesAgo) {
  const { createdAt, activeTimeMs, turnCount } = await world.current(folder);
  const factor = Math.round((turnCount * 271_000) / activeTimeMs);
  const journal = await world.goal(folder, "journal", "export");
  const last = Number([...journal.matchAll(/(?<="at":)\d+/g)].at(-1)?.[0] ?? createdAt);
  const end = Date.now() - minutesAgo * 60_000;
  const file = path.join(world.root, "stretched.jsonl");
  fs.writeFileSync(
    file,
    journal
      .replace(/(?<="at":)\d+/g, (at) => String(end - (last - Number(at)) * factor))
      .replace(/(?<="millis":)\d+/g, (millis) => String(Number(millis) * factor)),
  );
  await world.goal(folder, "journal", "import", "--replace", file);
}

/** @param {World} world */
async function spendTheNight(world) {
  /** @type {(folder: string, objective: string, script: string, ...options: string[]) => Promise<string>} */
  const run = (folder, objective, script, ...options) =>
    world.goal(folder, "run", objective, "--exec", agent(script), ...options);
  const decision =
    '[ $N -lt 4 ] || echo "GOAL BLOCKED (authority): 212 live sessions would be signed out."';
  const porter = `case $GOAL_TURN_KIND$N in
    wind_down*) echo '${HAND_OFF}';; *n9|*n10|*n21) echo "Read the same logs.";; *) ${EDIT};; esac`;
  const limits = ["--max-turns", "14", "--max-cost", "20", "--max-minutes", "240"];
  const check = path.join(world.workspace("billing"), "test.sh");
  fs.writeFileSync(check, `#!/bin/sh\necho '${RED_TESTS}'; exit 1`, { mode: 0o755 });

  await run(
    "docs-site",
    "Fix every broken link in the handbook",
    EDIT,
    "--until",
    "test $(wc -l < work) = 7",
  );
  await run("scheduler", "Find the cause of the flaky lease test", 'echo "Ran the test again."');
  await run("accounts", "Drop the legacy sessions table", `${EDIT}; ${decision}`);
  await run(
    "search",
    "Halve the time to build the index",
    `${EDIT}; [ $N -lt 9 ] || sleep 600`,
    "--max-turns",
    "7",
  );
  await run(
    "billing",
    "Move billing to the v2 payments API",
    porter,
    "--until",
    "./test.sh",
    ...limits,
  );
  await world.goal("billing", "resume");
  const endings = { "docs-site": 370, scheduler: 310, accounts: 190, billing: 42, search: 0 };
  for (const [folder, minutesAgo] of Object.entries(endings))
    await stretch(world, folder, minutesAgo);
  void world.goal("search", "resume");
}

const [world, browser] = [new World(), await launchChromium()];
try {
  await spendTheNight(world);
  const link = await world.serve();
  for (const [name, colorScheme, width, height] of /** @type {const} */ ([
    ["serve", "light", 1280, 800],
    ["dark", "dark", 1280, 1500],
    ["narrow", "light", 390, 1400],
  ])) {
    const page = await browser.newPage({
      colorScheme,
      viewport: { width, height },
      deviceScaleFactor: 1.25,
    });
    const shoot = (suffix = "") =>
      page.screenshot({ path: path.join(process.argv[2] ?? ".", `${name}${suffix}.png`) });
    // The temporary folder's name would tell a reader nothing.
    await page.route(/\/api\/page/, async (route) => {
      const response = await route.fetch();
      await route.fulfill({
        response,
        body: (await response.text()).replaceAll(world.root, "/src"),
      });
    });
    await page.goto(link);
    await page.locator("#group-running").waitFor();
    if (name === "narrow") await shoot("-list");
    await page.locator(".goal").first().click();
    await page.locator("#checks").waitFor();
    await page.locator(".plot .stop").nth(1).waitFor({ state: "attached" });
    await shoot();
    await page.locator("#budget").click();
    if (name === "dark") await shoot("-budget");
    await page.unrouteAll({ behavior: "ignoreErrors" });
    await page.close();
  }
} finally {
  await browser.close();
  await world.end();
}
