// Editing a value, rolling it back, and creating a deleted node again.

import { orNull } from '../api/client.js';
import { getNode } from '../api/nodes.js';
import {
  recreateNode,
  sameNode,
  sameValue,
  setValue,
  unlessChanged,
  UNSEEN,
} from '../api/writes.js';
import { h } from '../lib/dom.js';
import { formatTime } from '../lib/format.js';
import { bytesOf } from '../lib/values.js';
import { openDialog, Question } from '../shell/dialog.js';
import { refreshNow } from '../shell/live.js';
import { toast } from '../shell/toast.js';
import { differences } from './differences.js';
import { valueEditor } from './editor.js';
import { aclList, isMasked, kindBadge } from './traits.js';

/** @typedef {import('../api/types.js').Traits} Traits */
/** @typedef {import('../api/types.js').TreeNode} TreeNode */
/** @typedef {import('../api/writes.js').Guard} Guard */

/** @param {Traits} traits Those that the console can give a node. */
function restorable(traits) {
  return { ...traits, acl: traits.acl && !isMasked(traits.acl) ? traits.acl : undefined };
}

/** @param {Traits} traits Says how a node that had them would come back. */
function describeRebirth(traits) {
  const { acl } = restorable(traits);
  const kind = traits.ephemeral_owner
    ? ['It was ephemeral, but comes back persistent']
    : ['It comes back as a ', kindBadge(traits) || 'persistent', ' node'];
  return acl
    ? [h('p', {}, ...kind, ', with its ACL:'), aclList(acl)]
    : [h('p', {}, ...kind, ', with its parent’s ACL: its own is not known to you in full.')];
}

/** Puts one value at one path, and asks whenever that would replace something unseen. */
class Writer {
  /**
   * @param {string} path
   * @param {() => Uint8Array} bytes
   * @param {() => Traits} traits What the node last was, should it have to be created.
   */
  constructor(path, bytes, traits) {
    this.path = path;
    this.bytes = bytes;
    this.traits = traits;
  }

  /**
   * @param {TreeNode} seen
   * @param {Guard} guard
   */
  replace(seen, guard = sameValue(seen.stat)) {
    return this.#settle(setValue(this.path, this.bytes(), guard), seen);
  }

  /** @param {Traits} traits */
  create(traits) {
    return this.#settle(recreateNode(this.path, this.bytes(), restorable(traits)), null);
  }

  /**
   * @param {Promise<unknown>} write
   * @param {TreeNode | null} seen
   * @returns {Promise<void>}
   */
  async #settle(write, seen) {
    if (await unlessChanged(write)) return saved(this.path);
    const found = await orNull(getNode(this.path), 'no_node');
    throw found ? this.#askToOverwrite(seen, found) : this.#askToCreate();
  }

  #askToCreate() {
    const traits = this.traits();
    return new Question(
      'Not saved: someone deleted this node meanwhile.',
      [{ label: 'Create it again', action: () => this.create(traits) }],
      ...describeRebirth(traits),
    );
  }

  /**
   * @param {TreeNode | null} seen
   * @param {TreeNode} found
   */
  #askToOverwrite(seen, found) {
    const what =
      seen?.stat.czxid === found.stat.czxid
        ? `changed this node meanwhile, from version ${seen.stat.version} to ${found.stat.version}`
        : 'created this node anew meanwhile';
    const anyway = () => this.replace(found, sameNode(found.stat));
    return new Question(
      `Not saved: someone ${what}. This is their change:`,
      [
        { label: 'Overwrite their change', action: () => this.replace(found) },
        { label: 'Overwrite later changes too', action: anyway },
      ],
      differences(seen, found),
    );
  }
}

/** @param {string} path */
function saved(path) {
  toast(`Saved ${path}`);
  refreshNow();
}

/**
 * @param {TreeNode} node
 * @param {() => Traits} traits
 */
export function openEdit(node, traits) {
  const editor = valueEditor(bytesOf(node), true);
  const writer = new Writer(node.path, editor.bytes, traits);
  openDialog({
    title: `Edit ${node.path}`,
    body: [editor.element],
    action: 'Save',
    submit: () => writer.replace(node),
    wide: true,
  });
}

/** @param {string} path Of a node that the user may not read. */
export function openBlindEdit(path) {
  const editor = valueEditor(new Uint8Array(), true);
  openDialog({
    title: `Replace the value of ${path}`,
    body: [h('p', {}, 'You may not read this node. This replaces whatever it holds.'), editor.element],
    action: 'Replace',
    submit: () => setValue(path, editor.bytes(), UNSEEN).then(() => saved(path)),
    wide: true,
  });
}

/**
 * @param {TreeNode | null} node Null if it has been deleted.
 * @param {import('../api/types.js').HistoryEvent} event
 * @param {() => Traits} traits
 */
export function openRollback(node, event, traits) {
  const [writer, shown] = [new Writer(event.path, () => bytesOf(event), traits), traits()];
  const value = `the value of version ${event.version}, from ${formatTime(event.time)}`;
  const effect = node
    ? [h('p', {}, `This writes ${value}, as a new version:`)]
    : [...describeRebirth(shown), h('p', {}, `It gets ${value}:`)];
  openDialog({
    title: `${node ? 'Roll back' : 'Restore'} ${event.path}`,
    body: [...effect, differences(node, event)],
    action: node ? 'Roll back' : 'Restore',
    submit: () => (node ? writer.replace(node) : writer.create(shown)),
    wide: true,
  });
}
