// What the timeline stacks: the selected memory, by role, by cause or by call site.

/** @import {Origin} from './document.js' */
/** @import {Selection} from './selection.js' */
/** @import {Track} from './track.js' */
import {lineHue, lineOrder, roleHue, roleOrder, siteHue} from './colours.js';
import {accumulate} from './numbers.js';

/**
 * @typedef {{name: string, hue: string, only: string}} Key A band's name, its colour, and how it is selected.
 * @typedef {Key & {bytes: Float64Array, listedOnly: boolean}} Band One that is summed from buffers holds only at listed samples.
 * @typedef {ReturnType<typeof stackOf>} Stack
 */

/** @type {(name: string) => Key} */
const lineKey = name => ({name, hue: lineHue(name), only: `line:${name}`});

/** @type {(name: string) => Key} */
const roleKey = name => ({name, hue: roleHue(name), only: `role:${name}`});

/**
 * Returns things by their names' places in a list. Those that it lacks come last.
 * @template {{name: string}} Named
 * @param {Named[]} things
 * @param {string[]} order
 */
function inOrder(things, order) {
  /** @param {Named} thing */
  const place = ({name}) => (order.includes(name) ? order.indexOf(name) : order.length);
  return things.toSorted((a, b) => place(a) - place(b));
}

/**
 * Returns every band that a way of stacking can have, from the ground up.
 * @param {Track} track
 * @param {string} stacking
 * @returns {Key[]}
 */
export function keysOf(track, stacking) {
  if (stacking === 'sites') {
    const charted = track.Sites.map((name, rank) => ({name, hue: siteHue(rank), only: `site:${name}`}));
    const hasOthers = track.lives.origins.some(origin => origin.Cause && !track.Sites.includes(origin.Label));
    return hasOthers ? [...charted, {name: 'other call sites', hue: siteHue(-1), only: 'sites:'}] : charted;
  }
  const roles = inOrder(track.roles, roleOrder).map(role => roleKey(role.name));
  const lines = inOrder(track.lines, lineOrder).filter(line => line.bytes?.some(held => held !== 0));
  return lines.flatMap(line => (line.name === 'tensors' && stacking === 'roles' ? roles : [lineKey(line.name)]));
}

/**
 * Returns the "only" of the band that an origin's buffers are in.
 * @param {Track} track
 * @param {string} stacking
 * @param {Origin} origin
 */
function bandOf(track, stacking, origin) {
  if (origin.Segment) return '';
  if (!origin.Cause) return `kind:${origin.Kind}`;
  if (stacking === 'sites') return track.Sites.includes(origin.Label) ? `site:${origin.Label}` : 'sites:';
  return stacking === 'roles' && origin.Role ? `role:${origin.Role}` : `line:${origin.Cause}`;
}

/**
 * Returns each band's selected bytes, at every sample.
 * @param {Track} track
 * @param {string} stacking
 * @param {Selection} selection
 */
function sumsOf(track, stacking, {has}) {
  const {lives} = track;
  const bands = lives.origins.map(origin => bandOf(track, stacking, origin));
  /** @type {Map<string, Float64Array>} */
  const sums = new Map();
  for (let id = 0; id < lives.count; id++) {
    const band = bands[lives.origin[id]];
    if (!has[id] || !band) continue;
    let deltas = sums.get(band);
    if (!deltas) {
      deltas = new Float64Array(track.times.length + 1);
      sums.set(band, deltas);
    }
    deltas[lives.firsts[id]] += lives.bytes[id];
    deltas[lives.firsts[id] + lives.samples[id]] -= lives.bytes[id];
  }
  for (const deltas of sums.values()) accumulate(deltas);
  return sums;
}

/** @param {Band} band */
const unrestOf = ({bytes}) => bytes.reduce((unrest, now, i) => unrest + Math.max((bytes[i - 1] ?? 0) - now, 0), 0);

/**
 * @param {Track} track
 * @param {string} stacking
 * @param {Selection} selection
 */
function bandsOf(track, stacking, selection) {
  const sums = selection.active || stacking === 'sites' ? sumsOf(track, stacking, selection) : new Map();
  /** @type {(key: Key) => Band[]} */
  const band = key => {
    const line = track.lines.find(({name}) => key.only === `line:${name}` && selection.hasLine(name));
    const role = track.roles.find(({name}) => key.only === `role:${name}` && selection.hasRole(name));
    const bytes = line?.bytes ?? role?.bytes ?? sums.get(key.only);
    return bytes ? [{...key, bytes, listedOnly: !line}] : [];
  };
  const bands = keysOf(track, stacking).flatMap(band);
  if (stacking === 'sites') {
    // The steadiest lie lowest, so that a slow leak doesn't ride on a sawtooth.
    const unrest = new Map(bands.map(site => [site, site.only === 'sites:' ? Number.MAX_VALUE : unrestOf(site)]));
    bands.sort((a, b) => Number(unrest.get(a)) - Number(unrest.get(b)));
  }
  if (!selection.active) return bands;
  const siteless = track.lines.filter(({name}) => stacking === 'sites' && !track.lives.origins.some(origin => origin.Cause === name));
  const uncharged = [...sums.keys()].filter(only => only.startsWith('kind:')).map(only => ({name: only.slice('kind:'.length), hue: 'uncharged', only}));
  return [...siteless.map(line => lineKey(line.name)).flatMap(band), ...bands, ...uncharged.flatMap(band)];
}

/**
 * @param {Track} track
 * @param {string} stacking
 * @param {Selection} selection
 */
export function stackOf(track, stacking, selection) {
  const bands = bandsOf(track, stacking, selection);
  const heights = track.times.map((_, i) => bands.reduce((height, band) => height + Math.max(band.bytes[i], 0), 0));
  // Whether the bands sum to the ledger's total.
  const whole = !selection.active && stacking !== 'sites';
  const levels = whole ? track.totals : heights;
  const used = track.tensors ?? track.managed;
  return {
    bands,
    heights,
    whole,
    listedOnly: bands.some(band => band.listedOnly),
    /**
     * Reports whether a sample is higher than another. The cache hides most changes, so tensors decide between equals.
     * @type {(sample: number, other: number) => boolean}
     */
    isAbove: (sample, other) => (levels[sample] - levels[other] || used[sample] - used[other]) > 0,
  };
}
