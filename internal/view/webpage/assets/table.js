// The table of the selected buffers that are live at the chosen moment, or else of the free blocks.

/** @import {Origin} from './document.js' */
/** @import {Scene} from './scene.js' */
/** @import {Lives} from './track.js' */
import {holesOf} from './blocks.js';
import {originHue} from './colours.js';
import {data} from './data.js';
import {detailsOf} from './details.js';
import {button, byId, element, fill, fillTable, soft, swatch, typedById} from './dom.js';
import {formatAddress, formatBytes, formatCount, formatTime, plural} from './format.js';
import {isLive, kindOf, originOf, those} from './track.js';
import {update, view} from './view.js';

/**
 * @typedef {object} Entry A buffer, or those whose rows would read alike.
 * @property {string} key Stays the same from moment to moment.
 * @property {number} id The largest.
 * @property {Origin} origin The largest's.
 * @property {number} bytes
 * @property {number} count
 * @property {number} address 0 if there are several.
 * @property {number} born The oldest's.
 */

const [firstRows, moreRows] = [12, 100];
const grouped = typedById('grouped', HTMLInputElement);
const segments = typedById('segments', HTMLInputElement);

/** @param {Origin} origin */
const useOf = origin => (origin.Role && origin.Role !== 'other' ? origin.Role : kindOf(origin));

/** @type {{name: string, title: string, style: string, descending?: boolean, of: (entry: Entry) => number | string}[]} */
const columns = [
  {name: 'size', title: 'Size', style: 'number', descending: true, of: entry => entry.bytes},
  {name: 'count', title: 'Count', style: 'number', descending: true, of: entry => entry.count},
  {name: 'site', title: 'Call site', style: 'wide', of: entry => entry.origin.Label},
  {name: 'kind', title: 'Kind', style: '', of: entry => useOf(entry.origin)},
  {name: 'address', title: 'Address', style: 'minor', of: entry => entry.address},
  {name: 'age', title: 'Age', style: 'number minor', descending: true, of: entry => -entry.born},
];

/** @param {Origin} origin */
const innermostOf = origin => data.Frames[origin.Brief[origin.Brief.length - 1]]?.Text ?? origin.Label;

/** @type {(lives: Lives, id: number) => string} */
function keyOf(lives, id) {
  const origin = originOf(lives, id);
  return view().grouped ? JSON.stringify([origin.Label, innermostOf(origin), useOf(origin)]) : String(id);
}

/** @type {(lives: Lives, id: number) => Entry} */
const entryOf = (lives, id) =>
  ({key: keyOf(lives, id), id, origin: originOf(lives, id), bytes: lives.bytes[id], count: 1, address: lives.addresses[id], born: lives.births[id]});

/** @type {(lives: Lives, buffers: Int32Array) => Entry[]} */
function groupsOf(lives, buffers) {
  /** @type {Map<string, Entry>} */
  const byKey = new Map();
  /** @type {(Entry | undefined)[]} */
  const byOrigin = new Array(lives.origins.length);
  for (const id of buffers) {
    let group = byOrigin[lives.origin[id]];
    if (!group) {
      const first = entryOf(lives, id);
      group = byKey.get(first.key) ?? {...first, bytes: 0, count: 0};
      byKey.set(first.key, group);
      byOrigin[lives.origin[id]] = group;
    }
    if (lives.bytes[id] > lives.bytes[group.id]) Object.assign(group, {id, origin: originOf(lives, id)});
    if (group.count > 0) group.address = 0;
    group.born = Math.min(group.born, lives.births[id]);
    group.bytes += lives.bytes[id];
    group.count++;
  }
  return [...byKey.values()];
}

function sorting() {
  const column = columns.find(({name}) => name === view().sort) ?? columns[0];
  return {column, descending: Boolean(column.descending) !== view().reversed};
}

/** @param {Entry[]} entries */
function sorted(entries) {
  const {column, descending} = sorting();
  return entries.sort((a, b) => {
    const [first, second] = [column.of(a), column.of(b)];
    if (first === second) return b.bytes - a.bytes;
    return first < second === descending ? 1 : -1;
  });
}

function headings() {
  const {column: by, descending} = sorting();
  const order = descending ? 'descending' : 'ascending';
  return columns.map(column => {
    const sort = () => update({sort: column.name, reversed: column === by && !view().reversed});
    return element('th', {class: column.style, 'aria-sort': column === by ? order : undefined}, button(column.name, sort, {class: 'bare'}, column.title));
  });
}

/**
 * An open group shows the buffer that opened it for as long as that is live, and then its largest.
 * @type {(scene: Scene, entry: Entry, isOpen: boolean) => HTMLElement[]}
 */
