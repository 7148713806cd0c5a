// The list of Goals, its total and its notices.

/** @import { Tests } from "../look.js" */

import assert from "node:assert/strict";
import fs from "node:fs";

import { SLEEPER, WORKER, click, count, gone, open, overflow, see, texts } from "../look.js";

/** @type {Tests} */
export default {
  async "an empty page fills by itself, with those that need attention first"(world, page) {
    await page.goto(await world.serve());
    await see(page, "h1", "No Goals yet");
    await world.goal("a", "run", "stopped", "--exec", WORKER, "--max-turns", "1");
    await world.goal("b", "set", "replaced");
    await world.goal(
      "b",
      "run",
      "finished",
      "--replace",
      "--exec",
      WORKER,
      "--until",
      "test -f work.txt",
    );
    await texts(page, ".goal strong", ["stopped", "finished", "replaced"]);
    await see(page, "#group-complete", "finished");
    assert.equal(await page.title(), "(1) goal");
  },

  async "an imported Goal is there once, and the total adds up to the cent"(world, page) {
    const spending = (/** @type {string} */ cost) => `goal report --cost ${cost}; exit 1`;
    await world.goal("old", "run", "moved", "--exec", spending("0.10"));
    await world.goal("b", "run", "other", "--exec", spending("0.70"));
    fs.writeFileSync(`${world.root}/export`, await world.goal("old", "journal", "export"));
    await world.goal("new", "journal", "import", `${world.root}/export`);
    fs.rmSync(world.workspace("old"), { recursive: true });
    await page.goto(await world.serve());
    await texts(page, ".goal .place", ["b", "new"]);
    await texts(page, "#tally", ["2 current Goals · $0.80"]);
  },

  async "a journal that was cut short is named, with a command that shows the damage"(world, page) {
    await world.goal("a", "set", "sound");
    await world.goal(
      "a",
      "run",
      "x",
      "--name",
      "api",
      "--exec",
      "seq 500; touch f",
      "--until",
      "test -f f",
    );
    const journal = (await world.goal("a", "journal", "path", "--name", "api")).trim();
    fs.truncateSync(journal, 1000);
    await page.setViewportSize({ width: 320, height: 640 });
    await page.goto(await world.serve());
    await page.locator(".goal").first().click();
    await see(page, "#notices", "Something cannot be read");
    const [, ...args] = (await page.locator("#notices code").innerText()).split(" ");
    await assert.rejects(world.goal("elsewhere", ...args), ({ message }) =>
      message.includes(journal),
    );
    await see(page, "#tally", "current Goal");
    assert.equal(await overflow(page), 0);
    await click(page, "Dismiss");
    await gone(page, "#notices .notice");
  },

  async "the filter takes any words of a card in any order, and Enter opens the first"(
    world,
    page,
  ) {
    await world.goal("a", "run", "spent", "--exec", WORKER, "--max-turns", "1");
    await world.goal("docs", "set", "resting");
    await world.goal("docs", "pause");
    await world.goal("c", "set", "idle");
    await page.goto(await world.serve());
    for (const [words, title] of /** @type {const} */ ([
      ["usage limited", "spent"],
      ["not running", "idle"],
      ["DOCS  paused", "resting"],
    ])) {
      await page.getByLabel("Filter Goals").fill(words);
      await page.keyboard.press("Enter");
      await see(page, "h1", title);
      await texts(page, ".goal strong", [title]);
    }
    await page.getByLabel("Filter Goals").fill("paused spent");
    await see(page, "#list", "No Goal matches");
  },

  async "cards can be told apart"(world, page) {
    const long = "a-folder-with-a-name-that-is-longer-than-any-card-is-wide-".repeat(2);
    const claim = "touch f; echo 'GOAL COMPLETE: done'";
    await world.goal("clientA/app", "run", "x", "--exec", claim, "--until", "test -f f");
    await world.goal("clientB/app", "run", "x", "--exec", claim);
    await world.goal(long, "set", "x", "--name", "night");
    await page.goto(await world.serve());
    await texts(page, ".goal .place", [`${long} night`, "clientB/app", "clientA/app"]);
    await texts(page, "#group-complete .badge", ["Complete, unverified", "Complete"]);
    const [name, card] = await Promise.all(
      [".place b", ".goal"].map((part) => page.locator(part).first().boundingBox()),
    );
    assert.ok(name && card && name.x + name.width < card.x + card.width);
  },

  async "an objective that runs from the right keeps its phrases in order"(world, page) {
    await world.goal("a", "set", "תקן את main.rs עכשיו");
    await world.goal("b", "set", "main.rs أصلح الخطأ الآن");
    await page.goto(await world.serve());
    await count(page, ".goal", 2);
    const runsLeftwards = await page.locator(".goal strong, h1").evaluateAll((titles) =>
      titles.map(({ firstChild: text }) => {
        const left = (/** @type {number} */ at) => {
          const range = new Range();
          if (text) [range.setStart(text, at), range.setEnd(text, at + 1)];
          return range.getBoundingClientRect().left;
        };
        return left(0) > left((text?.textContent?.length ?? 0) - 1);
      }),
    );
    assert.deepEqual(runsLeftwards, [true, true, true]);
  },

  async "a Goal whose folder is gone says so, and can only be cleared"(world, page) {
    await world.goal("a", "run", "x", "--exec", WORKER, "--max-turns", "1");
    await page.goto(await world.serve());
    await see(page, "#controls", "Resume");
    fs.rmSync(world.workspace("a"), { recursive: true });
    await see(page, ".goal", "Folder gone");
    await see(page, "#standing", "Its folder is gone");
    await texts(page, "#controls button", ["Clear"]);
    assert.doesNotMatch((await page.locator("#list, #standing").allInnerTexts()).join(), /resume/i);
  },

  async "the focus follows a card into another group"(world, page) {
    await world.goal("b", "set", "other");
    await world.goal("a", "set", "moving", "--exec", SLEEPER);
    const runner = world.goal("a", "run");
    await page.goto(await world.serve());
    await see(page, "#group-running", "moving");
    await open(page, "moving");
    await world.goal("a", "pause");
    await see(page, "#group-attention .goal:focus", "moving");
    await runner;
  },

  async "markup stays text"(world, page) {
    const markup = (/** @type {string} */ where) =>
      `<img class=planted src=x onerror=alert(1)>${where}</p>`;
    const [agent, until] = [`echo '${markup("said")}'`, `echo '${markup("checked")}'; false`];
    const options = ["--exec", agent, "--until", until, "--max-turns", "1"];
    await world.goal("<i class=planted>", "run", markup("asked"), ...options);
    await page.goto(await world.serve());
    await see(page, "h1", markup("asked"));
    await see(page, ".goal", "<i class=planted>");
    await see(page, "#hand-off", markup("said"));
    await see(page, "#checks pre", markup("checked"));
    await count(page, ".planted", 0);
    await page.getByRole("link", { name: "Timeline" }).click();
    await see(page, "#timeline", markup("said"));
    await click(page, "Edit");
    assert.equal(await page.getByLabel("Objective").inputValue(), markup("asked"));
    await count(page, ".planted", 0);
  },
};
