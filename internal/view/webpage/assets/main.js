// Draws the whole page from the view, at first and after every change.

import {drawBar, listenToBar} from './bar.js';
import {data} from './data.js';
import {byId, keepingFocus} from './dom.js';
import {drawFindings} from './findings.js';
import {drawFlame, listenToFlame} from './flame.js';
import {drawLedger} from './ledger.js';
import {drawMap, listenToMap} from './map.js';
import {drawMarks} from './marks.js';
import {drawOverview, listenToOverview} from './overview.js';
import {currentScene} from './scene.js';
import {drawTable, listenToTable} from './table.js';
import {drawTimeline, listenToTimeline} from './timeline.js';
import {hideTip} from './tip.js';
import {follow, update, view} from './view.js';
import {drawWholeRun} from './whole.js';

const prefersDark = matchMedia('(prefers-color-scheme: dark)');

const isDark = () => (view().theme === 'system' ? prefersDark.matches : view().theme === 'dark');

function drawParts() {
  document.documentElement.dataset.theme = isDark() ? 'dark' : 'light';
  byId('theme').textContent = isDark() ? 'Light' : 'Dark';
  hideTip();
  drawFindings();
  drawOverview();
  const scene = currentScene();
  byId('run').hidden = !scene;
  if (!scene) return;
  drawWholeRun(scene.track, view().only);
  drawMarks(scene.track);
  for (const drawPart of [drawBar, drawLedger, drawTimeline, drawFlame, drawMap, drawTable]) drawPart(scene);
}

const draw = () => keepingFocus(drawParts);

document.title = `gpumem: ${data.Command}`;
byId('command').textContent = data.Command;
byId('command').title = data.Command;
byId('traced').textContent = data.Traced;
byId('loading').remove();
byId('theme').onclick = () => update({theme: isDark() ? 'light' : 'dark'});
prefersDark.onchange = draw;
addEventListener('resize', draw);
for (const listen of [listenToOverview, listenToBar, listenToTimeline, listenToFlame, listenToMap, listenToTable]) listen();
follow(draw);
document.body.dataset.ready = '';
