// The filter. One search is one entry of the browser's history, however many keys it takes.

/** @import { Live } from "./live.js" */
import { go, here } from "./address.js";
import { byId } from "./dom.js";

/**
 * @param {Live} live
 * @param {(how: "push" | "replace") => void} openFirst
 */
export function listenToFilter(live, openFirst) {
  const filter = /** @type {HTMLInputElement} */ (byId("filter"));
  let isSearching = false;
  const how = () => (isSearching ? "replace" : "push");

  filter.addEventListener("input", () => {
    go({ ...here(), filter: filter.value }, how());
    isSearching = true;
  });
  filter.addEventListener("blur", () => (isSearching = false));
  addEventListener("popstate", () => (isSearching = false));

  filter.addEventListener("keydown", async (event) => {
    if (event.isComposing) return;
    if (event.key === "Escape") {
      // The browser would empty the field, and keep the focus in it.
      event.preventDefault();
      filter.blur();
    } else if (event.key === "Enter") {
      const chosen = how();
      await live.refresh();
      openFirst(chosen);
    }
  });
}
