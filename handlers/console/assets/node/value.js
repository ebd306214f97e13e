// The card with a node's value.

import { fill, h } from '../lib/dom.js';
import { formatSize } from '../lib/format.js';
import { highlightJson, indentJson } from '../lib/json.js';
import { nameOf } from '../lib/paths.js';
import { bytesOf, hexDump } from '../lib/values.js';
import { badge, button, card, note, select } from '../lib/widgets.js';

/** @typedef {import('../api/types.js').TreeNode} TreeNode */

/** Laying out a whole megabyte takes the browser a while, so that waits to be asked for. */
const PREVIEW_CHARACTERS = 40_000;

/** @param {TreeNode} node */
function download(node) {
  const href = URL.createObjectURL(new Blob([bytesOf(node)], { type: 'application/octet-stream' }));
  h('a', { href, download: nameOf(node.path) || 'root' }).click();
  URL.revokeObjectURL(href);
}

/**
 * @param {TreeNode} node
 * @param {string} wanted A form that the user chose, which holds only if it fits the value.
 */
function present(node, wanted) {
  if (node.encoding === 'base64' || wanted === 'hex')
    return { form: 'hex', text: hexDump(bytesOf(node)) };
  const json = wanted === 'text' ? null : indentJson(node.data);
  return json ? { form: 'json', text: json } : { form: 'text', text: node.data };
}

export function valueCard() {
  /** @type {TreeNode | undefined} */
  let node;
  let [wanted, whole] = ['', false];
  const [size, body] = [h('span', { class: 'grow' }), h('div')];
  const forms = select('form', [
    ['json', 'JSON'],
    ['text', 'Text'],
    ['hex', 'Hex'],
  ]);
  forms.setAttribute('aria-label', 'Show the value as');
  forms.addEventListener('change', () => {
    wanted = forms.value;
    draw();
  });

  function showAll() {
    whole = true;
    draw();
  }

  function draw() {
    if (!node) return;
    const { form, text } = present(node, wanted);
    const shown = whole ? text : text.slice(0, PREVIEW_CHARACTERS);
    const coloured = form === 'json' && shown.length <= PREVIEW_CHARACTERS;
    const [jsonOption, textOption] = forms.options;
    textOption.disabled = node.encoding === 'base64';
    jsonOption.disabled = textOption.disabled || (form !== 'json' && !indentJson(node.data));
    forms.value = form;
    fill(size, badge(formatSize(node.stat.data_length)));
    fill(
      body,
      text
        ? h('pre', { class: `value ${form}`, tabindex: 0 }, coloured ? highlightJson(shown) : shown)
        : note('The value is empty.'),
      shown !== text && note('This is the beginning. ', button('Show all', showAll)),
    );
  }

  const save = button('Download', () => node && download(node), { style: 'quiet' });
  const element = card('Value', [size, save, forms], body);
  element.hidden = true;
  return {
    element,
    /** @param {TreeNode} fresh */
    show(fresh) {
      const changed = fresh.stat.mzxid !== node?.stat.mzxid;
      node = fresh;
      if (changed) draw();
    },
  };
}
