// Shortcuts for moving among Goals. Everything else is a link or a button, and so has its keys.

/** @import { Live } from "./live.js" */

import { go, here } from "./address.js";
import { byId } from "./dom.js";
import { listenToFilter } from "./search.js";

/** @param {Live} live */
export function listenForKeys(live) {
  const cards = () => live.frame?.list.groups.flatMap(({ cards }) => cards) ?? [];
  /** @type {(index: number, how: "push" | "replace") => void} */
  const open = (index, how) => {
    const id = cards()[index]?.id;
    if (id === undefined) return;
    byId(`goal-${id}`).focus();
    go({ id }, how);
  };
  const step = (/** @type {number} */ by) => {
    const present = [here().id, live.frame?.list.owner].map((open) =>
      cards().findIndex(({ id }) => id === open),
    );
    open((present.find((index) => index >= 0) ?? -1) + by, "replace");
  };
  document.addEventListener("keydown", (event) => {
    const isTyping = event.target instanceof Element && event.target.closest("input, dialog");
    if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key === "/") byId("filter").focus();
    else if (event.key === "j") step(1);
    else if (event.key === "k") step(-1);
    else return;
    event.preventDefault();
  });
  listenToFilter(live, (how) => open(0, how));

  // The controls come after every Goal in the order of tabbing, so Enter on a Goal skips ahead.
  byId("list").addEventListener("keydown", ({ key }) => {
    if (key === "Enter") requestAnimationFrame(() => byId("detail").focus());
  });
}
