// Sends requests to the gateway that served the page.

import { textToBytes } from '../lib/values.js';

/** Longer than a write may wait for its commit, so that the gateway's own answer comes first. */
const TIMEOUT_MS = 15_000;

/** A refusal by the gateway, or its silence. */
export class ApiError extends Error {
  /**
   * @param {string} code One of the API's, or "unreachable".
   * @param {string} message
   */
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

/**
 * @param {unknown} error
 * @param {string[]} codes
 * @returns {error is ApiError}
 */
export function hasCode(error, ...codes) {
  return error instanceof ApiError && codes.includes(error.code);
}

/**
 * Makes the expected refusals results.
 * @template T
 * @param {Promise<T>} reply
 * @param {string[]} codes
 * @returns {Promise<T | ApiError>}
 */
export function allowing(reply, ...codes) {
  return reply.catch((error) => {
    if (hasCode(error, ...codes)) return error;
    throw error;
  });
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}

let authorization = '';

/** @param {string} userAndPassword Sent in place of the browser's own credentials, unless empty. */
export function setCredentials(userAndPassword) {
  const latin1 = String.fromCharCode(...textToBytes(userAndPassword));
  authorization = userAndPassword && `Basic ${btoa(latin1)}`;
}

/** @typedef {Record<string, string | number | boolean | undefined>} Query */

/**
 * @param {string} route
 * @param {Query} query
 */
function urlOf(route, query) {
  // Not relative to the page: fetch refuses a URL that inherits user:password@ from it.
  const url = new URL(route, location.origin);
  for (const [name, value] of Object.entries(query))
    if (value !== undefined && value !== false) url.searchParams.set(name, String(value));
  return url;
}

/**
 * @param {string} method
 * @param {string} route Such as /v1/stats, already encoded.
 * @param {Query} query
 * @param {BodyInit} [body]
 * @returns {Promise<any>} The reply's JSON.
 */
export async function request(method, route, query = {}, body) {
  const response = await fetch(urlOf(route, query), {
    method,
    body,
    cache: 'no-store',
    headers: authorization ? { authorization } : {},
    credentials: authorization ? 'omit' : 'same-origin',
    // TypeScript 4.8 does not know this function yet.
    signal: /** @type {any} */ (AbortSignal).timeout(TIMEOUT_MS),
  }).catch(() => null);
  const reply = await response?.json().catch(() => null);
  if (response?.ok && reply) return reply;
  if (reply?.code) throw new ApiError(reply.code, reply.detail ?? reply.title);
  const proxySays = response && !response.ok ? ` (HTTP ${response.status})` : '';
  throw new ApiError('unreachable', `The gateway does not answer${proxySays}`);
}

/**
 * A GET that settles for the gateway's own memory while PostgreSQL or the leader is away.
 * @param {string} route
 * @param {Query} query
 */
export async function read(route, query = {}) {
  const reply = await allowing(request('GET', route, query), 'unavailable');
  return reply instanceof ApiError ? request('GET', route, { ...query, stale: true }) : reply;
}
