// Type-checks the page, then runs each test in a world and a browser context of its own.

/** @import { Browser } from "playwright-core" */
/** @import { Tests } from "./look.js" */

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";

import { PATIENCE_MS, World, launchChromium } from "./world.js";

/**
 * @param {Browser} browser
 * @param {Tests[string]} test
 */
async function run(browser, test) {
  const [world, context] = [new World(), await browser.newContext()];
  context.setDefaultTimeout(PATIENCE_MS);
  const page = await context.newPage();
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
  } catch (error) {
    console.log((await page.locator("body").innerText()).slice(0, 3000));
    throw error;
  } finally {
    await context.close();
    await world.end();
    assert.deepEqual(complaints, []);
  }
}

const browser = await launchChromium();
const typeCheck = () =>
  execFileSync("node", ["node_modules/typescript/bin/tsc"], { stdio: "inherit" });
/** @type {{ name: string, check: () => unknown }[]} */
const checks = [{ name: "types: the page fits the generated ones", check: typeCheck }];
for (const file of fs.readdirSync("tests")) {
  const tests = /** @type {Tests} */ ((await import(`./tests/${file}`)).default);
  for (const [name, test] of Object.entries(tests)) {
    checks.push({ name: `${file.replace(".js", "")}: ${name}`, check: () => run(browser, test) });
  }
}
let [passed, failed] = [0, 0];
for (const { name, check } of checks) {
  if (!new RegExp(process.argv[2] ?? "").test(name)) continue;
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
