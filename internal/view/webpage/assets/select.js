// The button that selects something, wherever that is listed.

/** @import {Child} from './dom.js' */
import {button} from './dom.js';
import {update, view} from './view.js';

/**
 * A second press clears the selection.
 * @param {string} only
 * @param {string | undefined} title
 * @param {Child[]} children
 */
export function selectButton(only, title, ...children) {
  const pressed = view().only === only;
  return button(only, () => update({only: pressed ? '' : only}), {class: 'bare', title, 'aria-pressed': pressed}, ...children);
}
