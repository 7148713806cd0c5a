// One Goal's events, kept up to date across lost connections.

/** @import { NumberedEvent } from "api" */

import { Refusal, openEvents, readTurns } from "./api.js";
import { marksTurns } from "./turns.js";

/** How many events are shown at first, and how many more on each request. */
const PAGE = 300;
const RETRY_MS = 1000;

export class Story {
  /**
   * The latest events, oldest first.
   * @type {NumberedEvent[]}
   */
  events = [];
  /**
   * What the chart is drawn from, by id. It reaches further back than `events`.
   * @type {Map<number, NumberedEvent>}
   */
  marks = new Map();
  /** What keeps the history from being read, other than a lost connection. */
  problem = "";

  #id;
  #onChange;
  #limit = PAGE;
  #hasTurns = false;
  /** @type {number | undefined} */
  #lastId;
  /** @type {AbortController | undefined} */
  #connection;

  /**
   * @param {string} id
   * @param {() => void} onChange
   */
  constructor(id, onChange) {
    this.#id = id;
    this.#onChange = onChange;
  }

  get hasEarlier() {
    return this.events.length >= this.#limit && this.events[0]?.type !== "created";
  }

  /** Goes on from the last event that it has. */
  start() {
    this.stop();
    this.#connection = new AbortController();
    void this.#follow(this.#connection.signal);
  }

  stop() {
    this.#connection?.abort();
  }

  showEarlier() {
    this.#limit += PAGE;
    this.#lastId = undefined;
    this.start();
  }

  /** @param {AbortSignal} signal */
  async #follow(signal) {
    while (!signal.aborted) {
      try {
        const events = await openEvents(
          this.#id,
          { after: this.#lastId, last: this.#limit },
          signal,
        );
        if (!events) return;
        this.problem = "";
        // Asked for once the stream is open, so that no turn falls between the two.
        if (!this.#hasTurns) this.#loadTurns(signal).catch((error) => this.#note(error));
        for await (const event of events) this.#take(event);
      } catch (error) {
        this.#note(error);
        if (error instanceof Refusal && error.status === 400) this.#forget();
      }
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }

  /** @param {AbortSignal} signal */
  async #loadTurns(signal) {
    for (const event of await readTurns(this.#id, signal)) this.marks.set(event.id, event);
    this.#hasTurns = true;
    this.#onChange();
  }

  /** @param {NumberedEvent} event */
  #take(event) {
    this.#lastId = event.id;
    // Earlier events arrive ahead of those already shown, which then come again.
    const before = this.events.findLastIndex(({ id }) => id <= event.id);
    if (this.events[before]?.id !== event.id) this.events.splice(before + 1, 0, event);
    if (this.events.length > this.#limit) this.events.shift();
    if (marksTurns(event)) this.marks.set(event.id, event);
    this.#onChange();
  }

  /** @param {unknown} error */
  #note(error) {
    if (!(error instanceof Refusal && error.status >= 500)) return;
    this.problem = error.message;
    this.#onChange();
  }

  /** A repair has numbered the journal anew. */
  #forget() {
    this.events = [];
    this.marks.clear();
    this.#hasTurns = false;
    this.#lastId = undefined;
  }
}
