// Figures and names as people read them. Amounts are rounded down, so that an unspent budget never
// reads as spent.

/** @import { Budget } from "api" */

const LOCALE = "en-US";
const compact = new Intl.NumberFormat(LOCALE, {
  notation: "compact",
  maximumFractionDigits: 1,
  roundingMode: "trunc",
});
const dollars = new Intl.NumberFormat(LOCALE, {
  style: "currency",
  currency: "USD",
  roundingMode: "trunc",
});
const clock = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const calendar = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });

/** @param {number} count */
export const whole = (count) => count.toLocaleString(LOCALE, { maximumFractionDigits: 0 });

/** @param {number} count */
export const tokens = (count) => compact.format(count);

/** @param {number} usd */
export const money = (usd) => (usd > 0 && usd < 0.01 ? "<$0.01" : dollars.format(usd));

/** @param {number} ms */
export function duration(ms) {
  const [seconds, minutes, hours] = [ms / 1e3, ms / 60e3, ms / 3600e3];
  if (ms > 0 && ms < 100) return `${Math.ceil(ms)}ms`;
  if (seconds < 10) return `${Math.floor(seconds * 10) / 10}s`;
  if (minutes < 1) return `${Math.floor(seconds)}s`;
  if (minutes < 10 && seconds % 60 >= 1)
    return `${Math.floor(minutes)}m ${Math.floor(seconds % 60)}s`;
  if (hours < 1) return `${Math.floor(minutes)}m`;
  return `${Math.floor(hours)}h${minutes % 60 < 1 ? "" : ` ${Math.floor(minutes % 60)}m`}`;
}

/**
 * A ceiling as an event gives it, in its budget's smallest unit.
 * @type {Record<Budget, (amount: number) => string>}
 */
export const ceiling = {
  tokens,
  turns: whole,
  time: duration,
  cost: (micros) => money(micros / 1e6),
};

/**
 * @param {number} count
 * @param {string} noun
 */
export const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number} at */
export function ago(at) {
  const minutes = Math.floor((Date.now() - at) / 60e3);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes}m ago`;
  return minutes < 24 * 60 ? `${Math.floor(minutes / 60)}h ago` : day(at);
}

/** @param {number} at */
export const time = (at) => clock.format(at);

/** @param {number} at */
export const day = (at) => calendar.format(at);

/** @param {string} text */
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/**
 * Any kind or status in words, so that a new one needs no change here.
 * @param {string} kind
 */
export const words = (kind) => kind.replaceAll("_", " ");

/**
 * The start of a text, on one line.
 * @param {string} text
 * @param {number} length
 */
export function brief(text, length = 200) {
  const start = text.slice(0, length).replace(/[\ud800-\udbff]$/, "");
  return start.replace(/\s+/g, " ").trim() + (text.length > length ? "…" : "");
}

/**
 * Those of `parts` that there are, in a row.
 * @param {...(string | false | undefined)} parts
 */
export const row = (...parts) => parts.filter(Boolean).join(" · ");

/**
 * What was spent, leaving out what is unknown.
 * @param {number | undefined} tokenCount
 * @param {number | undefined} usd
 */
export function spend(tokenCount, usd) {
  return row(
    tokenCount !== undefined && `${tokens(tokenCount)} tokens`,
    usd !== undefined && money(usd),
  );
}
