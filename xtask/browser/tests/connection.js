// The token, and a server or a browser that fails.

/** @import { Tests } from "../look.js" */

import assert from "node:assert/strict";

import { SLEEPER, click, count, field, follow, see, texts } from "../look.js";

/** @type {Tests} */
export default {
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
    const addresses = [page.url()];
    page.on("request", (request) => addresses.push(request.url()));
    await page.reload();
    await see(page, "#meters", "Turns");
    const isClean = (/** @type {string} */ url) =>
      url.startsWith(new URL(link).origin) && !url.includes(link.slice(-32));
    assert.ok(addresses.length > 1 && addresses.every(isClean), addresses.join("\n"));
  },

  async "an old link is refused in its own tab only"(world, page) {
    await world.goal("a", "set", "first");
    const old = await world.serve();
    await world.stopServer();
    await page.goto(await world.serve(new URL(old).port));
    await see(page, "h1", "first");
    const other = await page.context().newPage();
    await other.goto(old);
    await see(other, "#notices", "token");
    await world.goal("a", "edit", "second");
    await see(page, "h1", "second");
    await page.reload();
    await see(page, "h1", "second");
  },

  async "a restart marks the data as old, and keeps what was typed"(world, page) {
    await world.goal("a", "set", "x");
    await world.goal("a", "say", "before");
    const link = await world.serve();
    await page.goto(link);
    await follow(page, "Timeline");
    await click(page, "Message");
    await field(page, "Message").fill("typed");

    await world.stopServer();
    await world.goal("a", "say", "meanwhile");
    await see(page, "#connection", "Offline");
    await see(page, "#trouble", "cannot be sent now");
    const newLink = await world.serve(new URL(link).port);
    await see(page, "#notices", "token");
    await see(page, "#standing", "As it was at");
    await count(page, "#controls button:not([aria-disabled])", 0);

    await (await page.context().newPage()).goto(newLink);
    await see(page, "#connection", "Live");
    await click(page, "Send");
    const queued = ["typed", "meanwhile", "before"].map((text) => `Message: ${text}`);
    await texts(page, '.headline:has-text("Message")', queued);
  },

  async "a server that hangs is noticed, and the controls are off until it answers"(world, page) {
    await world.goal("a", "set", "x", "--exec", SLEEPER);
    const runner = world.goal("a", "run");
    await page.goto(await world.serve());
    await see(page, "#standing", "Working on turn 1");
    world.signalServer("SIGSTOP");
    await world.goal("a", "pause");
    await see(page, "#standing", "As it was at");
    await count(page, "#controls button:not([aria-disabled])", 0);
    world.signalServer("SIGCONT");
    await see(page, "#toggle:not([aria-disabled])", "Resume");
    await runner;
  },

  async "the page works without local storage, after a reload too"(world, page) {
    await world.goal("a", "set", "x");
    await page.addInitScript(() => {
      const get = () => {
        throw new DOMException("denied", "SecurityError");
      };
      for (const name of ["localStorage", "sessionStorage"])
        Object.defineProperty(window, name, { get });
    });
    await page.goto(await world.serve());
    await click(page, "Message");
    await field(page, "Message").fill("typed");
    await click(page, "Send");
    await see(page, "#messages", "typed");
    await page.reload();
    await see(page, "#messages", "typed");
    assert.doesNotMatch(page.url(), /token/);
  },
};
