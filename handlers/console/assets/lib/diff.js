// The differences between two texts, line by line.

/** @typedef {{kind: 'same' | 'removed' | 'added', text: string}} Line */

/** A changed stretch that needs a larger table counts as replaced whole. */
const TABLE_CELLS_MAX = 4_000_000;

/**
 * @param {Line['kind']} kind
 * @param {string[]} texts
 * @returns {Line[]}
 */
function mark(kind, texts) {
  return texts.map((text) => ({ kind, text }));
}

/**
 * Keeps the longest common subsequence.
 * @param {string[]} old
 * @param {string[]} now
 */
function align(old, now) {
  const width = now.length + 1;
  const common = new Uint16Array((old.length + 1) * width);
  /** @type {(i: number, j: number) => number} How many lines old[i..] and now[j..] share. */
  const shared = (i, j) => common[i * width + j];
  for (let i = old.length - 1; i >= 0; i--) {
    for (let j = now.length - 1; j >= 0; j--) {
      common[i * width + j] =
        old[i] === now[j] ? shared(i + 1, j + 1) + 1 : Math.max(shared(i + 1, j), shared(i, j + 1));
    }
  }

  /** @type {Line[]} */
  const lines = [];
  let [i, j] = [0, 0];
  while (i < old.length && j < now.length) {
    if (old[i] === now[j]) {
      lines.push({ kind: 'same', text: old[i++] });
      j++;
    } else if (shared(i + 1, j) >= shared(i, j + 1)) {
      lines.push({ kind: 'removed', text: old[i++] });
    } else {
      lines.push({ kind: 'added', text: now[j++] });
    }
  }
  return [...lines, ...mark('removed', old.slice(i)), ...mark('added', now.slice(j))];
}

/**
 * @param {string} before
 * @param {string} after
 * @returns {Line[]}
 */
export function diffLines(before, after) {
  const [old, now] = [before, after].map((text) => (text ? text.split('\n') : []));
  const shorter = Math.min(old.length, now.length);
  let [head, tail] = [0, 0];
  while (head < shorter && old[head] === now[head]) head++;
  while (head + tail < shorter && old.at(-1 - tail) === now.at(-1 - tail)) tail++;

  const [removed, added] = [old, now].map((lines) => lines.slice(head, lines.length - tail));
  const middle =
    removed.length * added.length <= TABLE_CELLS_MAX
      ? align(removed, added)
      : [...mark('removed', removed), ...mark('added', added)];
  const ending = old.slice(old.length - tail);
  return [...mark('same', old.slice(0, head)), ...middle, ...mark('same', ending)];
}
