// Sends the user's controls. Whatever goes wrong, what they typed stays.

/** @import { Control, DetailView, GoalView } from "api" */
/** @import { Shown } from "./detail.js" */
/** @import { Form } from "./forms.js" */

import { Refusal, sendControl } from "./api.js";
import { byId, html, onCommand, update } from "./dom.js";
import { brief, capital, words } from "./format.js";
import { FORMS } from "./forms.js";
import { isCurrent, isDriven } from "./standing.js";

export class Controls {
  #dialog = /** @type {HTMLDialogElement} */ (byId("dialog"));
  /**
   * Forms that were typed in and not yet accepted, by Goal and action.
   * @type {Map<string, HTMLFormElement>}
   */
  #drafts = new Map();
  #busy = false;
  /** Why the last pause or resume failed. */
  #problem = "";
  #onChange;

  /**
   * @param {() => Shown | undefined} shown
   * @param {(answer?: DetailView) => void} onChange
   */
  constructor(shown, onChange) {
    this.#onChange = onChange;
    onCommand("control", (action) => {
      const current = shown();
      if (!current || this.#busy) return;
      if (action === "pause" || action === "resume") void this.#toggle(current.goal, action);
      else this.#ask(current, FORMS[/** @type {keyof typeof FORMS} */ (action)]);
    });
    onCommand("dismiss", () => this.#dialog.close());
    addEventListener("hashchange", () => (this.#problem = ""));
  }

  /** @param {Shown} shown */
  view(shown) {
    if (!isCurrent(shown)) return false;
    const finished = shown.goal.status === "complete";
    const toggle = isDriven(shown) ? "pause" : "resume";
    const common = { "data-command": "control", "aria-disabled": this.#busy && "true" };
    const forms = Object.entries(FORMS).filter(([action]) => !finished || action === "clear");
    return html(
      "div",
      { id: "controls" },
      !finished &&
        html(
          "button",
          { ...common, id: "toggle", class: "primary", value: toggle },
          capital(toggle),
        ),
      forms.map(([action, { title }]) =>
        html("button", { ...common, id: action, value: action }, title),
      ),
      this.#problem && html("p", { class: "notice", role: "alert" }, this.#problem),
    );
  }

  /**
   * @param {GoalView} goal
   * @param {"pause" | "resume"} action
   */
  async #toggle({ goalId, revision }, action) {
    await this.#send(goalId, { action, expectedRevision: revision }).catch((error) => {
      this.#problem = explain(error);
      this.#onChange();
    });
  }

  /**
   * @param {string} id
   * @param {Control} control
   */
  async #send(id, control) {
    [this.#busy, this.#problem] = [true, ""];
    this.#onChange();
    let answer;
    try {
      answer = await sendControl(id, control);
      return answer;
    } finally {
      this.#busy = false;
      this.#onChange(answer);
    }
  }

  /**
   * @param {Shown} shown
   * @param {Form} form
   */
  #ask(shown, form) {
    const { goal } = shown;
    const key = `${goal.goalId} ${form.title}`;
    this.#dialog.replaceChildren(this.#drafts.get(key) ?? this.#build(goal, form, key));
    byId("and-resume").hidden = isDriven(shown) || form === FORMS.clear;
    this.#dialog.showModal();
  }

  /**
   * @param {GoalView} goal
   * @param {Form} form
   * @param {string} key
   */
  #build(goal, { title, advice, submit, fields, control }, key) {
    const trouble = html("div", { role: "alert" });
    const element = html(
      "form",
      {},
      html("h2", { id: "dialog-title" }, title),
      html("p", {}, advice),
      fields(goal),
      trouble,
      html(
        "footer",
        {},
        html("button", { type: "button", "data-command": "dismiss" }, "Close"),
        html("button", { class: "primary" }, submit),
        html("button", { id: "and-resume" }, `${submit} and resume`),
      ),
    );
    // The revision that the user has seen, not the newest: a change meanwhile must be a conflict.
    let seen = goal.revision;
    element.addEventListener("input", () => this.#drafts.set(key, element));
    element.addEventListener("keydown", (event) => {
      if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) element.requestSubmit();
    });
    element.addEventListener("submit", async (event) => {
      event.preventDefault();
      if (this.#busy) return;
      try {
        const answer = await this.#send(goal.goalId, control(element, seen));
        this.#drafts.delete(key);
        this.#dialog.close();
        if (event.submitter?.id === "and-resume" && answer.goal)
          await this.#toggle(answer.goal, "resume");
      } catch (error) {
        const current = error instanceof Refusal ? error.body.goal : undefined;
        const edited = current && current.revision !== seen;
        update(
          trouble,
          html("div", { class: "notice" }, edited ? conflict(current, submit) : explain(error)),
        );
        seen = current?.revision ?? seen;
      }
    });
    return element;
  }
}

/**
 * @param {GoalView} current
 * @param {string} submit
 */
function conflict(current, submit) {
  return [
    `The Goal changed meanwhile. It is ${words(current.status)}, and its objective is now:`,
    html("blockquote", {}, brief(current.objective, 600)),
    `Nothing was applied. Choose “${submit}” again to go ahead.`,
  ];
}

/** @param {unknown} error */
function explain(error) {
  if (error instanceof Refusal) return `${capital(error.message)}.`;
  return "The server did not answer. Once it is back, see in the timeline whether this arrived.";
}
