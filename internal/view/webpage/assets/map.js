// The address map: the blocks that the driver gave, in order of address, and what lies in each.

/** @import {Block, Hole} from './blocks.js' */
/** @import {Surface} from './canvas.js' */
/** @import {Landmark} from './document.js' */
/** @import {Scene} from './scene.js' */
import {holesOf} from './blocks.js';
import {outline, surface} from './canvas.js';
import {originHue} from './colours.js';
import {data} from './data.js';
import {byId, element, fill, reveal, setIdle, soft, swatch, typedById} from './dom.js';
import {formatAddress, formatBytes, joined, plural, shortenings} from './format.js';
import {memo} from './memo.js';
import {clamp, lastAtMost, sum} from './numbers.js';
import {withScene} from './scene.js';
import {selectButton} from './select.js';
import {hideTip, showTip} from './tip.js';
import {originOf} from './track.js';
import {mostMagnified, update, view} from './view.js';

/** @typedef {{block: Block, start: number, end: number, x: number, y: number, width: number, scale: number}} Piece The part of a block that is in one row. */

const target = typedById('map', HTMLCanvasElement);
const [rowHeight, pitch, leastLabelled] = [20, 25, 34];

/**
 * Sets blocks in rows, like words, all to one scale. Only one that is longer than a row is broken.
 * @param {Block[]} blocks
 * @param {number} width
 * @param {number} magnification
 */
function layOutMap(blocks, width, magnification) {
  const sizes = blocks.map(block => block.end - block.start);
  const total = sum(sizes);
  const largest = sizes.reduce((most, bytes) => Math.max(most, bytes), 1);
  const gap = blocks.length > 400 ? 1 : 4;
  const rowBytes = Math.max(total / 8, largest <= total / 3 ? largest : 0, data.PageBytes) / magnification;
  const scale = width / rowBytes;
  /** @type {Piece[]} */
  const pieces = [];
  let [x, row] = [0, 0];
  for (const block of blocks) {
    for (let start = block.start; start < block.end; start += rowBytes) {
      const end = Math.min(block.end, start + rowBytes);
      const pixels = Math.max((end - start) * scale, 2);
      if (x > 0 && x + pixels > width + 0.01) [x, row] = [0, row + 1];
      pieces.push({block, start, end, x, y: row * pitch + 1, width: pixels, scale: pixels / (end - start)});
      x += pixels + gap;
    }
  }
  return {pieces, scale, rowBytes, rows: blocks.length > 0 ? row + 1 : 0};
}

const latestLayout = memo(layOutMap);

/** @param {Scene} scene */
const layoutOf = ({blocks}) => latestLayout(blocks, Math.max(target.clientWidth, 1), view().map);

/**
 * Returns the things, in order of address, that may lie in a piece. Only a block that is broken has others.
 * @template Thing
 * @param {Piece} piece
 * @param {Thing[]} things
 * @param {(thing: Thing) => number} addressOf
 */
function within({block, start, end}, things, addressOf) {
  if (start === block.start && end === block.end) return things;
  const [first, last] = [start, end].map(address => lastAtMost(things.length, i => addressOf(things[i]), address));
  return things.slice(first, last + 1);
}

/**
 * Returns the pixels of a piece that some addresses cover. The width isn't positive if there are none.
 * @param {Piece} piece
 * @param {number} address
 * @param {number} bytes
 */
function clip(piece, address, bytes) {
  const from = Math.max(address, piece.start);
  const width = (Math.min(address + bytes, piece.end) - from) * piece.scale;
  return {x: piece.x + (from - piece.start) * piece.scale, width, labelled: from === address && width > leastLabelled};
}

/** @type {(canvas: Surface, piece: Piece, part: {x: number, width: number}, choices: string[]) => void} */
function label(canvas, {y}, {x, width}, choices) {
  const words = canvas.firstThatFits(choices, width - 8);
  if (words) canvas.text('ink', words, x + width / 2, y + rowHeight / 2 + 0.5, 'center');
}

/** @type {(canvas: Surface, scene: Scene, piece: Piece, wideHoles: Hole[]) => void} */
function paintGround(canvas, {selection}, piece, wideHoles) {
  const line = piece.block.segment === null ? 'rounding' : 'cached';
  canvas.pen.globalAlpha = selection.hasLine(line) ? 1 : 0.4;
  canvas.box(line, piece.x, piece.y, piece.width, rowHeight);
  for (const {address, bytes} of within(piece, wideHoles, hole => hole.address)) {
    const part = clip(piece, address, bytes);
    if (part.labelled) label(canvas, piece, part, [`${formatBytes(bytes)} free`, formatBytes(bytes)]);
  }
}

/**
 * Buffers that are thinner than a pixel share one, which is as strong as it is full. A selected one always shows.
 * @type {(canvas: Surface, scene: Scene, piece: Piece, hues: string[]) => void}
 */
