// The flame graph: the ledger's causes, and under them the stacks of their buffers. Its widths are the selected bytes.

/** @import {Scene} from './scene.js' */
import {penOf} from './canvas.js';
import {lineHue, textureOf} from './colours.js';
import {data} from './data.js';
import {button, byId, coloured, element, fill, soft, typedById} from './dom.js';
import {formatBytes, formatCount, formatShare, joined, plural, shortenings} from './format.js';
import {meaningOf} from './ledger.js';
import {sum} from './numbers.js';
import {hideTip, showTip} from './tip.js';
import {update, view} from './view.js';

/**
 * @typedef {object} Branch
 * @property {Branch | null} parent
 * @property {string | number} key A cause, or a frame's number.
 * @property {number} bytes
 * @property {number} selected The part of those bytes that is.
 * @property {number} count Of the selected buffers.
 * @property {Map<string | number, Branch>} children
 * @property {Branch[]} [shown]
 * @property {HTMLElement} [button]
 */

const rowHeight = 24;
const target = byId('flame');
const libraries = typedById('libraries', HTMLInputElement);
const ruler = penOf(element('canvas'));
ruler.font = `12px ${getComputedStyle(target).fontFamily}`;

/** @type {(parent: Branch | null, key: string | number) => Branch} */
const branch = (parent, key) => ({parent, key, bytes: 0, selected: 0, count: 0, children: new Map()});

/** @type {(parent: Branch, key: string | number) => Branch} */
function childOf(parent, key) {
  const child = parent.children.get(key) ?? branch(parent, key);
  parent.children.set(key, child);
  return child;
}

/** @type {(node: Branch) => (string | number)[]} */
const pathOf = node => (node.parent ? [...pathOf(node.parent), node.key] : []);

/** @param {Scene} scene */
function treeOf({track, sample, tallies, selection}) {
  const root = branch(null, 'total');
  for (const {origin, bytes, selectedBytes, selectedCount} of tallies) {
    if (!origin.Cause) continue;
    let node = root;
    for (const key of [origin.Cause, ...(view().libraries ? origin.Stack : origin.Brief)]) {
      node = childOf(node, key);
      node.bytes += bytes;
      node.selected += selectedBytes;
      node.count += selectedCount;
    }
  }
  for (const line of track.lines) {
    const node = childOf(root, line.name);
    const bytes = Math.max(line.bytes?.[sample] ?? 0, 0);
    if (node.bytes > bytes) node.children.clear(); // a segment wasn't known for one, so is counted among them
    node.bytes = bytes;
    node.selected = selection.hasLine(line.name) ? bytes : Math.min(node.selected, bytes);
    root.bytes += bytes;
    root.selected += node.selected;
  }
  return root;
}

/**
 * Returns the most that fits. A call site gives up its size, then its function, and then its file, so that its line stays.
 * @param {string} name
 * @param {string} size
 * @param {number} pixels
 */
function labelFor(name, size, pixels) {
  /** @param {string} text */
  const fits = text => ruler.measureText(text).width <= pixels - 9;
  if (pixels < 24) return [];
  const [whole, shorter, ...shortest] = shortenings(name);
  const sized = [whole, shorter].find(text => fits(`${text}   ${size}`));
  if (sized) return [sized, element('small', {}, size)];
  return [[shorter, ...shortest].find(fits)];
}

/** @param {(string | number)[]} path */
function onlyOf(path) {
  if (path.length < 2) return path.map(cause => `line:${cause}`).join('');
  return `${view().libraries ? 'stack' : 'frames'}:${path.join('/')}`;
}

/**
 * @param {Scene} scene
 * @param {Branch} node
 * @param {number} pixels
 */
function buttonFor({track, total, selection}, node, pixels) {
  const path = pathOf(node);
  const cause = String(path[0] ?? '');
  const frame = typeof node.key === 'number' ? data.Frames[node.key] : null;
  const name = frame?.Text ?? String(node.key);
  const whole = formatBytes(node.parent ? node.bytes : total);
  const size = selection.active && node.selected < node.bytes ? joined([formatBytes(node.selected), whole !== 'unknown' && whole], ' of ') : whole;
  const hue = node.parent ? lineHue(cause) : 'lane';
  const only = onlyOf(path);
  const attributes = {class: joined([frame?.Library && 'library', textureOf(hue)], ' '), 'aria-label': `${name}, ${size}`, tabindex: node.parent ? -1 : 0};
  const made = coloured(button(`/${path.join('/')}`, () => update({only}), attributes, ...labelFor(name, size, pixels)), hue);
  const share = formatShare(node.selected, total);
  const figures = joined([size, node.parent && share && `${share} of the total`, node.count > 0 && plural(node.count, cause === 'tensors' ? 'tensor' : 'buffer')]);
  made.onpointermove = event => showTip(event, [name, figures, soft(frame ? frame.Path : meaningOf(track, cause))]);
  made.onpointerleave = hideTip;
  made.onkeydown = event => moveFocus(event, node);
  return made;
}

/** @type {(event: KeyboardEvent, node: Branch) => void} */
function moveFocus(event, node) {
  const siblings = node.parent?.shown ?? [];
  const at = siblings.indexOf(node);
  const moves = new Map([['ArrowUp', node.parent], ['ArrowDown', node.shown?.[0]], ['ArrowLeft', siblings[at - 1]], ['ArrowRight', siblings[at + 1]]]);
  if (!moves.has(event.key) || event.altKey) return;
  event.preventDefault();
  moves.get(event.key)?.button?.focus();
}

/** @param {Scene} scene */
export function drawFlame(scene) {
  const pixels = target.clientWidth;
  /** @type {HTMLElement[]} */
  const boxes = [];
  let deepest = 0;
  /** @type {(box: HTMLElement, left: number, width: number, depth: number) => void} */
  const place = (box, left, width, depth) => {
    Object.assign(box.style, {left: `${100 * left}%`, width: `${100 * width}%`, top: `${depth * rowHeight}px`});
    boxes.push(box);
    deepest = Math.max(deepest, depth);
  };
  /** @type {(node: Branch, left: number, width: number, depth: number) => void} */
  const add = (node, left, width, depth) => {
    node.button = buttonFor(scene, node, width * pixels);
    place(node.button, left, width, depth);
    const scale = width / node.selected;
    const children = [...node.children.values()].filter(child => child.selected > 0).sort((a, b) => b.selected - a.selected);
    node.shown = children.filter(child => child.selected * scale * pixels >= 2);
    let next = left;
    for (const child of node.shown) {
      add(child, next, child.selected * scale, depth + 1);
      next += child.selected * scale;
    }
    const rest = children.slice(node.shown.length);
    const bytes = sum(rest.map(child => child.selected));
    if (bytes * scale * pixels >= 8) {
      const [name, size] = [`${formatCount(rest.length)} smaller`, formatBytes(bytes)];
      place(element('div', {title: `${name}, ${size}`}, ...labelFor(name, size, bytes * scale * pixels)), next, bytes * scale, depth + 1);
    }
  };
  add(treeOf(scene), 0, 1, 0);
  fill(target, boxes);
  target.style.height = `${(deepest + 1) * rowHeight}px`;
  libraries.checked = view().libraries;
}

export function listenToFlame() {
  libraries.onchange = () => update({libraries: libraries.checked});
}
