// The credentials given on the page. They last as long as its tab.

import { bytesToBase64, textToBytes } from '../lib/values.js';

const STORAGE_KEY = 'pgkeeper-authorization';
/** Stored in their place, because the browser may hold credentials of its own. */
const SIGNED_OUT = 'signed out';

const stored = sessionStorage.getItem(STORAGE_KEY) ?? '';

export const signedOut = stored === SIGNED_OUT;

/** @returns {string} The header's value, or "" if none were given. It is fixed until a reload. */
export function authorization() {
  return signedOut ? '' : stored;
}

/**
 * @param {string} user
 * @param {string} password
 */
export function basicAuthorization(user, password) {
  return `Basic ${bytesToBase64(textToBytes(`${user}:${password}`))}`;
}

/** @param {string} header Takes effect with the next load of the page. */
export function keepAuthorization(header) {
  sessionStorage.setItem(STORAGE_KEY, header);
}

export function keepSignedOut() {
  keepAuthorization(SIGNED_OUT);
}
