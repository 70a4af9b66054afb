// The data, and what the reader has chosen to see of it.

async function unpack(text) {
  const binary = atob(text), bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream('gzip'));
  const whole = new Uint8Array(await new Response(stream).arrayBuffer()), lineEnd = whole.indexOf(10);
  return [JSON.parse(new TextDecoder().decode(whole.subarray(0, lineEnd))), whole.subarray(lineEnd + 1)];
}

const [data, varints] = await unpack(byId('data').textContent);
for (const list of ['Findings', 'Warnings', 'Frames', 'Tracks']) data[list] ??= [];

// Turns a column of differences back into its numbers.
function accumulate(steps) {
  const column = steps instanceof Float64Array ? steps : new Float64Array(steps ?? []);
  for (let i = 1; i < column.length; i++) column[i] += column[i - 1];
  return column;
}

// Reads Go's signed varints. The sign is taken off first, as a double has no room for it beside an address.
function readVarints(bytes, count) {
  const numbers = new Float64Array(count);
  for (let i = 0, at = 0; i < count; i++) {
    const negative = bytes[at] & 1;
    let size = (bytes[at] & 127) >> 1;
    for (let scale = 64; bytes[at++] > 127; scale *= 128) size += (bytes[at] & 127) * scale;
    numbers[i] = negative ? -size - 1 : size;
  }
  return numbers;
}

// Unpacks a track's columns, when it is first shown.
function opened(track) {
  if (track.opened) return track;
  const {Lives: lives, Ranges: ranges} = track;
  const columns = ['Addresses', 'Firsts', 'Births', 'Samples', 'Bytes', 'Origin'];
  const numbers = readVarints(varints.subarray(lives.At), columns.length * lives.Count);
  columns.forEach((name, i) => lives[name] = numbers.subarray(i * lives.Count, (i + 1) * lives.Count));
  for (const [owner, columns] of [[track, ['Times', 'Totals', 'Managed', 'StackLimits']], [lives, ['Firsts', 'Births', 'Addresses']], [ranges, ['Starts', 'Firsts']],
    [track.Free, ['Blocks', 'Bytes', 'LargestAddress', 'LargestBytes']]]) {
    for (const name of columns) owner[name] = accumulate(owner[name]);
  }
  for (const list of ['Places', 'Roles', 'Marks', 'Caveats', 'Notes']) track[list] ??= [];
  for (const series of [...track.Causes, ...track.Places, ...track.Roles]) series.Bytes &&= accumulate(series.Bytes);
  lives.Origins ??= [];
  // As in the text report, a line that is always empty is left out, unless that is news.
  track.lines = track.Causes.filter(({Name, Bytes}) => Name === 'unexplained' || !Bytes || Bytes.some(bytes => bytes !== 0));
  track.cause = name => track.Causes.find(series => series.Name === name);
  track.opened = true;
  return track;
}

// Returns the index of the last of some sorted things whose key is at most value, or 0.
function lastAtMost(sorted, value, key = number => number) {
  let low = 0;
  for (let high = sorted.length - 1; low < high;) {
    const middle = (low + high + 1) >> 1;
    if (key(sorted[middle]) <= value) low = middle;
    else high = middle - 1;
  }
  return low;
}

// Returns the nearest sample whose buffers are known. The named moments always are.
function nearestListed(track, sample) {
  const before = track.Listed.lastIndexOf(true, sample), after = track.Listed.indexOf(true, sample);
  return before < 0 || after >= 0 && after - sample < sample - before ? after : before;
}

// A buffer is its index in a track's lives. There may be a million, so one is made an object only to be shown.
const bufferOf = (lives, id) => ({id, bytes: lives.Bytes[id], address: lives.Addresses[id], born: lives.Births[id], origin: originOf(lives, id)});
const originOf = (lives, id) => lives.Origins[lives.Origin[id]];

// Returns the live buffers, in order of address.
function buffersAt({Lives: {Firsts, Samples}}, sample) {
  const live = new Int32Array(Firsts.length);
  let count = 0;
  for (let id = 0; id < Firsts.length; id++) {
    if (Firsts[id] <= sample && sample < Firsts[id] + Samples[id]) live[count++] = id;
  }
  return live.subarray(0, count);
}

// Returns the buffers that pass a test, and the rest.
function partition(buffers, passes) {
  const passed = new Int32Array(buffers.length), failed = new Int32Array(buffers.length);
  let count = 0;
  for (let i = 0; i < buffers.length; i++) {
    if (passes(buffers[i])) passed[count++] = buffers[i];
    else failed[i - count] = buffers[i];
  }
  return [passed.subarray(0, count), failed.subarray(0, buffers.length - count)];
}

