// The timeline's card: its picture, its cursor and its legend, and the pointer and keys that work them.

/** @import {Chart} from './chart.js' */
/** @import {Scene} from './scene.js' */
import {isInView} from './axis.js';
import {keysOf} from './bands.js';
import {penOf, surface} from './canvas.js';
import {lanesTop, layOutChart, plot} from './chart.js';
import {data} from './data.js';
import {byId, choicesIn, element, fill, setIdle, showChoice, swatch, typedById} from './dom.js';
import {formatBytes, formatMoment, formatTime, joined} from './format.js';
import {memo} from './memo.js';
import {moveBy, zoomBy, zoomTo, zoomToRange} from './moves.js';
import {clamp} from './numbers.js';
import {paintChart} from './paint.js';
import {labelOf, whereIs} from './ranges.js';
import {withScene} from './scene.js';
import {selectButton} from './select.js';
import {hideTip, showTip} from './tip.js';
import {nearestListed} from './track.js';
import {update, view} from './view.js';

const target = typedById('timeline', HTMLCanvasElement);

/** Where a press of the pointer began, and where it has been dragged to. It is no part of the view until it ends. */
const drag = {pressed: false, moved: false, from: 0, to: 0};

const latestChart = memo(layOutChart);

/** @param {Scene} scene */
const chartOf = ({track, stack, axis, zoom}) => latestChart(track, stack, axis, zoom, target.clientWidth);

/** The cursor moves far more often than the picture changes. */
const pictureOf = memo(
  /** @type {(chart: Chart, theme: string | undefined, scale: number) => HTMLCanvasElement} */
  (chart, _theme, _scale) => {
    paintChart(surface(target, chart.height), chart);
    const picture = element('canvas', {width: target.width, height: target.height});
    penOf(picture).drawImage(target, 0, 0);
    return picture;
  },
);

/**
 * @param {Scene} scene
 * @param {number} [pointerX]
 */
function paintCursor(scene, pointerX) {
  const chart = chartOf(scene);
  const picture = pictureOf(chart, document.documentElement.dataset.theme, devicePixelRatio);
  const canvas = surface(target, chart.height);
  canvas.pen.drawImage(picture, 0, 0, canvas.width, chart.height);
  if (isInView(scene.zoom, scene.sample)) {
    const x = chart.xOfSample(scene.sample);
    const hue = scene.failure ? 'bad' : 'ink';
    canvas.box('card', x - 1.5, plot.top, 4, plot.height);
    canvas.box(hue, x - 0.5, plot.top, 2, plot.height);
    canvas.fill(hue, new Path2D(`M${x + 0.5} ${plot.top + 2}l5 -7h-10zM${x + 0.5} ${plot.top + plot.height - 2}l5 7h-10z`));
  }
  canvas.pen.globalAlpha = 0.25;
  if (drag.pressed && drag.moved) canvas.box('ink', drag.from, plot.top, drag.to - drag.from, plot.height);
  else if (pointerX !== undefined) canvas.box('ink', pointerX, plot.top, 1, plot.height);
}

/**
 * It lists bands that the selection leaves out too, so that a click can move from one to another.
 * @param {Scene} scene
 */
function drawLegend({track, stacking, stack}) {
  const usual = keysOf(track, stacking);
  const keys = [...usual, ...stack.bands.filter(band => !usual.some(key => key.only === band.only))];
  fill(byId('legend'), keys.map(({name, hue, only}) => {
    const item = selectButton(only, undefined, swatch(hue), name);
    item.classList.toggle('empty', !stack.bands.some(band => band.only === only));
    return item;
  }));
}

/** @param {Scene} scene */
export function drawTimeline(scene) {
  const {track, sample, time, total, stacking, zoom} = scene;
  paintCursor(scene);
  drawLegend(scene);
  target.setAttribute('aria-valuemax', String(track.times.length - 1));
  target.setAttribute('aria-valuenow', String(sample));
  target.setAttribute('aria-valuetext', joined([`${formatBytes(total)} at ${formatTime(time)}`, whereIs(track, sample)]));
  byId('device').textContent = data.Overview.Rows[view().process ?? 0].Where;
  byId('caveats').textContent = track.Caveats.join(' ');
  byId('steps-help').hidden = track.ranges.Steps === 0;
  byId('by-role').hidden = track.roles.length === 0;
  setIdle('unzoom', !zoom);
  showChoice('stacking', stacking);
  showChoice('spacing', view().axis);
}

/** @type {(chart: Chart, event: MouseEvent) => number} */
const plotX = (chart, event) => clamp(Math.round(event.offsetX), plot.left, plot.left + chart.width - 1);

/** @type {(chart: Chart, event: MouseEvent) => number | undefined} */
const rangeUnder = ({boxes}, {offsetX: x, offsetY: y}) =>
  boxes.findLast(box => y >= box.y && y < box.y + plot.lane && x >= box.x - 1 && x <= box.x + box.width + 1)?.range;

/**
 * A named moment draws the pointer to itself.
 * @type {(chart: Chart, event: MouseEvent) => number}
 */
