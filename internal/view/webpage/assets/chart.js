// The timeline's picture. A position along it is a sample's number, or a time.

const plot = {left: 62, right: 8, top: 24, height: 250, axis: 22, lane: 17, maxLanes: 4};

// From the ground up: what rarely changes, then what is in use, then what is held beside it, then any other line.
const stackingOrder = ['context', 'stack', 'code', 'streams', 'heap', 'unexplained', 'outside', 'buffers', 'tensors', 'cached', 'pools', 'rounding'];

// Likewise, within the tensors.
const roleOrder = ['weights', 'optimizer', 'workspace', 'other', 'gradients', 'KV cache', 'activations', 'temporary'];

const unrestOf = bytes => bytes.reduce((sum, now, i) => sum + Math.max((bytes[i - 1] ?? 0) - now, 0), 0);

// Returns the bands to stack. If they are made of buffers, they are known only at listed samples.
function bandsOf(track) {
  const band = ({Name: name, Bytes: bytes}, hue = name) => ({name, bytes, hue});
  if (view.focus.length === 1 && !view.query) return {bands: [band(track.cause(view.focus[0]))]};
  if (isSelecting()) return {listedOnly: true, bands: [{name: selectionName(), bytes: selectedBytes(track), hue: view.focus[0] ?? 'buffers'}]};
  if (stackingOf(track) !== 'places') {
    const rank = ({name}) => stackingOrder.includes(name) ? stackingOrder.indexOf(name) : stackingOrder.length;
    const causes = track.Causes.filter(series => series.Bytes).map(series => band(series)).sort((a, b) => rank(a) - rank(b));
    if (stackingOf(track) === 'causes') return {whole: true, bands: causes};
    const roles = roleOrder.flatMap(name => track.Roles.filter(series => series.Name === name).map(series => band(series, `role${roleOrder.indexOf(name)}`)));
    return {whole: true, listedOnly: true, legend: roles, bands: causes.flatMap(cause => cause.name === 'tensors' ? roles : [cause])};
  }
  // The steadiest lie lowest, so that a slow leak doesn't ride on a sawtooth.
  const places = track.Places.map((series, rank) => ({...band(series, `place${rank}`), unrest: unrestOf(series.Bytes)})).sort((a, b) => a.unrest - b.unrest);
  const rest = selectedBytes(track).map((bytes, i) => places.reduce((left, place) => left - place.bytes[i], bytes));
  const others = rest.some((bytes, i) => track.Listed[i] && bytes > 0) ? [{name: 'other places', bytes: rest, hue: 'others'}] : [];
  return {listedOnly: true, legend: [...places, ...others], bands: [...places, ...others]};
}

function extentOf({Times: times, EndTime}) {
  if (view.spacing === 'events') return [0, times.length];
  return [times[0], times[0] + Math.max(Math.max(EndTime, times.at(-1)) - times[0], 1) * 1.01];
}

const positionOf = (track, sample) => view.spacing === 'events' ? sample + 0.5 : track.Times[sample];
const sampleAt = (track, position) => view.spacing === 'events' ? clamp(Math.floor(position), 0, track.Times.length - 1) : lastAtMost(track.Times, position);

// Works out which sample each column of pixels shows: the highest of those in it, so that no spike is lost.
function layOutChart(track, width) {
  const chart = {track, ...bandsOf(track), columns: [], width: Math.max(Math.floor(width - plot.left - plot.right), 1)};
  const [from, to] = view.zoom ?? extentOf(track);
  chart.x = position => plot.left + (position - from) / (to - from) * chart.width;
  chart.position = x => from + (x - plot.left) / chart.width * (to - from);
  const heights = track.Times.map((_, i) => chart.bands.reduce((sum, band) => sum + Math.max(band.bytes[i], 0), 0));
  const used = track.cause('tensors')?.Bytes ?? track.Managed;
  const shown = Int32Array.from(heights, (_, i) => i);
  for (let i = 0, last = track.Listed.indexOf(true); chart.listedOnly && i < shown.length; i++) shown[i] = last = track.Listed[i] ? i : last;
  for (let column = 0; column < chart.width; column++) {
    const first = sampleAt(track, chart.position(plot.left + column)), last = sampleAt(track, chart.position(plot.left + column + 1) - 1e-6);
    let best = shown[last];
    for (let i = first; i < last; i++) {
      if ((heights[shown[i]] - heights[best] || used[shown[i]] - used[best]) > 0) best = shown[i];
    }
    // In time, a state from before the thinning is known only at its own instant.
    const unknown = view.spacing === 'time' && last < track.Thinned && chart.x(track.Times[last]) < plot.left + column - 4;
    chart.columns.push(unknown ? -1 : best);
  }
  let top = chart.columns.reduce((most, i) => i < 0 ? most : Math.max(most, heights[i], chart.whole ? track.Managed[i] : 0), 1024);
  if (chart.whole && track.CapacityBytes < 1.5 * top) top = Math.max(top, track.CapacityBytes);
  // A request far beyond the rest would flatten it, so is cut off.
  const needs = track.Landmarks.filter(({Sample}) => chart.whole && positionOf(track, Sample) >= from && positionOf(track, Sample) <= to);
  top = clamp(Math.max(...needs.map(({Sample, NeededBytes}) => NeededBytes ? track.Totals[Sample] + NeededBytes : 0)), top, 1.3 * top);
  chart.top = top * 1.04;
  chart.y = bytes => plot.top + plot.height * (1 - bytes / chart.top);
  chart.lanes = Math.min((track.Ranges.Lane ?? []).reduce((most, lane) => Math.max(most, lane + 1), 0), plot.maxLanes);
  chart.height = plot.top + plot.height + plot.axis + chart.lanes * plot.lane;
  return chart;
}

