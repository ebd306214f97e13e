// Compares a subtree as it was with what it is, and works out the transaction that takes it back.

import { ops, sameAcl, sameValue } from '../api/writes.js';
import { stepsTo } from '../lib/paths.js';
import { bytesOf, equalValues } from '../lib/values.js';
import { aclAsValue, kindOf } from '../node/traits.js';

/** @typedef {import('../api/types.js').FullNode} FullNode */

/**
 * @typedef {object} Step One path, which has a node then, now, or both.
 * @property {string} path
 * @property {FullNode | undefined} then
 * @property {FullNode | undefined} now
 * @property {'same' | 'changed' | 'created' | 'deleted'} since
 * @property {string} obstacle Why a roll-back leaves it as it is, or "".
 */

/** @type {(a: FullNode, b: FullNode) => boolean} */
export const equalAcls = (a, b) => equalValues(aclAsValue(a.acl), aclAsValue(b.acl));

/** @type {(a: FullNode, b: FullNode) => boolean} */
export const equalKinds = (a, b) => kindOf(a) === kindOf(b) && a.ttl_ms === b.ttl_ms;

/**
 * @param {FullNode | undefined} then
 * @param {FullNode | undefined} now
 * @returns {Step['since']}
 */
function compare(then, now) {
  if (!then || !now) return then ? 'deleted' : 'created';
  return equalValues(then, now) && equalAcls(then, now) && equalKinds(then, now)
    ? 'same'
    : 'changed';
}

/**
 * @param {Omit<Step, 'obstacle'>} step
 * @param {bigint} zxid
 */
function obstacleTo({ path, then, now }, zxid) {
  if (`${path}/`.startsWith('/zookeeper/')) return 'it is built in';
  if (then?.stat.ephemeral_owner || now?.stat.ephemeral_owner) return 'it is ephemeral';
  if (!then) return now && now.stat.czxid <= zxid ? 'you may not read what it was' : '';
  const remade = !now || !equalKinds(then, now);
  if (then.acl_masked && (remade || !equalAcls(then, now))) return 'its ACL has hidden digests';
  return remade && now?.stat.num_children ? 'its kind cannot change while it has children' : '';
}

/**
 * Leaves a new node that has to keep a child, and a lost one whose parent stays lost.
 * @param {Step[]} steps Each after its parent.
 */
function spreadObstacles(steps) {
  const byPath = new Map(steps.map((step) => [step.path, step]));
  for (const step of steps) {
    const above = stepsTo(step.path).slice(0, -1).flatMap((path) => byPath.get(path) ?? []);
    if (!step.now && above.some(({ now, obstacle }) => !now && obstacle))
      step.obstacle ||= 'its parent stays deleted';
    if (!step.now || !step.obstacle) continue;
    for (const ancestor of above) if (!ancestor.then) ancestor.obstacle ||= 'a node below it stays';
  }
}

/**
 * @param {FullNode[]} past
 * @param {FullNode[]} present
 * @param {bigint} zxid
 * @returns {Step[]} Each after its parent.
 */
export function plan(past, present, zxid) {
  const [thens, nows] = [past, present].map((nodes) => new Map(nodes.map((n) => [n.path, n])));
  const steps = [...new Set([...thens.keys(), ...nows.keys()])].sort().map((path) => {
    const [then, now] = [thens.get(path), nows.get(path)];
    const step = { path, then, now, since: compare(then, now) };
    return { ...step, obstacle: step.since === 'same' ? '' : obstacleTo(step, zxid) };
  });
  spreadObstacles(steps);
  return steps;
}

/** @param {Step[]} steps Gives those that a roll-back takes. */
export function undoable(steps) {
  return steps.filter(({ since, obstacle }) => since !== 'same' && !obstacle);
}

/**
 * @param {Step[]} steps From `undoable`.
 * @returns {object[]} Each op is bound to the node that it was worked out from.
 */
export function opsOf(steps) {
  /** @type {object[][]} */
  const [deletes, writes, acls] = [[], [], []];
  for (const { path, then, now } of steps) {
    if (then && now && equalKinds(then, now)) {
      if (!equalValues(then, now)) writes.push(ops.set(path, bytesOf(then), sameValue(now.stat)));
      if (!equalAcls(then, now)) acls.push(ops.setAcl(path, then.acl, sameAcl(now.stat)));
      continue;
    }
    if (now) deletes.unshift(ops.deleteLeaf(path, sameValue(now.stat)));
    if (then) writes.push(ops.create(path, bytesOf(then), then));
  }
  // The ACLs come last, since an earlier one might forbid the other ops.
  return [...deletes, ...writes, ...acls];
}
