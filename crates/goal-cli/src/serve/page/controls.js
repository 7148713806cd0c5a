// Offers the controls that the server names, and sends them. Whatever goes wrong, typed text stays.

/** @import { Action, Form, Offer, Receipt, Screen, Submission } from "page" */
/** @import { Live } from "./live.js" */
/** @import { Notices } from "./notices.js" */

import { go, here } from "./address.js";
import { Refusal, submit } from "./api.js";
import { byId, html, onCommand } from "./dom.js";
import { draftsOf, keepDraft } from "./drafts.js";
import { drawForm } from "./form.js";
import { capital } from "./format.js";
import { button, prose } from "./parts.js";

/** @typedef {{ id: string, action: Action, label: string, form: Form, receipt?: Receipt }} Open */

/** A button that has just taken another's place ignores the clicks that were meant for that. */
const SETTLE_MS = 800;
const OFFLINE = "The server is out of reach, so this cannot be sent now. What you typed is kept.";
const UNANSWERED = "The server did not answer. Once it is back, see whether this arrived.";

/** A refusal holds for as long as this stays the same. */
const situation = (/** @type {Screen} */ { id, standing, obstacle, controls }) =>
  JSON.stringify([id, standing.badge, obstacle, controls.map(({ action }) => action)]);

export class Controls {
  #dialog = /** @type {HTMLDialogElement} */ (byId("dialog"));
  #form = /** @type {HTMLFormElement} */ (byId("form"));
  /** @type {Open | undefined} */
  #open;
  /** The Goals for which a control is under way. */
  #sending = /** @type {Set<string>} */ (new Set());
  /** @type {{ text: string, situation: string } | undefined} */
  #refusal;
  /** @type {{ id: string, action: Action | undefined, isSettling: boolean } | undefined} */
  #toggle;
  /** @type {Live} */
  #live;
  /** @type {Notices} */
  #notices;
  /** @type {() => void} */
  #onChange;

