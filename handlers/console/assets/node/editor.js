// The field in which a value is typed as text or hex, or taken from a file.

import { messageOf } from '../api/client.js';
import { h } from '../lib/dom.js';
import { indentJson } from '../lib/json.js';
import { bytesToEditableText, bytesToHex, hexToBytes, textToBytes } from '../lib/values.js';
import { button, select } from '../lib/widgets.js';

const VALUE_BYTES_MAX = 2 ** 20;

/** @param {string} text */
function jsonHint(text) {
  const broken = /^\s*(\{|\[\s*["{[\d])/.test(text) && !indentJson(text);
  return broken ? 'This is not valid JSON. It is saved as typed.' : '';
}

/** @param {string} text What stands around the JSON, such as a BOM or a last newline, is kept. */
function indented(text) {
  const json = text.trim();
  return text.replace(json, () => indentJson(json) ?? json);
}

/**
 * @param {Uint8Array} initial
 * @param {boolean} autofocus
 */
export function valueEditor(initial, autofocus) {
  const area = h('textarea', {
    name: 'value',
    rows: 12,
    spellcheck: 'false',
    placeholder: 'Value',
    'aria-label': 'Value',
    autofocus,
  });
  const forms = select('form', [
    ['text', 'Text'],
    ['hex', 'Hex'],
  ]);
  forms.setAttribute('aria-label', 'Type the value as');
  const hint = h('span', { class: 'grow hint', role: 'status' });
  const picker = h('input', { type: 'file', hidden: true, onchange: reporting(loadFile) });
  const indenter = button('Indent', indent, { style: 'quiet' });
  let form = 'text';
  /** A text box turns every line end into LF. */
  let lineEnd = '\n';

  function bytes() {
    return form === 'hex'
      ? hexToBytes(area.value)
      : textToBytes(area.value.replaceAll('\n', lineEnd));
  }

  /**
   * @param {Uint8Array} content
   * @param {string} wanted Text gives way to hex if it cannot hold these bytes.
   */
  function load(content, wanted) {
    const text = wanted === 'text' ? bytesToEditableText(content) : null;
    form = text === null ? 'hex' : 'text';
    lineEnd = text?.includes('\r\n') ? '\r\n' : '\n';
    area.value = text ?? bytesToHex(content);
    area.setSelectionRange(0, 0);
    forms.value = form;
    hint.textContent = form === wanted ? '' : 'Shown as hex: a text box would change these bytes.';
    offerIndenting();
  }

  function offerIndenting() {
    indenter.hidden = form !== 'text' || indented(area.value) === area.value;
  }

  function indent() {
    area.value = indented(area.value);
    area.setSelectionRange(0, 0);
    area.focus();
    offerIndenting();
  }

  async function loadFile() {
    const file = picker.files?.[0];
    if (!file) return;
    if (file.size > VALUE_BYTES_MAX) throw new Error(`${file.name} is larger than 1 MiB.`);
    load(new Uint8Array(await file.arrayBuffer()), 'text');
    picker.value = '';
  }

  /** @param {() => unknown} action */
  function reporting(action) {
    return async () => {
      try {
        await action();
      } catch (error) {
        hint.textContent = messageOf(error);
        forms.value = form;
      }
    };
  }

  forms.addEventListener(
    'change',
    reporting(() => load(bytes(), forms.value)),
  );
  area.addEventListener('input', () => {
    hint.textContent = form === 'text' ? jsonHint(area.value) : '';
    offerIndenting();
  });
  load(initial, 'text');
  const tools = h(
    'div',
    { class: 'actions' },
    hint,
    indenter,
    button('From a file…', () => picker.click(), { style: 'quiet' }),
    forms,
    picker,
  );
  return { element: h('div', { class: 'editor' }, area, tools), bytes };
}
