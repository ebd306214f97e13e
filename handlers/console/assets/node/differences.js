// Shows how one value became another.

import { diffLines } from '../lib/diff.js';
import { h } from '../lib/dom.js';
import { plural } from '../lib/format.js';
import { bytesOf, equalValues, hexDump, readable } from '../lib/values.js';
import { note } from '../lib/widgets.js';

/** @typedef {import('../api/types.js').Value} Value */
/** @typedef {import('../lib/diff.js').Line} Line */

const CONTEXT_LINES = 2;
/** Of each kind, so that a long removal cannot crowd out what took its place. */
const CHANGED_LINES_MAX = 200;
/** Longer lines are compared in pieces, so that a change far along one is not lost in it. */
const LINE_PIECE = /[^\n]{500}(?=[^\n])/gu;

/** @type {Value} */
const EMPTY = { data: '', encoding: 'utf8' };

/** @param {Value} value */
function lineEndsOf({ data }) {
  const kinds = new Set(data.match(/\r\n?|\n/g));
  const [only = ''] = kinds;
  return kinds.size > 1 ? 'mixed' : only.replace('\r', 'CR').replace('\n', 'LF');
}

/** @param {Value} value */
function withPlainLineEnds(value) {
  return { ...value, data: value.data.replace(/\r\n?/g, '\n') };
}

/**
 * Both in one form, and in one that does not hide their difference.
 * @param {Value[]} values
 */
function comparable(values) {
  if (values.some((value) => value.encoding === 'base64'))
    return values.map((value) => hexDump(bytesOf(value)));
  const texts = values.map(readable);
  return texts[0] === texts[1] ? values.map((value) => value.data) : texts;
}

/**
 * @param {Line[]} lines
 * @returns {Set<number>} The changed lines and their neighbours.
 */
function worthShowing(lines) {
  const shown = new Set();
  const counts = { added: 0, removed: 0 };
  for (const [index, { kind }] of lines.entries()) {
    if (kind === 'same' || ++counts[kind] > CHANGED_LINES_MAX) continue;
    shown.add(index);
    for (let near = index - CONTEXT_LINES; near <= index + CONTEXT_LINES; near++)
      if (lines[near]?.kind === 'same') shown.add(near);
  }
  return shown;
}

/** @param {Line} line */
function lineElement({ kind, text }) {
  const tag = kind === 'added' ? 'ins' : kind === 'removed' ? 'del' : 'div';
  return h(tag, {}, text);
}

/** @param {Line[]} lines */
function gapElement(lines) {
  if (lines.length === 1) return lineElement(lines[0]);
  const unchanged = lines.every((line) => line.kind === 'same');
  return (
    lines.length > 0 &&
    h('div', { class: 'gap' }, plural(lines.length, unchanged ? 'unchanged line' : 'more line'))
  );
}

/**
 * @param {Value} before
 * @param {Value} after
 */
function changedLines(before, after) {
  const [old, now] = comparable([before, after]).map((text) => text.replace(LINE_PIECE, '$&\n'));
  const lines = diffLines(old, now);
  /** @type {import('../lib/dom.js').Child[]} */
  const rows = [];
  let done = 0;
  for (const index of [...worthShowing(lines)].sort((a, b) => a - b)) {
    rows.push(gapElement(lines.slice(done, index)), lineElement(lines[index]));
    done = index + 1;
  }
  const binary = [before, after].some((value) => value.encoding === 'base64');
  return h('div', { class: binary ? 'diff hex' : 'diff' }, ...rows, gapElement(lines.slice(done)));
}

/**
 * @param {Value | null} before Null if there was no node.
 * @param {Value} after
 */
export function differences(before, after) {
  if (equalValues(before ?? EMPTY, after))
    return note(before ? 'The value is the same.' : 'The value is empty.');
  if (!before || [before, after].some(({ encoding }) => encoding === 'base64'))
    return changedLines(before ?? EMPTY, after);

  // Line ends cannot be seen, and would mark every line as changed. So they are told in words.
  const [old, now] = [before, after].map(withPlainLineEnds);
  const [from, to] = [before, after].map(lineEndsOf);
  if (equalValues(old, now)) return note(`Only the line ends changed, from ${from} to ${to}.`);
  if (`${old.data}\n` === now.data) return note('Only a line end was added, at the very end.');
  if (old.data === `${now.data}\n`) return note('Only the last line end was removed.');
  const also = from && to && from !== to && note(`The line ends changed from ${from} to ${to}.`);
  return h('div', {}, also, changedLines(old, now));
}