function sampleUnder(chart, event) {
  const x = plotX(chart, event);
  /** @param {number} sample */
  const distance = sample => Math.abs(chart.xOfSample(sample) - x);
  const near = chart.landmarks.map(({Sample}) => Sample).filter(sample => distance(sample) <= 3);
  return near.sort((a, b) => distance(a) - distance(b))[0] ?? chart.columns[x - plot.left];
}

/** @type {(chart: Chart, event: MouseEvent) => (string | Node)[]} */
function describe(chart, event) {
  const {track, stack} = chart;
  const range = rangeUnder(chart, event);
  if (range !== undefined) {
    const {Lengths, starts, Numbers, Names, Name} = track.ranges;
    const step = !Names[Name[range]].Numbered && Numbers[range] > 0 && `step ${Numbers[range]}`;
    return [joined([step, labelOf(track, range)]), `${formatTime(Lengths[range])} from ${formatMoment(starts[range])}`];
  }
  const sample = sampleUnder(chart, event);
  if (sample < 0) return ['Thinned', 'The capture no longer holds this part.'];
  const time = formatMoment(track.times[sample]);
  const bands = stack.bands.toReversed().filter(band => band.bytes[sample] !== 0);
  return [
    stack.whole && track.PeakBytes !== null ? `${formatBytes(track.totals[sample])} at ${time}` : `At ${time}`,
    whereIs(track, sample),
    ...bands.map(band => element('span', {}, swatch(band.hue), `${formatBytes(band.bytes[sample])} ${band.name}`)),
  ];
}

/** @type {(scene: Scene, event: PointerEvent) => void} */
function press(scene, event) {
  if (event.button !== 0) return;
  Object.assign(drag, {pressed: true, moved: false, from: plotX(chartOf(scene), event)});
  target.setPointerCapture(event.pointerId);
}

/** @type {(scene: Scene, event: PointerEvent) => void} */
function move(scene, event) {
  const chart = chartOf(scene);
  if (drag.pressed) {
    drag.to = plotX(chart, event);
    drag.moved = Math.abs(drag.to - drag.from) > 4;
  }
  paintCursor(scene, plotX(chart, event));
  showTip(event, describe(chart, event));
}

/** @param {Scene} scene */
function release(scene) {
  const dragged = drag.pressed && drag.moved;
  drag.pressed = false;
  const {position} = chartOf(scene);
  if (dragged) zoomTo(scene, scene.axis.zoomBetween(position(Math.min(drag.from, drag.to)), position(Math.max(drag.from, drag.to))));
}

/** @param {Scene} scene */
function leave(scene) {
  drag.pressed = false;
  hideTip();
  paintCursor(scene);
}

/**
 * A double click's second goes unheeded in the lanes, because the first has put another range under the pointer.
 * @type {(scene: Scene, event: MouseEvent) => void}
 */
function click(scene, event) {
  if (drag.moved) return;
  if (event.detail > 1) {
    if (event.offsetY < lanesTop) update({zoom: null});
    return;
  }
  const chart = chartOf(scene);
  const range = rangeUnder(chart, event);
  const sample = sampleUnder(chart, event);
  if (range !== undefined) zoomToRange(scene, range);
  else if (sample >= 0) update({moment: nearestListed(scene.track, sample)});
}

/**
 * A pinch on a touchpad arrives as a wheel with Ctrl. A plain wheel is left to scroll the page.
 * @type {(scene: Scene, event: WheelEvent) => void}
 */
function pinch(scene, event) {
  if (!event.ctrlKey) return;
  event.preventDefault();
  const chart = chartOf(scene);
  zoomBy(scene, Math.exp(clamp(event.deltaY, -40, 40) / 100), chart.position(plotX(chart, event)));
}

/** @type {(scene: Scene, event: KeyboardEvent) => void} */
function key(scene, event) {
  const leap = Math.ceil(scene.track.Listed.filter(listed => listed).length / 50);
  const stride = event.shiftKey ? leap : 1;
  const count = {ArrowLeft: -stride, ArrowRight: stride, PageUp: -leap, PageDown: leap, Home: -Infinity, End: Infinity}[event.key];
  const factor = {'+': 0.5, '=': 0.5, '-': 2}[event.key];
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (count) moveBy(scene, count);
  else if (factor) zoomBy(scene, factor);
  else if (event.key === '0') update({zoom: null});
  else return;
  event.preventDefault();
}

export function listenToTimeline() {
  target.onpointerdown = withScene(press);
  target.onpointermove = withScene(move);
  target.onpointerup = withScene(release);
  target.onpointerleave = withScene(leave);
  target.onpointercancel = withScene(leave);
  target.onclick = withScene(click);
  target.onkeydown = withScene(key);
  target.addEventListener('wheel', withScene(pinch), {passive: false});
  byId('unzoom').onclick = () => update({zoom: null});
  for (const choice of choicesIn('stacking')) choice.onclick = () => update({bands: choice.value});
  for (const choice of choicesIn('spacing')) choice.onclick = () => update({axis: choice.value});
}