function stepPath(chart, levels) {
  const path = new Path2D();
  levels.forEach((bytes, column) => {
    if (bytes === levels[column - 1] && bytes === levels[column + 1]) return;
    path.lineTo(plot.left + column, chart.y(bytes));
    path.lineTo(plot.left + column + 1, chart.y(bytes));
  });
  return path;
}

function paintBands(canvas, chart) {
  let floor = chart.columns.map(() => 0);
  const layers = chart.bands.map(band => {
    const below = floor;
    floor = below.map((bytes, column) => bytes + Math.max(band.bytes[chart.columns[column]] ?? 0, 0));
    return {band, below, above: floor};
  });
  for (const {band, above} of layers.toReversed()) {
    const area = stepPath(chart, above);
    area.lineTo(plot.left + chart.width, chart.y(0));
    area.lineTo(plot.left, chart.y(0));
    canvas.pen.fillStyle = canvas.paint(band.hue);
    canvas.pen.fill(area);
  }
  if (chart.whole) canvas.stroke('soft', stepPath(chart, chart.columns.map(i => chart.track.Totals[i] ?? 0)));
  for (const layer of layers) labelBand(canvas, chart, layer);
}

const flagsOf = chart => chart.track.Landmarks.filter(({At}) => At !== 'exit').map(({Sample}) => Math.round(chart.x(positionOf(chart.track, Sample))));

// Writes a band's name where it has the most room, clear of the flags and nearest the middle.
function labelBand(canvas, chart, {band, below, above}) {
  const width = Math.ceil(canvas.widthOf(band.name)) + 10;
  const flags = flagsOf(chart).map(x => x - plot.left);
  let best = {score: 0};
  for (let start = 0; start + width <= chart.width; start += 6) {
    if (flags.some(x => x >= start && x <= start + width)) continue;
    const floor = chart.y(Math.max(...below.slice(start, start + width))), roof = chart.y(Math.min(...above.slice(start, start + width)));
    const score = Math.min(floor - roof, 40) - Math.abs(start + width / 2 - chart.width / 2) / chart.width;
    if (floor - roof >= 12 && score > best.score) best = {score, x: plot.left + start + width / 2, y: (floor + roof) / 2};
  }
  if (best.score > 0) canvas.text('ink', band.name, best.x, best.y + 0.5, 'center');
}

function paintAxes(canvas, chart) {
  const {track} = chart, base = plot.top + plot.height;
  const unit = 1024 ** Math.floor(Math.log2(chart.top / 2) / 10), step = roundStep(chart.top / unit / 7.5) * unit;
  for (let bytes = 0; bytes <= chart.top; bytes += step) {
    canvas.box('rule', plot.left - 4, Math.round(chart.y(bytes)), chart.width + 4, 1);
    canvas.text('soft', bytes ? `${+(bytes / unit).toFixed(1)} ${formatBytes(unit).split(' ')[1]}` : '0', plot.left - 8, chart.y(bytes), 'right');
  }
  const from = chart.position(plot.left), to = chart.position(plot.left + chart.width), wanted = Math.max(chart.width / 120, 2), ticks = [];
  const gap = Math.max(roundStep((to - from) / wanted), 1);
  for (let at = Math.ceil(from / gap) * gap; at < to; at += gap) {
    ticks.push(view.spacing === 'time' ? [chart.x(at), at] : [chart.x(at), track.Times[at]]);
  }
  const finest = Math.min(...ticks.map(([, time], i) => time - ticks[i - 1]?.[1] || Infinity), ticks.at(-1)?.[1] ?? 1);
  for (const [x, time] of ticks) {
    canvas.box('soft', Math.round(x), base, 1, 4);
    const label = formatTime(time, view.spacing === 'time' ? gap : Math.max(Math.min(finest, time / 20), time / 20000));
    canvas.text('soft', label, Math.min(x, canvas.width - canvas.widthOf(label) / 2), base + 12, 'center');
  }
}

function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * [1, 2, 5, 10].find(factor => power * factor >= least * (1 - 1e-9));
}

