// What the sections other than Nodes have in common: a heading, tables and filters.

import { h, reconcile, update } from '../lib/dom.js';
import { textInput } from '../lib/widgets.js';

/** @typedef {import('../lib/dom.js').Child} Child */
/** @typedef {[key: string, ...cells: Child[]]} Row */

const TYPING_PAUSE_MS = 200;

/**
 * @param {string} title
 * @param {Child} explanation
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

/** @param {string[]} headings On a narrow screen each row is a list, with these as its labels. */
export function table(headings) {
  const body = h('tbody');
  const head = h('tr', {}, ...headings.map((heading) => h('th', { scope: 'col' }, heading)));
  const element = h('table', { hidden: true }, h('thead', {}, head), body);
  const emptyRow = () => h('tr', {}, ...headings.map((label) => h('td', { 'data-label': label })));
  return {
    element,
    /**
     * Touches only the cells that differ, so a listener may rely on no more than its row's key.
     * @param {Row[]} rows
     */
    show(rows) {
      element.hidden = rows.length === 0;
      reconcile(body, rows, ([key]) => key, emptyRow);
      for (const [index, [, ...cells]] of rows.entries())
        cells.forEach((cell, column) => update(body.children[index].children[column], cell));
    },
  };
}

/**
 * @param {string} label
 * @param {(text: string) => void} onChange
 */
export function filterBox(label, onChange) {
  const input = textInput({
    type: 'search',
    placeholder: label,
    'aria-label': label,
    'aria-keyshortcuts': '/',
  });
  let timer = 0;
  input.addEventListener('input', () => {
    clearTimeout(timer);
    timer = setTimeout(() => input.isConnected && onChange(input.value.trim()), TYPING_PAUSE_MS);
  });
  return input;
}
