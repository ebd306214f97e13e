// Says for a moment that something was done.

import { byId } from '../lib/dom.js';

const SHOWN_MS = 4000;
let timer = 0;

/** @param {string} text */
export function toast(text) {
  byId('toast').textContent = text;
  clearTimeout(timer);
  timer = setTimeout(() => byId('toast').replaceChildren(), SHOWN_MS);
}
