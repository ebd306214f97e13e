// A modal form. It stays open, with all that was typed, until its action succeeds.

import { hasCode, messageOf } from '../api/client.js';
import { fill, h } from '../lib/dom.js';
import { button } from '../lib/widgets.js';

/** @typedef {import('../lib/dom.js').Child} Child */

/** Thrown by an action that found things changed, to have the user decide again. */
export class Conflict extends Error {
  /**
   * @param {string} message
   * @param {string} action The button's new label.
   * @param {Child} [evidence]
   */
  constructor(message, action, evidence) {
    super(message);
    this.action = action;
    this.evidence = evidence;
  }
}

/** @param {unknown} error */
function explain(error) {
  const message = messageOf(error);
  return hasCode(error, 'unreachable', 'outcome_unknown')
    ? `${message}. It may or may not have been done: look before you try again.`
    : message;
}

/**
 * @param {object} options
 * @param {string} options.title
 * @param {Child[]} options.body
 * @param {string} [options.action] The confirming button's label. Without it there is only Close.
 * @param {() => Promise<void>} [options.submit] What it throws is shown in the dialog.
 * @param {boolean} [options.dangerous] Cancel has the focus.
 * @param {boolean} [options.wide]
 */
export function openDialog({ title, body, action, submit, dangerous, wide }) {
  if (document.querySelector('dialog[open]')) return;
  const problem = h('div', { class: 'problem', role: 'alert' });
  const cancel = button(action ? 'Cancel' : 'Close', () => dialog.close());
  const confirm = h('button', { class: dangerous ? 'primary danger' : 'primary' }, action);
  cancel.autofocus = Boolean(dangerous);

  /** @param {SubmitEvent} event */
  async function onsubmit(event) {
    event.preventDefault();
    if (form.hasAttribute('aria-busy')) return;
    form.setAttribute('aria-busy', 'true');
    fill(problem);
    try {
      await submit?.();
      dialog.close();
    } catch (error) {
      fill(problem, h('p', {}, explain(error)), error instanceof Conflict && error.evidence);
      if (error instanceof Conflict) confirm.textContent = error.action;
      problem.scrollIntoView({ block: 'nearest' });
    } finally {
      form.removeAttribute('aria-busy');
    }
  }

  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    if (event.key !== 'Enter' || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    if (!event.repeat) form.requestSubmit();
  }

  const form = h(
    'form',
    { onsubmit, onkeydown },
    h('h2', {}, title),
    h('div', { class: 'dialog-body' }, ...body, problem),
    h('footer', {}, cancel, action && confirm),
  );
  const dialog = h('dialog', { class: wide && 'wide', 'aria-label': title }, form);
  dialog.addEventListener('close', () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
}
