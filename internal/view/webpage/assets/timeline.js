// Picking and zooming on the timeline.

const timeline = {chart: null, key: [], picture: null, dragFrom: null, dragTo: null};

function drawTimeline({track, sample, time, total}) {
  const target = byId('timeline');
  const key = [track, view.stacking, view.spacing, view.zoom, view.focus.join(), view.query, view.libraries, target.clientWidth, devicePixelRatio, document.documentElement.dataset.theme];
  if (key.some((part, i) => part !== timeline.key[i])) {
    const chart = layOutChart(track, target.clientWidth), canvas = surface(target, chart.height);
    paintChart(canvas, chart);
    const picture = element('canvas', {width: target.width, height: target.height});
    picture.getContext('2d').drawImage(target, 0, 0);
    Object.assign(timeline, {key, chart, picture});
    fill(byId('legend'), (chart.legend ?? []).map(band => legendItem(band.hue, band.name)));
  }
  paintCursor();
  target.ariaValueMax = track.Times.length - 1;
  target.ariaValueNow = sample;
  target.ariaValueText = `${formatBytes(total)} at ${formatTime(time)}`;
  byId('unzoom').hidden = !view.zoom;
  byId('device').textContent = `PID ${track.PID} on GPU ${track.GPU}${track.Device && `, ${track.Device}`}`;
  byId('caveats').textContent = track.Caveats.join(' ');
  byId('stacking').firstChild.hidden = track.Roles.length === 0;
  for (const [choice, chosen] of [['stacking', stackingOf(track)], ['spacing', view.spacing]]) {
    for (const button of byId(choice).children) button.ariaPressed = button.value === chosen && !(choice === 'stacking' && isSelecting());
  }
}

function paintCursor(pointerX) {
  const {chart, picture, dragFrom, dragTo} = timeline, canvas = surface(byId('timeline'), chart.height);
  canvas.pen.drawImage(picture, 0, 0, canvas.width, chart.height);
  const x = Math.round(chart.x(positionOf(chart.track, view.sample))), base = plot.top + plot.height;
  if (x >= plot.left && x <= plot.left + chart.width) {
    canvas.box('card', x - 1.5, plot.top, 4, plot.height);
    canvas.box(chart.track.Landmarks.some(({At, Sample}) => At === 'oom' && Sample === view.sample) ? 'bad' : 'ink', x - 0.5, plot.top, 2, plot.height);
    canvas.pen.fill(new Path2D(`M${x + 0.5} ${plot.top + 2}l5 -7h-10zM${x + 0.5} ${base - 2}l5 7h-10z`));
  }
  canvas.pen.globalAlpha = 0.25;
  if (dragTo !== null) canvas.box('ink', dragFrom, plot.top, dragTo - dragFrom, plot.height);
  else if (pointerX !== undefined) canvas.box('ink', pointerX, plot.top, 1, plot.height);
}

// Zooms to a stretch, moved to lie within the run.
function zoomed(from, to) {
  const [start, end] = extentOf(view.track), length = Math.max(to - from, 4);
  const left = clamp((from + to - length) / 2, start, end - length);
  return length >= end - start ? null : [left, left + length];
}

function zoomBy(factor, around = positionOf(view.track, view.sample)) {
  const [from, to] = view.zoom ?? extentOf(view.track);
  update({zoom: zoomed(around - (around - from) * factor, around + (to - around) * factor)});
}

// Picks a sample, and brings it into sight.
function goTo(sample) {
  const at = positionOf(view.track, sample), [from, to] = view.zoom ?? [at, at];
  update({sample, zoom: at < from || at > to ? zoomed(at - (to - from) / 2, at + (to - from) / 2) : view.zoom});
}

function stepBy(count) {
  const listed = view.track.Listed;
  let sample = view.sample;
  for (let left = Math.abs(count); left > 0; left--) {
    const next = count > 0 ? listed.indexOf(true, sample + 1) : sample > 0 ? listed.lastIndexOf(true, sample - 1) : -1;
    if (next < 0) break;
    sample = next;
  }
  goTo(sample);
}