const view = {
  track: null, sample: 0,
  // The timeline: its bands, its axis, and the part of that which shows, or null for all.
  stacking: 'roles', spacing: 'events', zoom: null,
  // The selection: a cause followed by frames' numbers, and the words searched for.
  focus: [], query: '',
  libraries: false, segments: false, grouped: true, mapZoom: 1,
  sortBy: 'Size', descending: true, rows: 0, expanded: null,
};

// Only a model's tensors have roles.
const stackingOf = track => view.stacking === 'roles' && track.Roles.length === 0 ? 'causes' : view.stacking;
const framesOf = origin => view.libraries ? origin.Stack : origin.Brief ?? [];
const kindOf = origin => origin.Segment ? 'segment' : origin.Kind;
const hueOf = origin => origin.Cause || (origin.Segment ? 'cached' : origin.Kind);
const isSelecting = () => view.focus.length > 0 || view.query !== '';

// Returns a test of whether a buffer fits the search: every word somewhere in its origin, or an address within it.
function searcher() {
  const words = view.query.toLowerCase().split(/\s+/).filter(word => word), verdicts = new Map();
  const isAddress = word => /^0x[0-9a-f]+$/.test(word);
  const addresses = words.filter(isAddress), names = words.filter(word => !isAddress(word));
  const fitsNames = origin => {
    if (!verdicts.has(origin)) {
      const frames = origin.Stack.map(number => data.Frames[number].Text);
      const text = [origin.Label, origin.Owner, kindOf(origin), origin.Cause, ...frames].join('\n').toLowerCase();
      verdicts.set(origin, names.every(name => text.includes(name)));
    }
    return verdicts.get(origin);
  };
  const holds = (address, bytes, word) => address > 0 && (Number(word) >= address && Number(word) < address + bytes || formatAddress(address).startsWith(word));
  return (origin, address, bytes) => (names.length === 0 || fitsNames(origin)) && addresses.every(word => holds(address, bytes, word));
}

function isInFocus(origin) {
  const frames = framesOf(origin);
  return view.focus.every((step, depth) => step === (depth === 0 ? origin.Cause : frames[depth - 1]));
}

// Returns the bytes of the selected buffers at each sample. They hold only at listed ones.
function selectedBytes({Lives: lives, Times: times}) {
  const fits = searcher(), steps = new Float64Array(times.length + 1);
  const counted = lives.Origins.map(origin => !origin.Segment && isInFocus(origin));
  for (let i = 0; i < lives.Firsts.length; i++) {
    if (counted[lives.Origin[i]] && fits(lives.Origins[lives.Origin[i]], lives.Addresses[i], lives.Bytes[i])) {
      steps[lives.Firsts[i]] += lives.Bytes[i];
      steps[lives.Firsts[i] + lives.Samples[i]] -= lives.Bytes[i];
    }
  }
  return accumulate(steps);
}

// Marks the selected buffers, and sums all of them by origin.
function tally({track: {Lives: lives}, buffers}) {
  const {Origin, Origins, Addresses, Bytes} = lives, fits = searcher();
  const tallies = new Map(), sums = new Array(Origins.length), selected = new Uint8Array(lives.Count);
  for (let i = 0; i < buffers.length; i++) {
    const id = buffers[i], origin = Origins[Origin[id]], found = view.query === '' || fits(origin, Addresses[id], Bytes[id]);
    let sum = sums[Origin[id]];
    if (!sum) tallies.set(origin, sum = sums[Origin[id]] = {bytes: 0, count: 0, found: false, inFocus: isInFocus(origin)});
    sum.bytes += Bytes[id];
    sum.count++;
    sum.found ||= found;
    selected[id] = found && sum.inFocus ? 1 : 0;
  }
  return {tallies, selected};
}

let lastMoment = {};

// Returns all that the views show of the chosen moment.
function currentMoment() {
  const {track, sample} = view;
  if (lastMoment.track !== track || lastMoment.sample !== sample) {
    const buffers = buffersAt(track, sample), landmarks = track.Landmarks.filter(landmark => landmark.Sample === sample);
    lastMoment = {
      track, sample, buffers, landmarks, time: track.Times[sample], blocks: blocksOf(track.Lives, buffers),
      total: track.PeakBytes === null ? null : track.Totals[sample],
      failure: landmarks.find(landmark => landmark.At === 'oom'),
    };
  }
  return {...lastMoment, ...tally(lastMoment)};
}
