// One session, and the dialog that ends it.

import { read, request } from '../api/client.js';
import { h, update } from '../lib/dom.js';
import { formatCount, formatDuration, plural } from '../lib/format.js';
import { latest } from '../lib/latest.js';
import { button, card, facts, note, pathAnchor } from '../lib/widgets.js';
import { prepareDialog } from '../shell/dialog.js';
import { whoAmI } from '../shell/identity.js';
import { refreshNow } from '../shell/live.js';
import { toast } from '../shell/toast.js';
import { frame, table } from './frame.js';

/** @typedef {import('../api/types.js').Session} Session */

/** @param {bigint} id */
function spell(id) {
  return BigInt.asUintN(64, id).toString(16).padStart(16, '0');
}

/**
 * @param {string} text As the API writes an id, or as ZooKeeper's tools and clients do: 0x and no
 *     leading zeros, or a signed decimal.
 * @returns {string | null} The API's spelling.
 */
function parseId(text) {
  const decimal = /^(-\d{1,19}|\d{17,19})$/.test(text);
  const hex = /^(?:0x)?([0-9a-f]{1,16})$/i.exec(text)?.[1];
  return decimal ? spell(BigInt(text)) : hex ? spell(BigInt(`0x${hex}`)) : null;
}

/**
 * @param {string} id
 * @returns {Promise<Session | undefined>}
 */
async function getSession(id) {
  const page = await read('/v1/sessions', { limit: 1, after: spell(BigInt(`0x${id}`) - 1n) });
  return page.sessions.find((/** @type {Session} */ session) => session.id === id);
}

/** @param {string} id */
async function endDialog(id) {
  const session = await getSession(id);
  if (!session) throw new Error(`Session ${id} has ended already`);
  const effect =
    `This deletes its ${plural(session.ephemeral_count, 'ephemeral node')} and frees its locks. ` +
    'Its client may go on working until it next hears from a gateway.';
  return {
    title: `End session ${id}?`,
    body: [h('p', {}, effect)],
    action: 'End the session',
    dangerous: true,
    async submit() {
      await request('DELETE', `/v1/sessions/${id}`);
      toast(`Ended session ${id}`);
      refreshNow();
    },
  };
}

/** @param {string} id */
export function endButton(id) {
  return button('End', () => prepareDialog(() => endDialog(id)), { style: 'danger' });
}

/**
 * @param {string} text The session's id, in any spelling.
 * @returns {import('../shell/live.js').View}
 */
export function sessionView(text) {
  const id = parseId(text.trim());
  const [about, nodes, rest] = [h('div'), table(['Ephemeral nodes']), h('div')];

  async function load() {
    if (!id) return `“${text}” is not a session’s id, which is up to 16 hex digits.`;
    if (!(await whoAmI()).admin) return 'Only admins may see a session.';
    return (await getSession(id)) ?? `Session ${id} is not open.`;
  }

  /** @param {Session | string} session Or why there is none to show. */
  function show(session) {
    if (typeof session === 'string') {
      update(about, h('div', { class: 'card' }, note(session)));
      nodes.show([]);
      update(rest);
      return;
    }
    const tools = [h('span', { class: 'grow' }), endButton(session.id)];
    update(about, card('Open', tools, facts({ Timeout: formatDuration(session.timeout_ms) })));
    nodes.show(session.ephemerals.map((path) => [path, pathAnchor(path)]));
    const more = session.ephemeral_count - session.ephemerals.length;
    update(rest, more > 0 && note(`and ${formatCount(more)} more`));
  }

  return {
    element: frame(
      `Session ${id ?? ''}`,
      h('a', { href: '#/sessions' }, 'Show all sessions'),
      about,
      h('div', { class: 'card' }, nodes.element, rest),
    ),
    refresh: latest(load, show),
  };
}
