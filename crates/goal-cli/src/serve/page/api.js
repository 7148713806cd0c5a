// The server's API, and the token that opens it.

/** @import { Control, ErrorView, EventView, DetailView, ListView, NumberedEvent } from "api" */

const TOKEN_KEY = "token";
/** A server that accepts a connection and then says nothing counts as gone. */
const PATIENCE_MS = 30_000;

/** Moves the token out of the address bar, into storage that other tabs and a reload share. */
export function keepToken() {
  const token = new URLSearchParams(location.search).get(TOKEN_KEY);
  if (token === null) return;
  localStorage.setItem(TOKEN_KEY, token);
  history.replaceState(null, "", location.pathname + location.hash);
}

/** An answer that is not a success. Any other error means that there was no answer. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {ErrorView} body
   */
  constructor(status, body) {
    super(body.hint ? `${body.error}; ${body.hint}` : body.error);
    this.status = status;
    this.body = body;
  }
}

/**
 * @param {string} path
 * @param {RequestInit & { headers?: Record<string, string> }} options
 */
async function request(path, options = {}) {
  const token = encodeURIComponent(localStorage.getItem(TOKEN_KEY) ?? "");
  const response = await fetch(`/api/goals${path}`, {
    signal: AbortSignal.timeout(PATIENCE_MS),
    ...options,
    headers: { ...options.headers, Authorization: `Bearer ${token}` },
  });
  if (!response.ok) throw new Refusal(response.status, await response.json());
  return response;
}

/** @param {string} id */
const pathOf = (id) => `/${encodeURIComponent(id)}`;

/** @returns {Promise<ListView>} */
export async function listGoals() {
  return (await request("")).json();
}

/**
 * @param {string} id
 * @returns {Promise<DetailView>}
 */
export async function readGoal(id) {
  return (await request(pathOf(id))).json();
}

/**
 * @param {string} id
 * @param {Control} control
 * @returns {Promise<DetailView>}
 */
export async function sendControl(id, control) {
  const headers = { "Content-Type": "application/json" };
  const body = JSON.stringify(control);
  return (await request(pathOf(id), { method: "POST", headers, body })).json();
}

/**
 * @param {string} id
 * @param {AbortSignal} signal
 * @returns {Promise<NumberedEvent[]>}
 */
export async function readTurns(id, signal) {
  return (await request(`${pathOf(id)}/turns`, { signal })).json();
}

/**
 * Opens a Goal's events: those after the id `after`, or else the `last` few and all later ones.
 * `EventSource` cannot send the token as a header, so this reads the stream itself.
 * @param {string} id
 * @param {{ after: number | undefined, last: number }} from
 * @param {AbortSignal} signal
 * @returns {Promise<AsyncGenerator<NumberedEvent> | null>} Null if there will never be more.
 */
export async function openEvents(id, { after, last }, signal) {
  /** @type {Record<string, string>} */
  const headers = after === undefined ? {} : { "Last-Event-ID": String(after) };
  const { status, body } = await request(`${pathOf(id)}/events?last=${last}`, { headers, signal });
  return status === 204 || !body ? null : parseEvents(body.pipeThrough(new TextDecoderStream()));
}

/**
 * @param {ReadableStream<string>} stream
 * @returns {AsyncGenerator<NumberedEvent>}
 */
async function* parseEvents(stream) {
  const reader = stream.getReader();
  let unfinished = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const blocks = (unfinished + chunk.value).split("\n\n");
    unfinished = blocks.pop() ?? "";
    for (const block of blocks) {
      const [, id, data] = /^id: (\d+)\ndata: (.*)$/s.exec(block) ?? [];
      if (data) yield { .../** @type {EventView} */ (JSON.parse(data)), id: Number(id) };
    }
  }
}
