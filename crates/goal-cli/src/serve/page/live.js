// What the server last said of the address, kept fresh.

/** @import { Frame, Section } from "page" */

import { here, query } from "./address.js";
import { Refusal, readFrame, readSections } from "./api.js";

/** @typedef {"live" | "locked" | "failing" | "offline"} Connection */

const POLL_MS = 1000;
const HIDDEN_POLL_MS = 10_000;
/** An answer that takes longer leaves what is shown in doubt. */
const OVERDUE_MS = 5000;

/** The address without its filter, on which no screen depends. */
const screenKey = () => query({ ...here(), filter: undefined });

export class Live {
  /** @type {Frame | undefined} */
  frame;
  /** When the frame came. */
  at = 0;
  /** @type {Connection} */
  connection = "live";
  /** What a failing server said. */
  failure = "";
  /** @type {{ id?: string, key?: string, stamp?: string, all: Section[], failure?: string }} */
  sections = { all: [] };
  /** The address that the frame is for. */
  #framed = "";
  #asking = new AbortController();
  /** @type {{ key: string, asking: AbortController } | undefined} */
  #loading;
  #timer = 0;
  #onChange;
  /** @type {Promise<void>} */
  #latest = Promise.resolve();

  /** @param {() => void} onChange */
  constructor(onChange) {
    this.#onChange = onChange;
    document.addEventListener("visibilitychange", () => document.hidden || this.refresh());
  }

  /** Whether the frame is that of the address. */
  get hasFrame() {
    return this.frame !== undefined && this.#framed === screenKey();
  }

  /** Whether both the frame and the sections are those of the address. */
  get hasAll() {
    return this.hasFrame && (!this.frame?.screen || this.sections.key === screenKey());
  }

  /** Whether a section tells of an obstacle, which may go at any time. */
  get showsObstacle() {
    return this.sections.all.some(({ isPassing }) => isPassing);
  }

  /** A control was refused, so the sections may be out of date though their stamp is the same. */
  doubtSections() {
    this.sections.stamp = undefined;
  }

  /** Ends once a request that was made from now on has been answered, or has failed. */
  async refresh() {
    this.#latest = this.#ask();
    for (let awaited; awaited !== this.#latest;) await (awaited = this.#latest);
  }

  async #ask() {
    this.#asking.abort();
    clearTimeout(this.#timer);
    this.#asking = new AbortController();
    const { signal } = this.#asking;
    const began = performance.now();
    const key = screenKey();
    this.#timer = window.setTimeout(() => {
      this.connection = "offline";
      this.#onChange();
    }, OVERDUE_MS);
    try {
      const frame = await readFrame(here(), signal);
      if (signal.aborted) return;
      this.frame = frame;
      this.#framed = key;
      this.at = Date.now();
      this.connection = "live";
      void this.#loadSections();
    } catch (error) {
      if (signal.aborted) return;
      if (error instanceof Refusal) {
        this.connection = error.status === 401 ? "locked" : "failing";
        this.failure = error.message;
      } else this.connection = "offline";
    }
    clearTimeout(this.#timer);
    // A slow answer is followed by a rest as long.
    const rest = Math.min(performance.now() - began, OVERDUE_MS);
    const pause = Math.max(document.hidden ? HIDDEN_POLL_MS : POLL_MS, rest);
    this.#timer = window.setTimeout(() => this.refresh(), pause);
    this.#onChange();
  }

  async #loadSections() {
    const screen = this.frame?.screen;
    const key = screenKey();
    if (!screen || this.#loading?.key === key) return;
    this.#loading?.asking.abort();
    this.#loading = undefined;
    const isFresh = this.sections.key === key && this.sections.stamp === screen.stamp;
    if (isFresh && !this.showsObstacle) return;
    const asking = new AbortController();
    this.#loading = { key, asking };
    const { id, stamp } = screen;
    try {
      const all = await readSections(here(), asking.signal);
      if (!asking.signal.aborted) this.sections = { id, key, stamp, all };
    } catch (error) {
      if (error instanceof Refusal && error.status !== 401 && !asking.signal.aborted) {
        this.sections = { id, key, all: [], failure: error.message };
      }
    }
    if (this.#loading?.asking === asking) this.#loading = undefined;
    this.#onChange();
  }
}
