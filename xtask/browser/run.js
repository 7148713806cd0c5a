// Type-checks the page, then runs each test in a world and a browser context of its own.

/** @import { Browser } from "playwright-core" */
/** @import { Test } from "./tests.js" */

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";

import { TESTS } from "./tests.js";
import { PATIENCE_MS, World, launchChromium } from "./world.js";

/**
 * @param {Browser} browser
 * @param {Test} test
 */
async function run(browser, test) {
  const [world, page] = [new World(), await browser.newPage()];
  page.setDefaultTimeout(PATIENCE_MS);
  /** @type {string[]} */
  const complaints = [];
  page.on("pageerror", (error) => complaints.push(String(error.stack)));
  page.on("console", (message) => {
    // Tests provoke failed requests. A breach of the content policy is logged here too.
    const isExpected = message.text().startsWith("Failed to load resource");
    if (message.type() === "error" && !isExpected) complaints.push(message.text());
  });
  try {
    await test(world, page);
  } finally {
    await page.close();
    await world.end();
    assert.deepEqual(complaints, []);
  }
}

const browser = await launchChromium();
const typeCheck = () =>
  execFileSync("node", ["node_modules/typescript/bin/tsc"], { stdio: "inherit" });
const checks = Object.entries(TESTS).map(([name, test]) => ({
  name,
  check: () => run(browser, test),
}));
let [passed, failed] = [0, 0];
for (const { name, check } of [
  { name: "the page fits the generated types", check: typeCheck },
  ...checks,
]) {
  if (!name.includes(process.argv[2] ?? "")) continue;
  try {
    await check();
    passed += 1;
    console.log(`ok    ${name}`);
  } catch (error) {
    failed += 1;
    console.log(`FAIL  ${name}\n`, error);
  }
}
await browser.close();
console.log(`${passed} passed, ${failed} failed`);
process.exitCode = failed === 0 && passed > 0 ? 0 : 1;
