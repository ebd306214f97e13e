// Finds where to start a listing so that it includes the names just before a given one.

import { listChildren } from '../api/nodes.js';
import { cursorBefore } from '../lib/paths.js';

const SCAN_PAGE = 2000;

/**
 * @param {string} parent
 * @param {string | undefined} after
 * @param {string} name
 * @param {number} count
 * @returns {Promise<string[]>} The last `count` names between `after` and `name`.
 */
async function namesBetween(parent, after, name, count) {
  /** @type {string[]} */
  let names = [];
  do {
    const { children, next } = await listChildren(parent, { limit: SCAN_PAGE, after });
    names = [...names, ...children.filter((child) => child < name)].slice(-count);
    after = next;
  } while (after !== undefined && after < name);
  return names;
}

/**
 * Listings only run forwards, so this tries ever shorter beginnings of the name.
 * @param {string} parent
 * @param {string} name It need not exist.
 * @param {number} count
 * @returns {Promise<string | undefined>} The `after` of a listing that starts `count` names earlier.
 */
export async function cursorAhead(parent, name, count) {
  const letters = [...name];
  for (let cut = 1; ; cut = Math.ceil(cut * 1.4)) {
    const prefix = letters.slice(0, -cut).join('');
    const names = await namesBetween(parent, cursorBefore(prefix), name, count + 1);
    if (names.length > count) return names[0];
    if (!prefix) return undefined;
  }
}
