// The answer: each finding, with what would help, and the way to its evidence.

/** @import {Child} from './dom.js' */
/** @import {Evidence, Finding} from './document.js' */
import {data} from './data.js';
import {button, byId, element, fill, reveal} from './dom.js';
import {capitalized, plural} from './format.js';
import {memo} from './memo.js';
import {trackOf} from './track.js';
import {update, view} from './view.js';

const shownAtFirst = 4;
const kindNames = new Map([['oom', 'Out of memory'], ['no-gpu-work', 'No GPU work']]);

/** @type {(tone: string, badge: string, body: Child[], action?: Child) => HTMLElement} */
const card = (tone, badge, body, action) =>
  element('article', {class: `finding ${tone}`}, element('span', {class: 'badge'}, badge), element('div', {}, ...body), action);

/** @type {(evidence: Evidence, number: number) => string} */
function onlyOf({Line, Name, Life}, number) {
  if (Line) return `line:${Line}`;
  if (Name) return `finding:${number}`;
  return Life === null ? '' : `buffer:${Life}`;
}

/**
 * Whatever might hide the evidence is put aside, and Back restores it.
 * @type {(evidence: Evidence, number: number) => void}
 */
function show(evidence, number) {
  const hasTrack = trackOf(evidence.Row) !== null;
  const only = onlyOf(evidence, number);
  update({process: evidence.Row, moment: hasTrack ? evidence.Sample : null, zoom: null, only, search: '', open: evidence.Life});
  reveal(hasTrack ? evidence.Part : 'outline');
}

/** @param {Finding['Remedies']} remedies */
function remediesOf(remedies) {
  const rows = remedies.map(({Change, Effect, Enough}) =>
    element('li', {class: Enough ? 'enough' : ''}, element('span', {}, Change), Effect && element('span', {class: 'effect'}, Effect)));
  return remedies.length > 0 ? [element('h3', {}, 'What would help'), element('ul', {class: 'remedies'}, ...rows)] : [];
}

/** @type {(finding: Finding, number: number) => HTMLElement} */
function findingCard({Kind, Process, Headline, Details, Remedies, Fatal, Evidence: evidence}, number) {
  const body = [
    Process && element('div', {class: 'process', title: Process}, Process),
    element('h2', {}, capitalized(Headline)),
    element('p', {}, Details.join(' ')),
    ...remediesOf(Remedies),
  ];
  const action = evidence && button(`show ${number}`, () => show(evidence, number), {}, 'Show');
  return card(Fatal || Kind === 'overflow' ? 'bad' : '', kindNames.get(Kind) ?? capitalized(Kind), body, action);
}

const draw = memo(
  /** @param {boolean} all */
  all => {
    const {Findings, Warnings} = data;
    const hidden = Findings.length > shownAtFirst + 1 ? Findings.length - shownAtFirst : 0;
    fill(byId('findings'), [
      ...Findings.slice(0, all ? undefined : Findings.length - hidden).map(findingCard),
      ...Warnings.map(warning => card('', 'Warning', [warning])),
      Findings.length + Warnings.length === 0 && card('good', 'No findings', ['Nothing ran out of memory, grew steadily or was left unfreed.']),
      hidden > 0 && button('all', () => update({findings: !all}), {}, all ? 'Show fewer findings' : `Show ${plural(hidden, 'more finding')}`),
    ]);
  },
);

export const drawFindings = () => draw(view().findings);
