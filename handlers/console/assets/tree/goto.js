// The box for typing a path, which suggests the names that begin as typed.

import { getNode, listChildren } from '../api/nodes.js';
import { fill, h } from '../lib/dom.js';
import { latest } from '../lib/latest.js';
import { nodeLink, pastedLink } from '../lib/links.js';
import { cursorBefore, joinPath, nameOf, parentOf, tidyPath } from '../lib/paths.js';
import { textInput } from '../lib/widgets.js';

const SUGGESTIONS = 12;

/** @param {string} typed */
async function pathsBeginning(typed) {
  const [parent, prefix] = [tidyPath(parentOf(`/${typed}`)), nameOf(typed)];
  // A parent that is still being typed need not exist: there is then nothing to suggest.
  const query = { limit: SUGGESTIONS, after: cursorBefore(prefix) };
  const listing = await listChildren(parent, query).catch(() => null);
  const names = listing?.children.filter((name) => name.startsWith(prefix)) ?? [];
  return names.map((name) => joinPath(parent, name));
}

/** @param {string} typed Blanks around it count only if a node's name really has them. */
async function linkFor(typed) {
  const [exact, trimmed] = [tidyPath(typed.trimStart()), tidyPath(typed.trim())];
  const pasted = pastedLink(typed.trim());
  if (pasted) return pasted;
  const meant = exact !== trimmed && (await getNode(exact).catch(() => null));
  return nodeLink(meant ? exact : trimmed);
}

/** @param {HTMLElement} tree Gets the focus back. */
export function gotoBox(tree) {
  const suggestions = h('datalist', { id: 'suggested-paths' });
  const input = textInput({
    placeholder: 'Go to a path',
    list: suggestions.id,
    'aria-label': 'Go to a path',
    'aria-keyshortcuts': '/',
    onkeydown: (event) => event.key === 'Escape' && tree.focus(),
  });
  input.addEventListener(
    'input',
    latest(
      () => pathsBeginning(input.value),
      (paths) => fill(suggestions, ...paths.map((value) => h('option', { value }))),
    ),
  );

  /** @param {SubmitEvent} event */
  async function onsubmit(event) {
    event.preventDefault();
    const typed = input.value;
    input.value = '';
    tree.focus();
    location.hash = await linkFor(typed);
  }
  return h(
    'form',
    { class: 'goto', role: 'search', onsubmit },
    input,
    h('kbd', {}, '/'),
    suggestions,
  );
}
