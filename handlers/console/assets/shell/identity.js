// Who the console is to the gateway, and signing in and out.
//
// A change of user reloads the page. That is the one sure way to drop all that the last one read.

import { hasCode, request } from '../api/client.js';
import {
  authorization,
  basicAuthorization,
  keepAuthorization,
  keepSignedOut,
} from '../api/credentials.js';
import { byId, h } from '../lib/dom.js';
import { button, field, note, textInput } from '../lib/widgets.js';
import { openDialog } from './dialog.js';

/** @typedef {import('../api/types.js').Caller} Caller */

/** @type {Caller | null} */
let caller = null;

/** @returns {Promise<Caller>} */
export async function whoAmI() {
  const known = (caller ??= await request('GET', '/v1/whoami'));
  byId('identity').textContent = known.user ?? 'Sign in';
  return known;
}

/** @param {string} credentials Kept only if the gateway accepts them. */
async function signIn(credentials) {
  await request('GET', '/v1/whoami', {}, { credentials }).catch((error) => {
    if (hasCode(error, 'unauthenticated')) throw new Error('The user or the password is wrong.');
    throw new Error(error.message);
  });
  keepAuthorization(credentials);
  location.reload();
}

function signOut() {
  if (caller?.authentication) keepSignedOut();
  else keepAuthorization('');
  location.reload();
}

function openSignIn() {
  const user = textInput({ name: 'user', autocomplete: 'username', required: true });
  const password = textInput({
    name: 'password',
    type: 'password',
    autocomplete: 'current-password',
  });
  user.autofocus = true;
  const name = caller?.user ?? '';
  const current = h(
    'div',
    { class: 'actions' },
    h('span', { class: 'grow' }, 'Signed in as ', h('strong', {}, name)),
    button('Sign out', signOut),
  );
  const unchecked = 'Authentication is off. These only give you an identity for digest ACLs.';
  openDialog({
    title: name ? 'Change user' : 'Sign in',
    body: [
      name && current,
      field('User', user),
      field('Password', password),
      caller?.authentication === false && note(unchecked),
    ],
    action: 'Sign in',
    submit: () => signIn(basicAuthorization(user.value.trim(), password.value)),
    disposable: true,
  });
}

/** What stands in place of every section while the gateway does not accept the user. */
export function askToSignIn() {
  const words = authorization()
    ? 'The gateway no longer accepts your password. '
    : 'This gateway needs a user and a password. ';
  caller = null;
  byId('identity').textContent = 'Sign in';
  openSignIn();
  return h('div', { class: 'card notice' }, note(words, button('Sign in', openSignIn)));
}

export function startIdentity() {
  byId('identity').addEventListener('click', openSignIn);
}
