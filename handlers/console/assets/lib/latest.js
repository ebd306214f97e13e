// Keeps a slow reply from overwriting a newer one.

/**
 * @template T
 * @param {() => Promise<T>} load
 * @param {(loaded: T) => unknown} show Skipped once a later call has shown its result.
 * @returns {() => Promise<void>}
 */
export function latest(load, show) {
  let [started, shown] = [0, 0];
  return async () => {
    const turn = ++started;
    const loaded = await load();
    if (turn < shown) return;
    shown = turn;
    await show(loaded);
  };
}
