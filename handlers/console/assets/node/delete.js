// The dialog that deletes a node with all that is below it.

import { messageOf } from '../api/client.js';
import { countDescendants, deleteNode } from '../api/nodes.js';
import { h } from '../lib/dom.js';
import { plural } from '../lib/format.js';
import { nodeLink } from '../lib/links.js';
import { parentOf } from '../lib/paths.js';
import { Conflict, openDialog } from '../shell/dialog.js';
import { toast } from '../shell/toast.js';

/** @param {number} below */
function actionFor(below) {
  return `Delete ${plural(below + 1, 'node')}`;
}

/**
 * @param {string} path
 * @param {number} below
 */
function confirmDelete(path, below) {
  const extent = h('p');
  const describe = () => {
    extent.textContent = below
      ? `This deletes the node and the ${plural(below, 'node')} below it, in one transaction.`
      : 'This deletes the node. It has no children.';
  };
  let warned = false;

  async function submit() {
    // One warning is enough: a subtree that keeps growing could otherwise never be deleted.
    const now = warned ? below : await countDescendants(path);
    if (now > below) {
      [below, warned] = [now, true];
      describe();
      throw new Conflict('Not deleted: nodes were added meanwhile.', actionFor(below));
    }
    toast(`Deleted ${plural(await deleteNode(path, below > 0), 'node')}`);
    location.hash = nodeLink(parentOf(path));
  }

  describe();
  openDialog({
    title: `Delete ${path}?`,
    body: [extent],
    action: actionFor(below),
    submit,
    dangerous: true,
  });
}

/** @param {string} path */
export async function openDelete(path) {
  try {
    confirmDelete(path, await countDescendants(path));
  } catch (error) {
    toast(messageOf(error));
  }
}
