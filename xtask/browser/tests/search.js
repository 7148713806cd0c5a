// The filter, its keys and its history.

/** @import { Tests } from "../look.js" */

import fs from "node:fs";

import { SLEEPER, becomes, see, texts } from "../look.js";

const CLAIM = "touch f; echo 'GOAL COMPLETE: done'";

/** @type {Tests} */
export default {
  async "a state finds the Goals and the plans that are in it"(world, page) {
    await world.goal("a", "run", "proven", "--exec", CLAIM, "--until", "test -f f");
    await world.goal("b", "run", "claimed", "--exec", CLAIM);
    await world.goal("c", "set", "crashed");
    fs.writeFileSync(`${world.workspace("d")}/night.md`, "## ask\nuntil: false\n");
    world.repository("d");
    await world.goal("d", "plan", "run", "night.md", "--exec", "echo 'GOAL BLOCKED (authority): may I?'");
    void world.goal("e", "run", "busy", "--exec", SLEEPER);
    await page.goto(await world.serve());
    for (const [words, title] of /** @type {const} */ ([
      ["verified", "proven"],
      ["unverified", "claimed"],
      ["running", "busy"],
      ["blocked", "Plan: night"],
      ["not running", "crashed"],
      ["night.md", "Plan: night"],
      ["goal/night", "Plan: night"],
    ])) {
      await page.getByLabel("Filter Goals").fill(words);
      await texts(page, ".goal strong", [title]);
    }
  },

  async "the exact match comes first, and spend matches nothing"(world, page) {
    await world.goal("a", "run", "ticket 7", "--exec", CLAIM);
    await world.goal("b", "set", "ticket 70");
    await world.goal("c", "run", "ticket x", "--exec", "goal report --tokens 777; exit 1");
    await page.goto(await world.serve());
    await page.getByLabel("Filter Goals").fill("ticket 777");
    await see(page, "#list", "No Goal matches");
    await page.getByLabel("Filter Goals").fill("ticket 7");
    await texts(page, "#group-best strong", ["ticket 7"]);
    await page.keyboard.press("Enter");
    await texts(page, "h1", ["ticket 7"]);
  },

  async "Esc leaves the filter, and Back returns to the search before"(world, page) {
    for (const name of ["apple", "berry one", "berry two"]) await world.goal(name, "set", name);
    await page.goto(await world.serve());
    const filter = page.getByLabel("Filter Goals");
    await see(page, "h1", "berry two");
    await filter.pressSequentially("berry");
    await texts(page, ".goal strong", ["berry two", "berry one"]);
    await page.keyboard.press("Escape");
    await page.keyboard.press("j");
    await see(page, "h1", "berry one");

    await filter.clear();
    await filter.pressSequentially("apple");
    await page.keyboard.press("Enter");
    await see(page, "h1", "apple");
    await page.goBack();
    await becomes(() => filter.inputValue(), "berry");
    await see(page, ".goal[aria-current]", "berry one");
  },
};
