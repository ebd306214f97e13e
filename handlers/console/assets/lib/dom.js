// Builds elements. A string is always text, never markup.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {(event: any) => unknown} Listener */
/** @typedef {Record<string, string | number | boolean | undefined | Listener>} Attributes */

/** @param {Child[]} children */
function present(children) {
  return /** @type {(Node | string)[]} */ (children.filter(Boolean));
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes A function is a listener, as in `onclick`.
 * @param {Child[]} children
 */
function furnish(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') element.addEventListener(name.slice('on'.length), value);
    else if (value === true) element.setAttribute(name, '');
    else if (value !== false && value !== undefined) element.setAttribute(name, String(value));
  }
  element.append(...present(children));
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  return furnish(document.createElement(tag), attributes, children);
}

/**
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes, ...children) {
  return furnish(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}

/** @param {string} id Of an element in index.html. */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {Element} parent
 * @param {Child[]} children
 */
export function fill(parent, ...children) {
  parent.replaceChildren(...present(children));
}

/**
 * If `change` takes the focused element away, the focus stays at its place in the page.
 * @param {Element} parent
 * @param {() => void} change
 * @param {(lost: Element) => Element | undefined} [heir] Without one, `parent` gets the focus.
 */
function keepingFocus(parent, change, heir) {
  const focused = document.activeElement;
  const inside = parent.contains(focused);
  change();
  if (!focused || !inside || focused === document.activeElement) return;
  const next = /** @type {HTMLElement} */ (
    focused.isConnected ? focused : heir?.(focused) ?? parent
  );
  if (next.tabIndex < 0) next.tabIndex = -1;
  next.focus({ preventScroll: true });
}

/**
 * Like `fill`, but keeps what is there if it looks the same, and with it the selection.
 * Listeners are not compared.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function update(parent, ...children) {
  const wanted = /** @type {Element} */ (parent.cloneNode());
  fill(wanted, ...children);
  if (wanted.isEqualNode(parent)) return;
  keepingFocus(
    parent,
    () => parent.replaceChildren(...wanted.childNodes),
    (lost) => [...parent.querySelectorAll(lost.tagName)].find((twin) => twin.isEqualNode(lost)),
  );
}

/**
 * Like `fill`, but moves only those children that are out of place.
 * @param {Element} parent
 * @param {Element[]} children
 */
export function arrange(parent, children) {
  const kept = new Set(children);
  keepingFocus(parent, () => {
    for (const child of [...parent.children]) if (!kept.has(child)) child.remove();
    let next = parent.firstElementChild;
    for (const child of children) {
      if (child === next) next = next.nextElementSibling;
      else parent.insertBefore(child, next);
    }
  });
}

/** @type {WeakMap<Element, string>} */
const keys = new WeakMap();

/**
 * Gives `parent` one child for each item. The child of a key that stays is kept as it is.
 * @template T
 * @param {Element} parent
 * @param {T[]} items
 * @param {(item: T) => string} keyOf
 * @param {(item: T) => Element} create
 */
export function reconcile(parent, items, keyOf, create) {
  const old = new Map([...parent.children].map((child) => [keys.get(child), child]));
  const wanted = items.map((item) => {
    const key = keyOf(item);
    const child = old.get(key) ?? create(item);
    old.delete(key);
    keys.set(child, key);
    return child;
  });
  arrange(parent, wanted);
}
