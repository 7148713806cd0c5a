// An ACP agent that answers with frames which Claude Code's adapter really sent, against a scripted
// model. It waits where the real one waited for a permission.

import fs from "node:fs";
import { createInterface } from "node:readline";

/** @typedef {{ id?: number, method?: string, params?: { sessionId?: string }, result?: { stopReason?: string, sessionId?: string } }} Frame */

const lines = fs
  .readFileSync(new URL("replay.jsonl", import.meta.url), "utf8")
  .trim()
  .split("\n");
/** @type {Frame[]} */
const frames = lines.map((line) => JSON.parse(line));
const sessionId = frames.find(({ params }) => params?.sessionId)?.params?.sessionId;
const unsent = [...frames];
const send = (/** @type {Frame} */ frame) =>
  console.log(JSON.stringify({ jsonrpc: "2.0", ...frame }));

/** @param {number | undefined} id The prompt's. */
function* turn(id) {
  for (let frame; (frame = unsent.shift());) {
    if (frame.result?.stopReason) return send({ id, result: frame.result });
    if (!frame.method) continue;
    send(frame);
    if (frame.id !== undefined) yield;
  }
}

/** @type {Generator<void> | undefined} */
let running;
for await (const line of createInterface(process.stdin)) {
  const { id, method } = /** @type {Frame} */ (JSON.parse(line));
  if (method === "session/prompt") running = turn(id);
  if (!method || method === "session/prompt") running?.next();
  else if (id !== undefined)
    send({ id, result: method === "initialize" ? frames[0]?.result : { sessionId } });
}
