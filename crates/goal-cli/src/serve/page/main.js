// Draws what the server says of the address. The page holds no rule, and words nothing of a Goal.

import { arrive, followAddress, go, here } from "./address.js";
import { listenToCharts } from "./chart.js";
import { Controls } from "./controls.js";
import { byId, html, keepingFocus, onCommand, update } from "./dom.js";
import { capital } from "./format.js";
import { listenForKeys } from "./keys.js";
import { listView } from "./list.js";
import { Live } from "./live.js";
import { Notices, missingView, welcomeView } from "./notices.js";
import { headView } from "./screen.js";
import { sectionView } from "./sections.js";

const narrow = matchMedia("(max-width: 52rem)");
const filter = /** @type {HTMLInputElement} */ (byId("filter"));

const live = new Live(draw);
const notices = new Notices(draw);
const controls = new Controls(live, notices, draw);
/** @type {string | undefined} */
let copied;

function draw() {
  const { frame, connection } = live;
  const { id } = here();
  const first = frame?.list.groups[0]?.cards[0];
  // Where there is room, the most pressing Goal is open.
  if (!id && first && live.hasFrame && !narrow.matches) return go({ id: first.id }, "replace");
  document.body.dataset["connection"] = connection;
  document.body.dataset["view"] = !frame?.list.hasGoals ? "blank" : id ? "goal" : "list";
  keepingFocus(() => {
    update(byId("connection"), capital(connection));
    update(byId("notices"), notices.view(live));
    update(byId("toasts"), notices.toasts());
    if (!frame) return;
    document.title = connection === "live" ? frame.list.title : "goal (out of date)";
    update(byId("tally"), frame.list.tally);
    update(byId("list"), listView(frame.list, here()));
    update(byId("detail"), frame.list.hasGoals ? screenView() : welcomeView());
    controls.drawForm();
  });
  if (live.hasAll) arrive();
}

function screenView() {
  const { frame, sections } = live;
  if (!frame?.screen) return frame?.missing && live.hasFrame ? missingView(frame.missing) : null;
  const { screen } = frame;
  const oldSince = live.connection === "live" ? undefined : live.at;
  return html(
    "article",
    // Until the next Goal has come, nothing may be done to the last.
    { id: `screen-${screen.id}`, inert: screen.id !== here().id },
    headView(screen, { controls: controls.view(screen), oldSince, copied }),
    sections.id === screen.id &&
      html(
        "div",
        { id: "sections", "aria-busy": !live.hasAll && "true" },
        sections.failure && html("p", { class: "notice" }, capital(sections.failure)),
        sections.all.map((section) => sectionView(section, controls.canAct && live.hasAll)),
      ),
  );
}

function moved() {
  const wanted = here().filter ?? "";
  if (filter.value !== wanted) filter.value = wanted;
  controls.leave();
  void live.refresh();
  draw();
}

followAddress(moved);
listenForKeys(live);
listenToCharts(draw);
narrow.addEventListener("change", draw);
onCommand("copy", async (text) => {
  try {
    await navigator.clipboard.writeText(text);
    copied = text;
    setTimeout(() => (copied = undefined), 1000);
    draw();
  } catch {
    notices.tell("The browser refused to copy. Select the text and copy it yourself.");
  }
});
moved();
