// What the page says when it has no Goal to show, or cannot reach the server.

import { Refusal } from "./api.js";
import { html } from "./dom.js";
import { capital } from "./format.js";

/** @param {string} line */
const command = (line) => html("code", {}, line);

/**
 * @param {unknown} failure Why the last refresh failed, if it did.
 * @returns {"live" | "locked" | "failing" | "offline"}
 */
export function connectionOf(failure) {
  if (!failure) return "live";
  if (!(failure instanceof Refusal)) return "offline";
  return failure.status === 401 ? "locked" : "failing";
}

/**
 * @param {unknown} failure
 * @param {string[]} problems Journals that could not be read.
 */
export function noticesView(failure, problems) {
  const notices = problems.map((problem) => [
    html("b", {}, "A journal cannot be read. "),
    `${capital(problem)}. See `,
    command("goal journal verify"),
    " there.",
  ]);
  return [...connectionNotice(failure), ...notices].map((words) =>
    html("p", { class: "notice" }, words),
  );
}

/** @param {unknown} failure */
function connectionNotice(failure) {
  switch (connectionOf(failure)) {
    case "live":
      return [];
    case "failing":
      return [
        [
          html("b", {}, "The Goals cannot be read. "),
          capital(/** @type {Error} */ (failure).message),
        ],
      ];
    case "locked":
      return [
        [
          html("b", {}, "This page does not have the server’s token. "),
          "Open the link that ",
          command("goal serve"),
          " printed; each start prints a new one. This tab then carries on by itself.",
        ],
      ];
    case "offline":
      return [
        [
          html("b", {}, "The server does not answer, so this may be out of date. "),
          "Goals keep running without it. The page keeps trying; if ",
          command("goal serve"),
          " has ended, start it again.",
        ],
      ];
  }
}

export function welcomeView() {
  return html(
    "div",
    { class: "blank" },
    html("h1", {}, "No Goals yet"),
    html("p", {}, "Start one in any project’s folder, and it appears here."),
    html("pre", {}, 'goal run "make the tests pass" --until "cargo test"'),
    html(
      "p",
      {},
      command("goal demo"),
      " shows a scripted Goal in the terminal, and needs no agent.",
    ),
  );
}

/** @param {string} reason */
export function missingView(reason) {
  return html(
    "div",
    { class: "blank" },
    html("h1", {}, "This Goal cannot be shown"),
    html("p", {}, `${capital(reason)}.`),
    html("a", { href: "#" }, "All Goals"),
  );
}
