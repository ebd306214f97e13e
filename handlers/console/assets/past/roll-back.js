// The dialog that takes a subtree back to a past zxid.

import { transact, unlessChanged } from '../api/writes.js';
import { h } from '../lib/dom.js';
import { formatCount, plural } from '../lib/format.js';
import { note } from '../lib/widgets.js';
import { rebirthAbove } from '../node/rebirth.js';
import { prepareDialog, Question } from '../shell/dialog.js';
import { refreshNow } from '../shell/live.js';
import { toast } from '../shell/toast.js';
import { opsOf, undoable } from './plan.js';

/** @typedef {import('./plan.js').Step} Step */

const PATHS_SHOWN = 8;
const EFFECTS = { created: 'Deletes', deleted: 'Creates again', changed: 'Changes back' };

/** @param {Step[]} steps */
function summary(steps) {
  const taken = undoable(steps);
  const parts = Object.entries(EFFECTS).map(([since, effect]) => {
    const paths = taken.filter((step) => step.since === since).map(({ path }) => path);
    const rest = paths.length - PATHS_SHOWN;
    const list = h(
      'ul',
      {},
      ...paths.slice(0, PATHS_SHOWN).map((path) => h('li', { class: 'path' }, path)),
      rest > 0 && h('li', { class: 'muted' }, `and ${formatCount(rest)} more`),
    );
    const heading = h('strong', {}, `${effect} ${plural(paths.length, 'node')}`);
    return paths.length > 0 && h('div', {}, heading, list);
  });
  const left = steps.filter(({ obstacle }) => obstacle).length;
  return [...parts, left > 0 && note(`It leaves ${plural(left, 'other difference')}.`)];
}

/** @param {Step[]} steps Gives the transaction, and what it does in words. */
async function propose(steps) {
  const [above, taken] = [await rebirthAbove(steps[0].path), undoable(steps)];
  return {
    ops: [...above.ops, ...opsOf(taken)],
    count: above.ops.length + taken.length,
    words: [...above.words, ...summary(steps)],
  };
}

/**
 * @param {string} title
 * @param {Step[]} shown
 * @param {() => Promise<Step[]>} compareAgain
 */
export function openRollBack(title, shown, compareAgain) {
  /** @type {(proposal: Awaited<ReturnType<typeof propose>>) => Promise<void>} */
  async function carryOut({ ops, count }) {
    if (await unlessChanged(transact(ops))) {
      toast(`Rolled back ${plural(count, 'node')}`);
      refreshNow();
      return;
    }
    const steps = await compareAgain();
    if (undoable(steps).length === 0) throw new Error('There is nothing left to roll back.');
    const fresh = await propose(steps);
    throw new Question(
      'Not rolled back: the subtree has changed, or has nodes hidden from you. A roll-back now:',
      [{ label: 'Roll that back', action: () => carryOut(fresh) }],
      ...fresh.words,
    );
  }
  prepareDialog(async () => {
    const proposal = await propose(shown);
    return {
      title,
      body: [...proposal.words, note('It is one transaction, and can itself be rolled back.')],
      action: 'Roll back',
      submit: () => carryOut(proposal),
      dangerous: true,
    };
  });
}
