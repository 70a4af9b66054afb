// What a search matches: buffers, by their words or addresses, and the ledger's lines, by their names.

/** @import {Origin} from './document.js' */
/** @import {Lives, Track} from './track.js' */
import {data} from './data.js';
import {kindOf, originOf} from './track.js';

/** An address this far past a buffer's end is taken for an overrun of it. */
const justPast = 4096;

/** @param {string} search */
const wordsOf = search => search.toLowerCase().split(/\s+/).filter(word => word);

/** @param {string} word */
const isAddress = word => /^0x[0-9a-f]+$/.test(word);

/** @param {string} search */
export const addressIn = search => Number(wordsOf(search).find(isAddress) ?? Number.NaN);

/**
 * Returns how far past a buffer's end a search's address may be: as far as the nearest that is live, and 0 if one holds it.
 * @param {Lives} lives
 * @param {Int32Array} buffers
 * @param {string} search
 */
export function reachOf(lives, buffers, search) {
  const address = addressIn(search);
  if (Number.isNaN(address)) return 0;
  let reach = justPast;
  for (const id of buffers) {
    const offset = address - lives.addresses[id];
    if (offset >= 0 && !originOf(lives, id).Segment) reach = Math.min(reach, Math.max(offset - lives.bytes[id] + 1, 0));
  }
  return reach;
}

/**
 * Returns a test of a buffer against an address, which may be only the first digits of one.
 * @param {Lives} lives
 * @param {string} word
 * @param {number} reach
 * @returns {(id: number) => boolean}
 */
function addressTest({addresses, bytes}, word, reach) {
  const wanted = Number(word);
  return id => {
    let address = addresses[id];
    if (address === 0) return false;
    if (wanted >= address && wanted < address + bytes[id] + reach) return true;
    while (address > wanted) address = Math.floor(address / 16);
    return address === wanted;
  };
}

/**
 * Returns a test of an origin against a word. The name of a line or a role means only that, because "context" and
 * "stack" are also in many functions' names.
 * @param {Track} track
 * @param {string} word
 * @returns {(origin: Origin) => boolean}
 */
function wordTest(track, word) {
  if (track.lines.some(line => line.name === word)) return origin => origin.Cause === word;
  if (track.roles.some(role => role.name === word)) return origin => origin.Role === word;
  /** @param {string} text */
  const has = text => text.toLowerCase().includes(word);
  const inFrame = data.Frames.map(frame => has(frame.Text) || has(frame.Path));
  return origin =>
    origin.Stack.some(frame => inFrame[frame]) ||
    [origin.Label, origin.Owner, kindOf(origin), origin.Cause, origin.Role, origin.Module].some(has) ||
    [...(origin.Holders ?? []), ...(origin.Shapes ?? [])].some(has);
}

/**
 * Every word must match. The test of a buffer is null if the search has no address.
 * @param {Track} track
 * @param {string} search
 * @param {number} reach
 */
export function searcher(track, search, reach) {
  const words = wordsOf(search);
  const originTests = words.filter(word => !isAddress(word)).map(word => wordTest(track, word));
  const bufferTests = words.filter(isAddress).map(word => addressTest(track.lives, word, reach));
  return {
    active: words.length > 0,
    /** @param {string} name */
    line: name => words.every(word => name.includes(word)),
    /** @param {string} name */
    role: name => words.every(word => word === name),
    /** @param {Origin} origin */
    origin: origin => originTests.every(test => test(origin)),
    /** @type {((id: number) => boolean) | null} */
    buffer: bufferTests.length > 0 ? id => bufferTests.every(test => test(id)) : null,
  };
}
