// Builds and updates elements. A string only ever becomes a text node, never markup.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | undefined>} Attributes */

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {(Child | Child[])[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined && value !== false) {
      element.setAttribute(name, value === true ? "" : String(value));
    }
  }
  for (const child of children.flat()) if (child) element.append(child);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {...(Child | Child[])} children
 */
export function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Attributes} attributes
 * @param {...(Child | Child[])} children
 */
export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * Runs `draw`, after which what had the focus has it again, though it has moved or been made anew.
 * @param {() => void} draw
 */
export function keepingFocus(draw) {
  const before = document.activeElement;
  draw();
  if (!before || before === document.body || document.activeElement !== document.body) return;
  const successor = document.getElementById(before.id) ?? (before.isConnected ? before : null);
  if (successor instanceof HTMLElement) successor.focus();
  else byId("detail").focus({ preventScroll: true });
}

/**
 * Gives `parent` these children while keeping every node that can stay, so that focus, selection,
 * scrolling and open details survive a live update. An `id` ties a node to its successor.
 * @param {Element} parent
 * @param {...(Child | Child[])} children
 */
export function update(parent, ...children) {
  adopt(parent, html("div", {}, ...children));
}

/** @param {Node} node */
const identity = (node) => `${node.nodeName}#${node instanceof Element ? node.id : ""}`;

/**
 * @param {Element} parent
 * @param {Element} model
 */
function adopt(parent, model) {
  const spare = Map.groupBy([...parent.childNodes].reverse(), identity);
  const nodes = [...model.childNodes].map((wanted) => {
    const kept = spare.get(identity(wanted))?.pop();
    if (kept && !kept.isEqualNode(wanted)) conform(kept, wanted);
    return kept ?? wanted;
  });
  for (const node of [...spare.values()].flat()) node.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/**
 * @param {Node} node
 * @param {Node} model
 */
function conform(node, model) {
  if (!(node instanceof Element && model instanceof Element)) {
    node.nodeValue = model.nodeValue;
    return;
  }
  // Whether details are open is the reader's choice, until they have news that calls for it.
  if (model.hasAttribute("data-unfolds") && !node.hasAttribute("data-unfolds")) {
    node.setAttribute("open", "");
  }
  for (const name of new Set([...node.getAttributeNames(), ...model.getAttributeNames()])) {
    const value = model.getAttribute(name);
    if (name === "open" || value === node.getAttribute(name)) continue;
    if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  adopt(node, model);
}

/**
 * Handles clicks on buttons with `data-command="NAME"`, present or future.
 * @param {string} name
 * @param {(value: string, button: HTMLButtonElement) => unknown} handle
 */
export function onCommand(name, handle) {
  document.addEventListener("click", ({ target }) => {
    const button = target instanceof Element ? target.closest("button") : null;
    if (button?.dataset["command"] === name && !button.ariaDisabled) handle(button.value, button);
  });
}

// By a double click's second half, or a held key's repeat, another button may be in that place.
for (const type of /** @type {const} */ (["click", "keydown"])) {
  const ignoreRepeat = (/** @type {MouseEvent | KeyboardEvent} */ event) => {
    const isRepeat = "repeat" in event ? event.repeat && event.key === "Enter" : event.detail > 1;
    if (!isRepeat || !(event.target instanceof HTMLButtonElement)) return;
    event.preventDefault();
    event.stopPropagation();
  };
  addEventListener(type, ignoreRepeat, { capture: true });
}
