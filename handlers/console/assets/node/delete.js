// The dialog that deletes a node with all that is below it.

import { allowing, ApiError, messageOf } from '../api/client.js';
import { countDescendants, deleteNode, deleteSubtrees, listChildren } from '../api/nodes.js';
import { h } from '../lib/dom.js';
import { plural } from '../lib/format.js';
import { nodeLink } from '../lib/links.js';
import { joinPath, parentOf } from '../lib/paths.js';
import { Conflict, openDialog } from '../shell/dialog.js';
import { toast } from '../shell/toast.js';

const PART_CHILDREN = 2000;

/**
 * Splits the work until each part fits a transaction. What others delete meanwhile is passed over.
 * @param {string[]} paths
 * @returns {AsyncGenerator<number>} How many nodes each transaction deleted.
 */
async function* deleteInParts(paths) {
  if (paths.length === 0) return;
  const reply = await allowing(deleteSubtrees(paths), 'too_large', 'no_node');
  if (!(reply instanceof ApiError)) {
    yield reply;
  } else if (paths.length > 1) {
    const half = Math.floor(paths.length / 2);
    yield* deleteInParts(paths.slice(0, half));
    yield* deleteInParts(paths.slice(half));
  } else if (reply.code === 'too_large') {
    yield* deleteChildrenFirst(paths[0]);
  }
}

/**
 * @param {string} path
 * @returns {AsyncGenerator<number>}
 */
async function* deleteChildrenFirst(path) {
  /** @type {string | undefined} */
  let after;
  do {
    const { children, next } = await listChildren(path, PART_CHILDREN, after);
    yield* deleteInParts(children.map((name) => joinPath(path, name)));
    after = next;
  } while (after !== undefined);
  yield* deleteInParts([path]);
}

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
      ? `This deletes the node and the ${plural(below, 'node')} below it.`
      : 'This deletes the node. It has no children.';
  };
  let [warned, tooLarge] = [false, false];

  /** @param {number} deleted */
  function finish(deleted) {
    toast(`Deleted ${plural(deleted, 'node')}`);
    location.hash = nodeLink(parentOf(path));
  }

  async function submitInParts() {
    let deleted = 0;
    for await (const count of deleteChildrenFirst(path)) {
      deleted += count;
      if (!extent.isConnected) return toast(`Stopped after deleting ${plural(deleted, 'node')}`);
      extent.textContent = `Deleted ${plural(deleted, 'node')} so far. Cancel stops here.`;
    }
    finish(deleted);
  }

  async function submitWhole() {
    // One warning is enough: a subtree that keeps growing could otherwise never be deleted.
    const now = warned ? below : await countDescendants(path);
    if (now > below) {
      [below, warned] = [now, true];
      describe();
      throw new Conflict('Not deleted: nodes were added meanwhile.', actionFor(below));
    }
    const reply = await allowing(deleteNode(path, below > 0), 'too_large');
    if (!(reply instanceof ApiError)) return finish(reply);
    tooLarge = true;
    throw new Conflict(
      'Not deleted: this is too much for one transaction. It can go in parts, ' +
        'and other clients then see it partly deleted.',
      `${actionFor(below)} in parts`,
    );
  }

  describe();
  openDialog({
    title: `Delete ${path}?`,
    body: [extent],
    action: actionFor(below),
    submit: () => (tooLarge ? submitInParts() : submitWhole()),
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
