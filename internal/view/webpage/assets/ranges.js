// Steps, phases and marks. A range is its index in a track's ranges, where the steps come first and in order.

/** @import {Axis} from './axis.js' */
/** @import {Track} from './track.js' */
import {formatCount} from './format.js';

/**
 * Names a range, with its number if there are several. A name that has digits of its own takes it as --at does.
 * @param {Track} track
 * @param {number} range
 */
export function labelOf({ranges}, range) {
  const {Name, Count, Numbered} = ranges.Names[ranges.Name[range]];
  const number = ranges.Numbers[range];
  if (!Numbered || number === 0 || (Count < 2 && range >= ranges.Steps)) return Name;
  return /\d/.test(Name) ? `${Name}#${number}` : `${Name} ${formatCount(number)}`;
}

/**
 * Returns where a range starts and ends along an axis.
 * @type {(track: Track, axis: Axis, range: number) => [number, number]}
 */
export function spanOf({ranges}, axis, range) {
  if (axis.isTime) return [ranges.starts[range], ranges.starts[range] + ranges.Lengths[range]];
  return [ranges.firsts[range], ranges.firsts[range] + ranges.Samples[range]];
}

/**
 * Returns the ranges that a sample is in, outermost first.
 * @param {Track} track
 * @param {number} sample
 */
export function rangesAt({ranges}, sample) {
  const within = [];
  for (let range = 0; range < ranges.firsts.length; range++) {
    if (ranges.firsts[range] <= sample && sample < ranges.firsts[range] + ranges.Samples[range]) within.push(range);
  }
  return within;
}

/**
 * Says where in the run a sample is, as in "step 3, backward".
 * @type {(track: Track, sample: number) => string}
 */
export const whereIs = (track, sample) => rangesAt(track, sample).slice(0, 4).map(range => labelOf(track, range)).join(', ');

/**
 * Returns the ranges of one name, in order.
 * @type {(track: Track, name: number) => number[]}
 */
export const rangesNamed = ({ranges}, name) => ranges.Name.flatMap((own, range) => (own === name ? [range] : []));