function rowsOf({track, time, sample, stacking, selection}, {key, id, origin, bytes, count, address, born}, isOpen) {
  const inner = innermostOf(origin);
  const cells = [
    [element('span', {title: `${formatCount(bytes)} bytes`}, formatBytes(bytes))],
    [formatCount(count)],
    [element('button', {class: 'bare', 'aria-expanded': isOpen, 'data-key': key}, origin.Label), inner !== origin.Label && soft(` in ${inner}`)],
    [swatch(originHue(origin, stacking === 'roles')), useOf(origin)],
    [element('code', {}, formatAddress(address))],
    [formatTime(Math.max(time - born, 0))],
  ];
  const row = element('tr', {class: 'entry'}, ...cells.map((cell, i) => element('td', {class: columns[i].style}, ...cell)));
  row.onclick = () => {
    if (!String(getSelection())) update({open: isOpen ? null : id});
  };
  if (!isOpen) return [row];
  const opener = view().open ?? id;
  const shown = isLive(track.lives, opener, sample) && selection.has[opener] ? opener : id;
  return [row, element('tr', {class: 'stack'}, element('td', {colspan: columns.length, class: 'mono'}, ...detailsOf(track, shown, count)))];
}

/** @param {number} left */
function drawMore(left) {
  byId('more').hidden = left <= 0;
  byId('more').textContent = left > moreRows ? `Show ${moreRows} more of ${formatCount(left)}` : `Show the other ${left}`;
}

/** @param {Scene} scene */
function drawBuffers(scene) {
  const {buffers, selection, onlySegments, track} = scene;
  const {lives} = track;
  const {open, rows} = view();
  const all = those(buffers, id => view().segments || onlySegments || !originOf(lives, id).Segment);
  const listed = those(all, id => selection.has[id]);
  const entries = sorted(view().grouped ? groupsOf(lives, listed) : Array.from(listed, id => entryOf(lives, id)));
  const shown = entries.slice(0, firstRows + rows);
  const openKey = open !== null && open < lives.count ? keyOf(lives, open) : '';
  // One that was opened from elsewhere is shown wherever it ranks.
  const opened = entries.find(entry => entry.key === openKey);
  if (opened && !shown.includes(opened)) shown.unshift(opened);
  const body = element('tbody');
  fill(body, shown.flatMap(entry => rowsOf(scene, entry, entry === opened)));
  fill(byId('buffers'), [element('thead', {}, element('tr', {}, ...headings())), body]);
  const bytes = listed.reduce((held, id) => (originOf(lives, id).Segment === onlySegments ? held + lives.bytes[id] : held), 0);
  const share = selection.active ? ` of ${formatCount(all.length)}` : '';
  // The ledger gives a role only the bytes that its tensors asked for.
  const rounding = !selection.hasLine('tensors') && track.roles.some(role => selection.hasRole(role.name)) ? ' with the allocator’s rounding' : '';
  byId('buffers-summary').textContent = `${formatCount(listed.length)}${share} live, holding ${formatBytes(bytes)}${rounding}. Click a row for its stack.`;
  drawMore(entries.length - shown.length);
}

/** @param {Scene} scene */
function drawFreeBlocks({track: {lives, free}, sample, blocks}) {
  const holes = blocks.flatMap(block => holesOf(lives, block)).sort((a, b) => b.bytes - a.bytes);
  const shown = holes.slice(0, firstRows + view().rows);
  fillTable('buffers', [['Size', 'number'], ['Address', ''], ['Its segment', 'number'], ['The segment was first needed by', 'wide']], shown.map(({address, bytes, block}) =>
    [formatBytes(bytes), element('code', {}, formatAddress(address)), formatBytes(block.end - block.start), block.segment !== null && originOf(lives, block.segment).Label]));
  byId('buffers-summary').textContent = `${plural(free.blocks[sample], 'free block')}, of ${formatBytes(free.bytes[sample])} in all.`;
  drawMore(holes.length - shown.length);
}

/** @param {Scene} scene */
export function drawTable(scene) {
  const {track, selection, tallies} = scene;
  const listsFree = selection.active && selection.hasLine('cached') && tallies.every(({origin, selectedCount}) => origin.Segment || selectedCount === 0);
  if (listsFree) drawFreeBlocks(scene);
  else drawBuffers(scene);
  byId('buffers-title').textContent = listsFree ? 'Free blocks' : 'Buffers';
  byId('grouped-choice').hidden = listsFree;
  byId('segments-choice').hidden = listsFree || !track.tensors;
  grouped.checked = view().grouped;
  segments.checked = view().segments;
}

export function listenToTable() {
  grouped.onchange = () => update({grouped: grouped.checked});
  segments.onchange = () => update({segments: segments.checked});
  byId('more').onclick = () => update({rows: view().rows + moreRows});
}
