// The routes that read at a node's path.

import { encodePath, namesOf } from '../lib/paths.js';
import { ApiError, read } from './client.js';

/** @typedef {import('./client.js').Query} Query */
/** @typedef {import('./types.js').Acl} Acl */
/** @typedef {import('./types.js').Census} Census */
/** @typedef {import('./types.js').FullNode} FullNode */
/** @typedef {import('./types.js').History} History */
/** @typedef {import('./types.js').Listing} Listing */
/** @typedef {import('./types.js').Lock} Lock */
/** @typedef {import('./types.js').Subtree} Subtree */
/** @typedef {import('./types.js').TreeNode} TreeNode */

/**
 * @param {string} kind
 * @param {string} path
 */
export function routeOf(kind, path) {
  // The browser would resolve these, and send the request to another node.
  if (namesOf(path).some((name) => name === '.' || name === '..'))
    throw new ApiError('bad_path', 'A node cannot be named “.” or “..”');
  return `/v1/${kind}${encodePath(path)}`;
}

/** @type {(path: string) => Promise<TreeNode>} */
export const getNode = async (path) => read(routeOf('nodes', path));

/** @type {(path: string, at: bigint) => Promise<FullNode>} Just after that transaction. */
export const getPastNode = async (path, at) => read(routeOf('nodes', path), { at, acl: true });

/** @type {(path: string, query: Query) => Promise<Subtree>} */
export const listSubtree = async (path, query) =>
  read(routeOf('nodes', path), { recursive: true, acl: true, ...query });

/** @type {(path: string, query: Query) => Promise<Listing>} */
export const listChildren = async (path, query) =>
  read(routeOf('nodes', path), { children: true, ...query });

/** @type {(path: string) => Promise<Census>} */
export const countDescendants = async (path) => read(routeOf('nodes', path), { count: true });

/** @type {(path: string) => Promise<Acl>} */
export const getAcl = async (path) => read(routeOf('acl', path));

/** @type {(path: string, query: Query) => Promise<History>} */
export const getHistory = async (path, query) => read(routeOf('history', path), query);

/** @type {(path: string, limit: number) => Promise<Lock>} */
export const getLock = async (path, limit) => read(routeOf('locks', path), { queue: true, limit });
