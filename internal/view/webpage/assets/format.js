// Figures in words, as the text report has them.

const decimals = [0, 1, 2].map(digits => {
  const options = {minimumFractionDigits: digits, maximumFractionDigits: digits, useGrouping: false};
  return new Intl.NumberFormat('en-US', {...options, roundingMode: 'halfEven'});
});

const units = ['B', 'KiB', 'MiB', 'GiB', 'TiB'];

/** @param {number | null} bytes */
export function formatBytes(bytes) {
  if (bytes === null) return 'unknown';
  for (let power = units.length - 1; power > 0; power--) {
    const amount = bytes / 1024 ** power;
    if (Math.abs(amount) < 1023.5 / 1024) continue;
    const digits = power >= 3 ? 2 : Number(Math.abs(amount) < 10);
    return `${decimals[digits].format(amount).replace(/\.0$/, '')} ${units[power]}`;
  }
  return `${bytes} B`;
}

/** @type {(count: number) => string} */
export const formatCount = new Intl.NumberFormat('en-US').format;

/** @param {number} bytes */
export const formatChange = bytes => (bytes > 0 ? '+' : '') + formatBytes(bytes);

/** @param {number} address */
export const formatAddress = address => (address ? `0x${address.toString(16)}` : '');

/** @type {(count: number, noun: string) => string} */
export const plural = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`;

/** @param {string} text */
export const capitalized = text => text.charAt(0).toUpperCase() + text.slice(1);

/**
 * Joins the parts that there are.
 * @param {(string | false | null | undefined)[]} parts
 */
export const joined = (parts, separator = ', ') => parts.filter(part => part).join(separator);

/**
 * @param {number | null} part
 * @param {number | null} whole
 */
export function formatShare(part, whole) {
  if (part === null || whole === null || part <= 0 || whole <= 0) return '';
  return part < whole / 100 ? '<1%' : `${Math.round((100 * part) / whole)}%`;
}

/**
 * Writes microseconds finely enough to tell apart times that differ by a gap.
 * @param {number} micros
 */
export function formatTime(micros, gap = micros / 200) {
  if (micros >= 120e6 && gap >= 0.5e6) return formatMinutes(Math.round(micros / 1e6));
  const power = [2, 1].find(thousands => micros >= 1000 ** thousands) ?? 0;
  const digits = Math.max(0, Math.ceil(Math.log10(1000 ** power / Math.max(gap, 1)) - 1e-9));
  return `${(micros / 1000 ** power).toFixed(digits)} ${['µs', 'ms', 's'][power]}`;
}

/** @param {number} micros */
export const formatMoment = micros => formatTime(micros, micros / 2000);

/** @param {number} seconds */
function formatMinutes(seconds) {
  /** @param {number} n */
  const two = n => String(Math.floor(n) % 60).padStart(2, '0');
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m ${two(seconds)}s`;
  return `${Math.floor(seconds / 3600)}h ${two(seconds / 60)}m ${two(seconds)}s`;
}

/**
 * Returns a call site's name, and then shorter ones. The line goes last, because it is what tells neighbours apart.
 * @param {string} name
 */
export function shortenings(name) {
  const [, file, line = ''] = /\(([^()]*)(:\d+)\)$/.exec(name) ?? [];
  const stem = file ?? name.replace(/^backward pass: | \(.*\)$/, '');
  const cut = [30, 22, 16, 11, 8, 5, 3].filter(length => length < stem.length).map(length => `${stem.slice(0, length)}…${line}`);
  return [name, stem + line, ...cut, ...(line ? [line] : [])];
}