  /**
   * @param {Live} live
   * @param {Notices} notices
   * @param {() => void} onChange
   */
  constructor(live, notices, onChange) {
    this.#live = live;
    this.#notices = notices;
    this.#onChange = onChange;
    onCommand("control", (action) => this.#choose(action));
    onCommand("act", (submission) => this.#act(JSON.parse(submission)));
    onCommand("close", () => this.#dialog.close());
    onCommand("discard", (action) => this.#discard(/** @type {Action | ""} */ (action)));
    this.#dialog.addEventListener("close", () => {
      if (!this.#dialog.open) this.#open = undefined;
      onChange();
    });
    this.#form.addEventListener("input", ({ target }) =>
      this.#type(/** @type {HTMLInputElement} */ (target)),
    );
    this.#form.addEventListener("keydown", ({ key, ctrlKey, metaKey }) => {
      if (key === "Enter" && (ctrlKey || metaKey)) this.#form.requestSubmit();
    });
    this.#form.addEventListener("submit", (event) => {
      event.preventDefault();
      void this.#sendForm(event.submitter?.id);
    });
  }

  /** The screen that the address names, once it has come. */
  get #screen() {
    const screen = this.#live.frame?.screen;
    return screen?.id === here().id ? screen : undefined;
  }

  get canAct() {
    const screen = this.#screen;
    return this.#live.connection === "live" && !!screen && !this.#sending.has(screen.id);
  }

  /** The address has changed, and a form must not stay open over another Goal. */
  leave() {
    this.#refusal = undefined;
    this.#open = undefined;
    this.#dialog.close();
  }

  /** @param {Screen} screen */
  view(screen) {
    // A section that tells of the obstacle takes over, since it learns when that has gone.
    if (this.#refusal?.situation !== situation(screen) || this.#live.showsObstacle) {
      this.#refusal = undefined;
    }
    const isSettling = this.#isSettling(screen);
    const drafts = draftsOf(screen.id);
    const control = (/** @type {Offer} */ { action, label, form }) =>
      button("control", action, label, {
        id: form ? action : "toggle",
        class: form ? drafts[action] && "drafted" : "primary",
        title: drafts[action] && "Has a draft that was not sent",
        "aria-disabled": (!this.canAct || (!form && isSettling)) && "true",
      });
    const stranded = Object.entries(drafts).filter(([action]) => !this.#offer(screen, action));
    const trouble = this.#refusal?.text ?? screen.obstacle;
    return [
      screen.controls.length > 0 && html("div", { id: "controls" }, screen.controls.map(control)),
      trouble && html("p", { id: "obstacle", class: "notice", role: "alert" }, trouble),
      ...stranded.map(([action, fields]) =>
        html(
          "div",
          { class: "notice stranded" },
          html("b", {}, "You typed this, and it was never sent:"),
          Object.values(fields).map(({ text }) => prose(text)),
          button("discard", action, "Discard it"),
        ),
      ),
    ];
  }

  drawForm() {
    const open = this.#open;
    const screen = this.#screen;
    if (!open) return;
    const form = screen && this.#offer(screen, open.action)?.form;
    open.form = form ?? open.form;
    const withdrawn = form ? undefined : (screen?.withdrawn ?? this.#live.frame?.missing);
    drawForm({
      ...open,
      receipt: open.receipt,
      typed: draftsOf(open.id)[open.action] ?? {},
      hindrance: this.#live.connection === "live" ? withdrawn : OFFLINE,
      isSending: this.#sending.has(open.id),
    });
  }

  /** @type {(screen: Screen, action: string) => Offer | undefined} */
  #offer = (screen, action) => screen.controls.find((offer) => offer.action === action);

  /** @param {Screen} screen */
  #isSettling({ id, controls }) {
    const action = controls.find(({ form }) => !form)?.action;
    if (this.#toggle?.id !== id) this.#toggle = { id, action, isSettling: false };
    else if (this.#toggle.action !== action) {
      const toggle = { id, action, isSettling: true };
      this.#toggle = toggle;
      setTimeout(() => {
        toggle.isSettling = false;
        this.#onChange();
      }, SETTLE_MS);
    }
    return this.#toggle.isSettling;
  }

  /** @param {string} chosen */
  #choose(chosen) {
    const screen = this.#screen;
    const offer = screen && this.#offer(screen, chosen);
    if (!offer) return;
    const { action, label, form } = offer;
    if (!form) return void this.#act({ action, fields: {}, resume: false });
    this.#open = { id: screen.id, action, label, form };
    this.#form.replaceChildren();
    this.drawForm();
    this.#dialog.showModal();
  }

  /** @param {HTMLInputElement} input */
  #type({ name, value: text }) {
    if (!this.#open) return;
    const { id, action, form } = this.#open;
    const value = form.fields.find((field) => field.name === name)?.value ?? "";
    const { [name]: before, ...others } = draftsOf(id)[action] ?? {};
    const typed = { text, seen: before?.seen ?? value };
    keepDraft(id, action, text === value ? others : { ...others, [name]: typed });
    this.drawForm();
  }

  /** @param {Action | ""} stranded The action of a draft that has no form; empty for the open one. */
  #discard(stranded) {
    const id = here().id;
    const action = stranded || this.#open?.action;
    if (id && action) keepDraft(id, action, {});
    if (this.#open) this.#open.receipt = undefined;
    this.#onChange();
    document.getElementById(`field-${this.#open?.form.fields[0]?.name}`)?.focus();
  }

  /** @param {Submission} submission One that needs no form. */
  async #act(submission) {
    const before = this.#screen;
    if (!before) return;
    const receipt = await this.#send(before.id, submission);
    const screen = this.#screen;
    if (receipt.outcome === "done") return this.#onChange();
    if (screen?.id === before.id && this.#live.connection === "live") {
      this.#refusal = { text: receipt.text, situation: situation(screen) };
    } else
      this.#notices.warn(
        `${capital(submission.action)} of “${before.title}” failed.`,
        receipt.text,
      );
    this.#onChange();
  }

  /** @param {string | undefined} pressed The id of the button. */
  async #sendForm(pressed) {
    if (!this.#open || byId("submit").ariaDisabled) return;
    const { id, action, label, form } = this.#open;
    const fields = draftsOf(id)[action] ?? {};
    this.#open.receipt = undefined;
    const resume = pressed === "and-resume";
    const timing = form.timings.find(({ timing }) => timing === pressed)?.timing;
    const receipt = await this.#send(id, { action, fields, resume, ...(timing && { timing }) });
    const open = this.#open?.id === id && this.#open.action === action ? this.#open : undefined;
    if (receipt.outcome === "done") return this.#onChange();
    if (open) {
      open.receipt = receipt;
      // Now that the other change has been shown, saving again overwrites it.
      if (receipt.outcome === "conflict") {
        const typed = { text: fields[receipt.field]?.text ?? "", seen: receipt.now };
        keepDraft(id, action, { ...fields, [receipt.field]: typed });
      }
    } else {
      const text =
        receipt.outcome === "conflict" ? "It was changed elsewhere meanwhile." : receipt.text;
      this.#notices.warn(
        `${label} for “${form.subject}” failed.`,
        `${text} What you typed is kept.`,
      );
    }
    this.#onChange();
  }

  /**
   * @param {string} id
   * @param {Submission} submission
   * @returns {Promise<Receipt>}
   */
  async #send(id, submission) {
    this.#sending.add(id);
    this.#refusal = undefined;
    this.#onChange();
    try {
      const receipt = await submit(id, submission);
      if (receipt.outcome === "done") {
        keepDraft(id, submission.action, {});
        if (this.#open?.id === id) this.leave();
        if (receipt.to && here().id === id) go(receipt.to, "replace");
        if (receipt.warning) this.#notices.warn(receipt.text, receipt.warning);
        else this.#notices.tell(receipt.text);
      }
      if (receipt.outcome !== "done") this.#live.doubtSections();
      await this.#live.refresh();
      return receipt;
    } catch (error) {
      const text = error instanceof Refusal ? `${capital(error.message)}.` : UNANSWERED;
      return { outcome: "refused", text };
    } finally {
      this.#sending.delete(id);
    }
  }
}
