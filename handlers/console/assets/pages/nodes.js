// The tree beside the node that the URL names.

import { fill, h } from '../lib/dom.js';
import { nodePanel } from '../node/panel.js';
import { gotoBox } from '../tree/goto.js';
import { TreeView } from '../tree/view.js';

// The tree outlasts the views, and with it what is unfolded.
const tree = new TreeView();
const detail = h('div', { class: 'detail' });
const aside = h('aside', {}, gotoBox(tree.element), tree.element);
const element = h('div', { class: 'split' }, aside, detail);

/**
 * @param {string} path
 * @returns {import('../shell/live.js').View}
 */
export function nodesView(path) {
  const panel = nodePanel(path);
  tree.select(path);
  fill(detail, panel.element);
  return { element, refresh: () => Promise.all([panel.refresh(), tree.refresh()]) };
}
