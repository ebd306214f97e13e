// A subtree as of a past zxid, beside what has become of it.

import { allowing, ApiError, orNull } from '../api/client.js';
import { listSubtree } from '../api/nodes.js';
import { h, reconcile, update } from '../lib/dom.js';
import { formatCount, plural } from '../lib/format.js';
import { latest } from '../lib/latest.js';
import { nodeLink, pastLink } from '../lib/links.js';
import { namesOf, tidyPath } from '../lib/paths.js';
import { equalValues, readable } from '../lib/values.js';
import { badge, button, card, field, note, textInput } from '../lib/widgets.js';
import { differences } from '../node/differences.js';
import { aclAsValue, kindOf } from '../node/traits.js';
import { equalAcls, equalKinds, plan, undoable } from '../past/plan.js';
import { openRollBack } from '../past/roll-back.js';
import { frame } from './frame.js';

/** @typedef {import('../api/types.js').FullNode} FullNode */
/** @typedef {import('../past/plan.js').Step} Step */

/** Then and now each, so that a roll-back fits the 10,000 ops of a transaction. */
const NODES_MAX = 5000;
const ROWS_STEP = 200;
const VALUE_CHARACTERS_MAX = 40_000;
const TONES = /** @type {const} */ ({
  same: 'plain',
  changed: 'accent',
  created: 'good',
  deleted: 'bad',
});

/**
 * @param {string} path
 * @param {bigint} [at] Without it, the subtree as it is.
 * @returns {Promise<FullNode[]>}
 */
async function readSubtree(path, at) {
  /** @type {FullNode[]} */
  let nodes = [];
  /** @type {string | undefined} */
  let after;
  do {
    const page = await orNull(listSubtree(path, { at, after, limit: NODES_MAX }), 'no_node');
    if (!page) return [];
    nodes = [...(after ? nodes : [page]), ...page.descendants];
    after = page.next;
    if (nodes.length > NODES_MAX)
      throw new ApiError(
        'too_large',
        `it has over ${formatCount(NODES_MAX)} nodes. Choose a path further down, ` +
          'or use the commands “pgkeeper dump --at” and “pgkeeper load”',
      );
  } while (after !== undefined);
  return nodes;
}

/** @param {Step} step */
function detailsOf({ then, now }) {
  if (then && now && !equalValues(then, now)) return differences(then, now);
  const text = readable(/** @type {FullNode} */ (then ?? now));
  const cut = text.length > VALUE_CHARACTERS_MAX ? '…' : '';
  if (!text) return note('The value is empty.');
  return h('pre', { class: 'value' }, text.slice(0, VALUE_CHARACTERS_MAX), cut);
}

/** @param {Step} step */
function stepElement(step) {
  const { path, then, now, since, obstacle } = step;
  const summary = h(
    'summary',
    {},
    badge(since, TONES[since]),
    h('span', { class: 'path grow' }, path),
    obstacle && h('span', { class: 'muted obstacle' }, `stays: ${obstacle}`),
  );
  /** @type {(node: FullNode) => string} */
  const kind = (node) => kindOf(node) || 'persistent';
  const body = () =>
    h(
      'div',
      {},
      detailsOf(step),
      then &&
        now &&
        !equalAcls(then, now) &&
        differences(aclAsValue(then.acl), aclAsValue(now.acl)),
      then && now && !equalKinds(then, now) && note(`It was ${kind(then)}, and is ${kind(now)}.`),
      h('div', { class: 'actions' }, h('a', { href: nodeLink(path) }, 'Open the node')),
    );
  const details = h('details', {}, summary);
  details.addEventListener('toggle', () => details.append(body()), { once: true });
  return details;
}

/** @param {Step} step */
function keyOf({ path, now, obstacle }) {
  return `${now?.stat.mzxid} ${now?.stat.aversion} ${obstacle} ${path}`;
}

/**
 * @param {string} path
 * @param {string} zxid
 */
function chooser(path, zxid) {
  const pathBox = textInput({ name: 'path', value: path });
  const zxidBox = textInput({ name: 'zxid', value: zxid, required: true, inputmode: 'numeric' });
  /** @param {SubmitEvent} event */
  function onsubmit(event) {
    event.preventDefault();
    location.hash = pastLink(tidyPath(pathBox.value), zxidBox.value.trim());
  }
  const fields = [field('Subtree', pathBox), field('As of zxid', zxidBox)];
  return h('form', { class: 'fields', onsubmit }, ...fields, h('button', {}, 'Show'));
}

/**
 * @param {string} subject /ZXID/PATH.
 * @returns {import('../shell/live.js').View}
 */
export function pastView(subject) {
  const [zxidText = '', ...names] = namesOf(subject);
  const path = tidyPath(names.join('/'));
  /** @type {FullNode[] | undefined} It never changes. */
  let past;
  /** @type {Step[]} */
  let steps = [];
  let limit = ROWS_STEP;
  const [tally, tools] = [h('span', { class: 'muted total' }), h('span')];
  const [list, ending] = [h('div', { class: 'history' }), h('div', {}, note('Reading the log…'))];

  async function compare() {
    if (!/^\d+$/.test(zxidText)) throw new ApiError('bad_request', 'a zxid is a whole number');
    const zxid = BigInt(zxidText);
    past ??= await readSubtree(path, zxid);
    return plan(past, await readSubtree(path), zxid);
  }

  function showMore() {
    limit += ROWS_STEP;
    show(steps);
  }

  /** @param {Step[] | ApiError} reply */
  function show(reply) {
    steps = reply instanceof ApiError ? [] : reply;
    const differing = steps.filter(({ since }) => since !== 'same');
    const ordered = [...differing, ...steps.filter(({ since }) => since === 'same')];
    reconcile(list, ordered.slice(0, limit), keyOf, stepElement);
    const figures = [plural(past?.length ?? 0, 'node'), plural(differing.length, 'difference')];
    update(tally, steps.length > 0 && `${figures.join(', ')} since`);
    const rollBack = () => openRollBack(`Roll ${path} back to zxid ${zxidText}?`, steps, compare);
    const possible = undoable(steps).length > 0;
    update(tools, possible && button('Roll back…', rollBack, { style: 'danger' }));
    if (reply instanceof ApiError) update(ending, note(`This cannot be shown: ${reply.message}.`));
    else if (steps.length === 0) update(ending, note('There was no such node, and there is none.'));
    else update(ending, steps.length > limit && note(button('Show more', showMore)));
  }

  const refusals = ['bad_request', 'bad_path', 'no_auth', 'compacted', 'zxid_ahead', 'too_large'];
  return {
    element: frame(
      'The past',
      'A subtree just after a transaction, and what has happened to each node since.',
      chooser(path, zxidText),
      card(`As of zxid ${zxidText}`, [tally, tools], list, ending),
    ),
    refresh: latest(() => allowing(compare(), ...refusals), show),
  };
}
