// The timeline's picture.

/** @import {Band} from './bands.js' */
/** @import {Surface} from './canvas.js' */
/** @import {Chart} from './chart.js' */
/** @import {Landmark} from './document.js' */
import {lanesTop, plot} from './chart.js';
import {formatBytes, formatCount, formatTime, shortenings} from './format.js';
import {roundUp} from './numbers.js';
import {labelOf} from './ranges.js';

/** @typedef {{band: Band, below: number[], above: number[]}} Layer */

/**
 * @param {Chart} chart
 * @param {number[]} levels The bytes at each column.
 */
function stairs(chart, levels) {
  const path = new Path2D();
  for (const [column, bytes] of levels.entries()) {
    if (bytes === levels[column - 1] && bytes === levels[column + 1]) continue;
    path.lineTo(plot.left + column, chart.y(bytes));
    path.lineTo(plot.left + column + 1, chart.y(bytes));
  }
  return path;
}

/** @param {Chart} chart */
const flagsOf = chart => chart.landmarks.filter(({At}) => At !== 'exit');

/**
 * Writes a band's name where it has the most room, clear of the flags and nearest the middle. It reports whether it could.
 * @type {(canvas: Surface, chart: Chart, layer: Layer, name: string) => boolean}
 */
function labelBand(canvas, chart, {below, above}, name) {
  const width = Math.ceil(canvas.widthOf(name)) + 10;
  const flags = flagsOf(chart).map(({Sample}) => chart.xOfSample(Sample) - plot.left);
  let best = {score: 0, x: 0, y: 0};
  for (let start = 0; start + width <= chart.width; start += 6) {
    if (flags.some(x => x >= start && x <= start + width)) continue;
    const floor = chart.y(Math.max(...below.slice(start, start + width)));
    const roof = chart.y(Math.min(...above.slice(start, start + width)));
    const score = Math.min(floor - roof, 40) - Math.abs(start + width / 2 - chart.width / 2) / chart.width;
    if (floor - roof >= 12 && score > best.score) best = {score, x: plot.left + start + width / 2, y: (floor + roof) / 2};
  }
  if (best.score > 0) canvas.text('ink', name, best.x, best.y + 0.5, 'center');
  return best.score > 0;
}

/** @type {(canvas: Surface, chart: Chart) => void} */
function paintBands(canvas, chart) {
  let floor = chart.columns.map(() => 0);
  const layers = chart.stack.bands.map(band => {
    const below = floor;
    floor = below.map((bytes, column) => bytes + Math.max(band.bytes[chart.columns[column]] ?? 0, 0));
    return {band, below, above: floor};
  });
  for (const {band, above} of layers.toReversed()) {
    const area = stairs(chart, above);
    area.lineTo(plot.left + chart.width, chart.y(0));
    area.lineTo(plot.left, chart.y(0));
    canvas.fill(band.hue, area);
  }
  if (chart.stack.whole) canvas.stroke('soft', stairs(chart, chart.columns.map(sample => chart.track.totals[sample] ?? 0)));
  for (const layer of layers) {
    const [name, shorter] = shortenings(layer.band.name);
    if (!labelBand(canvas, chart, layer, name) && shorter !== name) labelBand(canvas, chart, layer, shorter);
  }
}

/** @type {(canvas: Surface, chart: Chart) => void} */
function paintSizes(canvas, chart) {
  const unit = 1024 ** Math.floor(Math.log2(chart.top / 2) / 10);
  const gap = roundUp(chart.top / unit / 7.5) * unit;
  for (let bytes = 0; bytes <= chart.top; bytes += gap) {
    const label = bytes ? `${Number((bytes / unit).toFixed(1))} ${formatBytes(unit).split(' ')[1]}` : '0';
    canvas.box('rule', plot.left - 4, Math.round(chart.y(bytes)), chart.width + 4, 1);
    canvas.text('soft', label, plot.left - 8, chart.y(bytes), 'right');
  }
}

