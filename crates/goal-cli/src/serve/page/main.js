// Holds what the page knows, keeps it fresh, and draws it.

/** @import { DetailView } from "api" */
/** @import { Shown } from "./detail.js" */
/** @import { Row } from "./standing.js" */

import { Refusal, keepToken, listGoals, readGoal } from "./api.js";
import { Chart } from "./chart.js";
import { Controls } from "./controls.js";
import { detailView } from "./detail.js";
import { byId, html, onCommand, update } from "./dom.js";
import { capital } from "./format.js";
import { listenForKeys } from "./keys.js";
import { arrange, listView, tally } from "./list.js";
import { connectionOf, missingView, noticesView, welcomeView } from "./notices.js";
import { groupOf, hasGoal } from "./standing.js";
import { Story } from "./story.js";
import { checksView, timelineView } from "./timeline.js";
import { foldTurns } from "./turns.js";

const POLL_MS = 2000;
/** How soon the state is read again after an event. */
const SOON_MS = 150;
/** A card's padding and border on both sides. */
const CARD_INSET = 34;
const narrow = matchMedia("(max-width: 52rem)");
const filter = /** @type {HTMLInputElement} */ (byId("filter"));

/** @type {Row[] | undefined} */
let rows;
/** @type {string[]} */
let problems = [];
/** @type {unknown} */
let failure;
/** @type {{ id: string, story: Story, shown?: Shown, missing?: string } | undefined} */
let selection;
let isStale = false;
let isDrawDue = false;

const chart = new Chart(redraw);
const controls = new Controls(
  () => selection?.shown,
  (answer) => {
    if (answer) show(answer);
    changed();
  },
);

function redraw() {
  if (isDrawDue) return;
  isDrawDue = true;
  requestAnimationFrame(() => {
    isDrawDue = false;
    draw();
  });
}

function changed() {
  isStale = true;
  redraw();
}

function draw() {
  const connection = connectionOf(failure);
  document.body.dataset["connection"] = connection;
  document.body.dataset["view"] = !rows?.length ? "blank" : selection ? "goal" : "list";
  update(byId("connection"), capital(connection));
  update(byId("notices"), noticesView(failure, problems));
  if (!rows) return;
  update(byId("tally"), tally(rows));
  update(byId("list"), listView(rows, filter.value, selection?.id));
  update(byId("detail"), rows.length > 0 ? selectionView() : welcomeView());
}

function selectionView() {
  if (selection?.missing) return missingView(selection.missing);
  if (!selection?.shown) return null;
  const { id, shown, story } = selection;
  const width = (document.getElementById("heading") ?? byId("detail")).clientWidth - CARD_INSET;
  return html(
    "article",
    { id: `detail-${id}` },
    detailView(shown, controls.view(shown)),
    chart.view(foldTurns(story.marks.values()), width),
    checksView(story.events),
    timelineView(story),
  );
}

/** @param {DetailView} detail */
function show(detail) {
  if (!hasGoal(detail) || detail.goal.goalId !== selection?.id) return;
  selection = { id: selection.id, story: selection.story, shown: detail };
}

/** Shows the Goal that the address names; where there is room, by default the most pressing. */
function select() {
  const first = narrow.matches ? undefined : rows?.[0];
  if (!location.hash && first) history.replaceState(null, "", `#${first.goal.goalId}`);
  const id = location.hash.slice(1);
  if (id === (selection?.id ?? "")) return;
  selection?.story.stop();
  const shown = rows?.find(({ goal }) => goal.goalId === id);
  selection = id ? { id, story: new Story(id, changed), ...(shown && { shown }) } : undefined;
  if (!document.hidden) selection?.story.start();
  byId("detail").scrollTo(0, 0);
  changed();
}

async function refresh() {
  try {
    const list = await listGoals();
    rows = arrange(list.goals.filter(hasGoal));
    problems = list.problems;
    const waiting = rows.filter((row) => groupOf(row) === "attention").length;
    document.title = waiting > 0 ? `(${waiting}) goal` : "goal";
    select();
    await refreshSelection();
    failure = undefined;
  } catch (error) {
    failure = error;
  }
  redraw();
}

async function refreshSelection() {
  const asked = selection;
  if (!asked) return;
  try {
    const detail = await readGoal(asked.id);
    // A control's answer that came meanwhile is newer.
    if (selection === asked) show(detail);
  } catch (error) {
    if (!(error instanceof Refusal) || error.status === 401) throw error;
    asked.missing = error.message;
  }
}

/** One refresh at a time, and a slow one is followed by a rest as long. */
async function keepFresh() {
  const sleep = (/** @type {number} */ ms) => new Promise((resolve) => setTimeout(resolve, ms));
  for (;;) {
    const began = performance.now();
    isStale = false;
    await refresh();
    await sleep(Math.min(POLL_MS, performance.now() - began));
    do await sleep(SOON_MS);
    while (!isStale && performance.now() - began < POLL_MS);
  }
}

keepToken();
listenForKeys();
filter.addEventListener("input", redraw);
addEventListener("hashchange", select);
// A browser allows few connections to one server, so a tab that nobody sees gives up its own.
document.addEventListener("visibilitychange", () => {
  if (document.hidden) selection?.story.stop();
  else selection?.story.start();
});
onCommand("earlier", () => selection?.story.showEarlier());
onCommand("copy", async (text, button) => {
  await navigator.clipboard.writeText(text);
  // The next drawing puts the label back.
  button.textContent = "Copied";
});
void keepFresh();
