// A node's kind and ACL, in words.

import { h } from '../lib/dom.js';
import { formatDuration } from '../lib/format.js';
import { badge } from '../lib/widgets.js';

/** @typedef {import('../api/types.js').AclEntry} AclEntry */
/** @typedef {import('../api/types.js').Traits} Traits */

/** The API names each by its first letter. */
export const PERMISSIONS = ['create', 'read', 'write', 'delete', 'admin'];

/**
 * @param {import('../api/types.js').TreeNode} node
 * @param {AclEntry[] | undefined} acl
 * @returns {Traits}
 */
export function traitsOf({ container, ttl_ms, stat }, acl) {
  return { acl, container, ttl_ms, ephemeral_owner: stat.ephemeral_owner };
}

/** @param {Traits} traits */
export function kindBadge({ ephemeral_owner, ttl_ms, container }) {
  if (ephemeral_owner) return badge('ephemeral', 'warn');
  if (ttl_ms) return badge(`TTL ${formatDuration(ttl_ms)}`, 'warn');
  return container && badge('container', 'accent');
}

/** @param {AclEntry[]} acl Without the admin permission, the gateway hides each digest's hash. */
export function isMasked(acl) {
  return acl.some(({ scheme, id }) => scheme === 'digest' && id.endsWith(':x'));
}

/** @param {AclEntry} entry */
function granted({ perms }) {
  return PERMISSIONS.filter((name) => perms.includes(name[0])).join(', ') || 'nothing';
}

/** @param {AclEntry[]} acl */
export function aclList(acl) {
  const items = acl.map((entry) =>
    h(
      'li',
      {},
      h('span', { class: 'mono' }, `${entry.scheme}:${entry.id}`),
      h('span', { class: 'muted' }, granted(entry)),
    ),
  );
  return h('ul', { class: 'acl' }, ...items);
}
