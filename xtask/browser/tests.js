// The page against real runs of scripted agents.

/** @import { NumberedEvent } from "api" */
/** @import { Page } from "playwright-core" */
/** @import { World } from "./world.js" */

import assert from "node:assert/strict";
import fs from "node:fs";

import { eventually } from "./world.js";

/** @typedef {(world: World, page: Page) => Promise<void>} Test */

const WORKER = 'echo "$GOAL_TURN" >> work.txt; echo "did turn $GOAL_TURN_NUMBER"';
const SLEEPER = "exec sleep 600";

/**
 * Waits for a visible element that has the text.
 * @param {Page} page
 * @param {string} selector
 * @param {string} hasText
 */
const see = (page, selector, hasText) => page.locator(selector, { hasText }).first().waitFor();

/**
 * @param {Page} page
 * @param {string} name
 */
const click = (page, name) => page.getByRole("button", { name, exact: true }).click();

/** @param {Page} page */
const focused = (page) => page.evaluate(() => document.activeElement?.id);

/** @param {Page} page */
const messages = (page) => page.locator('[data-type="message_queued"] p').allTextContents();

/** @type {Record<string, Test>} */
export const TESTS = {
  async "an empty page fills by itself, with those that need attention first"(world, page) {
    await page.goto(await world.serve());
    await see(page, "h1", "No Goals yet");
    await world.goal("a", "run", "stopped", "--exec", WORKER, "--max-turns", "1");
    await world.goal("b", "set", "replaced");
    await world.goal("b", "run", "finished", "--replace", "--exec", WORKER, "--until", "true");
    await see(page, "#group-complete", "finished");
    assert.deepEqual(await page.locator(".goal strong").allTextContents(), [
      "stopped",
      "finished",
      "replaced",
    ]);
    assert.equal(await page.title(), "(1) goal");
  },

  async "a stop shows its reason, bars, chart, check output and hand-off"(world, page) {
    const agent = `goal report --tokens 500; [ $GOAL_TURN_NUMBER = 2 ] || { ${WORKER}; }`;
    const until = "echo 3 tests are red; false";
    await world.goal("a", "run", "x", "--exec", agent, "--until", until, "--max-turns", "3");
    await page.goto(await world.serve());
    await see(page, "#standing", "The budget of 3 turns is spent");
    await see(page, "#standing code", `goal -C ${world.workspace("a")} resume`);
    await see(page, "#hand-off", "did turn 4");
    await see(page, "#checks pre", "3 tests are red");
    await see(page, "#reading", "Turn 4 · 500 tokens");
    const marks = ["progress", "#plot .bar", "#plot circle.quiet", "#plot .stop"];
    assert.deepEqual(
      await Promise.all(marks.map((mark) => page.locator(mark).count())),
      [2, 4, 1, 1],
    );
  },

  async "pause and resume reach the runner"(world, page) {
    await world.goal("a", "set", "x", "--exec", SLEEPER);
    const runner = world.goal("a", "run");
    await page.goto(await world.serve());
    await see(page, "#standing", "Working on turn 1");
    await click(page, "Pause");
    assert.match(await runner, /Paused by the user/);
    await click(page, "Resume");
    await see(page, "#standing", "Working on turn 1");
    await see(page, "#timeline", "Resumed");
    assert.match(await world.goal("a", "status", "--json"), /"attached":true/);
  },

  async "a blocked Goal is answered and resumed in one step"(world, page) {
    const agent =
      "grep -q 'use blue' && echo 'GOAL COMPLETE: painted' || echo 'GOAL BLOCKED (authority): colour?'";
    await world.goal("a", "run", "x", "--exec", agent);
    await page.goto(await world.serve());
    await see(page, "#standing", "colour?");
    await click(page, "Message");
    await page.getByRole("textbox", { name: "Message" }).fill("use blue");
    await click(page, "Send and resume");
    await see(page, "#standing", "painted");
    assert.deepEqual(await page.locator("#controls button").allTextContents(), ["Clear"]);
  },

  async "a runner that cannot start is explained"(world, page) {
    await world.goal("a", "set", "x", "--exec", WORKER);
    fs.writeFileSync(`${world.workspace("home")}/settings.json`, '{"model": {"goalMaxTurns": 0}}');
    await page.goto(await world.serve());
    await click(page, "Resume");
    await see(page, "#controls [role=alert]", "goalMaxTurns");
  },

  async "a conflict shows the other change and keeps what was typed"(world, page) {
    await world.goal("a", "set", "first");
    await page.goto(await world.serve());
    await click(page, "Edit");
    await page.getByLabel("Objective").fill("from the page");
    await world.goal("a", "edit", "from a terminal");
    await see(page, "h1", "from a terminal");
    await click(page, "Save");
    await see(page, "dialog blockquote", "from a terminal");
    assert.equal((await world.current("a")).objective, "from a terminal");
    await click(page, "Save");
    await see(page, "h1", "from the page");
    assert.equal((await world.current("a")).revision, 3);
  },

  async "budget changes only what was typed, and clear asks first"(world, page) {
    await world.goal("a", "set", "x", "--max-turns", "5");
    await page.goto(await world.serve());
    await click(page, "Budget");
    await page.getByLabel("Tokens").last().fill("");
    await page.getByLabel("Minutes").fill("0");
    await click(page, "Save");
    await see(page, "dialog [role=alert]", "above zero");
    await page.getByLabel("Minutes").fill("1.5");
    await world.goal("a", "budget", "--max-turns", "9");
    await click(page, "Save");
    await page.locator("dialog").waitFor({ state: "hidden" });
    const { tokenBudget, activeTimeBudgetMs, turnBudget } = await world.current("a");
    assert.deepEqual([tokenBudget, activeTimeBudgetMs, turnBudget], [undefined, 90_000, 9]);
    await click(page, "Clear");
    await click(page, "Clear the Goal");
    await see(page, "#group-earlier", "Cleared");
    assert.equal(await world.current("a"), null);
  },

  async "a reconnect loses no event, repeats none, and keeps what was typed"(world, page) {
    await world.goal("a", "set", "x");
    await world.goal("a", "say", "before");
    const link = await world.serve();
    await page.goto(link);
    await see(page, "#timeline", "before");
    await click(page, "Message");
    await page.getByRole("textbox", { name: "Message" }).fill("typed");

    await world.stopServer();
    await world.goal("a", "say", "meanwhile");
    await see(page, "#connection", "Offline");
    await click(page, "Send");
    await see(page, "dialog [role=alert]", "did not answer");
    const newLink = await world.serve(new URL(link).port);
    await see(page, "#notices", "token");

    const resumed = page.waitForRequest((request) => "last-event-id" in request.headers());
    await page.evaluate((address) => void open(address), newLink);
    await resumed;
    await see(page, "#connection", "Live");
    await click(page, "Send");
    await see(page, "#timeline", "typed");
    const queued = ["typed", "meanwhile", "before"].map((text) => `Message queued ${text}`);
    assert.deepEqual(await messages(page), queued);
  },

  async "the token leaves the address, travels only in headers, and survives a reload"(
    world,
    page,
  ) {
    await world.goal("a", "set", "kept");
    const link = await world.serve();
    await page.goto(new URL(link).origin);
    await see(page, "#notices", "token");
    await page.goto(link);
    await see(page, "h1", "kept");
    /** @type {string[]} */
    const addresses = [page.url()];
    page.on("request", (request) => addresses.push(request.url()));
    await page.reload();
    await see(page, "#timeline", "Created");
    const isClean = (/** @type {string} */ url) =>
      url.startsWith(new URL(link).origin) && !url.includes("token");
    assert.ok(addresses.length > 1 && addresses.every(isClean), addresses.join("\n"));
  },

  async "markup stays text"(world, page) {
    const markup = (/** @type {string} */ where) =>
      `<img class=planted src=x onerror=alert(1)>${where}</p>`;
    const [agent, until] = [`echo '${markup("said")}'`, `echo '${markup("checked")}'; false`];
    await world.goal(
      "<i class=planted>",
      "run",
      markup("asked"),
      "--exec",
      agent,
      "--until",
      until,
      "--max-turns",
      "1",
    );
    await page.goto(await world.serve());
    await see(page, "h1", markup("asked"));
    await see(page, ".goal", "<i class=planted>");
    await see(page, "#hand-off", markup("said"));
    await see(page, "#timeline", markup("said"));
    await see(page, "#checks pre", markup("checked"));
    await click(page, "Edit");
    assert.equal(await page.getByLabel("Objective").inputValue(), markup("asked"));
    assert.equal(await page.locator(".planted").count(), 0);
  },

  async "the keyboard alone reaches a Goal, its controls and its chart"(world, page) {
    await world.goal("a", "run", "older", "--exec", WORKER, "--max-turns", "2");
    await world.goal("b", "set", "newer");
    await page.goto(await world.serve());
    const tabTo = (/** @type {string} */ id) =>
      eventually(`focus on ${id}`, () =>
        page.keyboard.press("Tab").then(async () => (await focused(page)) === id),
      );
    await see(page, "h1", "newer");
    await page.keyboard.press("j");
    await see(page, "h1", "older");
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
    await see(page, "#reading", "Turn 2");
    await page.keyboard.type("/newer");
    await page.locator(".goal", { hasText: "older" }).waitFor({ state: "detached" });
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
    const overflow = () =>
      page
        .locator("html, nav, main")
        .evaluateAll((all) => all.map((it) => it.scrollWidth - it.clientWidth));
    await see(page, ".goal", "Paused");
    assert.deepEqual(await overflow(), [0, 0, 0]);
    await page.locator(".goal").click();
    await see(page, "#reading", "quiet");
    assert.deepEqual([await overflow(), await page.locator("nav").isVisible()], [[0, 0, 0], false]);
    await page.getByRole("link", { name: "All Goals" }).click();
    await see(page, ".goal", "Paused");
  },

  async "a long history loads in pages, under a chart of every turn"(world, page) {
    await world.goal("a", "run", "x", "--exec", WORKER, "--max-turns", "110");
    await page.goto(await world.serve());
    await see(page, "#timeline", "Turn 111 ended");
    await eventually("every bar", async () => (await page.locator("#plot .bar").count()) === 111);
    assert.equal(await page.locator('[data-type="created"]').count(), 0);
    await click(page, "Show earlier events");
    await see(page, '[data-type="created"]', "x");
    await eventually(
      "every turn",
      async () => (await page.locator('[data-type="turn_started"]').count()) === 111,
    );
  },

  async "a chart of 10,000 made-up turns without tokens fits, and keeps its one quiet turn"(
    world,
    page,
  ) {
    await world.goal("a", "set", "x");
    /** @type {(turn: number) => NumberedEvent[]} */
    const eventsOf = (turn) => {
      const common = /** @type {const} */ ({ actor: "runtime", kind: "continuation", turn });
      const [id, at, progress] = [2 * turn, 60_000 * turn, turn === 7_777 ? 0 : 1];
      return [
        { ...common, type: "turn_started", id, at },
        { ...common, type: "turn_finished", id: id + 1, at: at + 2_000, progress },
      ];
    };
    const json = Array.from({ length: 10_000 }, (_, index) => eventsOf(index + 1)).flat();
    await page.route("**/turns", (route) => route.fulfill({ json }));
    await page.goto(await world.serve());
    await see(page, "#reading", "to 10,000");
    assert.equal(await page.locator("#plot").getAttribute("aria-label"), "Time by turn");
    assert.ok((await page.locator("#plot .bar").count()) < 300);
    assert.equal(await page.locator("#plot circle.quiet").count(), 1);
  },
};