/** @type {(canvas: Surface, chart: Chart) => void} */
function paintTimes(canvas, chart) {
  const {axis, track} = chart;
  const base = plot.top + plot.height;
  const [from, to] = axis.endsOf(chart.zoom);
  const gap = Math.max(roundUp((to - from) / Math.max(chart.width / 120, 2)), 1);
  /** @type {{x: number, time: number}[]} */
  const ticks = [];
  for (let at = Math.ceil(from / gap) * gap; at < to; at += gap) ticks.push({x: chart.x(at), time: axis.isTime ? at : track.times[at]});
  const finest = Math.min(...ticks.map(({time}, i) => time - ticks[i - 1]?.time || Infinity), ticks.at(-1)?.time ?? 1);
  for (const {x, time} of ticks) {
    const label = formatTime(time, axis.isTime ? gap : Math.max(Math.min(finest, time / 20), time / 20000));
    canvas.box('soft', Math.round(x), base, 1, 4);
    canvas.text('soft', label, Math.min(x, canvas.width - canvas.widthOf(label) / 2), base + 12, 'center');
  }
}

/** @type {(canvas: Surface, chart: Chart) => void} */
function paintLimits(canvas, chart) {
  const {CapacityBytes, Landmarks} = chart.track;
  const limit = Landmarks.findLast(landmark => landmark.Limit)?.Limit;
  /** @type {(hue: string, bytes: number, label: string) => void} */
  const rule = (hue, bytes, label) => {
    if (bytes > chart.top) return;
    const y = Math.round(chart.y(bytes)) + 0.5;
    canvas.stroke(hue, new Path2D(`M${plot.left} ${y}h${chart.width}`), 1, [5, 4]);
    canvas.text(hue, label, plot.left + 6, y + 10);
  };
  if (CapacityBytes) rule('soft', CapacityBytes, `the GPU holds ${formatBytes(CapacityBytes)}`);
  if (limit) rule('bad', limit.TotalBytes, `the limit: ${limit.Name}`);
}

/** @type {(canvas: Surface, chart: Chart) => void} */
function paintManaged(canvas, chart) {
  const managed = chart.columns.map(sample => chart.track.managed[sample] ?? 0);
  const highest = managed.indexOf(Math.max(...managed));
  if (managed[highest] === 0) return;
  canvas.stroke('managed', stairs(chart, managed), 1.5, [2, 2]);
  canvas.text('managed', 'managed, not in the total', plot.left + Math.min(highest + 4, chart.width - 150), chart.y(managed[highest]) - 9);
}

/** @type {(canvas: Surface, chart: Chart) => void} */
function paintThinning(canvas, chart) {
  const {Thinned, times, EndTime} = chart.track;
  const x = chart.x(chart.axis.isTime ? (times[Thinned] ?? EndTime) : Thinned);
  if (Thinned > 0 && x > plot.left && x < plot.left + chart.width) canvas.stroke('warn', new Path2D(`M${x} ${plot.top}v${plot.height}`), 2, [2, 3]);
}

/**
 * Stands what a failed call needed on top of what was held.
 * @type {(canvas: Surface, chart: Chart, failure: Landmark) => void}
 */
function paintNeed(canvas, chart, {Sample, NeededBytes}) {
  if (!NeededBytes) return;
  const held = chart.track.totals[Sample];
  const height = Math.max(chart.y(held) - chart.y(Math.min(held + NeededBytes, chart.top)), 2);
  canvas.box('bad', Math.min(chart.xOfSample(Sample) - 11.5, canvas.width - 24), chart.y(held) - height, 24, height);
}

/** @type {(chart: Chart, landmark: Landmark) => string} */
function flagLabel({track}, {At, Name, Sample, NeededBytes}) {
  if (At === 'oom') return NeededBytes ? `${Name}, needing ${formatBytes(NeededBytes)}` : Name;
  const bytes = {peak: track.PeakBytes, tensors: track.tensors?.[Sample]}[At];
  return bytes ? `${Name} ${formatBytes(bytes)}` : Name;
}

