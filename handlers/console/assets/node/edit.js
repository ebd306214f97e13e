// Editing a value, rolling it back, and creating a deleted node again.

import { orNull } from '../api/client.js';
import { getHistory, getNode, getPastNode } from '../api/nodes.js';
import { ops, sameNode, sameValue, transact, unlessChanged, UNSEEN } from '../api/writes.js';
import { h } from '../lib/dom.js';
import { bytesOf } from '../lib/values.js';
import { openDialog, prepareDialog, Question } from '../shell/dialog.js';
import { refreshNow } from '../shell/live.js';
import { toast } from '../shell/toast.js';
import { differences } from './differences.js';
import { valueEditor } from './editor.js';
import { aclList, kindBadge } from './traits.js';

/** @typedef {import('../api/types.js').FullNode} FullNode */
/** @typedef {import('../api/types.js').TreeNode} TreeNode */
/** @typedef {import('../api/writes.js').Guard} Guard */
/** @typedef {import('../api/writes.js').Traits} Traits */

/**
 * @param {string} path Of a deleted node.
 * @returns {Promise<FullNode | null>} What it last was, if the log holds that for this user.
 */
async function lastLifeOf(path) {
  /** @type {bigint | undefined} */
  let before;
  do {
    const { events, next } = await getHistory(path, { limit: 1, before });
    const end = events.find(({ type }) => type === 'deleted');
    if (end) return orNull(getPastNode(path, end.zxid - 1n), 'no_node', 'no_auth', 'compacted');
    before = next;
  } while (before !== undefined);
  return null;
}

/**
 * @param {string} path Of a deleted node.
 * @returns {Promise<{traits: Traits | null, words: HTMLElement[]}>} How it can come back.
 */
async function rebirthOf(path) {
  const last = await lastLifeOf(path);
  const unknown = 'What it was is not known. It comes back persistent, with its parent’s ACL.';
  if (!last) return { traits: null, words: [h('p', {}, unknown)] };
  const kind = last.stat.ephemeral_owner
    ? ['It was ephemeral, but comes back persistent']
    : ['It comes back as a ', kindBadge(last) || 'persistent', ' node'];
  const masked = ', with its parent’s ACL: you may not read the digests in its own.';
  return last.acl_masked
    ? { traits: { ...last, acl: undefined }, words: [h('p', {}, ...kind, masked)] }
    : { traits: last, words: [h('p', {}, ...kind, ', with its ACL:'), aclList(last.acl)] };
}

/** Puts one value at one path, and asks whenever that would replace something unseen. */
class Writer {
  /**
   * @param {string} path
   * @param {() => Uint8Array} bytes
   */
  constructor(path, bytes) {
    this.path = path;
    this.bytes = bytes;
  }

  /**
   * @param {TreeNode} seen
   * @param {Guard} guard
   */
  replace(seen, guard = sameValue(seen.stat)) {
    return this.#settle(ops.set(this.path, this.bytes(), guard), seen);
  }

  /** @param {Traits | null} traits */
  create(traits) {
    return this.#settle(ops.create(this.path, this.bytes(), traits), null);
  }

  /**
   * @param {object} op
   * @param {TreeNode | null} seen
   * @returns {Promise<void>}
   */
  async #settle(op, seen) {
    if (await unlessChanged(transact([op]))) return saved(this.path);
    const found = await orNull(getNode(this.path), 'no_node');
    throw found ? this.#askToOverwrite(seen, found) : await this.#askToCreate();
  }

  async #askToCreate() {
    const { traits, words } = await rebirthOf(this.path);
    return new Question(
      'Not saved: someone deleted this node meanwhile.',
      [{ label: 'Create it again', action: () => this.create(traits) }],
      ...words,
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

/** @param {TreeNode} node */
export function openEdit(node) {
  const editor = valueEditor(bytesOf(node), true);
  const writer = new Writer(node.path, editor.bytes);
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
    body: [h('p', {}, 'You may not read it. This replaces whatever it holds.'), editor.element],
    action: 'Replace',
    submit: () => transact([ops.set(path, editor.bytes(), UNSEEN)]).then(() => saved(path)),
    wide: true,
  });
}

/**
 * @param {TreeNode | null} node Null if it has been deleted.
 * @param {import('../api/types.js').Value & {path: string}} earlier
 * @param {string} name Such as "version 3".
 */
export function openRollback(node, earlier, name) {
  const writer = new Writer(earlier.path, () => bytesOf(earlier));
  prepareDialog(async () => {
    const { traits, words } = node ? { traits: null, words: [] } : await rebirthOf(earlier.path);
    const effect = `This writes the value of ${name}${node ? ', as a new version' : ''}:`;
    return {
      title: `${node ? 'Roll back' : 'Restore'} ${earlier.path}`,
      body: [...words, h('p', {}, effect), differences(node, earlier)],
      action: node ? 'Roll back' : 'Restore',
      submit: () => (node ? writer.replace(node) : writer.create(traits)),
      wide: true,
    };
  });
}
