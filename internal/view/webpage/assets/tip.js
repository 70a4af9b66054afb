// The tooltip.

/** @import {Child} from './dom.js' */
import {byId, element, fill} from './dom.js';

/**
 * @param {MouseEvent} event
 * @param {Child[]} lines
 */
export function showTip({clientX, clientY}, lines) {
  const tip = byId('tip');
  fill(tip, lines.map(line => line && element('div', {}, line)));
  tip.hidden = false;
  tip.style.left = '0';
  const fitsRight = clientX + 14 + tip.offsetWidth < document.documentElement.clientWidth;
  const fitsBelow = clientY + 16 + tip.offsetHeight < innerHeight;
  tip.style.left = `${fitsRight ? clientX + 14 : Math.max(0, clientX - 14 - tip.offsetWidth)}px`;
  tip.style.top = `${fitsBelow ? clientY + 16 : Math.max(0, clientY - 8 - tip.offsetHeight)}px`;
}

export function hideTip() {
  byId('tip').hidden = true;
}
