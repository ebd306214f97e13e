// The gateways that serve this tree.

import { read } from '../api/client.js';
import { h, update } from '../lib/dom.js';
import { plural } from '../lib/format.js';
import { latest } from '../lib/latest.js';
import { badge, note } from '../lib/widgets.js';
import { frame, table, tableRow } from './frame.js';

/** @param {import('../api/types.js').Gateway} gateway */
function gatewayRow({ id, role, url, zk_address: zkAddress, zxid, lag, self }) {
  return tableRow(
    h('span', {}, h('span', { class: 'mono' }, `${id} `), self && badge('this one')),
    badge(role, role === 'leader' ? 'good' : 'accent'),
    h('span', { class: 'mono' }, url),
    h('span', { class: zkAddress ? 'mono' : 'muted' }, zkAddress ?? 'off'),
    String(zxid),
    lag ? plural(lag, 'transaction') : 'none',
  );
}

/** @returns {import('../shell/live.js').Section} */
export function gatewaysSection() {
  const [rows, remark] = [h('tbody'), h('div')];
  return {
    element: frame(
      'Gateways',
      'The leader writes to PostgreSQL. Followers apply its log and pass writes on to it.',
      h(
        'div',
        { class: 'card' },
        table(['Gateway', 'Role', 'HTTP', 'ZooKeeper', 'zxid', 'Lag'], rows),
        remark,
      ),
    ),
    timed: true,
    refresh: latest(
      () => read('/v1/gateways'),
      ({ gateways }) => {
        update(rows, ...gateways.map(gatewayRow));
        update(remark, gateways.length === 0 && note('This gateway knows of no leader just now.'));
      },
    ),
  };
}
