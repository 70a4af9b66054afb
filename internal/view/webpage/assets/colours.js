// Which of the theme's hues each thing has. A hue means one thing, wherever it is.

/** @import {Origin} from './document.js' */
import {data} from './data.js';

/** From the ground up: what was already there, what rarely changes, what is in use, and what is held beside it. */
export const lineOrder = [
  'earlier', 'context', 'stack', 'code', 'streams', 'heap', 'guard', 'unexplained', 'outside', 'buffers', 'tensors', 'cached', 'pools', 'rounding',
];

/** Likewise, within the tensors. */
export const roleOrder = ['weights', 'optimizer', 'workspace', 'other', 'gradients', 'KV cache', 'activations', 'temporary'];

const spareHues = 3;
const newLines = [...new Set(data.Tracks.flatMap(track => track.Causes.map(line => line.Name)))].filter(name => !lineOrder.includes(name));

/**
 * No program has both buffers and tensors as lines, and each is what the program asked for.
 * @param {string} name
 */
export function lineHue(name) {
  if (name === 'tensors') return 'buffers';
  return lineOrder.includes(name) ? name : `spare${Math.max(newLines.indexOf(name), 0) % spareHues}`;
}

/** @param {string} name */
export const roleHue = name => (roleOrder.includes(name) ? name.toLowerCase().replace(' ', '-') : 'other');

/** @param {number} rank Among the charted call sites, or -1 for the rest. */
export const siteHue = rank => (rank < 0 ? 'sites' : `site${rank}`);

/**
 * @param {Origin} origin
 * @param {boolean} byRole
 */
export function originHue(origin, byRole) {
  if (byRole && origin.Role) return roleHue(origin.Role);
  if (origin.Cause) return lineHue(origin.Cause);
  return origin.Segment ? 'cached' : 'uncharged';
}

/**
 * Hatching is for memory that is held but unused, and dots are for call sites.
 * @param {string} hue
 */
export function textureOf(hue) {
  if (['cached', 'rounding', 'pools'].includes(hue)) return 'hatched';
  return hue.startsWith('site') ? 'dotted' : '';
}
