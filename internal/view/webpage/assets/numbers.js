// Arithmetic that knows nothing of the page.

/** @type {(value: number, least: number, most: number) => number} */
export const clamp = (value, least, most) => Math.max(least, Math.min(most, value));

/** @param {number[]} numbers */
export const sum = numbers => numbers.reduce((total, number) => total + number, 0);

/**
 * Turns a column of differences back into its numbers. A typed array is changed in place.
 * @param {number[] | Float64Array} deltas
 */
export function accumulate(deltas) {
  const column = deltas instanceof Float64Array ? deltas : new Float64Array(deltas);
  for (let i = 1; i < column.length; i++) column[i] += column[i - 1];
  return column;
}

/**
 * Returns the last index whose key is at most a value, or 0. The keys are in order.
 * @param {number} length
 * @param {(index: number) => number} keyAt
 * @param {number} value
 */
export function lastAtMost(length, keyAt, value) {
  let low = 0;
  let high = length - 1;
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (keyAt(middle) <= value) low = middle;
    else high = middle - 1;
  }
  return low;
}

/**
 * Returns the least of 1, 2 or 5 times a power of ten that reaches a number.
 * @param {number} least
 */
export function roundUp(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find(factor => power * factor >= least * (1 - 1e-9)) ?? 10);
}
