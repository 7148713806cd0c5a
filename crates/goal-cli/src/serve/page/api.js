// The routes that the page is drawn from.

/** @import { ErrorView } from "api" */
/** @import { Address, Frame, Receipt, Section, Submission } from "page" */

import { query } from "./address.js";
import { accepted, refused, token } from "./token.js";

/** A server that accepts a connection and then says nothing counts as gone. */
const PATIENCE_MS = 60_000;

/** An answer that is not a success. Any other error means that there was no answer. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {ErrorView} body
   */
  constructor(status, body) {
    super(body.hint ? `${body.error}; ${body.hint}` : body.error);
    this.status = status;
  }
}

/**
 * @param {string} path
 * @param {RequestInit} options
 */
async function request(path, { signal, ...options }) {
  const sent = token;
  const response = await fetch(`/api/page${path}`, {
    ...options,
    signal: AbortSignal.any([AbortSignal.timeout(PATIENCE_MS), ...(signal ? [signal] : [])]),
    headers: { Authorization: `Bearer ${encodeURIComponent(sent)}` },
  });
  if (response.status === 401) refused();
  if (!response.ok) throw new Refusal(response.status, await response.json());
  accepted(sent);
  return response.json();
}

/** @type {(address: Address, signal: AbortSignal) => Promise<Frame>} */
export const readFrame = (address, signal) => request(`?${query(address)}`, { signal });

/** @type {(address: Address, signal: AbortSignal) => Promise<Section[]>} */
export const readSections = (address, signal) => request(`/sections?${query(address)}`, { signal });

/** @type {(id: string, submission: Submission) => Promise<Receipt>} */
export const submit = (id, submission) =>
  request(`/controls/${encodeURIComponent(id)}`, { method: "POST", body: JSON.stringify(submission) });
