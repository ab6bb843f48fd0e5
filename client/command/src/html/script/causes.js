// Chains of causes, whose steps lead to the definitions that they name.

/** The steps of a fact or a line, whose typed forms are in a table of its function. */
function stepsOf(fn, texts, positions) {
  return texts.map((text, at) => ({ text, phrase: fn.phrases[positions[at]] }));
}

function divergenceChain(line, index, own) {
  return chain(stepsOf(index.fn, line.divergence, line.typed_divergence), index, own);
}

/** `index` is the listing in which the chain starts, if that is known, and `own` is its row. */
function chain(steps, index, own) {
  return h('ol.chain', steps.map(({ text, phrase }, at) => {
    const found = index && phrase && definitionOf(phrase, index);
    if (found?.row === undefined) return h('li', h('span.step', prose(text, phrase)));
    const { home, row } = found;
    if (at === 0 && steps.length > 1 && home === index && row === own) return null;
    // What is told in the source's terms needs no IR beside it.
    const isInSource = subjectsOf(phrase).some((each) => (each.value ?? each.block)?.location);
    const line = isInSource ? null : home.rows[row].line;
    return h('li',
      h('a.step', { href: rowRoute(home, row) }, prose(text, phrase, plainName)),
      line && h('code.quote', { title: line.text }, line.text.trim().replace(DEFINITION, '= ')),
      line?.location && h('span.place', shortPlace(line.location)));
  }));
}

/** The listing and the row of the first thing that a phrase names. */
function definitionOf({ kind, subjects }, index) {
  const homeOf = (name) => (name === undefined ? index : indexBeside(functionsByName.get(name), index));
  const subject = (role) => subjects.find((each) => each.role === role);
  if (kind === 'argument') {
    const [home, at] = [homeOf(subject('function').function), subject('index').number];
    return { home, row: at < home?.listing.arguments.length ? at + 1 : undefined };
  }
  if (kind === 'result' || kind === 'returned_by') {
    const home = homeOf(subject('function').function);
    const row = home?.rows.findIndex(({ line }) => line?.text.trim().startsWith('ret '));
    return { home, row: row < 0 ? undefined : row };
  }
  for (const { value, block, phrase } of subjects) {
    const inner = phrase && definitionOf(phrase, index);
    if (inner) return inner;
    const local = value ?? block;
    if (!local) continue;
    const home = homeOf(local.function);
    const row = home?.names.get(local.name);
    const isBranch = kind === 'branch' && row !== undefined;
    return { home, row: isBranch ? row + home.listing.blocks[home.rows[row].block].lines.length : row };
  }
  return null;
}

function sourceExcerpt(diagnostic) {
  const { lines = [], changed } = sourcesByDiagnostic.get(diagnostic) ?? {};
  if (changed) return h('p.note', `${diagnostic.location.file} has changed since it was compiled`);
  const row = ([at, text], n) => {
    const own = at === diagnostic.location.line ? '.own' : '';
    const apart = n > 0 && lines[n - 1][0] + 1 < at ? '.apart' : '';
    return h(`pre${own}${apart}`, h('span.faint', at), text);
  };
  return lines.length > 0 && h('div.source', lines.map(row));
}

/** All that a diagnostic says besides its message. */
function explanation(diagnostic, index) {
  const { instruction, causes, typed_causes, notes, typed_notes } = diagnostic;
  const note = (text, at) =>
    h(typed_notes[at]?.help ? 'p.note.advice.help' : 'p.note.advice', prose(text, typed_notes[at]?.phrase));
  return [
    sourceExcerpt(diagnostic),
    instruction && h('pre.instruction', instruction.trim()),
    causes.length > 0 && chain(causes.map((text, at) => ({ text, phrase: typed_causes[at] })), index),
    notes.map(note),
  ];
}
