// What an open row of the buffers' table shows: one buffer, any bytes written outside it, and its stack.

/** @import {Fault} from './document.js' */
/** @import {Track} from './track.js' */
import {data} from './data.js';
import {element} from './dom.js';
import {formatAddress, formatBytes, formatCount, joined, plural} from './format.js';
import {originOf} from './track.js';

/**
 * Draws the end of a buffer, and the bytes that were changed beyond it. An underrun's come first.
 * @param {Fault} fault
 * @param {number} address
 * @param {number} bytes
 */
function faultFigure({First, Last, Written}, address, bytes) {
  const over = First >= 0;
  const gap = over ? First - bytes : -Last - 1;
  const unseen = Last - First + 1 - Written.length;
  const bad = Written.map((byte, i) => element('span', {class: byte === '..' ? 'intact' : 'changed', title: `offset ${formatCount(First + i)}`}, byte));
  if (unseen > 0) bad.push(element('span', {class: 'changed'}, `and ${formatCount(unseen)} more`));
  const own = element('span', {class: 'own'}, `its ${plural(bytes, 'byte')}`);
  const between = gap > 0 && element('span', {class: 'intact'}, `${plural(gap, 'byte')} untouched`);
  const offsets = First === Last ? `offset ${formatCount(First)}` : `offsets ${formatCount(First)} to ${formatCount(Last)}`;
  return element('figure', {class: 'fault'},
    element('figcaption', {}, joined([`Written ${over ? 'past its end' : 'before its start'}`, `at ${offsets}`, address > 0 && `from ${formatAddress(address + First)}`])),
    element('div', {}, ...(over ? [own, between, ...bad] : [...bad, between, own])));
}

/**
 * @param {Track} track
 * @param {number} id
 * @param {number} among How many its row stands for.
 */
export function detailsOf({lives, Faults}, id, among) {
  const {Stack, Module, Role, Holders} = originOf(lives, id);
  const buffer = joined([formatBytes(lives.bytes[id]), formatAddress(lives.addresses[id])], ' at ');
  const frames = Stack.toReversed().map(number => data.Frames[number]);
  return [
    element('b', {}, joined([among > 1 ? `One of these: ${buffer}` : buffer, Role !== 'other' && Role, Module])),
    Holders && element('div', {}, `Tensors from this stack are kept by ${Holders.join(', and by ')}.`),
    ...Faults.filter(fault => fault.Life === id).map(fault => faultFigure(fault, lives.addresses[id], lives.bytes[id])),
    ...frames.map(({Text, Path, Library}) => element('div', {class: Library ? 'soft' : ''}, Text, element('small', {}, Path))),
    frames.length === 0 && element('div', {}, 'No stack was recorded.'),
  ];
}
