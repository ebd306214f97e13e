// The open sessions with their ephemeral nodes.

import { read, request } from '../api/client.js';
import { h, reconcile, update } from '../lib/dom.js';
import { formatCount, formatDuration, plural } from '../lib/format.js';
import { latest } from '../lib/latest.js';
import { nameOf } from '../lib/paths.js';
import { button, note, pathAnchor, sessionAnchor } from '../lib/widgets.js';
import { openDialog } from '../shell/dialog.js';
import { whoAmI } from '../shell/identity.js';
import { refreshNow } from '../shell/live.js';
import { toast } from '../shell/toast.js';
import { frame, Pager, table, tableRow } from './frame.js';

/** @typedef {import('../api/types.js').Session} Session */

const PAGE = 100;
const EPHEMERALS_IN_LIST = 5;

/** @param {Session} session */
function confirmEnd({ id, ephemeral_count: count }) {
  openDialog({
    title: `End session ${id}?`,
    body: [
      h(
        'p',
        {},
        `This deletes its ${plural(count, 'ephemeral node')} and frees its locks. ` +
          'Its client may go on working until it next hears from a gateway.',
      ),
    ],
    action: 'End the session',
    dangerous: true,
    async submit() {
      await request('DELETE', `/v1/sessions/${id}`);
      toast(`Ended session ${id}`);
      refreshNow();
    },
  });
}

/**
 * @param {Session} session
 * @param {boolean} alone It has the page to itself.
 */
function sessionRow(session, alone) {
  const paths = alone ? session.ephemerals : session.ephemerals.slice(0, EPHEMERALS_IN_LIST);
  const rest = session.ephemeral_count - paths.length;
  const ephemerals = h(
    'ul',
    {},
    ...paths.map((path) => h('li', {}, pathAnchor(path))),
    rest > 0 && h('li', { class: 'muted' }, `and ${formatCount(rest)} more`),
    session.ephemeral_count === 0 && h('li', { class: 'muted' }, 'none'),
  );
  return tableRow(
    sessionAnchor(session.id),
    formatDuration(session.timeout_ms),
    ephemerals,
    button('End', () => confirmEnd(session), { style: 'danger' }),
  );
}

/** @param {string} id */
function idBefore(id) {
  return BigInt.asUintN(64, BigInt(`0x${id}`) - 1n)
    .toString(16)
    .padStart(id.length, '0');
}

/**
 * @param {string} id One session's, or "" for a page of all.
 * @param {string | undefined} after
 * @returns {Promise<{sessions: Session[], next?: string} | null>} Null for all but admins.
 */
async function readSessions(id, after) {
  if (!(await whoAmI()).admin) return null;
  if (!id) return read('/v1/sessions', { limit: PAGE, after });
  const page = await read('/v1/sessions', { limit: 1, after: idBefore(id) });
  return { sessions: page.sessions.filter((/** @type {Session} */ session) => session.id === id) };
}

/** @returns {import('../shell/live.js').Section} */
export function sessionsSection() {
  let chosenId = '';
  const [rows, remark, pager] = [h('tbody'), h('div'), new Pager()];
  const listing = table(['Session', 'Timeout', 'Ephemeral nodes', ''], rows);
  listing.hidden = true;

  /** @param {Awaited<ReturnType<typeof readSessions>>} page */
  function show(page) {
    const sessions = page?.sessions ?? [];
    listing.hidden = sessions.length === 0;
    reconcile(
      rows,
      sessions,
      (session) => chosenId + JSON.stringify(session),
      (session) => sessionRow(session, Boolean(chosenId)),
    );
    pager.show(page?.next);
    const all = h('a', { href: '#/sessions' }, 'Show all sessions');
    if (!page) update(remark, note('Only admins may list the sessions.'));
    else if (chosenId)
      update(remark, note(listing.hidden && `Session ${chosenId} is not open. `, all));
    else update(remark, listing.hidden && note('There are no sessions here.'));
  }

  return {
    element: frame(
      'Sessions',
      'A session’s ephemeral nodes and locks last as long as its client renews it.',
      h('div', { class: 'card' }, listing, remark),
      pager.element,
    ),
    open(subject) {
      chosenId = /^\/[0-9a-f]{16}$/.test(subject) ? nameOf(subject) : '';
    },
    refresh: latest(() => readSessions(chosenId, pager.after), show),
  };
}
