// The form of a control, as the server describes it and with what was typed.

/** @import { Field, Form, Receipt, Stretch } from "page" */
/** @import { Fields } from "./drafts.js" */

import { byId, html, update } from "./dom.js";
import { direction } from "./format.js";
import { button, said } from "./parts.js";

/**
 * @typedef {object} Filling
 * @property {string} label
 * @property {Form} form
 * @property {Fields} typed
 * @property {Receipt | undefined} receipt Why it was last turned down.
 * @property {string | undefined} hindrance Why it cannot be sent now.
 * @property {boolean} isSending
 */

const TAGS = /** @type {const} */ ({ same: "span", removed: "del", added: "ins" });

/** @param {Filling} filling */
export function drawForm({ label, form, typed, receipt, hindrance, isSending }) {
  const off = { "aria-disabled": (isSending || hindrance !== undefined) && "true" };
  const faulty = receipt?.outcome === "done" ? undefined : receipt?.field;
  const textOf = (/** @type {Field} */ { name, value }) => typed[name]?.text ?? value;
  const fieldView = (/** @type {Field} */ field) => {
    const { name, placeholder } = field;
    const common = { id: `field-${name}`, name, placeholder, readonly: isSending };
    const marks = { "aria-label": field.label, "aria-invalid": name === faulty && "true" };
    if (field.isLong) {
      return html("textarea", { ...common, ...marks, rows: 7, dir: direction(textOf(field)) });
    }
    const option = (/** @type {string} */ value) => html("option", { value }, value || placeholder);
    const input =
      field.choices.length > 0
        ? html("select", { ...common, ...marks }, ["", ...field.choices].map(option))
        : html("input", { ...common, ...marks, autocomplete: "off" });
    return html("label", {}, html("b", {}, field.label), input, html("small", {}, field.note));
  };
  update(
    byId("form"),
    html("h2", { id: "dialog-title" }, label),
    html("p", { id: "subject" }, said("b", form.subject), html("small", {}, form.place)),
    html("p", {}, form.advice),
    form.fields.map(fieldView),
    html(
      "div",
      { id: "trouble", role: "alert" },
      hindrance ? html("p", { class: "notice" }, hindrance) : receipt && receiptView(receipt),
    ),
    html(
      "footer",
      {},
      Object.keys(typed).length > 0 &&
        button("discard", "", "Discard the draft", { id: "discard" }),
      button("close", "", "Close", { id: "close" }),
      html("button", { id: "submit", class: "primary", ...off }, form.submit),
      form.andResume && html("button", { id: "and-resume", ...off }, form.andResume),
      form.timings.map(({ label, timing }) => html("button", { id: timing, ...off }, label)),
    ),
  );
  for (const field of form.fields) {
    const input = /** @type {HTMLInputElement} */ (byId(`field-${field.name}`));
    if (input.value !== textOf(field)) input.value = textOf(field);
  }
}

/** @param {Receipt} receipt */
function receiptView(receipt) {
  const stretch = (/** @type {Stretch} */ { change, text }) => html(TAGS[change], {}, text);
  return html(
    "div",
    { class: "notice" },
    receipt.text,
    receipt.outcome === "conflict" &&
      html("blockquote", { class: "prose", dir: "auto" }, receipt.difference.map(stretch)),
  );
}
