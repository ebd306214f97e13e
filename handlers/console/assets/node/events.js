// The words for one event of the log, wherever it is listed.

import { h } from '../lib/dom.js';
import { badge } from '../lib/widgets.js';

/** @typedef {import('../api/types.js').HistoryEvent} HistoryEvent */

const TONES = /** @type {const} */ ({
  created: 'good',
  changed: 'accent',
  deleted: 'bad',
  acl: 'warn',
});

/** @param {HistoryEvent} event */
export function eventBadge({ type }) {
  return badge(type === 'acl' ? 'ACL' : type, TONES[type]);
}

/** @param {HistoryEvent} event */
export function author({ type, user }) {
  if (user) return h('bdi', {}, user);
  // The log does not tell an anonymous delete from the end of a TTL or a container.
  return h('span', { class: 'muted' }, type === 'deleted' ? 'anonymous or expiry' : 'anonymous');
}
