// What the page says of itself: of the server, of a control's outcome, and with no Goal to show.

/** @import { Live } from "./live.js" */
/** @import { Child } from "./dom.js" */

import { href } from "./address.js";
import { html, onCommand } from "./dom.js";
import { capital, moment } from "./format.js";
import { button } from "./parts.js";

const TOAST_MS = 6000;

/** @param {string} line */
const command = (line) => html("code", {}, line);

export class Notices {
  /** What must be read, by its text: a headline and the rest. */
  #warnings = /** @type {Map<string, [string, string]>} */ (new Map());
  /** The texts of the server's notices that were dismissed. */
  #dismissed = /** @type {Set<string>} */ (new Set());
  #toast = { text: "", timer: 0 };
  #onChange;

  /** @param {() => void} onChange */
  constructor(onChange) {
    this.#onChange = onChange;
    onCommand("dismiss", (key) => {
      if (!this.#warnings.delete(key)) this.#dismissed.add(key);
      onChange();
    });
  }

  /** @param {string} text Goes by itself. */
  tell(text) {
    clearTimeout(this.#toast.timer);
    this.#toast = { text, timer: text ? window.setTimeout(() => this.tell(""), TOAST_MS) : 0 };
    this.#onChange();
  }

  /**
   * Stays until it is dismissed.
   * @param {string} headline
   * @param {string} text
   */
  warn(headline, text) {
    this.#warnings.set(headline + text, [headline, text]);
    this.tell("");
  }

  toasts() {
    return this.#toast.text && html("p", {}, this.#toast.text);
  }

  /** @param {Live} live */
  view(live) {
    /** @type {(key: string | undefined, headline: string, ...rest: Child[]) => HTMLElement} */
    const notice = (key, headline, ...rest) =>
      html(
        "div",
        { class: "notice" },
        html("p", {}, html("b", {}, `${headline} `), rest),
        key && button("dismiss", key, "Dismiss"),
      );
    const [headline, ...rest] = connectionWords(live);
    const damage = live.frame?.list.notices.filter(({ text }) => !this.#dismissed.has(text)) ?? [];
    return [
      headline && notice(undefined, headline, ...rest),
      ...[...this.#warnings].map(([key, words]) => notice(key, ...words)),
      ...damage.map(({ text, command: line }) =>
        notice(text, "Something cannot be read.", text, line && " See ", line && command(line)),
      ),
    ];
  }
}

/**
 * @param {Live} live
 * @returns {[string?, ...Child[]]}
 */
function connectionWords({ connection, failure, frame, at }) {
  const old = frame ? `, so this is as it was at ${moment(at)}.` : ".";
  switch (connection) {
    case "live":
      return [];
    case "failing":
      return [`The Goals cannot be read${old}`, `${capital(failure)}.`];
    case "locked":
      return [
        `This tab does not have the server’s token${old}`,
        "Open the link that ",
        command("goal serve"),
        " printed; each start prints a new one.",
      ];
    case "offline":
      return [
        `The server does not answer${old}`,
        "Goals keep running without it. The page keeps trying; if ",
        command("goal serve"),
        " has ended, start it again.",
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
    html("h1", {}, "There is nothing to show here"),
    html("p", {}, reason),
    html("a", { href: href({}) }, "All Goals"),
  );
}
