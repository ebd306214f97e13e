// The open sessions.

import { read } from '../api/client.js';
import { h, update } from '../lib/dom.js';
import { formatCount, formatDuration } from '../lib/format.js';
import { sessionLink } from '../lib/links.js';
import { note, pathAnchor, sessionAnchor } from '../lib/widgets.js';
import { whoAmI } from '../shell/identity.js';
import { frame, table } from './frame.js';
import { Pager } from './pager.js';
import { endButton } from './session.js';

/** @typedef {import('../api/types.js').Session} Session */

const PAGE = 100;
const EPHEMERALS_SHOWN = 5;

/**
 * @param {Session} session
 * @returns {import('./frame.js').Row}
 */
function sessionRow({ id, timeout_ms: timeoutMs, ephemerals, ephemeral_count: count }) {
  const paths = ephemerals.slice(0, EPHEMERALS_SHOWN);
  const rest = count - paths.length;
  const nodes = h(
    'ul',
    {},
    ...paths.map((path) => h('li', {}, pathAnchor(path))),
    rest > 0 && h('li', {}, h('a', { href: sessionLink(id) }, `and ${formatCount(rest)} more`)),
    count === 0 && h('li', { class: 'muted' }, 'none'),
  );
  return [id, sessionAnchor(id), formatDuration(timeoutMs), nodes, endButton(id)];
}

/** @returns {import('../shell/live.js').View} */
export function sessionsView() {
  /** @type {Pager<string>} */
  const pager = new Pager();
  const [listing, remark] = [table(['Session', 'Timeout', 'Ephemeral nodes', '']), h('div')];

  /** @param {string | undefined} after */
  async function readPage(after) {
    /** @type {{sessions: Session[], next?: string}} */
    const { sessions, next } = await read('/v1/sessions', { limit: PAGE, after });
    return { items: sessions, next };
  }

  /** @param {Awaited<ReturnType<typeof readPage>>} page */
  function show({ items }) {
    listing.show(items.map(sessionRow));
    update(remark, items.length === 0 && note('There are no sessions.'));
  }

  return {
    element: frame(
      'Sessions',
      'A session’s ephemeral nodes and locks last as long as its client renews it.',
      h('div', { class: 'card' }, listing.element, remark),
      pager.element,
    ),
    async refresh() {
      if ((await whoAmI()).admin) await pager.load(readPage, show);
      else update(remark, note('Only admins may list the sessions.'));
    },
  };
}
