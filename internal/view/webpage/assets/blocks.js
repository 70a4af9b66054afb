// Where buffers lie: the blocks that the driver gave, and the free blocks in them.

/** @import {Lives} from './track.js' */
import {data} from './data.js';
import {originOf, those} from './track.js';

/**
 * @typedef {object} Block One of an allocator's segments, or the pages that some other buffers share.
 * @property {number} start
 * @property {number} end
 * @property {number[]} members Its buffers, in order of address.
 * @property {number | null} segment The buffer that it is, if it is a segment.
 *
 * @typedef {{address: number, bytes: number, block: Block}} Hole
 */

/**
 * @param {Block[]} blocks
 * @param {Lives} lives
 * @param {number} id
 */
function addPages(blocks, {addresses, bytes}, id) {
  const start = Math.floor(addresses[id] / data.PageBytes) * data.PageBytes;
  const end = Math.ceil((addresses[id] + bytes[id]) / data.PageBytes) * data.PageBytes;
  const last = blocks.at(-1);
  if (last?.segment === null && start < last.end) {
    last.end = Math.max(last.end, end);
    last.members.push(id);
  } else {
    blocks.push({start, end, members: [id], segment: null});
  }
}

/**
 * The mappings of an expandable segment join where they meet.
 * @param {Block[]} blocks
 * @param {Lives} lives
 * @param {number} id
 */
function addSegment(blocks, lives, id) {
  const last = blocks.at(-1);
  const start = lives.addresses[id];
  /** @param {number | null} segment */
  const isMapping = segment => segment !== null && originOf(lives, segment).Kind === 'virtual';
  if (last?.end === start && isMapping(id) && isMapping(last.segment)) last.end += lives.bytes[id];
  else blocks.push({start, end: start + lives.bytes[id], members: [], segment: id});
}

/**
 * @param {Lives} lives
 * @param {Int32Array} buffers In order of address.
 */
export function blocksOf(lives, buffers) {
  /** @type {[Block[], Block[]]} */
  const [blocks, strays] = [[], []];
  /** @param {number} id */
  const isTensor = id => originOf(lives, id).Cause === 'tensors';
  for (const id of those(buffers, id => lives.addresses[id] > 0 && !isTensor(id))) {
    if (originOf(lives, id).Cause) addPages(blocks, lives, id);
    else if (originOf(lives, id).Segment) addSegment(blocks, lives, id);
  }
  let next = 0;
  for (const id of those(buffers, id => lives.addresses[id] > 0 && isTensor(id))) {
    while (next < blocks.length && blocks[next].end <= lives.addresses[id]) next++;
    if (blocks[next]?.start <= lives.addresses[id]) blocks[next].members.push(id);
    else addPages(strays, lives, id);
  }
  for (const block of blocks) {
    if (block.segment === null) block.members.sort((a, b) => a - b); // tensors may have joined a buffer that wasn't known for a segment
  }
  return blocks.concat(strays).sort((a, b) => a.start - b.start);
}

/**
 * Returns the runs of a segment that no tensor uses, in order of address.
 * @param {Lives} lives
 * @param {Block} block
 */
export function holesOf({addresses, bytes}, block, leastBytes = 1) {
  /** @type {Hole[]} */
  const holes = [];
  if (block.segment === null) return holes;
  let address = block.start;
  for (const id of block.members) {
    if (addresses[id] - address >= leastBytes) holes.push({address, bytes: addresses[id] - address, block});
    address = Math.max(address, addresses[id] + bytes[id]);
  }
  if (block.end - address >= leastBytes) holes.push({address, bytes: block.end - address, block});
  return holes;
}
