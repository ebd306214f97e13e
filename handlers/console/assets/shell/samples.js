// The gateway's figures over the last minutes, gathered whichever section is open.

/** @typedef {import('../api/types.js').Stats} Stats */
/** @typedef {{atMs: number, stats: Stats}} Sample */

export const SPAN_MS = 120_000;
const INTERVAL_MS_MIN = 900;

/** @type {Sample[]} Oldest first. */
export const samples = [];

/** @param {Stats} stats */
export function recordSample(stats) {
  const atMs = Date.now();
  const last = samples.at(-1);
  if (last && Math.abs(atMs - last.atMs) < INTERVAL_MS_MIN) return;
  samples.push({ atMs, stats });
  while (samples[0].atMs < atMs - SPAN_MS) samples.shift();
}