/**
 * Flags the named moments, the most urgent first, each on whichever side has room for its name.
 * @type {(canvas: Surface, chart: Chart) => void}
 */
function paintLandmarks(canvas, chart) {
  const poles = flagsOf(chart).map(({Sample}) => chart.xOfSample(Sample));
  /** @type {{from: number, to: number}[]} */
  const taken = [];
  /** @param {Landmark} landmark */
  const urgency = ({At}) => ['peak', 'oom'].indexOf(At);
  for (const landmark of flagsOf(chart).toReversed().sort((a, b) => urgency(b) - urgency(a))) {
    const x = chart.xOfSample(landmark.Sample);
    const failed = landmark.At === 'oom';
    const hue = failed ? 'bad' : 'ink';
    canvas.stroke(hue, new Path2D(`M${x + 0.5} ${plot.top - 6}v${plot.height + 6}`), failed ? 2 : 1, failed ? [] : [1, 3]);
    if (chart.stack.whole) paintNeed(canvas, chart, landmark);
    const label = flagLabel(chart, landmark);
    const width = canvas.widthOf(label) + 12;
    /** @param {number} left */
    const fits = left => left >= plot.left - 8 && left + width <= canvas.width + 6 && taken.every(({from, to}) => left + width <= from || left >= to);
    const beside = taken.map(({from}) => from - width).filter(left => x - left - width < 200);
    const places = [x - width / 2, x - width + 8, x - 8, ...beside].filter(fits);
    const left = places.find(at => poles.every(other => other === x || other < at || other > at + width)) ?? places[0];
    if (left === undefined) continue;
    taken.push({from: left, to: left + width});
    canvas.text(hue, label, left + 6, plot.top - 14);
  }
}

/**
 * A step that is too narrow for its number is numbered now and then, over its neighbours. A narrow phase has its initial.
 * @type {(canvas: Surface, chart: Chart) => void}
 */
function paintLanes(canvas, {track, boxes, width: plotWidth}) {
  const {ranges} = track;
  for (const [lane, title] of ranges.Lanes.slice(0, plot.maxLanes).entries()) {
    canvas.text('soft', title, plot.left - 8, lanesTop + lane * plot.lane + 8, 'right');
  }
  for (const {range, x, y, width} of boxes) canvas.box(ranges.Lengths[range] > 0 ? 'lane' : 'soft', x, y, width, plot.lane - 2);
  let writtenTo = 0;
  for (const {range, x, y, width} of boxes) {
    const isStep = range < ranges.Steps;
    const number = formatCount(ranges.Numbers[range]);
    const {Name, Numbered} = ranges.Names[ranges.Name[range]];
    const shorter = [isStep && number, !Numbered && Name[0].toUpperCase()].filter(text => text !== false);
    const label = width > 8 && canvas.firstThatFits([labelOf(track, range), ...shorter], width - 2);
    if (label && (!isStep || x >= writtenTo)) {
      canvas.text('ink', label, x + width / 2, y + 8, 'center');
    } else if (isStep && x >= writtenTo && x + canvas.widthOf(number) < plot.left + plotWidth) {
      writtenTo = x + canvas.widthOf(number) + 30;
      canvas.box('lane', x, y, canvas.widthOf(number) + 4, plot.lane - 2);
      canvas.box('soft', x, y, 1, plot.lane - 2);
      canvas.text('ink', number, x + 3, y + 8);
    }
  }
}

/** @type {(canvas: Surface, chart: Chart) => void} */
export function paintChart(canvas, chart) {
  paintSizes(canvas, chart);
  paintTimes(canvas, chart);
  paintBands(canvas, chart);
  if (chart.stack.whole) {
    paintLimits(canvas, chart);
    paintManaged(canvas, chart);
  }
  paintThinning(canvas, chart);
  paintLandmarks(canvas, chart);
  paintLanes(canvas, chart);
}
