// The view: all that the reader has chosen. It lives in the address, and the whole page is drawn from it.

import {data} from './data.js';

/**
 * @typedef {object} View
 * @property {number | null} process A row of the overview, or null for the overview alone.
 * @property {number | null} moment A sample, or null for the one that the track opens at.
 * @property {Zoom} zoom
 * @property {string} only What is selected, as "kind:name". selection.js has the kinds.
 * @property {string} search
 * @property {number | null} open The buffer whose row shows its stack.
 * @property {string} bands What the timeline is stacked by.
 * @property {string} axis What it is evenly spaced by.
 * @property {boolean} libraries
 * @property {boolean} segments
 * @property {boolean} grouped
 * @property {number} map The address map's magnification.
 * @property {string} sort A column of the buffers' table.
 * @property {boolean} reversed
 * @property {number} rows How many more that table shows than at first.
 * @property {string} order The overview's.
 * @property {boolean} findings Whether all are shown.
 * @property {string} theme
 */

/** @typedef {[number, number] | null} Zoom The timeline's ends, in samples whatever its axis, or null for the whole run. */

// With more rows than fit a screen, the outliers must come first.
const manyRows = 32;

/** @type {View} */
const defaults = {
  process: data.Opening,
  moment: null,
  zoom: null,
  only: '',
  search: '',
  open: null,
  bands: 'roles',
  axis: 'events',
  libraries: false,
  segments: false,
  grouped: true,
  map: 1,
  sort: 'size',
  reversed: false,
  rows: 0,
  order: data.Overview.Rows.length > manyRows ? 'peak' : 'rank',
  findings: false,
  theme: 'system',
};

export const mostMagnified = 64;

// Each parser returns undefined for what it doesn't accept, because anyone may edit an address.

/** @type {(least: number, most: number) => (text: string) => number | undefined} */
const integer = (least, most) => text => (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most ? Number(text) : undefined);

/** @type {(...choices: string[]) => (text: string) => string | undefined} */
const oneOf = (...choices) => text => choices.find(choice => choice === text);

/** @param {string} text */
const flag = text => text === 'true';

/** @type {(text: string) => Zoom | undefined} */
function zoom(text) {
  const [from, to] = text.split(',').map(Number);
  return from >= 0 && to > from && Number.isFinite(to) ? [from, to] : undefined;
}

const index = integer(0, Number.MAX_SAFE_INTEGER);

/** @type {{[Key in keyof View]: (text: string) => View[Key] | undefined}} */
const parsers = {
  process: text => (text === 'all' ? null : integer(0, data.Overview.Rows.length - 1)(text)),
  moment: index,
  zoom,
  only: String,
  search: String,
  open: index,
  bands: oneOf('roles', 'causes', 'sites'),
  axis: oneOf('events', 'time'),
  libraries: flag,
  segments: flag,
  grouped: flag,
  map: integer(1, mostMagnified),
  sort: String,
  reversed: flag,
  rows: index,
  order: oneOf('rank', 'peak'),
  findings: flag,
  theme: oneOf('light', 'dark'),
};

const keys = /** @type {(keyof View)[]} */ (Object.keys(defaults));

/** @returns {View} */
function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  const entries = keys.map(key => {
    const text = given.get(key);
    const value = text === null ? undefined : parsers[key](text);
    return [key, value === undefined ? defaults[key] : value];
  });
  return Object.fromEntries(entries);
}

/** @param {View} chosen */
function addressOf(chosen) {
  const changed = keys.filter(key => chosen[key] !== defaults[key]).map(key => [key, String(chosen[key] ?? 'all')]);
  return `#${String(new URLSearchParams(changed)).replace(/%2C|%2F|%3A/g, decodeURIComponent)}`;
}

let current = readAddress();
let redraw = () => {};

/** The gesture that made the latest entry in the browser's history, and how often it has been repeated. */
let latest = {gesture: '', repeats: 0, timer: 0};

/** @returns {Readonly<View>} */
export const view = () => current;

/** @param {'pushState' | 'replaceState'} method */
function writeAddress(method) {
  clearTimeout(latest.timer);
  latest.timer = 0;
  try {
    history[method](null, '', addressOf(current));
  } catch {
    // A sandboxed frame, as in a notebook, has no address to write. The page works without one.
  }
}

/**
 * Changes the view, and draws it. Each change is a step for Back, except that repeats of one gesture, such as typing, make one.
 * @param {Partial<View>} changes
 */
export function update(changes, gesture = '') {
  const next = {...current, ...changes};
  if (addressOf(next) === addressOf(current)) return;
  const repeated = gesture !== '' && gesture === latest.gesture;
  if (!repeated && latest.timer) writeAddress('replaceState');
  current = next;
  clearTimeout(latest.timer);
  latest = {gesture, repeats: repeated ? latest.repeats + 1 : 0, timer: 0};
  // Browsers ignore a page that writes its address as often as a held key repeats.
  if (latest.repeats > 20) latest.timer = setTimeout(writeAddress, 300, 'replaceState');
  else writeAddress(repeated ? 'replaceState' : 'pushState');
  redraw();
}

/**
 * Draws the view now, and whenever it changes.
 * @param {() => void} draw
 */
export function follow(draw) {
  redraw = draw;
  addEventListener('popstate', () => {
    clearTimeout(latest.timer);
    latest = {gesture: '', repeats: 0, timer: 0};
    current = readAddress();
    draw();
  });
  draw();
}
