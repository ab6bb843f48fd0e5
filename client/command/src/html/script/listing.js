// A function's IR as numbered rows, and how to find a value, a block or a diagnostic in it.

/** A local name, such as %7, %sum or %"a b". */
const LOCAL = /%(?:"[^"]*"|[\w$.-]*[\w$])/;
const DEFINITION = new RegExp(`^(${LOCAL.source}) = `);
const ARGUMENT = new RegExp(`(${LOCAL.source})$`);

const indexes = new Map();

/** Made when a listing is first needed. A row has a `line`, or else it is a heading. */
function indexOf(fn, copy) {
  const key = `${fn.id}/${copy}`;
  if (indexes.has(key)) return indexes.get(key);
  const listing = fn.listings[copy];
  const [rows, names, headings] = [[], new Map(), []];
  const add = (line, block, kind, pattern) => {
    const name = pattern.exec(line.text.trim())?.[1];
    if (name) names.set(name, rows.length);
    rows.push({ line, block, kind, name, isDivergent: line.divergence.length > 0, isFlat: line.flat.length > 0 });
  };
  if (listing.arguments.length) rows.push({ heading: 'arguments', block: -1 });
  for (const line of listing.arguments) add(line, -1, 'argument', ARGUMENT);
  listing.blocks.forEach(({ name, lines }, block) => {
    const heading = name.startsWith('%') ? name : `%${name}`;
    names.set(heading, rows.length);
    headings.push(rows.length);
    rows.push({ heading, block });
    lines.forEach((line, at) => add(line, block, at === lines.length - 1 ? 'branch' : 'value', DEFINITION));
  });
  indexes.set(key, { fn, copy, listing, rows, names, headings });
  return indexes.get(key);
}

function isDivergentBranch(row) {
  return row.kind === 'branch' && row.isDivergent;
}

/** The copy of `fn` that is compiled together with `other`. */
function indexBeside(fn, other) {
  if (fn === other?.fn) return other;
  if (!fn?.listings.length) return null;
  const own = new Set(other?.listing.kernels);
  const copy = fn.listings.findIndex((listing) => listing.kernels.some((name) => own.has(name)));
  return indexOf(fn, Math.max(0, copy));
}

function rowRoute(index, row) {
  return route('code', index.fn.id, index.copy, row);
}

/** The row that a diagnostic is about, as `{ index, row }`, if there is one. */
function locate(diagnostic) {
  const fn = functionsByName.get(diagnostic.function);
  const { location: place, instruction, code } = diagnostic;
  if (!fn || !(place || instruction)) return null;
  const fits = { 'flat-access': (row) => row.isFlat, 'divergent-branch': isDivergentBranch,
    'atomic-loop': (row) => row.line.text.includes('atomicrmw') };
  const isHere = ({ line }) => (instruction
    ? line.text.trim() === instruction.trim()
    : line.location?.line === place.line && line.location.file === place.file);
  const score = (row) =>
    1 + 2 * Boolean(Object.hasOwn(fits, code) && fits[code](row)) + (row.line.location?.column === place?.column);
  // The copy that counts is that of the kernel in which the chain ends.
  const origin = subjectsOf(diagnostic.typed_causes.at(-1)).find((each) => each.function)?.function;
  const likeliest = fn.listings.findIndex((listing) => listing.kernels.includes(origin));
  for (const copy of new Set([...(likeliest < 0 ? [] : [likeliest]), ...fn.listings.keys()])) {
    const index = indexOf(fn, copy);
    const scores = index.rows.map((row) => (row.line && isHere(row) ? score(row) : 0));
    const best = scores.reduce((a, b) => Math.max(a, b), 0);
    if (best > 0) return { index, row: scores.indexOf(best) };
  }
  return null;
}
