// `replay.js CASE`: an ACP agent that answers with the frames which Claude Code's adapter really
// sent, against a scripted model. It waits where the real one waited for a permission or a message.

import fs from "node:fs";
import { createInterface } from "node:readline";

/**
 * A frame, or a note of the recording. One with an id waited for the other side.
 * @typedef {{ id?: number, method?: string, answers?: string, result?: unknown, error?: unknown }} Line
 */

const RECORDINGS = "../../crates/goal-cli/tests/fixtures/agents/claude-agent-acp.txt";
/** The recorded limit has long been reset, so its reset is put this far ahead. */
const RESET_SECONDS = 2 * 60 * 60;

const cases = fs.readFileSync(new URL(RECORDINGS, import.meta.url), "utf8").split(/^# /m);
const recording = cases.find((it) => it.startsWith(`${process.argv[2]}\n`)) ?? "";
/** @type {Line[]} */
const lines = recording
  .replace(/(?<="resetsAt":)\d+/g, String(Math.floor(Date.now() / 1000) + RESET_SECONDS))
  .trim()
  .split("\n")
  .slice(1)
  .map((line) => JSON.parse(line));
const unsent = [...lines];
const send = (/** @type {Line} */ frame) =>
  console.log(JSON.stringify({ jsonrpc: "2.0", ...frame }));

/** @param {number | undefined} id The prompt's. */
function* turn(id) {
  for (let line; (line = unsent.shift());) {
    if (line.answers === "session/prompt") return send({ id, result: line.result, error: line.error });
    if (line.method) send(line);
    if (line.id !== undefined) yield;
  }
}

/** @type {Generator<void> | undefined} */
let running;
for await (const text of createInterface(process.stdin)) {
  const { id, method } = /** @type {Line} */ (JSON.parse(text));
  if (method === "session/prompt") running = turn(id);
  else if (method && id !== undefined)
    send({ id, result: lines.find(({ answers }) => answers === method)?.result ?? {} });
  if ([undefined, "session/prompt", "_session/steering"].includes(method)) running?.next();
}
