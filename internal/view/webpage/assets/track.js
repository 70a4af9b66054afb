// One process on one GPU, with its columns unpacked.

/** @import {Origin, PackedSeries, PackedTrack} from './document.js' */
import {data, readVarints} from './data.js';
import {accumulate} from './numbers.js';

/**
 * @typedef {ReturnType<typeof unpack>} Track
 * @typedef {ReturnType<typeof livesOf>} Lives A buffer is its index in these, because there may be a million.
 * @typedef {ReturnType<typeof seriesOf>} Series
 */

/** @param {PackedSeries} series */
const seriesOf = ({Name, Detail, Bytes}) => ({name: Name, detail: Detail, bytes: Bytes.length > 0 ? accumulate(Bytes) : null});

/** @param {PackedTrack['Lives']} lives */
function livesOf({Count: count, At, Origins: origins}) {
  const numbers = readVarints(At, 6 * count);
  const [addresses, firsts, births, samples, bytes, origin] = [0, 1, 2, 3, 4, 5].map(i => numbers.subarray(i * count, (i + 1) * count));
  return {count, origins, addresses: accumulate(addresses), firsts: accumulate(firsts), births: accumulate(births), samples, bytes, origin};
}

/** @param {PackedTrack} packed */
function unpack(packed) {
  const {Free, Ranges} = packed;
  // As in the text report, a line that is always empty is left out, unless that is news.
  const lines = packed.Causes.map(seriesOf).filter(({name, bytes}) => name === 'unexplained' || !bytes || bytes.some(held => held !== 0));
  return {
    ...packed,
    lines,
    roles: packed.Roles.map(seriesOf),
    tensors: lines.find(line => line.name === 'tensors')?.bytes ?? null,
    times: accumulate(packed.Times),
    totals: accumulate(packed.Totals),
    managed: accumulate(packed.Managed),
    stackLimits: accumulate(packed.StackLimits),
    free: {
      blocks: accumulate(Free.Blocks),
      bytes: accumulate(Free.Bytes),
      largestAddress: accumulate(Free.LargestAddress),
      largestBytes: accumulate(Free.LargestBytes),
    },
    ranges: {...Ranges, starts: accumulate(Ranges.Starts), firsts: accumulate(Ranges.Firsts)},
    lives: livesOf(packed.Lives),
  };
}

/** @type {Track[]} */
const unpacked = [];

/**
 * Returns the track of a row of the overview, if it has one. It is unpacked when it is first shown.
 * @param {number | null} row
 */
export function trackOf(row) {
  const index = row === null ? null : (data.Overview.Rows[row]?.Track ?? null);
  if (index === null) return null;
  unpacked[index] ??= unpack(data.Tracks[index]);
  return unpacked[index];
}

/** @type {(lives: Lives, id: number) => Origin} */
export const originOf = (lives, id) => lives.origins[lives.origin[id]];

/** @param {Origin} origin */
export const kindOf = origin => (origin.Segment ? 'segment' : origin.Kind);

/** @type {(lives: Lives, id: number, sample: number) => boolean} */
export const isLive = (lives, id, sample) => lives.firsts[id] <= sample && sample < lives.firsts[id] + lives.samples[id];

/**
 * Returns the live buffers, in order of address.
 * @param {Lives} lives
 * @param {number} sample
 */
export function buffersAt(lives, sample) {
  const live = new Int32Array(lives.count);
  let count = 0;
  for (let id = 0; id < lives.count; id++) {
    if (isLive(lives, id, sample)) live[count++] = id;
  }
  return live.subarray(0, count);
}

/**
 * Returns the buffers that are wanted. With a million, it is far quicker than a typed array's filter.
 * @param {Int32Array} buffers
 * @param {(id: number) => unknown} wanted
 */
export function those(buffers, wanted) {
  const kept = new Int32Array(buffers.length);
  let count = 0;
  for (let i = 0; i < buffers.length; i++) {
    if (wanted(buffers[i])) kept[count++] = buffers[i];
  }
  return kept.subarray(0, count);
}

/**
 * Returns the nearest sample whose buffers are known. The named moments always are.
 * @param {Track} track
 * @param {number} sample
 */
export function nearestListed({Listed}, sample) {
  const before = Listed.lastIndexOf(true, sample);
  const after = Listed.indexOf(true, sample);
  return before < 0 || (after >= 0 && after - sample < sample - before) ? after : before;
}
