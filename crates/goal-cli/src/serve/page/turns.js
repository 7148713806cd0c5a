// Folds events into finished turns and the stops between them.

/** @import { NumberedEvent } from "api" */

/** @typedef {Extract<NumberedEvent, { type: "stopped" }>} Stop */
/**
 * @typedef {object} Turn
 * @property {number} number
 * @property {number | undefined} tokens
 * @property {number | undefined} cost
 * @property {number | undefined} time
 * @property {boolean} quiet It was measured, and brought nothing new.
 * @property {Stop[]} stops Those between it and the next.
 */

/** @param {NumberedEvent} event */
export function marksTurns({ type }) {
  return type === "turn_started" || type === "turn_finished" || type === "stopped";
}

/** @param {Iterable<NumberedEvent>} events */
export function foldTurns(events) {
  /** @type {Turn[]} */
  const turns = [];
  let startedAt;
  for (const event of [...events].sort((a, b) => a.id - b.id)) {
    if (event.type === "turn_started") startedAt = event.at;
    if (event.type === "stopped") turns.at(-1)?.stops.push(event);
    if (event.type === "turn_finished") {
      turns.push({
        number: event.turn,
        tokens: event.tokens,
        cost: event.costUsd,
        time: startedAt === undefined ? undefined : Math.max(0, event.at - startedAt),
        quiet: event.progress === 0 && event.kind === "continuation",
        stops: [],
      });
    }
  }
  return turns;
}
