// Numbers, sizes and times, as people read them.

const whole = new Intl.NumberFormat('en', { maximumFractionDigits: 0 });
const rounded = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 });

/** @param {number} number */
export function formatCount(number) {
  return whole.format(number);
}

/** @param {number} number A measurement, for which three digits are enough. */
export function formatMeasure(number) {
  return rounded.format(number);
}

/**
 * @param {number} count
 * @param {string} one
 * @param {string} many
 */
export function plural(count, one, many = `${one}s`) {
  return `${formatCount(count)} ${count === 1 ? one : many}`;
}

/** @param {number} bytes */
export function formatSize(bytes) {
  if (bytes < 2 ** 10) return plural(bytes, 'byte');
  if (bytes < 2 ** 20) return `${formatMeasure(bytes / 2 ** 10)} KiB`;
  if (bytes < 2 ** 30) return `${formatMeasure(bytes / 2 ** 20)} MiB`;
  return `${formatMeasure(bytes / 2 ** 30)} GiB`;
}

/** @param {number} ms */
export function formatDuration(ms) {
  /** @type {[string, number][]} */
  const units = [
    ['d', 86_400_000],
    ['h', 3_600_000],
    ['min', 60_000],
    ['s', 1000],
  ];
  const [unit, size] = units.find((candidate) => ms >= candidate[1]) ?? ['ms', 1];
  return `${formatMeasure(ms / size)} ${unit}`;
}

/** @param {number} unixMs Shown in local time, as 2027-01-31 14:05:09. */
export function formatTime(unixMs) {
  const offsetMs = new Date(unixMs).getTimezoneOffset() * 60_000;
  return new Date(unixMs - offsetMs).toISOString().slice(0, 19).replace('T', ' ');
}
