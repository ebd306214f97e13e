// Who the console is to the gateway. Other credentials last until the page is reloaded.

import { read, setCredentials } from '../api/client.js';
import { byId } from '../lib/dom.js';
import { field, note, textInput } from '../lib/widgets.js';
import { openDialog } from './dialog.js';

/** @typedef {import('../api/types.js').Caller} Caller */

let credentials = '';
/** @type {Caller | null} */
let caller = null;

/** @returns {Promise<Caller>} */
export async function whoAmI() {
  const known = (caller ??= await read('/v1/whoami'));
  byId('identity').textContent = known.user ?? 'anonymous';
  return known;
}

/** @param {string} wanted Kept only if the gateway accepts them. */
async function switchTo(wanted) {
  setCredentials(wanted);
  try {
    caller = await read('/v1/whoami');
    credentials = wanted;
  } finally {
    setCredentials(credentials);
  }
  await whoAmI();
}

/** @param {() => void} onChange */
function askForCredentials(onChange) {
  const user = textInput({ name: 'user', autocomplete: 'username', autofocus: true });
  const password = textInput({
    name: 'password',
    type: 'password',
    autocomplete: 'current-password',
  });
  openDialog({
    title: 'Use other credentials',
    body: [
      field('User', user),
      field('Password', password),
      note('They are also your digest identity for ACLs. Leave the user empty to go back.'),
    ],
    action: 'Use',
    async submit() {
      await switchTo(user.value && `${user.value}:${password.value}`);
      onChange();
    },
  });
}

/** @param {() => void} onChange Called when the console has become someone else. */
export function startIdentity(onChange) {
  byId('identity').addEventListener('click', () => askForCredentials(onChange));
}
