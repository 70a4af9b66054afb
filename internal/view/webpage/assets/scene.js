// All that follows from the view and a track, worked out once for every part that draws it.

/** @import {Selection} from './selection.js' */
/** @import {Lives} from './track.js' */
import {axisOf} from './axis.js';
import {stackOf} from './bands.js';
import {blocksOf} from './blocks.js';
import {memo} from './memo.js';
import {reachOf} from './search.js';
import {selectionOf} from './selection.js';
import {buffersAt, nearestListed, trackOf} from './track.js';
import {view} from './view.js';

/**
 * @typedef {NonNullable<ReturnType<typeof currentScene>>} Scene
 * @typedef {{bytes: number, count: number, selectedBytes: number, selectedCount: number}} Tally
 */

/**
 * Sums the live buffers by the index of their origin.
 * @param {Lives} lives
 * @param {Int32Array} buffers
 * @param {Selection} selection
 */
function tally(lives, buffers, {has}) {
  /** @type {Tally[]} */
  const sums = new Array(lives.origins.length);
  for (let i = 0; i < buffers.length; i++) {
    const id = buffers[i];
    sums[lives.origin[id]] ??= {bytes: 0, count: 0, selectedBytes: 0, selectedCount: 0};
    const sum = sums[lives.origin[id]];
    sum.bytes += lives.bytes[id];
    sum.count++;
    sum.selectedBytes += has[id] * lives.bytes[id];
    sum.selectedCount += has[id];
  }
  return sums.flatMap((sum, index) => [{origin: lives.origins[index], ...sum}]);
}

const latest = {
  axis: memo(axisOf),
  buffers: memo(buffersAt),
  blocks: memo(blocksOf),
  selection: memo(selectionOf),
  stack: memo(stackOf),
  tallies: memo(tally),
};

/** Returns null if no track is chosen. */
export function currentScene() {
  const {process, moment, zoom, only, search, bands, axis} = view();
  const track = trackOf(process);
  if (!track) return null;
  const {lives, times} = track;
  const sample = nearestListed(track, Math.min(moment ?? track.Opening, times.length - 1));
  const buffers = latest.buffers(lives, sample);
  const selection = latest.selection(track, only, search, reachOf(lives, buffers, search));
  const stacking = bands === 'roles' && track.roles.length === 0 ? 'causes' : bands;
  const tallies = latest.tallies(lives, buffers, selection);
  const selected = tallies.filter(({selectedCount}) => selectedCount > 0);
  const landmarks = track.Landmarks.filter(landmark => landmark.Sample === sample);
  return {
    track,
    sample,
    zoom: zoom && zoom[1] <= times.length ? zoom : null,
    time: times[sample],
    total: track.PeakBytes === null ? null : track.totals[sample],
    landmarks,
    failure: landmarks.find(landmark => landmark.At === 'oom'),
    buffers,
    blocks: latest.blocks(lives, buffers),
    selection,
    tallies,
    /** Segments are usually left out, because their tensors are listed. They aren't if nothing else is selected. */
    onlySegments: selection.active && selected.length > 0 && selected.every(({origin}) => origin.Segment) && !selection.hasLine('cached'),
    stacking,
    stack: latest.stack(track, stacking, selection),
    axis: latest.axis(track, axis),
  };
}

/**
 * Returns a listener that acts on the scene as it is when the event comes.
 * @template {Event} Kind
 * @param {(scene: Scene, event: Kind) => void} act
 * @returns {(event: Kind) => void}
 */
export const withScene = act => event => {
  const scene = currentScene();
  if (scene) act(scene, event);
};