function paintBuffers(canvas, {track: {lives}, selection}, piece, hues) {
  const faded = 0.22;
  let pixel = {x: -1, filled: 0, hue: '', selected: false};
  const paintPixel = () => {
    canvas.pen.globalAlpha = pixel.selected && selection.active ? 1 : clamp(pixel.filled, 0.3, 1) * (pixel.selected ? 1 : faded);
    if (pixel.filled > 0) canvas.box(pixel.hue, pixel.x, piece.y, 1, rowHeight);
  };
  for (const id of within(piece, piece.block.members, id => lives.addresses[id])) {
    const part = clip(piece, lives.addresses[id], lives.bytes[id]);
    if (part.width >= 1) {
      canvas.pen.globalAlpha = 1;
      canvas.box('card', part.x, piece.y, part.width, rowHeight);
      canvas.pen.globalAlpha = selection.has[id] ? 1 : faded;
      canvas.box(hues[lives.origin[id]], part.x, piece.y, part.width > 3 ? part.width - 0.5 : part.width, rowHeight);
      if (!part.labelled) continue;
      const size = formatBytes(lives.bytes[id]);
      canvas.pen.globalAlpha = selection.has[id] ? 1 : 0.5;
      label(canvas, piece, part, [...shortenings(originOf(lives, id).Label).slice(0, 2).map(name => `${size}  ${name}`), size]);
    } else if (part.width > 0) {
      if (Math.floor(part.x) !== pixel.x) {
        paintPixel();
        pixel = {x: Math.floor(part.x), filled: 0, hue: hues[lives.origin[id]], selected: false};
      }
      pixel.filled += part.width;
      pixel.selected ||= selection.has[id] === 1;
    }
  }
  paintPixel();
  canvas.pen.globalAlpha = 1;
}

/** @type {(canvas: Surface, pieces: Piece[], hue: string, address: number, bytes: number) => void} */
function paintOutline(canvas, pieces, hue, address, bytes) {
  for (const piece of pieces) {
    const {x, width} = clip(piece, address, bytes);
    if (width > 0) canvas.stroke(hue, outline(x + 0.75, piece.y + 0.25, Math.max(width - 1.5, 0), rowHeight - 0.5), 1.5);
  }
}

/**
 * Returns the bars under the map: the request that failed, and the room that there was for a new block.
 * @param {Landmark | undefined} failure
 */
function barsOf(failure) {
  if (!failure?.NeededBytes) return [];
  const {NeededBytes, RoomBytes, Limit} = failure;
  const request = {hue: 'bad', bytes: NeededBytes, words: `The request that failed: ${formatBytes(NeededBytes)}`};
  if (RoomBytes === null) return [request];
  return [request, {hue: 'warn', bytes: RoomBytes, words: `${Limit ? `Left under ${Limit.Name}` : 'Free on the GPU'}: ${formatBytes(RoomBytes)}`}];
}

/**
 * One that would dwarf the map is cut to a row.
 * @type {(pixels: number, width: number) => number}
 */
const rowsOfBar = (pixels, width) => (pixels > 6 * width ? 1 : Math.max(Math.ceil(pixels / width), 1));

/**
 * Draws an amount to the map's scale, so that it can be compared with the free blocks.
 * @type {(canvas: Surface, hue: string, words: string, pixels: number, top: number) => void}
 */
function paintBar(canvas, hue, words, pixels, top) {
  const rows = rowsOfBar(pixels, canvas.width);
  for (let row = 0; row < rows; row++) {
    canvas.stroke(hue, outline(1, top + row * pitch + 1, clamp(pixels - row * canvas.width - 2, 1, canvas.width - 2), rowHeight - 2), 1.5, [5, 3]);
  }
  const text = pixels > rows * canvas.width ? `${words}, more than is drawn here` : words;
  const fitsInside = pixels > canvas.widthOf(text) + 16 || pixels + canvas.widthOf(text) + 8 > canvas.width;
  canvas.text(hue, text, fitsInside ? 8 : pixels + 8, top + rowHeight / 2 + 0.5);
}

/** @param {Scene} scene */
function paintMap(scene) {
  const {track, sample, blocks, failure, stacking, selection} = scene;
  const {lives, free} = track;
  const {pieces, scale, rows} = layoutOf(scene);
  const bars = rows > 0 ? barsOf(failure) : [];
  const barRows = bars.map(bar => rowsOfBar(bar.bytes * scale, Math.max(target.clientWidth, 1)));
  const canvas = surface(target, (rows + sum(barRows)) * pitch + 4);
  const hues = lives.origins.map(origin => originHue(origin, stacking === 'roles'));
  const wideHoles = new Map(blocks.map(block => [block, holesOf(lives, block, leastLabelled / scale)]));
  for (const piece of pieces) {
    paintGround(canvas, scene, piece, wideHoles.get(piece.block) ?? []);
    paintBuffers(canvas, scene, piece, hues);
  }
  paintOutline(canvas, pieces, 'ink', free.largestAddress[sample], free.largestBytes[sample]);
  const chosen = selection.choice?.buffer;
  if (chosen !== undefined && scene.buffers.includes(chosen)) paintOutline(canvas, pieces, 'accent', lives.addresses[chosen], lives.bytes[chosen]);
  for (const [i, {hue, words, bytes}] of bars.entries()) paintBar(canvas, hue, words, bytes * scale, (rows + sum(barRows.slice(0, i))) * pitch + 5);
}

