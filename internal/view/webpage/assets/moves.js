// Moves through the run. Each keeps the moment and the zoom together, and leaves the rest of the view alone.

/** @import {Scene} from './scene.js' */
/** @import {Zoom} from './view.js' */
import {isInView} from './axis.js';
import {spanOf} from './ranges.js';
import {nearestListed} from './track.js';
import {update} from './view.js';

/**
 * Returns the highest listed sample between two places, or else the nearest.
 * @param {Scene} scene
 * @param {number} from
 * @param {number} to
 */
function highestBetween({track, stack}, from, to) {
  const first = Math.min(Math.floor(from), track.times.length - 1);
  let best = -1;
  for (let sample = first; sample < to; sample++) {
    if (track.Listed[sample] && (best < 0 || stack.isAbove(sample, best))) best = sample;
  }
  return best < 0 ? nearestListed(track, first) : best;
}

/**
 * Zooms, and goes to the highest point in view.
 * @param {Scene} scene
 * @param {Zoom} zoom
 */
export function zoomTo(scene, zoom, gesture = '') {
  const [from, to] = zoom ?? [0, scene.track.times.length];
  update({zoom, moment: highestBetween(scene, from, to)}, gesture);
}

/**
 * Zooms about a position. The moment stays for as long as it is in view.
 * @param {Scene} scene
 * @param {number} factor
 */
export function zoomBy(scene, factor, around = scene.axis.positionOfSample(scene.sample)) {
  const [from, to] = scene.axis.endsOf(scene.zoom);
  const zoom = scene.axis.zoomBetween(around - (around - from) * factor, around + (to - around) * factor);
  if (isInView(zoom, scene.sample)) update({zoom}, 'zoom');
  else zoomTo(scene, zoom, 'zoom');
}

/**
 * Returns the highest sample of a range. One in which nothing changed has the state from before it.
 * @param {Scene} scene
 * @param {number} range
 */
export function highestOfRange(scene, range) {
  const {firsts, Samples} = scene.track.ranges;
  const first = Samples[range] > 0 ? firsts[range] : Math.max(firsts[range] - 1, 0);
  return highestBetween(scene, first, first + Math.max(Samples[range], 1));
}

/**
 * @param {Scene} scene
 * @param {number} range
 */
export function zoomToRange(scene, range) {
  const [from, to] = spanOf(scene.track, scene.axis, range);
  // One that has no length is shown with its neighbourhood.
  const margin = to > from ? 0 : 8;
  update({zoom: scene.axis.zoomBetween(from - margin, to + margin), moment: highestOfRange(scene, range)});
}

/**
 * Chooses a sample, and brings it into view.
 * @param {Scene} scene
 * @param {number} moment
 */
export function goTo({axis, zoom}, moment, gesture = '') {
  const [from, to] = axis.endsOf(zoom);
  const at = axis.positionOfSample(moment);
  update({moment, zoom: isInView(zoom, moment) ? zoom : axis.zoomBetween(at - (to - from) / 2, at + (to - from) / 2)}, gesture);
}

/**
 * Goes some listed samples on, or back.
 * @param {Scene} scene
 * @param {number} count
 */
export function moveBy(scene, count) {
  const {Listed} = scene.track;
  const sign = Math.sign(count);
  let reached = scene.sample;
  for (let sample = reached + sign, left = Math.abs(count); left > 0 && sample >= 0 && sample < Listed.length; sample += sign) {
    if (!Listed[sample]) continue;
    reached = sample;
    left--;
  }
  goTo(scene, reached, 'move');
}

/**
 * Returns the step after the moment's, or before it, or -1 if there is none. It passes over any that has no listed sample.
 * @param {Scene} scene
 * @param {1 | -1} sign
 */
export function neighbouringStep({track: {ranges, Listed}, sample}, sign) {
  for (let step = sign > 0 ? 0 : ranges.Steps - 1; step >= 0 && step < ranges.Steps; step += sign) {
    const first = ranges.firsts[step];
    const end = first + ranges.Samples[step];
    if ((sign > 0 ? first > sample : end <= sample) && Listed.slice(first, end).includes(true)) return step;
  }
  return -1;
}

/**
 * @param {Scene} scene
 * @param {1 | -1} sign
 */
export function stepBy(scene, sign) {
  const step = neighbouringStep(scene, sign);
  if (step >= 0) zoomToRange(scene, step);
}
