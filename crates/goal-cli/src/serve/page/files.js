// Changed files, each with its diff.

/** @import { FileEntry, DiffLine } from "page" */

import { html } from "./dom.js";
import { badge, link } from "./parts.js";

const SIGNS = { hunk: "", same: " ", added: "+", removed: "−" };

/** @param {FileEntry[]} files */
export const filesView = (files) => files.map(fileView);

/** @param {FileEntry} file */
function fileView(file) {
  const { path, insertions, deletions, note, lines, isOpen } = file;
  const key = encodeURIComponent(path);
  const heading = [
    badge(file.badge),
    html("code", {}, path),
    note && html("small", {}, note),
    file.link && link(file.link, { id: `show-${key}` }),
    insertions > 0 && html("ins", {}, `+${insertions}`),
    deletions > 0 && html("del", {}, `−${deletions}`),
  ];
  if (lines.length === 0) return html("div", { class: "file" }, html("p", {}, heading));
  return html(
    "details",
    { id: `file-${key}`, class: "file", open: isOpen },
    html("summary", {}, heading),
    html("table", { class: "diff" }, html("tbody", {}, lines.map(lineView))),
  );
}

/** @param {DiffLine} line */
function lineView({ kind, old, new: now, text }) {
  // Numbers and signs are drawn by the style sheet, so that a selection copies only the text.
  return html(
    "tr",
    { class: kind },
    html("td", { "data-mark": old }),
    html("td", { "data-mark": now }),
    html("td", { "data-mark": SIGNS[kind] }),
    html("td", {}, text),
  );
}