function paintLimits(canvas, chart) {
  const {track} = chart;
  if (chart.whole && track.CapacityBytes && track.CapacityBytes <= chart.top) {
    const y = Math.round(chart.y(track.CapacityBytes)) + 0.5;
    canvas.stroke('soft', new Path2D(`M${plot.left} ${y}h${chart.width}`), 1, [5, 4]);
    canvas.text('soft', `the GPU holds ${formatBytes(track.CapacityBytes)}`, plot.left + 6, y + 10);
  }
  const managed = chart.columns.map(i => track.Managed[i] ?? 0), highest = managed.indexOf(Math.max(...managed));
  if (chart.whole && managed[highest] > 0) {
    canvas.stroke('managed', stepPath(chart, managed), 1.5, [2, 2]);
    canvas.text('managed', 'managed, not in the total', plot.left + Math.min(highest + 4, chart.width - 150), chart.y(managed[highest]) + 10);
  }
  if (track.Thinned > 0) {
    const x = chart.x(view.spacing === 'events' ? track.Thinned : track.Times[track.Thinned] ?? track.EndTime);
    if (x > plot.left && x < plot.left + chart.width) canvas.stroke('warn', new Path2D(`M${x} ${plot.top}v${plot.height}`), 2, [2, 3]);
  }
}

// Stands what a failed call needed on top of what was held.
function paintNeed(canvas, chart, {Sample, NeededBytes}, x) {
  const held = chart.track.Totals[Sample], floor = chart.y(held), height = Math.max(floor - chart.y(Math.min(held + NeededBytes, chart.top)), 2);
  canvas.box('bad', Math.min(x - 11.5, canvas.width - 24), floor - height, 24, height);
}

// Flags the named moments, the most urgent first, each on whichever side has room for its name.
function paintLandmarks(canvas, chart) {
  const flags = flagsOf(chart), taken = [], urgency = landmark => ['peak', 'oom'].indexOf(landmark.At);
  for (const landmark of chart.track.Landmarks.toReversed().sort((a, b) => urgency(b) - urgency(a))) {
    const x = Math.round(chart.x(positionOf(chart.track, landmark.Sample))), hue = landmark.At === 'oom' ? 'bad' : 'ink';
    if (landmark.At === 'exit' || x < plot.left || x > plot.left + chart.width) continue;
    canvas.stroke(hue, new Path2D(`M${x + 0.5} ${plot.top - 6}v${plot.height + 6}`), hue === 'bad' ? 2 : 1, hue === 'bad' ? [] : [1, 3]);
    if (chart.whole && landmark.NeededBytes) paintNeed(canvas, chart, landmark, x);
    const bytes = {oom: landmark.NeededBytes, peak: chart.track.PeakBytes, tensors: chart.track.cause('tensors')?.Bytes[landmark.Sample]}[landmark.At];
    const label = landmark.Name + (bytes > 0 ? `${landmark.At === 'oom' ? ', needing' : ''} ${formatBytes(bytes)}` : ''), width = canvas.widthOf(label) + 12;
    const fits = left => left >= plot.left - 8 && left + width <= canvas.width + 6 && taken.every(([from, to]) => left + width <= from || left >= to);
    const places = [x - width / 2, x - width + 8, x - 8, ...taken.map(([from]) => from - width).filter(at => x - at - width < 200)].filter(fits);
    const left = places.find(at => flags.every(other => other === x || other < at || other > at + width)) ?? places[0];
    if (left === undefined) continue;
    taken.push([left, left + width]);
    canvas.text(hue, label, left + 6, plot.top - 14);
  }
}

// Returns where a range starts and ends along the timeline.
function spanOf({Ranges: ranges}, i) {
  return view.spacing === 'events' ? [ranges.Firsts[i], ranges.Firsts[i] + ranges.Samples[i]] : [ranges.Starts[i], ranges.Starts[i] + ranges.Lengths[i]];
}

function paintRanges(canvas, chart) {
  const {Ranges: ranges} = chart.track, top = plot.top + plot.height + plot.axis;
  chart.ranges = [];
  if (chart.lanes > 0) canvas.text('soft', 'marks', plot.left - 8, top + 8, 'right');
  for (let i = 0, drawnTo = []; i < ranges.Firsts.length; i++) {
    const [from, to] = spanOf(chart.track, i).map(chart.x), lane = ranges.Lane[i], y = top + lane * plot.lane;
    const x = Math.max(from, plot.left), width = Math.max(Math.min(to, plot.left + chart.width) - x - 1, 1);
    if (lane >= chart.lanes || to < plot.left || from > plot.left + chart.width || x + width <= drawnTo[lane] + 1) continue;
    drawnTo[lane] = x + width;
    chart.ranges.push({i, x, y, width});
    canvas.box(ranges.Lengths[i] > 0 ? 'others' : 'soft', x, y, width, plot.lane - 2);
    const name = ranges.Names[ranges.Name[i]];
    if (width > 16 && canvas.widthOf(name) + 4 < width) canvas.text('ink', name, x + width / 2, y + 8, 'center');
  }
}

function paintChart(canvas, chart) {
  paintAxes(canvas, chart);
  paintBands(canvas, chart);
  paintLimits(canvas, chart);
  paintLandmarks(canvas, chart);
  paintRanges(canvas, chart);
}
