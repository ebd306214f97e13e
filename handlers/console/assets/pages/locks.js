// The locks and elections, each with its holder and queue.

import { allowing, ApiError, read } from '../api/client.js';
import { getLock } from '../api/nodes.js';
import { h, reconcile, update } from '../lib/dom.js';
import { formatCount } from '../lib/format.js';
import { latest } from '../lib/latest.js';
import { nameOf } from '../lib/paths.js';
import { badge, note, pathAnchor, sessionAnchor } from '../lib/widgets.js';
import { frame, Pager, table, tableRow } from './frame.js';

/** @typedef {import('../api/types.js').Contender} Contender */
/** @typedef {import('../api/types.js').Lock & {path: string}} NamedLock */

const PAGE = 20;
const QUEUE_SHOWN = 10;
const VALUE_CHARACTERS_MAX = 80;

/** @param {Contender} contender */
function shortValue({ data, encoding }) {
  if (encoding === 'base64') return h('span', { class: 'muted' }, 'binary');
  const cut = data.length > VALUE_CHARACTERS_MAX;
  return h('bdi', { class: 'mono' }, cut ? `${data.slice(0, VALUE_CHARACTERS_MAX)}…` : data);
}

/**
 * @param {Contender} contender
 * @param {Node | string} place
 */
function contenderRow(contender, place) {
  const { node, session, fence } = contender;
  return tableRow(
    place,
    shortValue(contender),
    session && sessionAnchor(session),
    String(fence),
    pathAnchor(node, nameOf(node)),
  );
}

/** @param {NamedLock} lock */
function lockCard({ path, holder, waiting, queue }) {
  const rest = waiting - queue.length;
  const rows = h(
    'tbody',
    {},
    holder && contenderRow(holder, badge('holder', 'good')),
    ...queue.map((waiter, index) => contenderRow(waiter, `waiter ${index + 1}`)),
  );
  return h(
    'section',
    { class: 'card lock', 'aria-label': path },
    h(
      'header',
      {},
      h('h2', { class: 'grow' }, pathAnchor(path)),
      badge(`${formatCount(waiting)} waiting`, waiting ? 'warn' : 'plain'),
    ),
    table(['Place', 'Value', 'Session', 'Fence', 'Node'], rows),
    rest > 0 && note(`and ${formatCount(rest)} more`),
  );
}

/** @param {string | undefined} after */
async function readLocks(after) {
  /** @type {{locks: string[], next?: string}} */
  const page = await read('/v1/locks', { limit: PAGE, after });
  const locks = await Promise.all(
    page.locks.map(async (path) => {
      const lock = await allowing(getLock(path, QUEUE_SHOWN), 'no_node', 'no_auth');
      return lock instanceof ApiError ? [] : [{ ...lock, path }];
    }),
  );
  return { locks: locks.flat(), next: page.next };
}

/** @returns {import('../shell/live.js').Section} */
export function locksSection() {
  const [cards, remark, pager] = [
    h('div', { class: 'stack' }),
    h('div', { class: 'card' }),
    new Pager(),
  ];
  return {
    element: frame(
      'Locks',
      'Locks and elections are granted in order of arrival. Each grant has a higher fence.',
      cards,
      remark,
      pager.element,
    ),
    refresh: latest(
      () => readLocks(pager.after),
      ({ locks, next }) => {
        reconcile(cards, locks, (lock) => JSON.stringify(lock), lockCard);
        update(remark, locks.length === 0 && note('No lock is held here.'));
        pager.show(next);
      },
    ),
  };
}
