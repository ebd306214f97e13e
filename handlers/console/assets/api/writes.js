// Every change that the console makes to the tree.
//
// A write to an existing node takes a Guard, which binds it to what the user was shown. The gateway
// checks the guard in the write's own transaction.

import { bytesToBase64 } from '../lib/values.js';
import { ApiError, orNull, request } from './client.js';
import { getAcl, routeOf } from './nodes.js';

/** @typedef {import('./client.js').Query} Query */
/** @typedef {import('./types.js').AclEntry} AclEntry */
/** @typedef {import('./types.js').Stat} Stat */
/** @typedef {{if_mzxid?: bigint, if_version?: number}} Guard */

/** @type {(stat: Stat) => Guard} The node is that one, and holds that value. */
export const sameValue = (stat) => ({ if_mzxid: stat.mzxid });

/** @type {Guard} For a node that the user cannot be shown, or chose to change unseen. */
export const ANY_NODE = { if_version: undefined };

/**
 * @template T
 * @param {Promise<T>} write
 * @returns {Promise<T | null>} Null if it was refused because the tree is not as it was shown.
 */
export function unlessChanged(write) {
  return orNull(write, 'bad_version', 'no_node', 'node_exists', 'not_empty');
}

/**
 * @param {object[]} ops
 * @returns {Promise<{results: any[]}>}
 */
function transact(ops) {
  const body = JSON.stringify({ ops }, (_, value) =>
    typeof value === 'bigint' ? String(value) : value,
  );
  return request('POST', '/v1/multi', {}, { body });
}

/** @param {Uint8Array} bytes */
function dataFields(bytes) {
  return { data: bytesToBase64(bytes), encoding: 'base64' };
}

/** @type {(path: string, bytes: Uint8Array, options: Query) => Promise<{path: string}>} */
export const createNode = async (path, bytes, options) =>
  request('POST', routeOf('nodes', path), { parents: true, ...options }, { body: bytes });

/**
 * @param {string} path
 * @param {Uint8Array} bytes
 * @param {import('./types.js').Traits} traits Without an ACL, the node takes its parent's.
 */
export function recreateNode(path, bytes, { acl, container, ttl_ms }) {
  const op = { op: 'create', path, parents: true, acl, container, ttl_ms };
  return transact([{ ...op, ...dataFields(bytes) }]);
}

/** @type {(path: string, bytes: Uint8Array, guard: Guard) => Promise<unknown>} */
export const setValue = (path, bytes, guard) =>
  transact([{ op: 'set', path, ...dataFields(bytes), ...guard }]);

/**
 * All or none.
 * @param {string[]} paths
 * @param {Guard & {recursive: boolean}} options
 * @returns {Promise<number>} How many nodes went.
 */
export async function deleteNodes(paths, options) {
  const { results } = await transact(paths.map((path) => ({ op: 'delete', path, ...options })));
  return results.reduce((sum, { deleted }) => sum + deleted, 0);
}

/**
 * @param {string} path
 * @param {AclEntry[]} acl
 * @param {Stat} seen
 */
export async function setAcl(path, acl, seen) {
  if ((await getAcl(path)).stat.czxid !== seen.czxid)
    throw new ApiError('bad_version', `${path} is another node now`);
  const body = JSON.stringify({ acl });
  return request('PUT', routeOf('acl', path), { if_version: seen.aversion }, { body });
}
