// What depends on the reader's browser: their clock, their calendar, and how a script runs.

const seconds = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const calendar = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });
/** The last moment that a date can hold. */
const LAST = 8.64e15;
const RIGHT_TO_LEFT = /[\p{sc=Arab}\p{sc=Hebr}\p{sc=Syrc}\p{sc=Thaa}\p{sc=Nkoo}\p{sc=Adlm}]/u;

/** @param {number} at */
export const time = (at) => seconds.format(Math.min(at, LAST));

/** @param {number} at */
export const day = (at) => calendar.format(Math.min(at, LAST));

/**
 * With its day, unless that is today.
 * @param {number} at
 */
export const moment = (at) => (day(at) === day(Date.now()) ? time(at) : `${day(at)}, ${time(at)}`);

/** @param {string} text */
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/**
 * The direction in which most of the text's first words run.
 * A browser goes by the first letter, which may be a file name's.
 * @param {string} text
 */
export function direction(text) {
  const words = text.slice(0, 400).match(/\p{L}\S*/gu) ?? [];
  const fromRight = words.filter((word) => RIGHT_TO_LEFT.test(word)).length;
  if (fromRight === 0) return "ltr";
  return 2 * fromRight >= words.length ? "rtl" : "auto";
}