const plotX = event => clamp(Math.round(event.offsetX), plot.left, plot.left + timeline.chart.width - 1);
const rangeUnder = ({offsetX: x, offsetY: y}) => timeline.chart.ranges.findLast(r => y >= r.y && y < r.y + plot.lane && x >= r.x - 1 && x <= r.x + r.width + 1);

// A named moment draws the pointer to itself.
function sampleUnder(event) {
  const {chart} = timeline, x = plotX(event), distance = landmark => Math.abs(chart.x(positionOf(chart.track, landmark.Sample)) - x);
  const [near] = chart.track.Landmarks.toSorted((a, b) => distance(a) - distance(b));
  return distance(near) <= 3 ? near.Sample : chart.columns[x - plot.left];
}

function describeTimeline(event) {
  const {chart} = timeline, {track} = chart, range = rangeUnder(event), sample = sampleUnder(event);
  if (range) return showTip(event, [track.Ranges.Names[track.Ranges.Name[range.i]], `${formatTime(track.Ranges.Lengths[range.i])} from ${formatTime(track.Ranges.Starts[range.i])}`]);
  if (sample < 0) return showTip(event, ['Thinned', 'The capture no longer holds this part.']);
  const lines = chart.bands.toReversed().filter(band => band.bytes[sample] !== 0).map(band => legendItem(band.hue, `${formatBytes(band.bytes[sample])} ${band.name}`));
  const time = formatTime(track.Times[sample], track.Times[sample] / 2000);
  showTip(event, [chart.whole && track.PeakBytes !== null ? `${formatBytes(track.Totals[sample])} at ${time}` : `At ${time}`, ...lines]);
}

function endDrag(event) {
  const {chart, dragFrom, dragTo} = timeline, range = rangeUnder(event);
  if (dragFrom === null) return;
  timeline.dragFrom = timeline.dragTo = null;
  if (dragTo !== null) update({zoom: zoomed(chart.position(Math.min(dragFrom, dragTo)), chart.position(Math.max(dragFrom, dragTo)))});
  else if (range) update({zoom: zoomed(...spanOf(chart.track, range.i))});
  else if (sampleUnder(event) >= 0) update({sample: nearestListed(chart.track, sampleUnder(event))});
}

function listenToTimeline() {
  const target = byId('timeline');
  target.onpointerdown = event => {
    if (event.button !== 0) return;
    timeline.dragFrom = plotX(event);
    target.setPointerCapture(event.pointerId);
  };
  target.onpointermove = event => {
    if (timeline.dragFrom !== null) timeline.dragTo = Math.abs(plotX(event) - timeline.dragFrom) > 4 ? plotX(event) : null;
    paintCursor(plotX(event));
    describeTimeline(event);
  };
  target.onpointerup = endDrag;
  target.onpointerleave = target.onpointercancel = () => {
    timeline.dragFrom = timeline.dragTo = null;
    hideTip();
    paintCursor();
  };
  target.ondblclick = byId('unzoom').onclick = () => update({zoom: null});
  // A pinch on a touchpad arrives as a wheel with Ctrl. A plain wheel is left to scroll the page.
  target.addEventListener('wheel', event => {
    if (!event.ctrlKey) return;
    event.preventDefault();
    zoomBy(Math.exp(clamp(event.deltaY, -40, 40) / 100), timeline.chart.position(plotX(event)));
  }, {passive: false});
  target.onkeydown = event => {
    const leap = Math.ceil(view.track.Listed.filter(listed => listed).length / 50), step = event.shiftKey ? leap : 1;
    const action = {
      ArrowLeft: () => stepBy(-step), ArrowRight: () => stepBy(step), PageUp: () => stepBy(-leap), PageDown: () => stepBy(leap),
      Home: () => stepBy(-Infinity), End: () => stepBy(Infinity),
      '+': () => zoomBy(0.5), '=': () => zoomBy(0.5), '-': () => zoomBy(2), 0: () => update({zoom: null}),
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  };
  byId('earlier').onclick = () => stepBy(-1);
  byId('later').onclick = () => stepBy(1);
  for (const button of byId('stacking').children) button.onclick = () => update({stacking: button.value, focus: [], query: ''});
  for (const button of byId('spacing').children) button.onclick = () => update({spacing: button.value, zoom: null});
}
