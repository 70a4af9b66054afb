// The table of steps, phases and marks, each row of which leads to the timeline.

/** @import {MarkUse} from './document.js' */
/** @import {Scene} from './scene.js' */
/** @import {Track} from './track.js' */
import {button, byId, element, fillTable, reveal} from './dom.js';
import {formatBytes, formatChange, formatCount} from './format.js';
import {memo} from './memo.js';
import {highestOfRange, zoomToRange} from './moves.js';
import {rangesNamed} from './ranges.js';
import {currentScene} from './scene.js';

/**
 * Goes to one of a name's ranges.
 * @param {number} name
 * @param {(scene: Scene, ranges: number[]) => number} pick
 */
function goToRange(name, pick) {
  const scene = currentScene();
  if (!scene) return;
  zoomToRange(scene, pick(scene, rangesNamed(scene.track, name)));
  reveal('history');
}

/** @type {(scene: Scene, ranges: number[]) => number} */
function highest(scene, ranges) {
  const samples = ranges.map(range => highestOfRange(scene, range));
  return ranges[samples.reduce((best, sample, i) => (scene.stack.isAbove(sample, samples[best]) ? i : best), 0)];
}

/**
 * A number that wasn't kept leads to the next that was.
 * @param {number} name
 * @param {string} label
 * @param {string} placeholder
 */
function numberBox(name, label, placeholder) {
  const box = element('input', {type: 'text', inputmode: 'numeric', 'aria-label': label, placeholder, 'data-key': `number ${name}`});
  box.onkeydown = event => {
    const number = Number.parseInt(box.value, 10);
    if (event.key !== 'Enter' || Number.isNaN(number)) return;
    goToRange(name, ({track}, ranges) => ranges.find(range => track.ranges.Numbers[range] >= number) ?? ranges[ranges.length - 1]);
  };
  return box;
}

/** @param {Track} track */
function figuresOf({ranges, PeakBytes, tensors}) {
  /** @type {[string, (use: MarkUse) => string][]} */
  const figures = [
    ['Peak', use => formatBytes(PeakBytes === null ? null : use.PeakBytes)],
    ['Net change, summed over all times', use => formatChange(use.NetBytes)],
    ['Tensors’ peak', use => formatBytes(use.TensorPeakBytes)],
    ['Tensors’ net change, summed', use => formatChange(use.NetTensorBytes)],
  ];
  return ranges.Names.some(name => name.Use) ? figures.slice(0, tensors ? undefined : 2) : [];
}

export const drawMarks = memo(
  /** @param {Track} track */
  track => {
    const {Names, Name, Steps} = track.ranges;
    const figures = figuresOf(track);
    const kept = new Set(Name);
    const rows = Names.map(({Name: text, Count, Numbered, Use}, name) => [
      kept.has(name) ? button(`mark ${name}`, () => goToRange(name, highest), {class: 'bare link', title: 'Go to the highest'}, text) : text,
      formatCount(Count),
      kept.has(name) && Count > 1 && (Numbered || Steps > 0) &&
        numberBox(name, Numbered ? `Go to ${text} number` : `Go to ${text} in step`, Numbered ? 'number' : 'step'),
      ...figures.map(([, of]) => Use && of(Use)),
    ]);
    byId('marks-part').hidden = Names.length === 0;
    /** @type {[string, string][]} */
    const titles = figures.map(([title]) => [title, 'number']);
    fillTable('marks', [['Step, phase or mark', 'wide'], ['Times', 'number'], ['Go to', ''], ...titles], rows);
  },
);
