// Every process at one scale, and the summary of one that has no track.

/** @import {Row} from './document.js' */
import {data} from './data.js';
import {button, byId, choicesIn, element, fill, reveal, showChoice, soft} from './dom.js';
import {formatBytes, formatTime, joined} from './format.js';
import {memo} from './memo.js';
import {isPortable} from './selection.js';
import {update, view} from './view.js';

const {Rows: rows, TopBytes, Time, Ranked, Summary} = data.Overview;
const grid = byId('multiples');

/** With more rows than this, each is drawn smaller. */
const fewRows = 24;

/** @type {(tag: string, attributes: Record<string, string>) => SVGElement} */
function shape(tag, attributes) {
  const made = document.createElementNS('http://www.w3.org/2000/svg', tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

/** @param {Row} row */
function chartOf(row) {
  /** @param {number} bytes */
  const y = bytes => (100 - (100 * bytes) / Math.max(TopBytes, 1)).toFixed(1);
  const span = (Ranked && Time > 0 ? (100 * row.Time) / Time : 100) / row.Bytes.length;
  const stairs = row.Bytes.map((bytes, i) => (bytes === row.Bytes[i + 1] ? '' : `V${y(Math.max(bytes, 0))}H${((i + 1) * span).toFixed(2)}`));
  const thinned = row.Bytes.map((bytes, i) => (bytes < 0 ? `M${(i * span).toFixed(2)} 0h${span.toFixed(2)}V100h${-span.toFixed(2)}z` : '')).join('');
  const chart = shape('svg', {viewBox: '0 -2 100 102', preserveAspectRatio: 'none', 'aria-hidden': 'true'});
  if (thinned) chart.append(shape('path', {class: 'thinned', d: thinned}));
  chart.append(shape('path', {class: 'held', d: `M0 100${stairs.join('')}V100z`}));
  if (row.CapacityBytes !== null && row.CapacityBytes <= TopBytes) chart.append(shape('path', {class: 'capacity', d: `M0 ${y(row.CapacityBytes)}H100`}));
  return chart;
}

/**
 * The search and most selections carry over, so that processes can be compared.
 * @param {number} process
 */
function choose(process) {
  if (process !== view().process) update({process, moment: null, zoom: null, open: null, only: isPortable(view().only) ? view().only : ''});
  reveal(rows[process].Track === null ? 'outline' : 'history');
}

/** @type {(row: Row, process: number) => HTMLElement} */
const cardOf = (row, process) =>
  button(`process ${process}`, () => choose(process), {class: joined([row.Failed && 'failed', row.Track === null && 'outline'], ' '), title: `${row.Name}\n${row.Where}`},
    element('b', {}, row.Name),
    element('span', {class: 'peak'}, joined([formatBytes(row.PeakBytes), row.Failed && 'out of memory'])),
    soft(joined([!Ranked && formatTime(row.Time, row.Time / 10), row.Where])),
    chartOf(row));

const cards = rows.length > 1 ? rows.map(cardOf) : [];

/** Those that ran out of memory come before any peak, because theirs was cut short. */
const arrange = memo(
  /** @param {string} order */
  order => {
    const processes = [...cards.keys()];
    if (order === 'peak') processes.sort((a, b) => Number(rows[b].Failed) - Number(rows[a].Failed) || (rows[b].PeakBytes ?? -1) - (rows[a].PeakBytes ?? -1));
    fill(grid, processes.map(process => cards[process]));
    return processes;
  },
);

/** Tab stops at one card, which is kept in sight, and the arrows move among them. */
const mark = memo(
  /** @type {(chosen: number | null, first: number) => void} */
  (chosen, first) => {
    for (const [process, card] of cards.entries()) {
      card.setAttribute('aria-pressed', String(process === chosen));
      card.tabIndex = process === (chosen ?? first) ? 0 : -1;
    }
    const top = cards[chosen ?? first]?.offsetTop ?? 0;
    if (top < grid.scrollTop || top > grid.scrollTop + grid.clientHeight - 40) grid.scrollTop = top - 3;
  },
);

export function drawOverview() {
  const {process, order} = view();
  const outline = process !== null && rows[process].Track === null ? rows[process] : null;
  byId('processes').hidden = cards.length === 0;
  grid.classList.toggle('many', rows.length > fewRows);
  grid.classList.toggle('alone', process === null);
  mark(process, arrange(order)[0]);
  showChoice('order', order);
  byId('outline').hidden = !outline;
  byId('outline-name').textContent = outline?.Name ?? '';
  byId('outline-where').textContent = outline?.Where ?? '';
  byId('outline-summary').textContent = outline?.Summary ?? '';
  byId('outline-command').textContent = outline?.Command ?? '';
  byId('outline-next').hidden = !outline?.Command;
}

/** @param {KeyboardEvent} event */
function moveFocus(event) {
  const shown = choicesIn('multiples');
  const across = shown.filter(card => card.offsetTop === shown[0].offsetTop).length;
  const stride = {ArrowLeft: -1, ArrowRight: 1, ArrowUp: -across, ArrowDown: across}[event.key];
  if (!stride || event.altKey || !(event.target instanceof HTMLButtonElement)) return;
  event.preventDefault();
  shown[shown.indexOf(event.target) + stride]?.focus();
}

export function listenToOverview() {
  const time = Ranked ? formatTime(Time) : 'its own run';
  const greyed = rows.some(row => row.Bytes.some(bytes => bytes < 0)) && 'What was thinned is shaded.';
  const dashed = rows.some(row => row.Track === null) && 'A dashed one has only a summary.';
  byId('processes-title').textContent = Ranked ? 'Ranks' : 'Processes';
  byId('by-rank').textContent = Ranked ? 'By rank' : 'As started';
  byId('processes-summary').textContent = joined([Summary, `Each chart spans ${formatBytes(TopBytes)} and ${time}. Click one to open it.`, dashed, greyed], ' ');
  for (const choice of choicesIn('order')) choice.onclick = () => update({order: choice.value});
  grid.onkeydown = moveFocus;
}
