// The report, unpacked and indexed. Names are keys of Maps only, since one may be "__proto__".

/** Reads what pack.rs wrote. Listings, the bulk of it, are unpacked when first used. */
function unpack(table) {
  const known = new Map();
  const read = (position) => {
    const entry = table[position];
    if (!Array.isArray(entry)) return entry;
    if (!known.has(position)) known.set(position, entry[0] < 0 ? object(entry) : entry.map(read));
    return known.get(position);
  };
  const object = (entry) => {
    const result = Object.create(null);
    read(-1 - entry[0]).forEach((key, at) => {
      const get = () => read(entry[at + 1]);
      if (key === 'blocks') Object.defineProperty(result, key, { get });
      else result[key] = get();
    });
    return result;
  };
  return read(table.length - 1);
}

/** One for each file and GPU. All views but that of the files show the one that the address names. */
const jobs = unpack(JSON.parse(document.getElementById('data').textContent));
const askedJob = jobs[Number(new URLSearchParams(location.search).get('job') ?? NaN)];
const data = askedJob ?? jobs[0];
const { report } = data;

const functions = report.functions.map((each, id) => ({
  ...each,
  id,
  label: data.demangled[id].replaceAll('\n', '\\n') || '(unnamed)',
  brief: data.brief[id] || '(unnamed)',
  tight: data.tight[id] || '(unnamed)',
  /** With all its template's arguments, if it has a diagnostic. */
  instance: data.instance[id],
  calls: [],
  callers: [],
  diagnostics: [],
  /** The `Kernel` of the report, if code was generated. */
  figures: null,
}));
const functionsByName = new Map(functions.map((each) => [each.name, each]));
const kernels = functions.filter((each) => each.kernel);

for (const caller of functions) {
  caller.calls = caller.callees.map((name) => functionsByName.get(name)).filter(Boolean);
  for (const callee of caller.calls) callee.callers.push(caller);
}
for (const figures of report.kernels) {
  const kernel = functionsByName.get(figures.name);
  if (kernel) kernel.figures = figures;
}
const measured = kernels.filter((kernel) => kernel.figures);

/** The lines of source that each diagnostic speaks of, as far as the command could quote them. */
const sourcesByDiagnostic = new Map(report.diagnostics.map((each, at) => [each, data.sources[at]]));

const SEVERITIES = ['error', 'warning', 'remark'];
const ranked = [...report.diagnostics].sort(byRank);

function byRank(a, b) {
  return SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity)
    || gradeOf(b) - gradeOf(a) || isLibrarys(a) - isLibrarys(b) || b.weight - a.weight;
}

/** From 0, for what is no finding, to 3. */
function gradeOf({ weight }) {
  return [1, 100, 1000].filter((least) => weight >= least).length;
}

function isLibrarys({ typed_notes: notes = [] }) {
  return notes.some((note) => note.phrase?.kind === 'code_of_library');
}

function isFinding(diagnostic) {
  return diagnostic.severity !== 'remark' || diagnostic.weight > 0;
}

for (const finding of ranked.filter(isFinding)) {
  if (finding.function) functionsByName.get(finding.function)?.diagnostics.push(finding);
}

/** `start` and all that `next` leads to, nearest first. */
function reach(start, next) {
  const found = new Set([start]);
  for (const each of found) for (const other of next(each)) found.add(other);
  return [...found];
}

function findingsReachedBy(kernel) {
  return reach(kernel, (each) => each.calls).flatMap((each) => each.diagnostics).sort(byRank);
}

function kernelsReaching(fn) {
  return reach(fn, (each) => each.callers).filter((each) => each.kernel);
}
