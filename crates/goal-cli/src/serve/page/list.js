// The list of Goals.

/** @import { Address, Card, List } from "page" */

import { href } from "./address.js";
import { html } from "./dom.js";
import { moment } from "./format.js";
import { badge, said } from "./parts.js";

/**
 * @param {List} list
 * @param {Address} address
 */
export function listView({ groups, owner }, { id: open, filter }) {
  if (groups.length === 0 && filter) {
    return html("p", { class: "aside" }, `No Goal matches “${filter}”.`);
  }
  return groups.map(({ id, title, count, cards, rest }) =>
    html(
      "section",
      { id: `group-${id}` },
      html("h2", {}, title, html("span", {}, String(count))),
      cards.map((card) => cardView(card, card.id === open || card.id === owner)),
      rest && html("p", { class: "aside" }, rest),
    ),
  );
}

/**
 * @param {Card} card
 * @param {boolean} isOpen
 */
function cardView(card, isOpen) {
  const { id, folder, name, why, until } = card;
  return html(
    "a",
    { id: `goal-${id}`, class: "goal", href: href({ id }), "aria-current": isOpen && "true" },
    html(
      "div",
      { class: "heading" },
      badge(card.badge),
      html("span", { class: "place" }, html("bdi", {}, folder), name && html("b", {}, ` ${name}`)),
      html("span", { class: "age" }, card.age),
    ),
    said("strong", card.title),
    why && said("p", why),
    until !== undefined && html("p", {}, `Until ${moment(until)}`),
    html("small", {}, card.spend),
  );
}
