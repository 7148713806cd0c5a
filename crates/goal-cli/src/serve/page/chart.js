// Spend by turn. Where turns outnumber the pixels, a column stands for several.

/** @import { Turn } from "./turns.js" */

import { html, onCommand, section, svg } from "./dom.js";
import { capital, counted, duration, row, spend, whole, words } from "./format.js";
import { METERS } from "./meters.js";
import { kindOf } from "./standing.js";

const MEASURES = /** @type {const} */ (["tokens", "cost", "time"]);
/** @typedef {(typeof MEASURES)[number]} Measure */

const [TOP, BASE, HEIGHT, LEFT, RIGHT] = [16, 126, 156, 52, 8];
const [NARROWEST, WIDEST, LABEL_WIDTH] = [4, 56, 56];

export class Chart {
  /** @type {string | undefined} */
  #chosen;
  /**
   * The column that is pointed at, or else the last.
   * @type {number | undefined}
   */
  #cursor;
  #columnCount = 0;
  #pitch = 1;

  /** @param {() => void} onChange */
  constructor(onChange) {
    const isOnPlot = (/** @type {Event} */ { target }) =>
      target instanceof Element && target.id === "plot";
    const pointAt = (/** @type {number} */ column) => {
      this.#cursor = Math.max(0, Math.min(this.#columnCount - 1, column));
      onChange();
    };
    onCommand("measure", (measure) => {
      this.#chosen = measure;
      onChange();
    });
    for (const type of /** @type {const} */ (["pointermove", "pointerdown"])) {
      document.addEventListener(type, (event) => {
        if (isOnPlot(event)) pointAt(Math.floor((event.offsetX - LEFT) / this.#pitch));
      });
    }
    document.addEventListener("keydown", (event) => {
      const at = this.#cursor ?? this.#columnCount - 1;
      const column = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: Infinity }[event.key];
      if (!isOnPlot(event) || column === undefined) return;
      event.preventDefault();
      pointAt(column);
    });
    addEventListener("hashchange", () => (this.#cursor = undefined));
    addEventListener("resize", onChange);
  }

  /**
   * @param {Turn[]} turns
   * @param {number} width
   */
  view(turns, width) {
    if (turns.length === 0) return null;
    const known = MEASURES.filter((measure) => total(turns, measure) !== undefined);
    const measure = known.find((name) => name === this.#chosen) ?? known[0] ?? "time";
    const room = Math.max(NARROWEST, width - LEFT - RIGHT);
    const size = Math.ceil(turns.length / Math.floor(room / NARROWEST));
    const columns = [...Map.groupBy(turns, (_, index) => Math.floor(index / size)).values()];
    this.#columnCount = columns.length;
    this.#pitch = Math.min(WIDEST, room / columns.length);
    const cursor = Math.min(this.#cursor ?? Infinity, columns.length - 1);
    const reading = describe(columns[cursor] ?? []);
    const title = `${capital(measure)} by turn`;
    const choice = (/** @type {Measure} */ name) =>
      html(
        "button",
        { "data-command": "measure", value: name, "aria-pressed": String(name === measure) },
        capital(name),
      );
    return section(
      "chart",
      size > 1 ? `${title}, averaged over ${counted(size, "turn")}` : title,
      known.length > 1 && html("div", { class: "choices" }, known.map(choice)),
      html(
        "div",
        {
          id: "plot",
          role: "slider",
          tabindex: 0,
          "aria-label": title,
          "aria-valuemin": 0,
          "aria-valuemax": columns.length - 1,
          "aria-valuenow": cursor,
          "aria-valuetext": reading,
        },
        plot(columns, measure, { width, pitch: this.#pitch, cursor }),
      ),
      html(
        "footer",
        {},
        html("p", { id: "reading" }, reading),
        html(
          "p",
          { class: "legend" },
          html("span", { class: "quiet" }, "quiet turn"),
          html("span", { class: "stop" }, "stop"),
        ),
      ),
    );
  }
}

/**
 * @param {Turn[]} turns
 * @param {Measure} measure
 */
function total(turns, measure) {
  const amounts = turns.flatMap((turn) => turn[measure] ?? []);
  return amounts.length > 0 ? amounts.reduce((sum, amount) => sum + amount) : undefined;
}

/**
 * @param {Turn[][]} columns
 * @param {Measure} measure
 * @param {{ width: number, pitch: number, cursor: number }} layout
 */
function plot(columns, measure, { width, pitch, cursor }) {
  const heights = columns.map((turns) => (total(turns, measure) ?? 0) / turns.length);
  const highest = roundUp(Math.max(...heights), measure);
  const gap = Math.max(1, pitch / 5);
  const labelEvery = Math.ceil(LABEL_WIDTH / pitch);
  const rule = (/** @type {number} */ share) => {
    const y = BASE - share * (BASE - TOP);
    return [
      svg("line", { class: "rule", x1: LEFT, x2: width, y1: y, y2: y }),
      svg("text", { class: "scale", x: LEFT - 8, y: y + 4 }, METERS[measure].show(highest * share)),
    ];
  };
  const column = (/** @type {Turn[]} */ turns, /** @type {number} */ index) => {
    const left = LEFT + index * pitch;
    const [middle, right] = [left + pitch / 2, left + pitch];
    const height = Math.max(2, ((heights[index] ?? 0) / (highest || 1)) * (BASE - TOP));
    const stop = turns.flatMap((turn) => turn.stops).at(-1);
    return [
      svg("rect", {
        class: turns.every((turn) => turn.quiet) ? "bar quiet" : "bar",
        "data-pointed": index === cursor,
        x: left + gap / 2,
        y: BASE - height,
        width: pitch - gap,
        height,
        rx: Math.min(2, pitch / 8),
      }),
      turns.some((turn) => turn.quiet) &&
        svg("circle", { class: "quiet", cx: middle, cy: BASE + 7, r: Math.min(3, pitch / 2) }),
      stop &&
        svg("path", {
          class: "stop",
          "data-tone": stop.status,
          d: `M${right} ${BASE}V10l-4-8h8l-4 8`,
        }),
      index % labelEvery === 0 &&
        svg("text", { class: "number", x: middle, y: HEIGHT - 4 }, whole(turns[0]?.number ?? 0)),
    ];
  };
  const rules = (highest > 0 ? [0, 0.5, 1] : [0]).flatMap(rule);
  return svg("svg", { height: HEIGHT, "aria-hidden": "true" }, rules, columns.flatMap(column));
}

/**
 * A top for the scale that is a round figure, and whose half is one too.
 * @param {number} amount
 * @param {Measure} measure
 */
function roundUp(amount, measure) {
  if (amount === 0) return 0;
  const unit = measure === "time" ? ([3600e3, 60e3].find((size) => amount > size) ?? 1) : 1;
  const step = 2 * unit * 10 ** Math.floor(Math.log10(amount / unit / 2));
  return Math.ceil(amount / step) * step;
}

/** @param {Turn[]} turns */
function describe(turns) {
  const [first, last] = [whole(turns[0]?.number ?? 0), whole(turns.at(-1)?.number ?? 0)];
  const time = total(turns, "time");
  const quiet = turns.filter((turn) => turn.quiet).length;
  const stop = turns.flatMap((turn) => turn.stops).at(-1);
  return row(
    first === last ? `Turn ${first}` : `Turns ${first} to ${last}`,
    spend(total(turns, "tokens"), total(turns, "cost")),
    time !== undefined && duration(time),
    quiet > 0 && (turns.length === 1 ? "quiet" : counted(quiet, "quiet turn")),
    stop && `then ${words(stop.status)} (${kindOf(stop)})`,
  );
}
