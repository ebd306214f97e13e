// Editing a value and rolling it back, both by compare-and-set.

import { allowing, ApiError } from '../api/client.js';
import { createNode, getNode, replaceValue } from '../api/nodes.js';
import { h } from '../lib/dom.js';
import { formatTime } from '../lib/format.js';
import { bytesOf } from '../lib/values.js';
import { Conflict, openDialog } from '../shell/dialog.js';
import { refreshNow } from '../shell/live.js';
import { toast } from '../shell/toast.js';
import { differences } from './differences.js';
import { valueEditor } from './editor.js';

/** @typedef {import('../api/types.js').TreeNode} TreeNode */

/**
 * @param {TreeNode | null} seen
 * @param {TreeNode | null} found
 */
function conflictBetween(seen, found) {
  if (!found)
    return new Conflict('Not saved: someone deleted this node meanwhile.', 'Create it again');
  const what =
    seen?.stat.czxid === found.stat.czxid
      ? `changed this node meanwhile, from version ${seen.stat.version} to ${found.stat.version}`
      : 'created this node anew meanwhile';
  return new Conflict(
    `Not saved: someone ${what}. This is their change:`,
    'Overwrite their change',
    differences(seen, found),
  );
}

/**
 * @param {string} path
 * @param {TreeNode | null} seen The node as the user saw it, or null if there was none.
 * @returns {(bytes: Uint8Array) => Promise<void>} Writes over that and nothing else. A conflict
 *     shows the user what is there instead, and a further call then writes over that.
 */
function guardedWriter(path, seen) {
  return async (bytes) => {
    const write = seen ? replaceValue(seen, bytes) : createNode(path, bytes, {});
    if ((await allowing(write, 'bad_version', 'no_node', 'node_exists')) instanceof ApiError) {
      const [before, reply] = [seen, await allowing(getNode(path), 'no_node')];
      seen = reply instanceof ApiError ? null : reply;
      throw conflictBetween(before, seen);
    }
    toast(`Saved ${path}`);
    refreshNow();
  };
}

/** @param {TreeNode} node */
export function openEdit(node) {
  const [editor, write] = [valueEditor(bytesOf(node), true), guardedWriter(node.path, node)];
  openDialog({
    title: `Edit ${node.path}`,
    body: [editor.element],
    action: 'Save',
    submit: () => write(editor.bytes()),
    wide: true,
  });
}

/**
 * @param {string} path
 * @param {TreeNode | null} node Null if it has been deleted.
 * @param {import('../api/types.js').HistoryEvent} event
 */
export function openRollback(path, node, event) {
  const write = guardedWriter(path, node);
  const value = `the value of version ${event.version}, from ${formatTime(event.time)}`;
  const effect = node
    ? `This writes ${value}, as a new version:`
    : `This creates a persistent node with its parent’s ACL and ${value}:`;
  openDialog({
    title: `${node ? 'Roll back' : 'Restore'} ${path}`,
    body: [h('p', {}, effect), differences(node, event)],
    action: node ? 'Roll back' : 'Restore',
    submit: () => write(bytesOf(event)),
    wide: true,
  });
}
