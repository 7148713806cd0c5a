// A chart by turn. The server scales it; the reader chooses a measure, and points at a column.

/** @import { Chart, Column, Mark, Measure } from "page" */

import { href } from "./address.js";
import { html, onCommand, svg } from "./dom.js";
import { button } from "./parts.js";

const TOP = 16;
const BASE = 126;
const HEIGHT = 160;
/** With fewer columns, they grow no wider. */
const FEWEST_SLOTS = 14;
const MOST_LABELS = 7;
/** @type {Record<Mark, string>} */
const GLYPHS = { rejected: "✕", cut: "■", quiet: "●", best: "★", undone: "↩" };

/** By chart, the name of the measure that was chosen. */
const measures = /** @type {Map<string, string>} */ (new Map());
/** By chart, the column that is pointed at. */
const cursors = /** @type {Map<string, number>} */ (new Map());

/** @param {() => void} onChange */
export function listenToCharts(onChange) {
  /** @param {Event} event */
  const plotOf = ({ target }) =>
    target instanceof HTMLElement && target.matches(".plot") ? target : undefined;
  /** @type {(plot: HTMLElement, column: number) => void} */
  const pointAt = (plot, column) => {
    const inRange = Math.max(0, Math.min(Number(plot.ariaValueMax), column));
    if (inRange === Number(plot.ariaValueNow)) return;
    cursors.set(plot.id, inRange);
    onChange();
  };
  const open = (/** @type {HTMLElement} */ plot) =>
    plot.closest("section")?.querySelector("a")?.click();
  onCommand("measure", (name, button) => {
    measures.set(button.closest("section")?.id ?? "", name);
    onChange();
  });
  for (const type of /** @type {const} */ (["pointermove", "pointerdown"])) {
    document.addEventListener(type, (event) => {
      const plot = plotOf(event);
      if (!plot) return;
      const slots = Math.max(FEWEST_SLOTS, Number(plot.ariaValueMax) + 1);
      pointAt(plot, Math.floor((event.offsetX / plot.clientWidth) * slots));
    });
  }
  document.addEventListener("pointerup", (event) => {
    const plot = plotOf(event);
    // A finger has no other way to point.
    if (plot && event.pointerType === "mouse" && event.button === 0) open(plot);
  });
  document.addEventListener("keydown", (event) => {
    const plot = plotOf(event);
    if (!plot || event.altKey) return;
    if (event.key === "Enter") return open(plot);
    const at = Number(plot.ariaValueNow);
    const column = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: Infinity }[event.key];
    if (column === undefined) return;
    event.preventDefault();
    pointAt(plot, column);
  });
}

/**
 * @param {string} id
 * @param {Chart} chart
 */
export function chartView(id, chart) {
  const { columns, legend } = chart;
  const measure = chart.measures.find(({ name }) => name === measures.get(id)) ?? chart.measures[0];
  const plotId = `plot-${id}-${columns[0]?.to.id}`;
  const cursor = Math.min(cursors.get(plotId) ?? Infinity, columns.length - 1);
  const pointed = columns[cursor];
  if (!measure || !pointed) return [];
  const choice = (/** @type {Measure} */ { name }) =>
    button("measure", name, name, { "aria-pressed": String(name === measure.name) });
  const slider = {
    role: "slider",
    tabindex: 0,
    "aria-label": `${measure.name} by turn`,
    "aria-valuemin": 0,
    "aria-valuemax": columns.length - 1,
    "aria-valuenow": cursor,
    "aria-valuetext": pointed.reading,
  };
  const keys = legend.map(({ mark, label }) =>
    html("span", {}, html("i", { "data-mark": mark }, GLYPHS[mark]), label),
  );
  return [
    chart.measures.length > 1 && html("div", { class: "choices" }, chart.measures.map(choice)),
    html("div", { id: plotId, class: "plot", ...slider }, plot(chart, measure, cursor)),
    html(
      "footer",
      {},
      html("a", { class: "reading", href: href(pointed.to) }, pointed.reading),
      html("p", { class: "legend" }, keys),
    ),
  ];
}

/**
 * @param {Chart} chart
 * @param {Measure} measure
 * @param {number} cursor
 */
function plot({ columns, style }, { scale, heights }, cursor) {
  const slots = Math.max(FEWEST_SLOTS, columns.length);
  const across = (/** @type {number} */ slot) => `${(100 * slot) / slots}%`;
  const up = (/** @type {number} */ share) => BASE - share * (BASE - TOP);
  const labelEvery = Math.ceil(slots / MOST_LABELS);
  const rules = scale.flatMap((label, index) => {
    const y = up(index / (scale.length - 1));
    return [
      svg("line", { class: "rule", x1: 0, x2: "100%", y1: y, y2: y }),
      svg("text", { class: "scale", x: -8, y: y + 4 }, label),
    ];
  });
  /** @type {(column: Column, index: number) => (Node | false | undefined)[]} */
  const columnView = ({ label, mark, stop }, index) => {
    const share = heights[index];
    const middle = across(index + 0.5);
    const right = across(index + 1);
    const look = { "data-mark": mark, "data-pointed": index === cursor };
    const y = Math.min(up(share ?? 0), BASE - 2);
    const bar = { x: across(index + 0.1), y, width: across(0.8), height: BASE - y, rx: 1.5 };
    return [
      typeof share === "number" &&
        (style === "bars"
          ? svg("rect", { class: "bar", ...look, ...bar })
          : svg("circle", { class: "bar", ...look, cx: middle, cy: up(share), r: 4.5 })),
      mark &&
        svg("text", { class: "mark", "data-mark": mark, x: middle, y: BASE + 14 }, GLYPHS[mark]),
      stop &&
        svg("line", { class: "stop", "data-tone": stop, x1: right, x2: right, y1: 6, y2: BASE }),
      index % labelEvery === 0 && svg("text", { class: "number", x: middle, y: HEIGHT - 4 }, label),
    ];
  };
  return svg("svg", { height: HEIGHT, "aria-hidden": "true" }, rules, columns.flatMap(columnView));
}
