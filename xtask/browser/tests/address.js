// Moving about: the address, the keyboard, and a narrow screen.

/** @import { Tests } from "../look.js" */

import assert from "node:assert/strict";

import { WORKER, becomes, follow, focused, open, overflow, see, texts } from "../look.js";
import { eventually } from "../world.js";

/** @type {Tests} */
export default {
  async "a reload and Back keep the filter, the place and the focus"(world, page) {
    for (let n = 10; n < 34; n++)
      await world.goal("a", "set", `${n % 2 ? "odd" : "even"} ${n}`, "--name", `n${n}`);
    await page.setViewportSize({ width: 1100, height: 500 });
    await page.goto(await world.serve());
    await page.getByLabel("Filter Goals").fill("odd");
    await becomes(() => page.locator(".goal").count(), 12);
    await open(page, "odd 15");
    const place = async () => [
      await page.getByLabel("Filter Goals").inputValue(),
      await page.locator("nav").evaluate((list) => list.scrollTop),
      await focused(page),
    ];
    await see(page, "#meters", "Turns");
    const before = await place();
    assert.ok(Number(before[1]) > 300);
    await page.reload();
    await becomes(place, before);

    await page
      .locator(".goal")
      .first()
      .evaluate((/** @type {HTMLElement} */ card) => card.click());
    await see(page, "h1", "odd 33");
    const entries = await page.evaluate(() => history.length);
    for (const key of "jjk") await page.keyboard.press(key);
    await see(page, "h1", "odd 31");
    assert.equal(await page.evaluate(() => history.length), entries);
    await page.goBack();
    await see(page, "h1", "odd 15");
    await becomes(place, before);

    await page.setViewportSize({ width: 360, height: 500 });
    await follow(page, "← All Goals");
    await becomes(() => focused(page), String(before[2]));
    await open(page, "odd 13");
    await page.goBack();
    await see(page, ".goal:focus", "odd 13");
    const card = await page.locator(".goal:focus").boundingBox();
    assert.ok(card && card.y > 0 && card.y < 500, JSON.stringify(card));
  },

  async "an address that names nothing leaves the list to go on from"(world, page) {
    await world.goal("a", "set", "there");
    const [link, { goalId }] = [await world.serve(), await world.current("a")];
    for (const wrong of ["nothing", `${goalId}?tab=nonsense`]) {
      await page.goto(`${link}#${wrong}`);
      await see(page, "main", "has this address");
      await open(page, "there");
    }
  },

  async "the keyboard alone reaches a Goal, its controls and its chart"(world, page) {
    await world.goal("a", "run", "older", "--exec", WORKER, "--max-turns", "2");
    await world.goal("b", "set", "newer");
    await page.goto(await world.serve());
    const tabTo = (/** @type {string} */ id) =>
      eventually(`focus on ${id}`, async () => {
        await page.keyboard.press("Tab");
        return (await focused(page))?.startsWith(id);
      });
    await see(page, "h1", "newer");
    await page.keyboard.press("j");
    await see(page, "#hand-off", "did turn 3");
    await tabTo("say");
    await page.keyboard.press("Enter");
    await page.keyboard.type("j/k");
    await page.keyboard.press("Escape");
    await page.keyboard.press("Enter");
    await page.keyboard.press("Control+Enter");
    await see(page, "#messages", "j/k");
    assert.equal(await focused(page), "say");
    await tabTo("plot");
    await page.keyboard.press("Home");
    await page.keyboard.press("ArrowRight");
    await see(page, ".reading", "Turn 2");
    await page.keyboard.press("Enter");
    await see(page, "#turns h2", "Turn 2");
    await page.keyboard.type("/newer");
    await texts(page, ".goal strong", ["newer"]);
  },

  async "a narrow screen shows one pane at a time, and nothing sticks out"(world, page) {
    const long = "w".repeat(300);
    await world.goal(
      long.slice(200),
      "run",
      long,
      "--exec",
      `echo ${long}`,
      "--until",
      `echo ${long}; false`,
    );
    await page.setViewportSize({ width: 320, height: 640 });
    await page.goto(await world.serve());
    await see(page, ".goal", "Paused");
    assert.equal(await overflow(page), 0);
    await page.locator(".goal").click();
    await see(page, ".reading", "no progress");
    for (const tab of await page.locator("#tabs a").all()) {
      await tab.click();
      await page.locator("#sections:not([aria-busy])").waitFor();
      assert.deepEqual([await overflow(page), await page.locator("nav").isVisible()], [0, false]);
    }
    await follow(page, "← All Goals");
    await see(page, ".goal", "Paused");
  },
};
