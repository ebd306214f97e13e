// What the sections other than Nodes have in common: a heading, tables and paging.

import { h, update } from '../lib/dom.js';
import { button } from '../lib/widgets.js';
import { refreshNow } from '../shell/live.js';

/** @typedef {import('../lib/dom.js').Child} Child */

/**
 * @param {string} title
 * @param {string} explanation
 * @param {Child[]} body
 */
export function frame(title, explanation, ...body) {
  return h(
    'div',
    { class: 'frame' },
    h(
      'div',
      {},
      h('header', {}, h('h1', {}, title), h('p', { class: 'muted' }, explanation)),
      ...body,
    ),
  );
}

/**
 * @param {string[]} headings
 * @param {HTMLTableSectionElement} body
 */
export function table(headings, body) {
  const cells = headings.map((heading) => h('th', { scope: 'col' }, heading));
  return h('div', { class: 'table' }, h('table', {}, h('thead', {}, h('tr', {}, ...cells)), body));
}

/** @param {Child[]} cells */
export function tableRow(...cells) {
  return h('tr', {}, ...cells.map((cell) => h('td', {}, cell)));
}

/** Previous and Next for a listing that the API pages forwards. */
export class Pager {
  element = h('div', { class: 'actions pager' });
  /** @type {string[]} */
  #starts = [];
  /** @type {string | undefined} */
  #next;

  get after() {
    return this.#starts.at(-1);
  }

  /** @param {string | undefined} next From the page on show. */
  show(next) {
    this.#next = next;
    update(
      this.element,
      this.after && button('Previous', () => this.#turnTo(this.#starts.slice(0, -1))),
      next && button('Next', () => this.#next && this.#turnTo([...this.#starts, this.#next])),
    );
  }

  /** @param {string[]} starts */
  #turnTo(starts) {
    [this.#starts, this.#next] = [starts, undefined];
    refreshNow();
  }
}
