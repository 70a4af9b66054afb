// The report, unpacked from the page.

/** @import {Report} from './document.js' */

/**
 * @param {string} text
 * @returns {Promise<[Report, Uint8Array]>}
 */
async function unpack(text) {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream('gzip'));
  const whole = new Uint8Array(await new Response(stream).arrayBuffer());
  const lineEnd = whole.indexOf(10);
  return [JSON.parse(new TextDecoder().decode(whole.subarray(0, lineEnd))), whole.subarray(lineEnd + 1)];
}

const [report, varints] = await unpack(document.getElementById('data')?.textContent ?? '');

export const data = report;

/**
 * Reads Go's signed varints from after the JSON. The sign is taken off first, because a double has no room for it beside
 * an address.
 * @param {number} at
 * @param {number} count
 */
export function readVarints(at, count) {
  const numbers = new Float64Array(count);
  for (let i = 0; i < count; i++) {
    const negative = varints[at] & 1;
    let size = (varints[at] & 127) >> 1;
    for (let scale = 64; varints[at++] > 127; scale *= 128) size += (varints[at] & 127) * scale;
    numbers[i] = negative ? -size - 1 : size;
  }
  return numbers;
}
