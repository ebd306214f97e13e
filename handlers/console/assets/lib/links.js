// The console's URLs: #/SECTION, or #/SECTION/SUBJECT for one node or session.

import { encodePath, tidyPath } from './paths.js';

/** @param {string} path */
export function nodeLink(path) {
  return `#/nodes${encodePath(path)}`;
}

/** @param {string} id */
export function sessionLink(id) {
  return `#/sessions/${id}`;
}

/** @param {string} text */
function decode(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text; // Typed by hand, with a % that stands for itself.
  }
}

/** @returns {{section: string, subject: string}} `subject` is a path, "/" if there is none. */
export function currentPlace() {
  const [, section = '', ...rest] = location.hash.split('/');
  return { section, subject: tidyPath(decode(rest.join('/'))) };
}
