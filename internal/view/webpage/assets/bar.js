// The bar that names the moment and the selection, and holds the search.

/** @import {Scene} from './scene.js' */
import {isInView} from './axis.js';
import {data} from './data.js';
import {button, byId, element, fill, setIdle, soft, typedById} from './dom.js';
import {formatAddress, formatBytes, formatMoment, joined, plural} from './format.js';
import {goTo, moveBy, neighbouringStep, stepBy} from './moves.js';
import {sum} from './numbers.js';
import {whereIs} from './ranges.js';
import {withScene} from './scene.js';
import {addressIn} from './search.js';
import {originOf} from './track.js';
import {update, view} from './view.js';

const searchBox = typedById('search', HTMLInputElement);

/**
 * Many failures share one button, which goes back through them.
 * @param {Scene} scene
 * @param {string} name
 */
function landmarkButton(scene, name) {
  const samples = scene.track.Landmarks.filter(landmark => landmark.Name === name).map(landmark => landmark.Sample);
  const here = samples.includes(scene.sample);
  const earlier = here ? samples.findLast(other => other < scene.sample) : undefined;
  const next = earlier ?? samples[samples.length - 1];
  return button(name, () => goTo(scene, next), {'aria-pressed': here}, samples.length > 1 ? `${name} (${samples.length})` : name);
}

/**
 * Says where a searched address lies, if that is in or past one buffer.
 * @param {Scene} scene
 */
function placeOfAddress({track: {lives}, buffers, selection, onlySegments}) {
  const address = addressIn(view().search);
  if (Number.isNaN(address)) return '';
  const id = buffers.find(id => selection.has[id] === 1 && originOf(lives, id).Segment === onlySegments && lives.addresses[id] <= address);
  if (id === undefined) return '';
  const offset = address - lives.addresses[id];
  if (offset < lives.bytes[id]) return `${formatAddress(address)} is ${plural(offset, 'byte')} into it`;
  return `${formatAddress(address)} is ${offset === lives.bytes[id] ? 'just' : plural(offset - lives.bytes[id], 'byte')} past its end`;
}

/**
 * Says how much is selected at the moment.
 * @param {Scene} scene
 */
function matchesOf(scene) {
  const {track, sample, selection, tallies, stack} = scene;
  const lines = track.lines.filter(line => selection.hasLine(line.name));
  const roles = track.roles.filter(role => selection.hasRole(role.name) && !selection.hasLine('tensors') && role.bytes?.[sample]);
  const named = [...lines, ...roles];
  const rest = tallies.filter(({origin, selectedCount}) => selectedCount > 0 && !named.some(({name}) => name === origin.Cause || name === origin.Role));
  const counted = rest.filter(({origin}) => origin.Segment === scene.onlySegments);
  const count = sum(counted.map(tally => tally.selectedCount));
  const noun = counted.every(({origin}) => origin.Cause === 'tensors') ? 'tensor' : 'buffer';
  const parts = named.map(({name, bytes}) => `${formatBytes(bytes?.[sample] ?? null)} in ${name}`);
  if (count > 0) parts.push(`${formatBytes(sum(counted.map(tally => tally.selectedBytes)))} in ${plural(count, scene.onlySegments ? 'segment' : noun)}`);
  if (parts.length > 0) return joined([parts.join(', '), count === 1 && placeOfAddress(scene)], '; ');
  return stack.bands.length > 0 ? 'no matches at this moment' : 'no matches';
}

/** @param {Scene} scene */
export function drawBar(scene) {
  const {track, sample, time, total, selection, zoom} = scene;
  const {Rows} = data.Overview;
  fill(byId('landmarks'), [...new Set(track.Landmarks.map(landmark => landmark.Name))].map(name => landmarkButton(scene, name)));
  setIdle('earlier', sample <= track.Listed.indexOf(true));
  setIdle('later', sample >= track.Listed.lastIndexOf(true));
  byId('steps').hidden = track.ranges.Steps === 0;
  setIdle('previous-step', neighbouringStep(scene, -1) < 0);
  setIdle('next-step', neighbouringStep(scene, 1) < 0);
  fill(byId('moment'), [
    Rows.length > 1 && element('span', {class: 'process'}, Rows[view().process ?? 0].Name),
    element('b', {}, formatBytes(total)),
    joined([` at ${formatMoment(time)}`, whereIs(track, sample)]),
    !isInView(zoom, sample) && soft(' (out of view)'),
  ]);
  byId('selection').hidden = !selection.active;
  byId('clear').textContent = `✕ Only ${selection.name}`;
  const evidence = selection.choice?.evidence;
  fill(byId('matches'), [selection.active && matchesOf(scene), evidence?.Note && evidence.Sample === sample && soft(`. ${evidence.Note}`)]);
  if (searchBox.value !== view().search) searchBox.value = view().search;
}

/**
 * The keys that work anywhere on the page.
 * @type {(scene: Scene, event: KeyboardEvent) => void}
 */
function key(scene, event) {
  const typing = event.target instanceof HTMLInputElement && event.target.type !== 'checkbox';
  if (event.metaKey || (event.ctrlKey && !event.altKey) || (typing && event.key !== 'Escape')) return;
  if (event.key === 'Escape') update({only: '', search: ''});
  else if (event.key === '/') searchBox.focus();
  else if (event.key === '[') stepBy(scene, -1);
  else if (event.key === ']') stepBy(scene, 1);
  else return;
  event.preventDefault();
}

export function listenToBar() {
  byId('earlier').onclick = withScene(scene => moveBy(scene, -1));
  byId('later').onclick = withScene(scene => moveBy(scene, 1));
  byId('previous-step').onclick = withScene(scene => stepBy(scene, -1));
  byId('next-step').onclick = withScene(scene => stepBy(scene, 1));
  byId('clear').onclick = () => update({only: '', search: ''});
  searchBox.oninput = () => update({search: searchBox.value}, 'search');
  document.onkeydown = withScene(key);
}
