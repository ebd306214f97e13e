// Lays out JSON token by token. Parsing and printing it would round 64-bit numbers, reorder keys
// and drop repeated ones, and so show something that the node does not hold.

import { h } from './dom.js';

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|\{\s*\}|\[\s*\]|[{}[\],:]|[^\s{}[\],:"]+/g;

/** Keeps the output's size linear in the input's. */
const INDENT_DEPTH_MAX = 16;

/**
 * @param {string} text
 * @returns {string | null} Null unless it is a JSON object or array.
 */
export function indentJson(text) {
  if (!/^\s*[{[]/.test(text)) return null;
  try {
    JSON.parse(text.trimStart());
  } catch {
    return null;
  }
  let depth = 0;
  /** @param {number} step */
  const newLine = (step) => `\n${'  '.repeat(Math.min((depth += step), INDENT_DEPTH_MAX))}`;
  return Array.from(text.matchAll(TOKEN), ([token]) => {
    if (token === '{' || token === '[') return token + newLine(1);
    if (token === '}' || token === ']') return newLine(-1) + token;
    if (token === ',') return token + newLine(0);
    return token === ':' ? ': ' : token;
  }).join('');
}

/**
 * @param {string} text From `indentJson`, or the start of it.
 * @returns {DocumentFragment} The same text, in colours.
 */
export function highlightJson(text) {
  const fragment = new DocumentFragment();
  let done = 0;
  for (const { 0: token, index = 0 } of text.matchAll(TOKEN)) {
    if (/^[{}[\],:]/.test(token)) continue;
    const end = index + token.length;
    const kind = text[end] === ':' ? 'key' : token.startsWith('"') ? 'string' : 'literal';
    fragment.append(text.slice(done, index), h('span', { class: `json-${kind}` }, token));
    done = end;
  }
  fragment.append(text.slice(done));
  return fragment;
}
