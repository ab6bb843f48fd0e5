// The ranked findings.

const OCCUPANCY_CODES = ['low-occupancy', 'spill', 'register-limit'];

function findingsPanel() {
  const PAGE = 40;
  const findings = ranked.filter(isFinding);
  const list = h('div.findings');
  let [matches, withRemarks] = [() => true, false];

  const show = () => {
    const chosen = (withRemarks ? ranked : findings).filter((each) =>
      matches(each.code, each.message, functionsByName.get(each.function)?.label ?? ''));
    const addFrom = (from) => {
      list.append(...chosen.slice(from, from + PAGE).map(findingRow));
      const left = chosen.length - from - PAGE;
      const onclick = (event) => { event.target.remove(); addFrom(from + PAGE); };
      if (left > 0) list.append(h('button.more', { onclick }, `Show more (${number(left)} left)`));
    };
    fill(list, !chosen.length && nothing(findings.length ? 'No finding matches.' : 'Nothing to change was found.'));
    addFrom(0);
    list.querySelector('details')?.setAttribute('open', '');
  };
  show();

  const others = ranked.length - findings.length;
  const onchange = (event) => { withRemarks = event.target.checked; show(); };
  return panel('ranked', ['Findings', h('span.count', number(findings.length))], [
    others > 0 && h('label', h('input', { type: 'checkbox', onchange }), count(others, 'other remark')),
    filterBox('Filter findings', (test) => { matches = test; show(); }),
  ], list);
}

function grade({ severity, weight }) {
  return severity === 'remark' ? [severity, 'minor', 'notable', 'major'][gradeOf({ weight })] : severity;
}

function badge(diagnostic) {
  const title = diagnostic.weight > 0 && `weight ${diagnostic.weight}`;
  return h(`span.badge.${grade(diagnostic)}`, { title }, grade(diagnostic));
}

/** The number of ranked findings, in the colour of the first. */
function tally(findings) {
  return findings.length > 0 && h(`span.badge.${grade(findings[0])}`, findings.length);
}

function findingRow(diagnostic) {
  const fn = diagnostic.function ? functionsByName.get(diagnostic.function) : undefined;
  const body = h('div.explanation');
  const ontoggle = () => {
    const reaching = fn && !fn.kernel ? kernelsReaching(fn) : [];
    fill(body,
      explanation(diagnostic, locate(diagnostic)?.index ?? indexBeside(fn)),
      reaching.length > 0 && h('p.note.advice', 'reached from ', functionLinks(reaching, 6)));
  };
  return h('details.finding', { ontoggle },
    h('summary',
      badge(diagnostic),
      h('code.code', diagnostic.code),
      h('span.message', message(diagnostic)),
      whereLink(diagnostic, fn)),
    body);
}

function whereLink(diagnostic, fn) {
  const { location: place, code } = diagnostic;
  const title = place && fullPlace(place);
  if (!fn) return h('span.where', { title }, place && shortPlace(place));
  const isOfKernel = fn.figures && OCCUPANCY_CODES.includes(code);
  const found = !isOfKernel && locate(diagnostic);
  const view = isOfKernel ? 'occupancy' : fn.listings.length ? 'code' : 'calls';
  const href = found ? rowRoute(found.index, found.row) : route(view, fn.id);
  const text = place ? shortPlace(place) : found ? 'instruction' : isOfKernel ? 'occupancy' : briefName(fn);
  return h('a.where', { href, title }, `${text} →`);
}
