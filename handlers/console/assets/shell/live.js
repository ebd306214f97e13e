// Keeps the visible section up to date.
//
// One long poll on the whole tree serves as a doorbell: when it rings, the section reads again what
// it shows. Applying events instead would cost as much as the tree is busy, where this costs as
// much as is on the screen. It also leaves no cursor to lose in a restart or to a trimmed log, and
// takes one of the browser's six connections, for less than a second at a time.

import { allowing, hasCode, messageOf, read, request } from '../api/client.js';
import { byId, update } from '../lib/dom.js';
import { whoAmI } from './identity.js';
import { recordSample } from './samples.js';

/**
 * @typedef {object} Section
 * @property {HTMLElement} element
 * @property {(subject: string) => void} [open] Turns to what the URL names.
 * @property {() => Promise<unknown>} refresh
 * @property {boolean} [timed] It changes even when the tree does not.
 */

const REST_MS = 300;
const WAIT_MS = 700;
/** A slow refresh is followed by a rest this many times as long, up to the limit. */
const REST_FACTOR = 2;
const REST_MS_MAX = 3000;

/** @type {Section} */
let section;
/** The tree and zxid that the section shows, or "" if it has to be read again in any case. */
let shownState = '';
let paused = false;
let mayWatch = true;

/** @param {number} ms */
function sleep(ms) {
  return new Promise((resolve) => setTimeout(resolve, ms));
}

/**
 * @param {'Live' | 'Paused' | 'Read-only' | 'Offline'} state
 * @param {string} explanation
 */
function showState(state, explanation = '') {
  byId('live').textContent = byId('live').dataset.state = paused ? 'Paused' : state;
  update(byId('outage'), explanation);
}

/** @param {unknown} error */
function showFailure(error) {
  refreshSoon();
  // Each further try would make the browser ask for the password again.
  paused ||= hasCode(error, 'unauthenticated');
  const next = paused ? 'Updates are paused.' : 'Trying again…';
  showState('Offline', `${messageOf(error)}. What you see may be out of date. ${next}`);
}

/** @param {import('../api/types.js').Stats} stats */
async function showReadiness(stats) {
  const refusal = stats.ready ? null : await allowing(request('GET', '/readyz'), 'unavailable');
  if (hasCode(refusal, 'unavailable'))
    showState(
      'Read-only',
      `This gateway cannot write: ${refusal.message}. You see what it last knew.`,
    );
  else showState('Live');
}

/** @param {number} zxid */
async function waitForChange(zxid) {
  try {
    if (mayWatch)
      await request('GET', '/v1/watch/', {
        recursive: true,
        after: zxid,
        limit: 1,
        wait_ms: WAIT_MS,
      });
    else await sleep(WAIT_MS);
  } catch (error) {
    // Without the doorbell the next round still sees that the zxid has moved, or what is wrong.
    mayWatch = !hasCode(error, 'no_auth');
    await sleep(WAIT_MS);
  }
}

async function round() {
  const started = performance.now();
  /** @type {import('../api/types.js').Stats} */
  const stats = await read('/v1/stats');
  recordSample(stats);
  await whoAmI();
  const state = `${stats.tree_id} ${stats.zxid}`;
  if (state !== shownState || section.timed) {
    shownState = state;
    await section.refresh();
  }
  await showReadiness(stats);
  await sleep(Math.min(REST_MS + REST_FACTOR * (performance.now() - started), REST_MS_MAX));
  await waitForChange(stats.zxid);
}

/** Reads the section again at once, even while updates are paused. */
export function refreshNow() {
  return section.refresh().catch(showFailure);
}

/** Has the next round read the section again, even if the tree has not changed. */
export function refreshSoon() {
  shownState = '';
}

/** @param {Section} visible */
export function follow(visible) {
  section = visible;
  refreshNow();
}

export async function startLive() {
  byId('live').addEventListener('click', () => {
    paused = !paused;
    showState('Live');
  });
  for (;;) {
    try {
      await (paused || document.hidden ? sleep(REST_MS) : round());
    } catch (error) {
      showFailure(error);
      await sleep(REST_MS + WAIT_MS);
    }
  }
}
