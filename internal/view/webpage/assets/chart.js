// The timeline's geometry: its scales, and what lies under each pixel.

/** @import {Axis} from './axis.js' */
/** @import {Stack} from './bands.js' */
/** @import {Track} from './track.js' */
/** @import {Zoom} from './view.js' */
import {isInView} from './axis.js';
import {clamp} from './numbers.js';
import {spanOf} from './ranges.js';

/** @typedef {ReturnType<typeof layOutChart>} Chart */

export const plot = {left: 62, right: 8, top: 24, height: 280, axis: 22, lane: 17, maxLanes: 6};

export const lanesTop = plot.top + plot.height + plot.axis;

/**
 * Returns the sample that each column of pixels shows: the highest of those in it, so that no spike is lost. It is -1
 * where that isn't known.
 * @param {Track} track
 * @param {Stack} stack
 * @param {Axis} axis
 * @param {(column: number) => number} positionAt
 * @param {number} width
 */
function columnsOf(track, stack, axis, positionAt, width) {
  let listed = track.Listed.indexOf(true);
  const shown = track.Listed.map((isListed, sample) => {
    if (isListed || !stack.listedOnly) listed = sample;
    return listed;
  });
  return Array.from({length: width}, (_, column) => {
    const last = axis.sampleAt(positionAt(column + 1 - 1e-6));
    // In time, a state from before the thinning is known only at its own instant.
    if (axis.isTime && last < track.Thinned && track.times[last] < positionAt(column - 4)) return -1;
    let best = shown[last];
    for (let sample = axis.sampleAt(positionAt(column)); sample < last; sample++) {
      if (stack.isAbove(shown[sample], best)) best = shown[sample];
    }
    return best;
  });
}

/**
 * Returns the bytes at the top of the plot.
 * @param {Track} track
 * @param {Stack} stack
 * @param {number[]} columns
 * @param {Zoom} zoom
 */
function topOf(track, stack, columns, zoom) {
  const drawn = columns.filter(sample => sample >= 0);
  let top = Math.max(1024, ...drawn.map(sample => stack.heights[sample]));
  if (!stack.whole) return top;
  top = Math.max(top, ...drawn.map(sample => track.managed[sample]));
  const limits = [track.CapacityBytes, ...track.Landmarks.map(landmark => landmark.Limit?.TotalBytes)].map(bytes => bytes ?? 0);
  top = Math.max(top, ...limits.filter(bytes => bytes < 1.5 * top));
  const needs = track.Landmarks.filter(({Sample}) => isInView(zoom, Sample)).map(({Sample, NeededBytes}) => track.totals[Sample] + (NeededBytes ?? 0));
  // A request far beyond the rest would flatten it, so is cut off.
  return clamp(Math.max(...needs), top, 1.3 * top);
}

/**
 * Returns the boxes of the ranges that are in view, but not those that another would hide.
 * @param {Track} track
 * @param {Axis} axis
 * @param {(position: number) => number} xOf
 * @param {number} right
 */
function boxesOf(track, axis, xOf, right) {
  const boxes = [];
  const drawnTo = track.ranges.Lanes.map(() => 0);
  for (const [range, lane] of track.ranges.Lane.entries()) {
    const [from, to] = spanOf(track, axis, range).map(xOf);
    const x = Math.max(from, plot.left);
    const width = Math.max(Math.min(to, right) - x - 1, 1);
    const endsAtEdge = to > from && (to < plot.left + 0.5 || from > right - 0.5);
    if (lane >= plot.maxLanes || to < plot.left || from > right || endsAtEdge || x + width <= drawnTo[lane] + 1) continue;
    drawnTo[lane] = x + width;
    boxes.push({range, x, y: lanesTop + lane * plot.lane, width});
  }
  return boxes;
}

/**
 * @param {Track} track
 * @param {Stack} stack
 * @param {Axis} axis
 * @param {Zoom} zoom
 * @param {number} canvasWidth
 */
export function layOutChart(track, stack, axis, zoom, canvasWidth) {
  const width = Math.max(Math.floor(canvasWidth - plot.left - plot.right), 1);
  const [from, to] = axis.endsOf(zoom);
  /** @param {number} position */
  const x = position => plot.left + ((position - from) / (to - from)) * width;
  /** @param {number} pixel */
  const position = pixel => from + ((pixel - plot.left) / width) * (to - from);
  const columns = columnsOf(track, stack, axis, column => position(plot.left + column), width);
  const top = 1.04 * topOf(track, stack, columns, zoom);
  return {
    track,
    stack,
    axis,
    zoom,
    width,
    columns,
    top,
    x,
    position,
    height: lanesTop + Math.min(track.ranges.Lanes.length, plot.maxLanes) * plot.lane,
    boxes: boxesOf(track, axis, x, plot.left + width),
    /** @param {number} bytes */
    y: bytes => plot.top + plot.height * (1 - bytes / top),
    /**
     * A sample that began before the view is at its edge.
     * @param {number} sample
     */
    xOfSample: sample => Math.round(clamp(x(axis.positionOfSample(sample)), plot.left, plot.left + width)),
    landmarks: track.Landmarks.filter(({Sample}) => isInView(zoom, Sample)),
  };
}
