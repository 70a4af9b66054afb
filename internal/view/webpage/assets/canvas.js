// Painting in CSS pixels, with the theme's hues.

import {textureOf} from './colours.js';
import {element} from './dom.js';

/** @typedef {ReturnType<typeof surface>} Surface */

/** @param {HTMLCanvasElement} canvas */
export function penOf(canvas) {
  const pen = canvas.getContext('2d');
  if (!pen) throw new Error('the browser gave no canvas');
  return pen;
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {string} texture
 * @param {string} ground
 * @param {string} ink
 * @param {number} scale
 */
function patternOf(pen, texture, ground, ink, scale) {
  const side = Math.max(2, Math.round(7 * scale));
  const tile = element('canvas', {width: side, height: side});
  const brush = penOf(tile);
  brush.fillStyle = ground;
  brush.fillRect(0, 0, side, side);
  Object.assign(brush, {fillStyle: ink, strokeStyle: ink, lineWidth: scale});
  if (texture === 'hatched') brush.stroke(new Path2D(`M0 ${side}L${side} 0`));
  else brush.fillRect(0, 0, 2 * scale, 2 * scale);
  const pattern = pen.createPattern(tile, 'repeat');
  pattern?.setTransform(new DOMMatrix().scale(1 / scale));
  return pattern ?? ground;
}

/**
 * Sizes and clears a canvas.
 * @param {HTMLCanvasElement} canvas
 * @param {number} height
 */
export function surface(canvas, height) {
  const tallestCanvas = 16000;
  const width = Math.max(canvas.clientWidth, 1);
  const scale = Math.min(devicePixelRatio, tallestCanvas / height);
  canvas.style.height = `${height}px`;
  canvas.width = Math.ceil(width * scale);
  canvas.height = Math.round(height * scale);
  const pen = penOf(canvas);
  const theme = getComputedStyle(canvas);
  pen.scale(scale, scale);
  pen.font = `11px ${theme.getPropertyValue('--sans')}`;
  pen.textBaseline = 'middle';
  /** @type {Record<string, string | CanvasPattern>} */
  const paints = {};
  /** @param {string} hue */
  const paint = hue => {
    if (!paints[hue]) {
      const colour = theme.getPropertyValue(`--${hue}`);
      paints[hue] = textureOf(hue) ? patternOf(pen, textureOf(hue), colour, theme.getPropertyValue('--hatch'), scale) : colour;
    }
    return paints[hue];
  };
  /** @param {string} words */
  const widthOf = words => pen.measureText(words).width;
  return {
    pen,
    width,
    widthOf,
    /** @type {(choices: string[], room: number) => string | undefined} */
    firstThatFits: (choices, room) => choices.find(words => widthOf(words) <= room),
    /** @type {(hue: string, x: number, y: number, width: number, height: number) => void} */
    box: (hue, x, y, across, down) => {
      pen.fillStyle = paint(hue);
      pen.fillRect(x, y, across, down);
    },
    /** @type {(hue: string, path: Path2D) => void} */
    fill: (hue, path) => {
      pen.fillStyle = paint(hue);
      pen.fill(path);
    },
    /** @type {(hue: string, words: string, x: number, y: number, align?: CanvasTextAlign) => void} */
    text: (hue, words, x, y, align = 'left') => {
      pen.fillStyle = paint(hue);
      pen.textAlign = align;
      pen.fillText(words, x, y);
    },
    /** @type {(hue: string, path: Path2D, lineWidth?: number, dashes?: number[]) => void} */
    stroke: (hue, path, lineWidth = 1, dashes = []) => {
      Object.assign(pen, {strokeStyle: paint(hue), lineWidth});
      pen.setLineDash(dashes);
      pen.stroke(path);
    },
  };
}

/** @type {(x: number, y: number, width: number, height: number) => Path2D} */
export const outline = (x, y, width, height) => new Path2D(`M${x} ${y}h${width}v${height}h${-width}z`);