/** @param {Scene} scene */
function summaryOf({track: {free}, sample, blocks}) {
  const segments = blocks.filter(block => block.segment !== null).length;
  if (blocks.length === 0) return 'Nothing has an address at this moment.';
  if (segments === 0) return `${plural(blocks.length, 'run')} of pages, in order of address.`;
  const room = `${formatBytes(free.bytes[sample])} is free in ${plural(free.blocks[sample], 'block')}, and the largest is ${formatBytes(free.largestBytes[sample])}.`;
  return `The allocator holds ${plural(segments, 'segment')}. ${free.blocks[sample] > 0 ? room : 'None has room.'}`;
}

/** @param {Scene} scene */
function legendOf(scene) {
  const {track, sample, blocks, tallies, stacking} = scene;
  const keys = new Map(tallies.filter(({origin}) => origin.Cause).map(({origin}) => {
    const byRole = stacking === 'roles' && origin.Role !== '';
    return [byRole ? `role:${origin.Role}` : `line:${origin.Cause}`, {hue: originHue(origin, byRole), name: byRole ? origin.Role : origin.Cause}];
  }));
  const hasHoles = track.free.blocks[sample] > 0;
  if (hasHoles) keys.set('line:cached', {hue: 'cached', name: 'cached: free within a segment'});
  if (blocks.some(block => block.segment === null)) keys.set('line:rounding', {hue: 'rounding', name: 'rounding: the rest of a page'});
  return [
    ...[...keys].map(([only, {hue, name}]) => selectButton(only, undefined, swatch(hue), name)),
    hasHoles && element('span', {}, swatch('ink', 'outlined'), 'the largest free block'),
    soft(`A row is ${formatBytes(Math.round(layoutOf(scene).rowBytes))}.`),
  ];
}

/** @param {Scene} scene */
export function drawMap(scene) {
  paintMap(scene);
  byId('map-summary').textContent = summaryOf(scene);
  target.setAttribute('aria-label', joined([summaryOf(scene), ...barsOf(scene.failure).map(bar => `${bar.words}.`)], ' '));
  fill(byId('map-legend'), scene.blocks.length === 0 ? [] : legendOf(scene));
  setIdle('map-out', view().map === 1);
  setIdle('map-in', view().map === mostMagnified);
}

/**
 * Returns what the pointer is over: a buffer, which may be thinner than a pixel, or else a free block.
 * @type {(scene: Scene, event: MouseEvent) => {block?: Block, id?: number, hole?: Hole}}
 */
function under(scene, {offsetX: x, offsetY: y}) {
  const piece = layoutOf(scene).pieces.find(p => y >= p.y && y < p.y + rowHeight && x >= p.x && x <= p.x + p.width);
  if (!piece) return {};
  const {lives} = scene.track;
  const {block} = piece;
  const at = piece.start + (x - piece.x) / piece.scale;
  /** @type {(slack: number) => (id: number) => boolean} */
  const near = slack => id => at >= lives.addresses[id] - slack && at < lives.addresses[id] + lives.bytes[id] + slack;
  const id = block.members.findLast(near(0)) ?? block.members.findLast(near(1 / piece.scale));
  return id === undefined ? {block, hole: holesOf(lives, block).find(hole => at >= hole.address && at < hole.address + hole.bytes)} : {block, id};
}

/** @type {(scene: Scene, event: PointerEvent) => void} */
function describe(scene, event) {
  const {lives} = scene.track;
  const {block, id, hole} = under(scene, event);
  const segment = block && block.segment !== null && `in a segment of ${formatBytes(block.end - block.start)}, first needed by ${originOf(lives, block.segment).Label}`;
  target.style.cursor = id !== undefined && scene.selection.has[id] ? 'pointer' : '';
  if (id !== undefined) {
    const {Label, Kind, Role} = originOf(lives, id);
    const excluded = !scene.selection.has[id] && soft('The selection leaves it out.');
    showTip(event, [`${formatBytes(lives.bytes[id])} from ${Label}`, joined([`${Kind} at ${formatAddress(lives.addresses[id])}`, Role]), segment, excluded]);
  } else if (hole) {
    showTip(event, [`${formatBytes(hole.bytes)} free`, `at ${formatAddress(hole.address)}`, segment]);
  } else {
    hideTip();
  }
}

/** @type {(scene: Scene, event: MouseEvent) => void} */
function openBuffer(scene, event) {
  const {id} = under(scene, event);
  if (id === undefined || !scene.selection.has[id]) return;
  update({open: id});
  reveal('listing');
}

export function listenToMap() {
  target.onpointermove = withScene(describe);
  target.onpointerleave = hideTip;
  target.onclick = withScene(openBuffer);
  byId('map-in').onclick = () => update({map: Math.min(view().map * 2, mostMagnified)});
  byId('map-out').onclick = () => update({map: Math.ceil(view().map / 2)});
}
