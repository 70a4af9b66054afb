// Making and finding elements.

import {textureOf} from './colours.js';

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @template {HTMLElement} Kind
 * @param {string} id
 * @param {new () => Kind} kind
 */
export function typedById(id, kind) {
  const found = document.getElementById(id);
  if (!(found instanceof kind)) throw new Error(`the page has no ${kind.name} #${id}`);
  return found;
}

/** @param {string} id */
export const byId = id => typedById(id, HTMLElement);

/**
 * Replaces an element's children. Strings become text, and never markup.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function fill(parent, children) {
  const fragment = new DocumentFragment();
  for (const child of children) {
    if (child) fragment.append(child);
  }
  parent.replaceChildren(fragment);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number | boolean | undefined>} attributes
 * @param {Child[]} children
 */
export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined) made.setAttribute(name, String(value));
  }
  for (const child of children) {
    if (child) made.append(child);
  }
  return made;
}

/**
 * Makes a button. Its key is how the keyboard's focus finds it again, once it has been drawn anew.
 * @param {string} key
 * @param {() => void} act
 * @param {Record<string, string | number | boolean | undefined>} attributes
 * @param {Child[]} children
 */
export function button(key, act, attributes, ...children) {
  const made = element('button', {'data-key': key, ...attributes}, ...children);
  made.onclick = act;
  return made;
}

/**
 * @template {HTMLElement} Kind
 * @param {Kind} target
 * @param {string} hue
 */
export function coloured(target, hue) {
  target.style.setProperty('--hue', `var(--${hue})`);
  return target;
}

/** @param {string} hue */
export const swatch = (hue, texture = textureOf(hue)) => coloured(element('span', {class: `swatch ${texture}`}), hue);

/** @param {Child[]} children */
export const soft = (...children) => element('span', {class: 'soft'}, ...children);

/**
 * Marks a button as having nothing to do. One that is really disabled would drop the keyboard's focus.
 * @type {(id: string, idle: boolean) => void}
 */
export const setIdle = (id, idle) => byId(id).setAttribute('aria-disabled', String(idle));

/**
 * Returns the buttons of a group of choices.
 * @param {string} id
 */
export const choicesIn = id => [...byId(id).querySelectorAll('button')];

/** @type {(id: string, value: string) => void} */
export function showChoice(id, value) {
  for (const choice of choicesIn(id)) choice.setAttribute('aria-pressed', String(choice.value === value));
}

/**
 * Fills a table. A column has a title and a class.
 * @param {string} id
 * @param {[Child, string][]} columns
 * @param {Child[][]} rows
 */
export function fillTable(id, columns, rows) {
  const head = element('tr', {}, ...columns.map(([title, style]) => element('th', {class: style}, title)));
  const body = element('tbody');
  fill(body, rows.map(cells => element('tr', {}, ...cells.map((cell, i) => element('td', {class: columns[i][1]}, cell)))));
  fill(byId(id), [element('thead', {}, head), body]);
}

/**
 * Scrolls to a part of the page, and gives it the keyboard's focus.
 * @param {string} id
 */
export function reveal(id) {
  const part = byId(id);
  part.scrollIntoView({block: 'start'});
  const target = part.querySelector('[aria-expanded="true"], canvas[tabindex]');
  (target instanceof HTMLElement ? target : part).focus({preventScroll: true});
}

/**
 * Draws, and then puts the keyboard's focus back: on the same control if there still is one, or else on its part of the page.
 * @param {() => void} draw
 */
export function keepingFocus(draw) {
  const before = document.activeElement;
  const part = before?.parentElement?.closest('[tabindex="-1"]:not(button)');
  draw();
  if (!(before instanceof HTMLElement) || before === document.body || before.offsetParent) return;
  const same = before.dataset.key && part?.querySelector(`[data-key="${CSS.escape(before.dataset.key)}"]`);
  const target = same || part;
  if (target instanceof HTMLElement) target.focus({preventScroll: true});
}
