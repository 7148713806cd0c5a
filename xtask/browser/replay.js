// An ACP agent that answers with frames which Claude Code's adapter really sent, against a scripted
// model. It waits where the real one waited for a permission.

import fs from "node:fs";
import { createInterface } from "node:readline";

/** @typedef {{ id?: number, method?: string, params?: { sessionId?: string }, result?: unknown }} Frame */

const RECORDING = "../../crates/goal-cli/tests/fixtures/agents/claude-agent-acp.txt";

const runs = `\n${fs.readFileSync(new URL(RECORDING, import.meta.url), "utf8")}`.split("\n# ");
const lines = runs.find((run) => run.startsWith("work\n"))?.split("\n") ?? [];
/** @type {Frame[]} */
const frames = lines.filter((line) => line.startsWith("{")).map((line) => JSON.parse(line));
const sessionId = frames.find(({ params }) => params?.sessionId)?.params?.sessionId;
const answers = frames.filter(({ method }) => !method);
const send = (/** @type {Frame} */ frame) =>
  console.log(JSON.stringify({ jsonrpc: "2.0", ...frame }));

/** @param {number | undefined} id The prompt's. */
function* turn(id) {
  for (const frame of frames.filter(({ method }) => method)) {
    send(frame);
    if (frame.id !== undefined) yield;
  }
  send({ id, result: answers.at(-1)?.result });
}

/** @type {Generator<void> | undefined} */
let running;
for await (const line of createInterface(process.stdin)) {
  const { id, method } = /** @type {Frame} */ (JSON.parse(line));
  if (method === "session/prompt") running = turn(id);
  if (!method || method === "session/prompt") running?.next();
  else if (id !== undefined)
    send({ id, result: method === "initialize" ? answers[0]?.result : { sessionId } });
}
