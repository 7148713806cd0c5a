// Controls: only those that can act, and each with its outcome.

/** @import { Tests } from "../look.js" */

import assert from "node:assert/strict";
import fs from "node:fs";

import { SLEEPER, click, field, follow, gone, open, see, texts } from "../look.js";

/** @type {Tests} */
export default {
  async "pause and resume reach the runner, and a double click only pauses"(world, page) {
    await world.goal("a", "set", "x", "--exec", SLEEPER);
    const runner = world.goal("a", "run");
    await page.goto(await world.serve());
    await see(page, "#standing", "Working on turn 1");
    await page.getByRole("button", { name: "Pause" }).hover();
    await page.mouse.down();
    await page.mouse.up();
    assert.match(await runner, /Paused by the user/);
    // However late the second half comes, and though the button looks ready by then.
    await see(page, "#toggle:not([aria-disabled])", "Resume");
    let posts = 0;
    page.on("request", (request) => (posts += Number(request.method() === "POST")));
    await page.locator("#toggle").hover();
    await page.mouse.down({ clickCount: 2 });
    await page.mouse.up({ clickCount: 2 });
    await page.waitForResponse(/api\/page\?/);
    assert.deepEqual([posts, (await world.current("a")).status], [0, "paused"]);
    await click(page, "Resume");
    await see(page, "#standing", "Working on turn 1");
    assert.match(await world.goal("a", "status", "--json"), /"attached":true/);
  },

  async "a Pause that turns into Resume under the pointer is off for a moment"(world, page) {
    await world.goal("a", "set", "x", "--exec", SLEEPER);
    const runner = world.goal("a", "run");
    await page.goto(await world.serve());
    await see(page, "#toggle", "Pause");
    const wasOff = page.evaluate(
      () =>
        new Promise((resolve) => {
          new MutationObserver(() => {
            const toggle = document.getElementById("toggle");
            if (toggle?.textContent === "Resume") resolve(toggle.ariaDisabled);
          }).observe(document.body, { subtree: true, characterData: true, childList: true });
        }),
    );
    await world.goal("a", "pause");
    assert.equal(await wasOff, "true");
    await runner;
  },

  async "a blocked Goal is answered and resumed in one step"(world, page) {
    const agent =
      "grep -q 'use blue' && echo 'GOAL COMPLETE: painted' || echo 'GOAL BLOCKED (authority): colour?'";
    await world.goal("a", "run", "x", "--exec", agent);
    await page.goto(await world.serve());
    await see(page, "#standing", "colour?");
    await click(page, "Message");
    await field(page, "Message").fill("use blue");
    await click(page, "Send and resume");
    await see(page, "#standing", "painted");
    await texts(page, "#controls button", ["Clear"]);
    await follow(page, "Timeline");
    await see(page, "#timeline", "Turn 2 began, to answer the user's message");
  },

  async "what keeps a runner from starting is told until it is mended"(world, page) {
    await world.goal("a", "set", "x", "--exec", SLEEPER);
    await page.goto(await world.serve());
    await see(page, "#toggle", "Resume");
    const settings = `${world.workspace("home")}/settings.json`;
    // It breaks between the click and the server.
    await page.route("**/page/controls/*", (route) => {
      fs.writeFileSync(settings, '{"model": {"goalMaxTurns": 0}}');
      return route.continue();
    });
    await click(page, "Resume");
    await see(page, "#obstacle", "goalMaxTurns");
    await gone(page, "#toggle");
    fs.rmSync(settings);
    void world.goal("a", "run");
    await see(page, "#standing", "Working on turn 1");
    await gone(page, "#obstacle");
  },

  async "a form names its Goal, and closes when the reader leaves it"(world, page) {
    await world.goal("a", "set", "first");
    await world.goal("b", "set", "second");
    await page.goto(await world.serve());
    await open(page, "first");
    await click(page, "Clear");
    await see(page, "dialog", `first${world.workspace("a")}`);
    await page.goBack();
    await see(page, "h1", "second");
    await gone(page, "dialog");
    await click(page, "Clear");
    await click(page, "Clear the Goal");
    await see(page, "#group-earlier", "Cleared");
    assert.deepEqual(
      [(await world.current("a")).objective, await world.current("b")],
      ["first", null],
    );
  },

  async "a Goal that ends under an open form says how, and loses no text"(world, page) {
    await page.goto(await world.serve());
    for (const [end, ...command] of [
      ["cleared", "clear"],
      ["replaced", "set", "next", "--replace"],
    ]) {
      await world.goal(`${end}`, "set", `soon ${end}`);
      await world.goal(`${end}`, "say", "queued");
      await open(page, `soon ${end}`);
      await see(page, "#messages", "Waits for the next turn");
      await click(page, "Message");
      await field(page, "Message").fill("typed");
      await world.goal(`${end}`, ...command);
      await see(page, "dialog", `This Goal was ${end}.`);
      await see(page, "#submit[aria-disabled]", "Send");
      await see(page, "#standing", `This Goal was ${end}.`);
      await see(page, "#messages", "Never ran");
      await click(page, "Close");
      await see(page, ".stranded", "typed");
      await click(page, "Discard it");
      await gone(page, ".stranded");
    }
  },

  async "a send that fails after its form was closed is told of"(world, page) {
    await world.goal("a", "set", "the task");
    await page.goto(await world.serve());
    await click(page, "Message");
    await field(page, "Message").fill("typed");
    await page.route("**/page/controls/*", async (route) => {
      await click(page, "Close");
      await route.abort();
    });
    await click(page, "Send");
    await see(page, "#notices", "Message for “the task” failed");
    await page.reload();
    await click(page, "Message");
    assert.equal(await field(page, "Message").inputValue(), "typed");
  },
};
