// The gateways that serve this tree, and those that have been lost.

import { h, update } from '../lib/dom.js';
import { formatTime, plural } from '../lib/format.js';
import { badge, button, note } from '../lib/widgets.js';
import { refreshNow } from '../shell/live.js';
import { forgetGateway, roster } from '../shell/roster.js';
import { frame, table } from './frame.js';

/** @typedef {import('./frame.js').Row} Row */

/** @param {{url: string, zk_address: string | null}} gateway */
function addresses({ url, zk_address: zkAddress }) {
  return [
    h('span', { class: 'mono' }, url),
    h('span', { class: zkAddress ? 'mono' : 'muted' }, zkAddress ?? 'off'),
  ];
}

/**
 * @param {import('../api/types.js').Gateway} gateway
 * @returns {Row}
 */
function presentRow(gateway) {
  const { id, role, zxid, lag, self } = gateway;
  return [
    id,
    h('span', {}, h('span', { class: 'mono' }, `${id} `), self && badge('this one')),
    badge(role, role === 'leader' ? 'good' : 'accent'),
    ...addresses(gateway),
    `zxid ${zxid}, ${lag ? `${plural(lag, 'transaction')} behind` : 'no lag'}`,
    null,
  ];
}

/**
 * @param {import('../shell/roster.js').Sighting} gateway
 * @param {boolean} certain There is a leader, which would know of it.
 * @returns {Row}
 */
function lostRow(gateway, certain) {
  function forget() {
    forgetGateway(gateway.id);
    refreshNow();
  }
  return [
    gateway.id,
    h('span', { class: 'mono' }, gateway.id),
    certain ? badge('lost', 'bad') : badge('unknown', 'warn'),
    ...addresses(gateway),
    `last seen ${formatTime(gateway.seenMs)}`,
    button('Forget', forget),
  ];
}

/** @returns {import('../shell/live.js').View} */
export function gatewaysView() {
  const listing = table(['Gateway', 'Role', 'HTTP', 'ZooKeeper', 'State', '']);
  const remark = h('div');
  return {
    element: frame(
      'Gateways',
      'The leader writes to PostgreSQL. Followers apply its log and pass writes on to it.',
      h('div', { class: 'card' }, listing.element, remark),
    ),
    timed: true,
    async refresh() {
      const { present, lost } = roster();
      if (!present) return;
      const led = present.some(({ role }) => role === 'leader');
      listing.show([...present.map(presentRow), ...lost.map((gateway) => lostRow(gateway, led))]);
      update(remark, !led && note('This gateway knows of no leader just now.'));
    },
  };
}
