// The card with a node's stat.

import { h, update } from '../lib/dom.js';
import { formatCount, formatTime } from '../lib/format.js';
import { card, sessionAnchor } from '../lib/widgets.js';

/**
 * @param {import('../api/types.js').Stat} stat
 * @returns {[label: string, meaning: string, shown: Node | string][]}
 */
function factsOf(stat) {
  const owner = stat.ephemeral_owner;
  return [
    ['Created', 'ctime', stat.ctime ? formatTime(stat.ctime) : 'built in'],
    ['Modified', 'mtime', stat.mtime ? formatTime(stat.mtime) : 'never'],
    ['Children', 'num_children', formatCount(stat.num_children)],
    ['Session', 'ephemeral_owner', owner ? sessionAnchor(owner) : 'none'],
    ['version', 'Changes to the value', String(stat.version)],
    ['cversion', 'Changes to the children', String(stat.cversion)],
    ['aversion', 'Changes to the ACL', String(stat.aversion)],
    ['czxid', 'The transaction that created the node', String(stat.czxid)],
    ['mzxid', 'The last transaction that changed the value', String(stat.mzxid)],
    ['pzxid', 'The last transaction that changed the children', String(stat.pzxid)],
  ];
}

export function statCard() {
  const list = h('dl', { class: 'facts' });
  const element = card('Stat', [], list);
  element.hidden = true;
  return {
    element,
    /** @param {import('../api/types.js').Stat} stat */
    show(stat) {
      update(
        list,
        ...factsOf(stat).flatMap(([label, title, shown]) => [
          h('dt', { title }, label),
          h('dd', {}, shown),
        ]),
      );
    },
  };
}
