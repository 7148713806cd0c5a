// The controls that ask before they act: what each asks, and the request that its answers make.

/** @import { Control, GoalView } from "api" */

import { html } from "./dom.js";
import { METERS } from "./meters.js";

/**
 * @typedef {object} Form
 * @property {string} title
 * @property {string} advice
 * @property {string} submit
 * @property {(goal: GoalView) => Node[]} fields
 * @property {(form: HTMLFormElement, expectedRevision: number) => Control} control
 */

/**
 * @param {string} label
 * @param {string} text
 */
function textArea(label, text) {
  const attributes = { name: "text", rows: 7, dir: "auto", required: true, "aria-label": label };
  return html("textarea", attributes, text);
}

/** @param {HTMLFormElement} form */
const textOf = (form) => String(new FormData(form).get("text"));

/** @param {GoalView} goal */
function ceilingFields(goal) {
  return Object.values(METERS).map(({ unit, scale, show, ...fields }) => {
    const [used, ceiling] = [goal[fields.used], goal[fields.ceiling]];
    const value = ceiling === undefined ? "" : Number((ceiling / scale).toFixed(6));
    return html(
      "label",
      {},
      html("b", {}, unit),
      html("input", {
        name: fields.ceiling,
        type: "number",
        step: "any",
        placeholder: "no ceiling",
        value,
      }),
      html("small", {}, used === undefined ? "use unknown" : `${show(used)} used`),
    );
  });
}

/**
 * Only what the user changed, so that a ceiling that moved meanwhile is not moved back.
 * @param {HTMLFormElement} form
 */
function changedCeilings(form) {
  const changes = Object.values(METERS).flatMap(({ ceiling, scale }) => {
    const input = /** @type {HTMLInputElement} */ (form.elements.namedItem(ceiling));
    if (input.value === input.defaultValue) return [];
    const amount = scale === 1 ? input.valueAsNumber : Math.round(input.valueAsNumber * scale);
    return [[ceiling, input.value === "" ? null : amount]];
  });
  return Object.fromEntries(changes);
}

/** @type {Record<Exclude<Control["action"], "pause" | "resume">, Form>} */
export const FORMS = {
  say: {
    title: "Message",
    advice: "The agent gets it in a turn of its own.",
    submit: "Send",
    fields: () => [textArea("Message", "")],
    control: (form, expectedRevision) => ({ action: "say", expectedRevision, text: textOf(form) }),
  },
  edit: {
    title: "Edit",
    advice: "A new objective cancels the running turn. What was spent stays spent.",
    submit: "Save",
    fields: (goal) => [textArea("Objective", goal.objective)],
    control: (form, expectedRevision) => ({
      action: "edit",
      expectedRevision,
      objective: textOf(form),
    }),
  },
  budget: {
    title: "Budget",
    advice: "A ceiling counts all that the Goal has used so far. Empty a field to remove it.",
    submit: "Save",
    fields: ceilingFields,
    control: (form, expectedRevision) => ({
      action: "budget",
      expectedRevision,
      ...changedCeilings(form),
    }),
  },
  clear: {
    title: "Clear",
    advice: "This ends the Goal for good, and stops its agent. Its history stays under Earlier.",
    submit: "Clear the Goal",
    fields: () => [],
    control: (_, expectedRevision) => ({ action: "clear", expectedRevision }),
  },
};
