// What is about the whole run, whatever the moment: holders, the allocator's settings, and notes.

/** @import {Track} from './track.js' */
import {byId, element, fill, fillTable, soft} from './dom.js';
import {formatBytes, formatCount} from './format.js';
import {memo} from './memo.js';
import {selectButton} from './select.js';

/** @param {Track} track */
function drawHolders({Holders}) {
  byId('holders-part').hidden = !Holders;
  if (!Holders) return;
  byId('holders-note').textContent = Holders.Note;
  fillTable('holders', [['Size', 'number'], ['Count', 'number'], ['Holder', 'wide']], Holders.Rows.map(({Path, Shape, Count, Bytes}) =>
    [formatBytes(Bytes), formatCount(Count), element('span', {}, selectButton(`holder:${Path}`, 'Select the stacks that made its tensors', Path), soft(` ${Shape}`))]));
}

/** @param {Track} track */
function drawSettings({Settings}) {
  byId('settings-part').hidden = !Settings;
  if (!Settings) return;
  byId('settings').hidden = Settings.Rows.length === 0;
  byId('settings-help').hidden = Settings.Rows.length === 0;
  byId('settings-notes').textContent = Settings.Notes.join(' ');
  fillTable('settings', [['Need', 'number'], ['Reserved', 'number'], ['PYTORCH_CUDA_ALLOC_CONF', 'wide']], Settings.Rows.map(({Name, Recorded, NeedBytes, ReservedBytes}) =>
    [formatBytes(NeedBytes), formatBytes(ReservedBytes), element('span', {}, Name, Recorded && soft(' (recorded)'))]));
}

/** The holders show which of them is selected. */
export const drawWholeRun = memo(
  /** @type {(track: Track, only: string) => void} */
  (track, _only) => {
    drawHolders(track);
    drawSettings(track);
    fill(byId('notes'), track.Notes.map(note => element('p', {}, note)));
  },
);
