// Makes a write once, however often it is sent: by a user whose reply was lost, or by the browser,
// which repeats a request by itself when a connection closes.

import { bytesToBase64 } from '../lib/values.js';
import { request } from './client.js';

const KEY_BYTES = 18;

/** @type {Map<string, string>} The idempotency key of each write that has not been confirmed. */
const unsettled = new Map();

/** From now on the same write is meant as a new one. */
export function forgetUnsettled() {
  unsettled.clear();
}

/**
 * @param {string} route
 * @param {import('./client.js').Query} query
 * @param {string | Uint8Array} body
 */
export async function postOnce(route, query, body) {
  const write = JSON.stringify([route, query, body instanceof Uint8Array ? body.join() : body]);
  const idempotencyKey =
    unsettled.get(write) ?? bytesToBase64(crypto.getRandomValues(new Uint8Array(KEY_BYTES)));
  unsettled.set(write, idempotencyKey);
  // A failure does not use a key up, and does not show that an earlier attempt has failed too.
  const reply = await request('POST', route, query, { body, idempotencyKey });
  unsettled.delete(write);
  return reply;
}
