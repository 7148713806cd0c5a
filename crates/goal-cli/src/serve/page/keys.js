// Shortcuts for moving among Goals. Everything else is a link or a button, and so has its keys.

import { byId } from "./dom.js";

export function listenForKeys() {
  document.addEventListener("keydown", (event) => {
    const isTyping = event.target instanceof Element && event.target.closest("input, dialog");
    if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key === "/") byId("filter").focus();
    else if (event.key === "j") step(1);
    else if (event.key === "k") step(-1);
    else return;
    event.preventDefault();
  });
  // The controls come after every Goal in the order of tabbing, so Enter on a Goal skips ahead.
  byId("list").addEventListener("keydown", ({ key }) => {
    if (key === "Enter") requestAnimationFrame(() => byId("detail").focus());
  });
}

/** @param {number} by */
function step(by) {
  const links = [...byId("list").querySelectorAll("a")];
  const order = [...new Set(links.map(({ hash }) => hash))];
  const next = links.find(({ hash }) => hash === order[order.indexOf(location.hash) + by]);
  next?.focus();
  next?.click();
}
