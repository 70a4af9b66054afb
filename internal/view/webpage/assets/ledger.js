// The ledger at the chosen moment, with the tensors' roles.

/** @import {Child} from './dom.js' */
/** @import {Scene} from './scene.js' */
/** @import {Series, Track} from './track.js' */
import {lineHue, roleHue} from './colours.js';
import {byId, element, fill, soft, swatch} from './dom.js';
import {capitalized, formatBytes, formatCount, formatMoment, formatShare} from './format.js';
import {sum} from './numbers.js';
import {selectButton} from './select.js';

const meanings = new Map([
  ['earlier', 'What the process already had when gpumem attached to it.'],
  ['buffers', 'What the program asked the driver for.'],
  ['tensors', 'The framework’s live tensors.'],
  ['cached', 'Held by the framework’s allocator, and unused.'],
  ['outside', 'Buffers that aren’t from the framework’s allocator.'],
  ['rounding', 'The rest of the 2 MiB pages that buffers touch.'],
  ['pools', 'Kept for cudaMallocAsync and graphs, beyond live buffers.'],
  ['stack', 'Each thread’s stack, for as many threads as the GPU can hold.'],
  ['context', 'What CUDA takes in order to run at all.'],
  ['code', 'Kernels, their __device__ data, and graphs.'],
  ['streams', 'What CUDA streams take.'],
  ['heap', 'For malloc in kernels.'],
  ['unexplained', 'Moved outside the calls that gpumem sees.'],
]);

/** @type {(track: Track, name: string) => string} */
export const meaningOf = (track, name) => meanings.get(name) ?? capitalized(track.lines.find(line => line.name === name)?.detail ?? '');

/**
 * @param {string} style
 * @param {Child[]} name
 * @param {string} remark
 * @param {number | null} bytes
 * @param {number | null} whole
 */
function row(style, name, remark, bytes, whole = null) {
  return element('tr', {class: style},
    element('th', {scope: 'row', title: remark || undefined}, ...name, soft(remark)),
    element('td', {title: bytes === null ? undefined : `${formatCount(bytes)} bytes`}, formatBytes(bytes)),
    element('td', {class: 'soft'}, formatShare(bytes, whole)));
}

/** @type {(scene: Scene, name: string) => string} */
function remarkOn({track, sample, tallies}, name) {
  if (name === 'stack') return `${formatCount(track.stackLimits[sample])} B a thread`;
  if (name === 'cached') return 'unused';
  const count = sum(tallies.filter(({origin}) => origin.Cause === name).map(tally => tally.count));
  return count > 0 ? `${formatCount(count)} live` : '';
}

/**
 * Names the modules that have a role's tensors, largest first.
 * @type {(scene: Scene, role: string) => string}
 */
function modulesOf({tallies}, role) {
  /** @type {Map<string, number>} */
  const sums = new Map();
  for (const {origin, bytes} of tallies) {
    if (origin.Role === role && origin.Module) sums.set(origin.Module, (sums.get(origin.Module) ?? 0) + bytes);
  }
  return [...sums].sort((a, b) => b[1] - a[1]).slice(0, 4).map(([name]) => name).join(', ');
}

/** @type {(scene: Scene, role: Series) => HTMLElement} */
function roleRow(scene, {name, bytes}) {
  const held = bytes?.[scene.sample] ?? null;
  const label = [swatch(roleHue(name)), selectButton(`role:${name}`, undefined, name)];
  return row(held ? 'role' : 'role empty', label, modulesOf(scene, name), held, scene.total);
}

/** @type {(scene: Scene, line: Series) => HTMLElement[]} */
function lineRows(scene, {name, bytes}) {
  const held = bytes?.[scene.sample] ?? null;
  const label = [swatch(lineHue(name)), held === null ? name : selectButton(`line:${name}`, meaningOf(scene.track, name), name)];
  const roles = name === 'tensors' ? scene.track.roles.map(role => roleRow(scene, role)) : [];
  return [row(held ? '' : 'empty', label, held ? remarkOn(scene, name) : '', held, scene.total), ...roles];
}

/** @param {Scene} scene */
function unchargedRows({tallies}) {
  const uncharged = tallies.filter(({origin}) => !origin.Cause && !origin.Segment);
  return [...new Set(uncharged.map(({origin}) => origin.Kind))].sort().map(kind => {
    const bytes = sum(uncharged.filter(({origin}) => origin.Kind === kind).map(tally => tally.bytes));
    return row('', ['+ ', selectButton(`kind:${kind}`, undefined, kind)], 'not in the total', bytes);
  });
}

/** @param {Scene} scene */
function failureRows({failure}) {
  if (!failure) return [];
  const room = failure.Limit ? row('', ['left'], `under ${failure.Limit.Name}`, failure.RoomBytes) : row('', ['free'], 'on the GPU, before it', failure.FreeBytes);
  return [row('failed', ['needed'], 'by the call that failed', failure.NeededBytes), room];
}

/** @param {Scene} scene */
export function drawLedger(scene) {
  const {track, sample, total, landmarks, time} = scene;
  const basis = track.Measured[sample] ? 'the driver’s own figure' : 'last reading and changes';
  fill(byId('ledger'), [
    ...track.lines.flatMap(line => lineRows(scene, line)),
    row('total', ['total'], total === null ? 'the driver gave none' : basis, total),
    ...unchargedRows(scene),
    ...failureRows(scene),
  ]);
  byId('ledger-moment').textContent = landmarks.map(landmark => landmark.Name).join(', ') || `at ${formatMoment(time)}`;
}
