// The routes that take a node's path.

import { encodePath, namesOf } from '../lib/paths.js';
import { ApiError, read, request } from './client.js';

/** @typedef {import('./client.js').Query} Query */
/** @typedef {import('./types.js').Acl} Acl */
/** @typedef {import('./types.js').AclEntry} AclEntry */
/** @typedef {import('./types.js').History} History */
/** @typedef {import('./types.js').Listing} Listing */
/** @typedef {import('./types.js').Lock} Lock */
/** @typedef {import('./types.js').TreeNode} TreeNode */

/**
 * @param {string} kind
 * @param {string} path
 */
function routeOf(kind, path) {
  // The browser would resolve these, and send the request to another node.
  if (namesOf(path).some((name) => name === '.' || name === '..'))
    throw new ApiError('bad_path', 'A node cannot be named “.” or “..”');
  return `/v1/${kind}${encodePath(path)}`;
}

/** @type {(path: string) => Promise<TreeNode>} */
export const getNode = async (path) => read(routeOf('nodes', path));

/** @type {(path: string, limit: number, after?: string) => Promise<Listing>} */
export const listChildren = async (path, limit, after) =>
  read(routeOf('nodes', path), { children: true, stats: true, limit, after });

/** @type {(path: string) => Promise<number>} */
export const countDescendants = async (path) =>
  (await read(routeOf('nodes', path), { count: true })).count;

/** @type {(path: string, bytes: Uint8Array, options: Query) => Promise<{path: string}>} */
export const createNode = async (path, bytes, options) =>
  request('POST', routeOf('nodes', path), { parents: true, ...options }, bytes);

/**
 * Fails unless the node is still as it was read. The mzxid, unlike the version, also tells a node
 * from one of the same name that was made in its place.
 * @type {(node: TreeNode, bytes: Uint8Array) => Promise<unknown>}
 */
export const replaceValue = async (node, bytes) =>
  request('PUT', routeOf('nodes', node.path), { if_mzxid: node.stat.mzxid }, bytes);

/** @type {(path: string, recursive: boolean) => Promise<number>} How many nodes went. */
export const deleteNode = async (path, recursive) =>
  (await request('DELETE', routeOf('nodes', path), { recursive })).deleted;

/** @type {(paths: string[]) => Promise<number>} All or none. Gives how many nodes went. */
export const deleteSubtrees = async (paths) => {
  const ops = paths.map((path) => ({ op: 'delete', path, recursive: true }));
  /** @type {{results: {deleted: number}[]}} */
  const { results } = await request('POST', '/v1/multi', {}, JSON.stringify({ ops }));
  return results.reduce((sum, { deleted }) => sum + deleted, 0);
};

/** @type {(path: string) => Promise<Acl>} */
export const getAcl = async (path) => read(routeOf('acl', path));

/** @type {(path: string, acl: AclEntry[], aversion: number) => Promise<unknown>} */
export const setAcl = async (path, acl, aversion) =>
  request('PUT', routeOf('acl', path), { if_version: aversion }, JSON.stringify({ acl }));

/** @type {(path: string, limit: number, before?: number) => Promise<History>} */
export const getHistory = async (path, limit, before) =>
  read(routeOf('history', path), { limit, before });

/** @type {(path: string, limit: number) => Promise<Lock>} */
export const getLock = async (path, limit) => read(routeOf('locks', path), { queue: true, limit });
