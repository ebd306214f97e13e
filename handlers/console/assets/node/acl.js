// The card with a node's ACL, and the dialog that changes it.

import { allowing, ApiError, hasCode } from '../api/client.js';
import { getAcl, setAcl } from '../api/nodes.js';
import { h, update } from '../lib/dom.js';
import { button, card, note, select, textInput } from '../lib/widgets.js';
import { Conflict, openDialog } from '../shell/dialog.js';
import { refreshNow } from '../shell/live.js';
import { toast } from '../shell/toast.js';

/** @typedef {import('../api/types.js').Acl} Acl */
/** @typedef {import('../api/types.js').AclEntry} AclEntry */

/** The API names each by its first letter. */
const PERMISSIONS = ['create', 'read', 'write', 'delete', 'admin'];
const SCHEMES = ['world', 'user', 'digest', 'ip', 'auth'];

/** @param {AclEntry[]} entries */
function entryList(entries) {
  return h(
    'ul',
    { class: 'acl' },
    ...entries.map(({ scheme, id, perms }) => {
      const granted = PERMISSIONS.filter((name) => perms.includes(name[0]));
      return h(
        'li',
        {},
        h('span', { class: 'mono' }, `${scheme}:${id}`),
        h('span', { class: 'muted' }, granted.join(', ') || 'nothing'),
      );
    }),
  );
}

/** @param {AclEntry} entry */
function entryEditor(entry) {
  const scheme = select(
    'scheme',
    SCHEMES.map((name) => [name, name]),
  );
  scheme.value = entry.scheme;
  scheme.setAttribute('aria-label', 'Scheme');
  const id = textInput({ name: 'id', value: entry.id, 'aria-label': 'Id' });
  const boxes = PERMISSIONS.map((name) =>
    h('input', { type: 'checkbox', name, checked: entry.perms.includes(name[0]) }),
  );
  /** @type {HTMLElement} */
  const element = h(
    'div',
    { class: 'acl-entry' },
    scheme,
    id,
    ...boxes.map((box) => h('label', {}, box, box.name)),
    button('Remove', () => element.remove(), { style: 'quiet' }),
  );
  const perms = () =>
    boxes
      .filter((box) => box.checked)
      .map((box) => box.name[0])
      .join('');
  return { element, read: () => ({ scheme: scheme.value, id: id.value.trim(), perms: perms() }) };
}

/**
 * @param {string} path
 * @param {Acl} base
 */
function openAclEdit(path, base) {
  const editors = base.acl.map(entryEditor);
  const list = h('div', {}, ...editors.map((editor) => editor.element));

  function add() {
    const editor = entryEditor({ scheme: 'user', id: '', perms: 'r' });
    editors.push(editor);
    list.append(editor.element);
    editor.element.querySelector('select')?.focus();
  }

  async function submit() {
    const entries = editors.filter(({ element }) => element.isConnected).map(({ read }) => read());
    const reply = await allowing(setAcl(path, entries, base.stat.aversion), 'bad_version');
    if (reply instanceof ApiError) {
      base = await getAcl(path);
      throw new Conflict(
        'Not saved: someone changed this ACL while you were editing. It is now:',
        'Overwrite their change',
        entryList(base.acl),
      );
    }
    toast('Saved the ACL');
    refreshNow();
  }

  openDialog({
    title: `ACL of ${path}`,
    body: [list, note(button('Add an entry', add), ' Children keep their own ACLs.')],
    action: 'Save',
    submit,
    wide: true,
  });
}

/** @param {string} path */
export function aclCard(path) {
  /** @type {Acl | null} */
  let known = null;
  const body = h('div');
  const edit = button('Edit', () => known && openAclEdit(path, known), {
    key: 'a',
    style: 'quiet',
  });
  const element = card('ACL', [h('span', { class: 'grow' }), edit], body);
  element.hidden = true;

  /** @param {import('../api/types.js').TreeNode | ApiError} node */
  async function refresh(node) {
    const stat = node instanceof ApiError ? null : node.stat;
    if (stat && stat.czxid === known?.stat.czxid && stat.aversion === known.stat.aversion) return;
    // The admin permission alone opens the ACL of a node that cannot be read.
    const reply = hasCode(node, 'no_node', 'bad_path')
      ? node
      : await allowing(getAcl(path), 'no_node', 'no_auth');
    known = reply instanceof ApiError ? null : reply;
    element.hidden = !known;
    update(body, known && entryList(known.acl));
  }
  return { element, refresh };
}
