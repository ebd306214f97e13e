// A card that plots one figure over time. The pointer reads out an earlier moment.

import { fill, h, svg } from '../lib/dom.js';
import { formatMeasure } from '../lib/format.js';
import { card } from '../lib/widgets.js';
import { SPAN_MS } from '../shell/samples.js';

/** @typedef {{atMs: number, value: number | null}} Point A null breaks the line. */

/** The drawing's own width and height. It is stretched to fit. */
const SIDE = 100;

/** @param {number} highest Gives the round number at the top of the axis. */
function ceiling(highest) {
  const power = 10 ** Math.floor(Math.log10(highest || 1));
  return power * ([1, 2, 3, 4, 6, 8].find((step) => step * power >= highest) ?? 10);
}

/**
 * @param {Point[]} points
 * @param {number} top
 * @returns {[x: number, y: number][][]} The unbroken stretches.
 */
function stretchesOf(points, top) {
  const endMs = points.at(-1)?.atMs ?? 0;
  /** @type {[number, number][][]} */
  const stretches = [[]];
  for (const { atMs, value } of points) {
    if (value === null) stretches.push([]);
    else stretches.at(-1)?.push([SIDE * (1 - (endMs - atMs) / SPAN_MS), SIDE * (1 - value / top)]);
  }
  return stretches.filter((stretch) => stretch.length > 0);
}

/** @param {[number, number][]} stretch */
function shapesOf(stretch) {
  const [first, last] = [stretch[0], stretch[stretch.length - 1]];
  // Starting twice makes a lone point a dot.
  const line = `M${first} L${stretch.join(' ')}`;
  return [
    svg('path', { class: 'area', d: `${line} ${last[0]},${SIDE} ${first[0]},${SIDE}Z` }),
    svg('path', { class: 'line', d: line }),
  ];
}

/**
 * @param {string} title
 * @param {string} unit
 */
export function plot(title, unit) {
  /** @type {Point[]} */
  let points = [];
  /** @type {number | null} How far back the pointer is. */
  let pointedMs = null;
  const [reading, axis] = [h('span', { class: 'reading' }), h('div', { class: 'y-axis' })];
  const drawing = svg('svg', {
    viewBox: `0 0 ${SIDE} ${SIDE}`,
    preserveAspectRatio: 'none',
    role: 'img',
    'aria-label': `${title} over the last two minutes`,
    onpointermove(event) {
      const { right, width } = drawing.getBoundingClientRect();
      pointedMs = (SPAN_MS * (right - event.clientX)) / width;
      readOut();
    },
    onpointerleave() {
      pointedMs = null;
      readOut();
    },
  });

  function readOut() {
    const atMs = (points.at(-1)?.atMs ?? 0) - (pointedMs ?? 0);
    const value =
      atMs >= points[0]?.atMs ? points.find((point) => point.atMs >= atMs)?.value : null;
    fill(
      reading,
      h('strong', {}, typeof value === 'number' ? formatMeasure(value) : '–'),
      ` ${unit}`,
      pointedMs !== null && `, ${Math.round(pointedMs / 1000)} s ago`,
    );
  }

  /** @param {Point[]} fresh */
  function draw(fresh) {
    points = fresh;
    const top = ceiling(Math.max(0, ...points.map(({ value }) => value ?? 0)));
    const grid = svg('path', {
      class: 'grid',
      d: [0, SIDE / 2, SIDE].map((y) => `M0,${y}H${SIDE}`).join(''),
    });
    fill(drawing, grid, ...stretchesOf(points, top).flatMap(shapesOf));
    fill(axis, ...[top, top / 2, 0].map((tick) => h('span', {}, formatMeasure(tick))));
    readOut();
  }

  const times = h(
    'div',
    { class: 'x-axis' },
    ...['2 min ago', '1 min', 'now'].map((text) => h('span', {}, text)),
  );
  return {
    element: card(title, [reading], h('div', { class: 'plot' }, axis, drawing, times)),
    draw,
  };
}
