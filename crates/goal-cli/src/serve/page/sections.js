// The sections of a tab, by the kind of their content.

/** @import { Content, Line, Note, Row, Section, Tile } from "page" */

import { chartView } from "./chart.js";
import { html } from "./dom.js";
import { filesView } from "./files.js";
import { day, moment, time } from "./format.js";
import { badge, button, link, prose, said } from "./parts.js";

/**
 * @param {Section} section
 * @param {boolean} canAct
 */
export function sectionView({ id, title, aside, content, links, act }, canAct) {
  const off = { id: "act", class: "primary", "aria-disabled": !canAct && "true" };
  return html(
    "section",
    { id, "data-kind": content.kind },
    html("header", {}, html("h2", {}, title), aside && html("small", {}, aside)),
    contentView(id, content),
    (act || links.length > 0) &&
      html(
        "footer",
        { class: "links" },
        act && button("act", JSON.stringify(act.submission), act.label, off),
        links.map((it) => link(it, { id: `${id}-${it.label.replaceAll(" ", "-")}` })),
      ),
  );
}

/**
 * @param {string} id
 * @param {Content} content
 */
function contentView(id, content) {
  switch (content.kind) {
    case "notes":
      return content.notes.map(noteView);
    case "meters":
      return content.tiles.map(tileView);
    case "chart":
      return chartView(id, content.chart);
    case "table":
      return tableView(content.columns, content.rows);
    case "timeline":
      return timelineView(content.lines);
    case "files":
      return filesView(content.files);
  }
}

/** @param {Note} note */
function noteView(note) {
  const { text, isCode, output, isOpen, at } = note;
  const line = [
    note.badge && badge(note.badge),
    isCode ? html("code", {}, text) : prose(text),
    note.link && link(note.link),
    at !== undefined && html("small", {}, moment(at)),
  ];
  if (output === undefined) return html("div", { class: "note" }, line);
  const summary = html("summary", { class: "note" }, line);
  const folding = { open: isOpen, "data-unfolds": isOpen };
  return html("details", folding, summary, html("pre", {}, output));
}

/** @param {Tile} tile */
function tileView({ title, share, used, of, percent, isSpent }) {
  const bar = { value: percent, max: 100, "aria-label": `${title} used` };
  return html(
    "div",
    { class: isSpent ? "meter spent" : "meter" },
    html("h3", {}, title, html("span", {}, share)),
    html("p", {}, html("strong", {}, used), of),
    percent !== undefined && html("progress", bar),
  );
}

/**
 * @param {string[]} columns
 * @param {Row[]} rows
 */
function tableView(columns, rows) {
  const head = columns.map((name) => html("th", { scope: "col" }, name));
  const rowView = (/** @type {Row} */ { name, to, cells, badges, remark }) =>
    html(
      "tr",
      {},
      html("th", { scope: "row" }, to ? link({ label: name, to }, { id: `row-${name}` }) : name),
      cells.map((cell, index) => html("td", { "data-title": columns[index + 1] }, cell)),
      html("td", { class: "remarks" }, badges.map(badge), remark && said("p", remark)),
    );
  const table = [html("thead", {}, html("tr", {}, head)), html("tbody", {}, rows.map(rowView))];
  return html("div", { class: "table" }, html("table", {}, table));
}

/** @param {Line[]} lines */
function timelineView(lines) {
  let lastDay = day(Date.now());
  const items = lines.flatMap((line) => {
    if (line.at === undefined || day(line.at) === lastDay) return lineView(line);
    lastDay = day(line.at);
    return [html("li", { id: `day-${line.id}`, class: "day" }, lastDay), lineView(line)];
  });
  return html("ol", {}, items);
}

/** @param {Line} line */
function lineView({ id, at, actor, tone, headline, excerpt, whole, beginsTurn }) {
  // What follows a colon is someone else's, and may run the other way.
  const [, ours = headline, theirs] = /^(.*?: )(.*)$/s.exec(headline) ?? [];
  const brief = [
    html("span", { class: "headline" }, ours, theirs && said("bdi", theirs)),
    excerpt && said("span", excerpt, { class: "excerpt" }),
  ];
  return html(
    "li",
    { id: `line-${id}`, "data-tone": tone, class: beginsTurn && "begins" },
    html("time", {}, at !== undefined && time(at)),
    html("span", { class: "actor" }, actor),
    whole
      ? html("details", {}, html("summary", {}, brief), html("pre", {}, whole))
      : html("p", {}, brief),
  );
}
