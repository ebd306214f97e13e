// The gateways that this browser has seen. The API lists only those that serve the tree now.

/** @typedef {import('../api/types.js').Gateway} Gateway */
/** @typedef {Pick<Gateway, 'id' | 'url' | 'zk_address'> & {seenMs: number}} Sighting */

const REMEMBERED_MS = 24 * 3_600_000;

/** @type {Gateway[] | undefined} Until the first reply. */
let present;
let storageKey = '';

/** @returns {Sighting[]} */
function load() {
  return JSON.parse(localStorage.getItem(storageKey) ?? '[]');
}

/** @param {Sighting[]} sightings */
function store(sightings) {
  localStorage.setItem(storageKey, JSON.stringify(sightings));
}

/**
 * @param {string} treeId
 * @param {Gateway[]} gateways
 */
export function recordGateways(treeId, gateways) {
  [storageKey, present] = [`pgkeeper-gateways-${treeId}`, gateways];
  const [known, seenMs] = [load(), Date.now()];
  // A restart gives a gateway a new id, so a newcomer takes the place of one lost at its address.
  const newcomers = gateways.filter(({ id }) => !known.some((old) => old.id === id));
  store([
    ...gateways.map(({ id, url, zk_address }) => ({ id, url, zk_address, seenMs })),
    ...roster().lost.filter(
      (old) => old.seenMs > seenMs - REMEMBERED_MS && !newcomers.some(({ url }) => url === old.url),
    ),
  ]);
}

export function roster() {
  return { present, lost: load().filter((old) => !present?.some(({ id }) => id === old.id)) };
}

/** @param {string} id */
export function forgetGateway(id) {
  store(load().filter((old) => old.id !== id));
}
