// Numbers, names and places as people read them.

const NUMBERS = new Intl.NumberFormat('en-US');

const RESOURCES = new Map([
  ['vgprs', { title: 'VGPRs', unit: 'VGPRs' }],
  ['agprs', { title: 'AGPRs', unit: 'AGPRs' }],
  ['sgprs', { title: 'SGPRs', unit: 'SGPRs' }],
  ['lds', { title: 'LDS', unit: 'bytes of LDS', brief: 'B LDS' }],
  ['work-group', { title: 'Work-group size', unit: 'work-items' }],
  ['waves-per-eu', { title: 'amdgpu-waves-per-eu', unit: 'waves' }],
]);



function number(value) {
  return NUMBERS.format(value);
}

function count(value, noun) {
  return `${number(value)} ${noun}${value === 1 ? '' : 's'}`;
}

function resource(limit) {
  return RESOURCES.get(limit.resource) ?? { title: limit.resource, unit: limit.resource };
}

/** Where AGPRs share the register file, the VGPRs' count includes them and speaks for both. */
function ownLimits(figures) {
  return figures.limits.filter((limit) => !(data.agprs_share_file && limit.resource === 'agprs'));
}

/** The resources that hold a kernel below the GPU's most waves. */
function limiters(figures) {
  const isFull = figures.occupancy >= figures.max_occupancy;
  return isFull ? [] : ownLimits(figures).filter((limit) => limit.limiting);
}

function countedLds(figures) {
  return figures.lds_bytes + (figures.dynamic_lds_bytes ?? 0);
}

function hasUncountedLds(figures) {
  return figures.dynamic_lds && figures.dynamic_lds_bytes === undefined;
}

function limitedBy(figures) {
  if (isShortOfVgprs(figures)) return 'VGPRs (spilling)';
  return limiters(figures).map((limit) => resource(limit).title).join(', ');
}

/** Fewer registers are the last thing that such a kernel needs. */
function isShortOfVgprs(figures) {
  const counts = (limit) => limit.resource === 'vgprs' && (limit.limiting || limit.needed !== undefined);
  return figures.vgpr_spills > 0 && ownLimits(figures).some(counts);
}

/** What must go for the next step in occupancy, or nothing if there is no such step. */
function toGain(figures) {
  const cuts = ownLimits(figures).filter((limit) => limit.needed !== undefined).map((limit) =>
    limit.needed < limit.used
      ? `−${number(limit.used - limit.needed)} ${resource(limit).brief ?? resource(limit).unit}`
      : `${resource(limit).title} up to ${number(limit.needed)}`);
  if (!figures.next_occupancy || !cuts.length || isShortOfVgprs(figures)) return '';
  if (data.steps_without_group.includes(figures.name)) return `${count(figures.next_occupancy, 'wave')} add no group`;
  return `${cuts.join(', ')} → ${count(figures.next_occupancy, 'wave')}`;
}

function fullPlace({ file, line, column }) {
  return `${file || data.module}:${line}${column ? `:${column}` : ''}`;
}

function shortPlace({ file, line }) {
  return `${(file || data.module).split('/').pop()}:${line}`;
}

/** Without its parameters, and without what its namesakes have too. */
function briefName(fn) {
  return fn.brief;
}

function bothNames(fn) {
  return fn.label === fn.name ? fn.name : `${fn.label}\n${fn.name}`;
}

/** It loses its middle, since the names of a template's instances differ at either end. */
function shorten(text, most) {
  const characters = [...visible(text)];
  if (characters.length <= most) return characters.join('');
  const tail = Math.floor(most / 3);
  return [...characters.slice(0, most - tail - 1), '…', ...characters.slice(-tail)].join('');
}

/** A function's link leads to its code, or to the call graph if none is left of it. */
function functionLink(fn, view = fn.listings.length ? 'code' : 'calls', text = briefName(fn)) {
  return h('a.name', { href: route(view, fn.id), title: bothNames(fn) }, text);
}

function functionLinks(list, most, view) {
  const links = list.slice(0, most).map((fn, at) => [at > 0 && ', ', functionLink(fn, view)]);
  return [links, list.length > most && ` and ${number(list.length - most)} more`];
}

function plainName(fn) {
  return h('span.name', { title: bothNames(fn) }, briefName(fn));
}

/** The subjects of a text's typed form and of its inner phrases, each before its parts. */
function subjectsOf(phrase) {
  return (phrase?.subjects ?? []).flatMap((subject) => [subject, ...subjectsOf(subject.phrase)]);
}

/** A text with its functions demangled, each drawn by `draw`. Its typed form says where they are. */
function prose(text, phrase, draw = functionLink) {
  const characters = [...text];
  const plain = (start, end) => characters.slice(start, end).join('');
  const words = (start, end) => plain(start, end).split(/`([^`]+)`/).map((piece, n) => (n % 2 ? h('code', piece) : piece));
  const drawn = (subject) => {
    const { start, end } = subject;
    if (subject.function !== undefined) {
      const fn = functionsByName.get(subject.function);
      if (subject.role === 'instance' && fn?.instance) return h('code', fn.instance);
      return fn ? draw(fn) : plain(start, end);
    }
    if (subject.value?.variable) return h('code', plain(start, end));
    if (subject.role !== 'command') return null;
    const file = subjectsOf(subject.phrase).find((each) => each.file);
    return h('code.command', file && data.module_word
      ? plain(start, file.start) + data.module_word + plain(file.end, end) : plain(start, end));
  };
  const parts = [];
  let taken = 0;
  for (const subject of subjectsOf(phrase).sort((a, b) => a.start - b.start)) {
    const part = subject.start >= taken && subject.end > subject.start && drawn(subject);
    if (!part) continue;
    parts.push(words(taken, subject.start), part);
    taken = subject.end;
  }
  return [parts, words(taken)];
}

function message(diagnostic) {
  return prose(diagnostic.message, diagnostic.typed_message);
}

/** The title of a view of one function. */
function nameplate(fn) {
  return h('div.nameplate',
    h('h2.name', { title: fn.label }, fn.label),
    h('p',
      h('span.tag', fn.kernel ? 'kernel' : 'function'),
      fn.location && h('span', { title: fullPlace(fn.location) }, shortPlace(fn.location)),
      fn.label !== fn.name && h('code.mangled', { title: fn.name }, fn.name)));
}

function seeAlso(fn, here) {
  const views = [
    fn.figures && ['occupancy', 'Occupancy'],
    ['calls', 'Call graph'],
    fn.listings.length > 0 && ['code', 'Code'],
  ];
  return h('nav.also', views.filter((view) => view && view[0] !== here).map(([view, title]) =>
    h('a', { href: route(view, fn.id) }, title)));
}

function meter(figures) {
  const width = `${100 * figures.occupancy / (figures.max_occupancy || 1)}%`;
  return h('span.meter',
    h('span.track', h(`i.fill.${limiters(figures)[0]?.resource ?? 'full'}`, { style: { width } })),
    h('b', figures.occupancy), h('span.faint', `/${figures.max_occupancy}`));
}
