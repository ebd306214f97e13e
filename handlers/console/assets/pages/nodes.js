// The tree beside the node that the URL names.

import { fill, h } from '../lib/dom.js';
import { nodePanel } from '../node/panel.js';
import { gotoBox } from '../tree/goto.js';
import { TreeView } from '../tree/view.js';

/** @returns {import('../shell/live.js').Section} */
export function nodesSection() {
  const tree = new TreeView();
  const detail = h('div', { class: 'detail' });
  let panel = nodePanel('/');

  return {
    element: h(
      'div',
      { class: 'split' },
      h('aside', {}, gotoBox(tree.element), tree.element),
      detail,
    ),
    open(path) {
      tree.select(path);
      panel = nodePanel(path);
      fill(detail, panel.element);
    },
    refresh: () => Promise.all([panel.refresh(), tree.refresh()]),
  };
}
