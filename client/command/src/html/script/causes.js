// Chains of causes, whose steps lead to the definitions that they name.

const ARGUMENT_STEP = new RegExp(`argument (\\d+) of ${SYMBOL.source}`);
const RESULT_STEP = new RegExp(`(?:the result of|is returned by) ${SYMBOL.source}`);
const INSIDE_STEP = new RegExp(`(?: in|a caller of|each lane of) ${SYMBOL.source}`);

/** `index` is the listing in which the chain starts, if that is known, and `own` is its row. */
function chain(steps, index, own) {
  const homes = homesOf(steps, index?.fn);
  return h('ol.chain', steps.map((step, at) => {
    const home = index && indexBeside(homes[at], index);
    const row = home ? rowOf(step, home) : undefined;
    if (row === undefined) return h('li', h('span.step', prose(step)));
    if (at === 0 && steps.length > 1 && home === index && row === own) return null;
    const { line } = home.rows[row];
    return h('li',
      h('a.step', { href: rowRoute(home, row) }, prose(step, plainName)),
      line && h('code.quote', { title: line.text }, line.text.trim().replace(DEFINITION, '= ')),
      line?.location && h('span.place', shortPlace(line.location)));
  }));
}

/**
 * The function of each step. Most steps name none. A chain stays in its function until it goes
 * into a callee's result, or out through an argument to a caller, which only a later step names.
 */
function homesOf(steps, start) {
  const named = (pattern, step) => functionsByName.get(pattern.exec(step)?.at(-1));
  const homes = [];
  let current = start;
  for (const step of steps) {
    const [owner, callee] = [named(ARGUMENT_STEP, step), named(RESULT_STEP, step)];
    const home = owner ?? named(INSIDE_STEP, step);
    if (home) for (let at = homes.length - 1; at >= 0 && homes[at] === null; at--) homes[at] = home;
    if (step === '...') current = undefined;
    homes.push(home ?? callee ?? current);
    current = owner ? null : home ?? callee ?? current;
    // What came between an argument and a result was in a caller that is never named.
    if (callee) homes.forEach((each, at) => { homes[at] = each ?? undefined; });
  }
  return homes;
}

function rowOf(step, { rows, names, headings, listing }) {
  const argument = ARGUMENT_STEP.exec(step);
  if (argument) return argument[1] < listing.arguments.length ? Number(argument[1]) + 1 : undefined;
  if (RESULT_STEP.test(step)) {
    const row = rows.findIndex(({ line }) => line?.text.trim().startsWith('ret '));
    return row < 0 ? undefined : row;
  }
  const row = names.get(LOCAL.exec(step)?.[0]);
  if (row === undefined || !rows[row].heading || !step.includes('the branch in ')) return row;
  const { block } = rows[row];
  return headings[block] + listing.blocks[block].lines.length;
}

/** All that a diagnostic says besides its message. */
function explanation(diagnostic, index) {
  return [
    diagnostic.instruction && h('pre.instruction', diagnostic.instruction.trim()),
    diagnostic.causes.length > 0 && chain(diagnostic.causes, index),
    diagnostic.notes.map((note) => h('p.note.advice', prose(note))),
  ];
}
