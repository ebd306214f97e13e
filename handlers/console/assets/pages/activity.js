// What this gateway holds, the latest changes, and plots of what it has been doing.

import { h, update } from '../lib/dom.js';
import { formatCount, formatSize, formatTime } from '../lib/format.js';
import { samples } from '../shell/samples.js';
import { feedCard } from './feed.js';
import { frame } from './frame.js';
import { loadCard } from './load.js';
import { plot } from './plot.js';

/** @typedef {import('../api/types.js').Stats} Stats */
/** @typedef {import('../shell/samples.js').Sample} Sample */
/** @typedef {(sample: Sample) => number} Counter */

/** Samples further apart than this have an outage or a hidden tab between them. */
const GAP_MS = 10_000;

/** @type {Counter} */
const seconds = ({ atMs }) => atMs / 1000;
/** @type {Counter} Since the oldest sample, because a zxid can be too large for a number. */
const transactions = ({ stats }) => Number(stats.zxid - samples[0].stats.zxid);

/** @type {{title: string, unit: string, amount: Counter, per: Counter}[]} */
const RATIOS = [
  {
    title: 'Requests',
    unit: 'per second',
    amount: ({ stats }) => stats.totals.requests,
    per: seconds,
  },
  { title: 'Writes', unit: 'per second', amount: transactions, per: seconds },
  {
    title: 'Latency',
    unit: 'ms on average',
    amount: ({ stats }) => stats.totals.latency_us / 1000,
    per: ({ stats }) => stats.totals.latency_count,
  },
  {
    title: 'Batch size',
    unit: 'per commit',
    amount: ({ stats }) => stats.log.transactions,
    per: ({ stats }) => stats.log.commits,
  },
];

/**
 * @param {typeof RATIOS[number]} ratio
 * @returns {import('./plot.js').Point[]} The growth of one counter over that of another.
 */
function pointsOf({ amount, per }) {
  return samples.slice(1).map((now, index) => {
    const before = samples[index];
    const sameRun =
      now.stats.gateway_id === before.stats.gateway_id && now.atMs - before.atMs < GAP_MS;
    const [grown, base] = [amount(now) - amount(before), per(now) - per(before)];
    return { atMs: now.atMs, value: sameRun && grown >= 0 && base > 0 ? grown / base : null };
  });
}

/** @param {Stats} stats */
function tiles(stats) {
  const figures = {
    Nodes: formatCount(stats.nodes),
    'Paths and values': formatSize(stats.data_bytes),
    Sessions: formatCount(stats.sessions),
    Watches: formatCount(stats.watches),
    Connections: formatCount(stats.connections),
    Log: formatSize(stats.log.bytes),
  };
  return Object.entries(figures).map(([label, figure]) =>
    h('div', { class: 'card' }, h('dt', {}, label), h('dd', {}, figure)),
  );
}

/**
 * @param {string} path Filters the changes.
 * @returns {import('../shell/live.js').View}
 */
export function activityView(path) {
  const [feed, load] = [feedCard(path), loadCard()];
  const figures = h('dl', { class: 'tiles' });
  const plots = RATIOS.map(({ title, unit }) => plot(title, unit));
  const about = h('p', { class: 'muted' });

  async function refresh() {
    const stats = samples.at(-1)?.stats;
    if (!stats) return;
    update(figures, ...tiles(stats));
    load.draw();
    RATIOS.forEach((ratio, index) => plots[index].draw(pointsOf(ratio)));
    update(
      about,
      `pgkeeper ${stats.version}, ${stats.role}, at zxid ${stats.zxid}, ` +
        `running since ${formatTime(stats.started)}.`,
    );
    await feed.refresh(stats.zxid);
  }

  return {
    element: frame(
      'Activity',
      'The latest changes, and this gateway’s last two minutes. The console’s requests count too.',
      figures,
      feed.element,
      h('div', { class: 'plots' }, ...plots.map(({ element }) => element)),
      load.element,
      about,
    ),
    timed: true,
    refresh,
  };
}
