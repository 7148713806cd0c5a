// What the tests do to a page, and the agents that they script.

/** @import { Page } from "playwright-core" */
/** @import { World } from "./world.js" */

import assert from "node:assert/strict";

import { eventually } from "./world.js";

/** @typedef {Record<string, (world: World, page: Page) => Promise<void>>} Tests */

export const WORKER = 'echo "$GOAL_TURN" >> work.txt; echo "did turn $GOAL_TURN_NUMBER"';
export const SLEEPER = "exec sleep 600";

/**
 * Waits for a visible element that has the text.
 * @type {(page: Page, selector: string, hasText: string | RegExp) => Promise<void>}
 */
export const see = (page, selector, hasText) =>
  page.locator(selector, { hasText }).first().waitFor();

/** @type {(page: Page, selector: string) => Promise<void>} */
export const gone = (page, selector) => page.locator(selector).first().waitFor({ state: "hidden" });

/** @type {(page: Page, name: string) => Promise<void>} */
export const click = (page, name) => page.getByRole("button", { name, exact: true }).click();

/** @type {(page: Page, name: string) => Promise<void>} */
export const follow = (page, name) => page.getByRole("link", { name, exact: true }).first().click();

/** @type {(page: Page, title: string) => Promise<void>} */
export async function open(page, title) {
  await page.locator(".goal", { hasText: title }).first().click();
  await see(page, "h1", title);
}

/** @param {Page} page @param {string} name */
export const field = (page, name) => page.getByRole("textbox", { name, exact: true });

/** @param {Page} page */
export const focused = (page) => page.evaluate(() => document.activeElement?.id);

/**
 * Waits until `read` gives `wanted`.
 * @template T
 * @param {() => Promise<T>} read
 * @param {T} wanted
 */
export async function becomes(read, wanted) {
  const holds = async () => JSON.stringify(await read()) === JSON.stringify(wanted);
  await eventually("a value", holds).catch(async () => assert.deepEqual(await read(), wanted));
}

/** @type {(page: Page, selector: string, wanted: string[]) => Promise<void>} */
export const texts = (page, selector, wanted) =>
  becomes(() => page.locator(selector).allTextContents(), wanted);

/** @type {(page: Page, selector: string, wanted: number) => Promise<void>} */
export const count = (page, selector, wanted) =>
  becomes(() => page.locator(selector).count(), wanted);

/**
 * By how much the page and its panes are too wide.
 * @param {Page} page
 */
export const overflow = (page) =>
  page
    .locator("html, nav, main, #tally, .table")
    .evaluateAll((all) => all.reduce((sum, it) => sum + it.scrollWidth - it.clientWidth, 0));
