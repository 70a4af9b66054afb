// The memory that is both selected and searched for. Every part of the page shows the same.

/** @import {Evidence, Origin} from './document.js' */
/** @import {Track} from './track.js' */
import {data} from './data.js';
import {formatAddress, formatBytes, joined} from './format.js';
import {searcher} from './search.js';
import {originOf, trackOf} from './track.js';

/**
 * @typedef {object} Choice What the view's "only" stands for.
 * @property {string} name
 * @property {(origin: Origin, index: number) => boolean} origin
 * @property {string} [line] A line of the ledger that it has the whole of.
 * @property {string} [role] Likewise.
 * @property {number} [buffer] The one buffer that it has.
 * @property {Evidence} [evidence]
 *
 * @typedef {ReturnType<typeof selectionOf>} Selection
 */

/**
 * A path is a cause and then frames' numbers. It keeps the sort of stack that it was chosen in, so that showing or
 * hiding library frames selects no more and no less.
 * @param {'Brief' | 'Stack'} sort
 * @returns {(path: string) => Choice | null}
 */
const framesIn = sort => path => {
  const [cause, ...numbers] = path.split('/');
  const last = data.Frames[Number(numbers.at(-1))];
  if (!last) return null;
  return {name: last.Text, origin: origin => origin.Cause === cause && numbers.every((number, depth) => origin[sort][depth] === Number(number))};
};

/** @type {(number: string, track: Track) => Choice | null} */
function evidenceOf(number, track) {
  const evidence = data.Findings[Number(number)]?.Evidence;
  if (!evidence || trackOf(evidence.Row) !== track) return null;
  const origins = new Set(evidence.Origins);
  return {name: evidence.Name, evidence, origin: (_, index) => origins.has(index)};
}

/** @type {(number: string, track: Track) => Choice | null} */
function oneBuffer(number, {lives}) {
  const buffer = Number(number);
  const own = originOf(lives, buffer);
  if (!own) return null;
  const name = joined([formatBytes(lives.bytes[buffer]), formatAddress(lives.addresses[buffer])], ' at ');
  return {name, buffer, origin: origin => origin === own};
}

/** @type {Map<string, (name: string, track: Track) => Choice | null>} */
const kinds = new Map([
  ['line', name => ({name, line: name, origin: origin => origin.Cause === name})],
  ['role', name => ({name, role: name, origin: origin => origin.Role === name})],
  ['kind', name => ({name, origin: origin => origin.Kind === name && !origin.Cause && !origin.Segment})],
  ['site', name => ({name, origin: origin => origin.Label === name})],
  ['sites', (_, track) => ({name: 'other call sites', origin: origin => !track.Sites.includes(origin.Label)})],
  ['holder', name => ({name: `the stacks that ${name} keeps`, origin: origin => origin.Holders?.includes(name) ?? false})],
  ['frames', framesIn('Brief')],
  ['stack', framesIn('Stack')],
  ['finding', evidenceOf],
  ['buffer', oneBuffer],
]);

/**
 * Reports whether a choice means the same in another process.
 * @param {string} only
 */
export const isPortable = only => !/^(finding|buffer):/.test(only);

/**
 * @param {Track} track
 * @param {string} only
 * @param {string} search
 * @param {number} reach See reachOf.
 */
export function selectionOf(track, only, search, reach) {
  const [kind, ...rest] = only.split(':');
  const choice = kinds.get(kind)?.(rest.join(':'), track) ?? null;
  const found = searcher(track, search, reach);
  const {lives} = track;
  const origins = lives.origins.map((origin, index) => (!choice || choice.origin(origin, index)) && found.origin(origin));
  const has = new Uint8Array(lives.count);
  for (let id = 0; id < lives.count; id++) {
    if (origins[lives.origin[id]] && (choice?.buffer ?? id) === id && (!found.buffer || found.buffer(id))) has[id] = 1;
  }
  /** @param {string} name */
  const hasLine = name => (!choice || choice.line === name) && found.line(name);
  return {
    active: choice !== null || found.active,
    choice,
    name: joined([choice?.name, found.active && `“${search.trim()}”`]),
    /** Is 1 for each selected buffer. */
    has,
    /** Reports whether the whole of a line is selected, and so has the ledger's own figure. */
    hasLine,
    /** @param {string} name */
    hasRole: name => hasLine('tensors') || ((!choice || choice.role === name) && found.role(name)),
  };
}
