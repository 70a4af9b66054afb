// The timeline's two axes. A place is a sample's number, and may have a fraction. A position is a place, or else a time.

/** @import {Track} from './track.js' */
/** @import {Zoom} from './view.js' */
import {clamp, lastAtMost} from './numbers.js';

/** @typedef {ReturnType<typeof axisOf>} Axis */

/**
 * @param {Track} track
 * @param {string} name
 */
export function axisOf({times, EndTime}, name) {
  const last = times.length - 1;
  const isTime = name === 'time';
  // The last sample is given some width of its own.
  const endTime = times[0] + Math.max(Math.max(EndTime, times[last]) - times[0], 1) * 1.01;
  /** @param {number} sample */
  const lengthOf = sample => (times[sample + 1] ?? endTime) - times[sample];
  /** @param {number} position */
  const sampleAt = position => (isTime ? lastAtMost(times.length, i => times[i], position) : clamp(Math.floor(position), 0, last));
  /** @param {number} place */
  const positionOf = place => {
    const sample = clamp(Math.floor(place), 0, last);
    return isTime ? times[sample] + (place - sample) * lengthOf(sample) : place;
  };
  /** @param {number} position */
  const placeOf = position => {
    const sample = sampleAt(position);
    return isTime ? sample + clamp((position - times[sample]) / lengthOf(sample), 0, 1) : position;
  };
  /** @type {(zoom: Zoom) => [number, number]} */
  const endsOf = zoom => {
    const [from, to] = (zoom ?? [0, times.length]).map(positionOf);
    return [from, isTime ? Math.max(to, from + 1) : to];
  };
  return {
    isTime,
    sampleAt,
    endsOf,
    /** @param {number} sample */
    positionOfSample: sample => (isTime ? times[sample] : sample + 0.5),
    /**
     * Returns the zoom between two positions, moved to lie within the run.
     * @type {(from: number, to: number) => Zoom}
     */
    zoomBetween: (from, to) => {
      const [start, end] = endsOf(null);
      const length = Math.max(to - from, isTime ? 4 : 1);
      if (length >= end - start) return null;
      const left = clamp((from + to - length) / 2, start, end - length);
      const scale = isTime ? 1e9 : 100;
      const [first, second] = [left, left + length].map(position => Math.round(placeOf(position) * scale) / scale);
      return [first, Math.max(second, first + 1 / scale)];
    },
  };
}

/**
 * Reports whether any of a sample is within a zoom.
 * @type {(zoom: Zoom, sample: number) => boolean}
 */
export const isInView = (zoom, sample) => !zoom || (sample + 1 > zoom[0] && sample < zoom[1]);
