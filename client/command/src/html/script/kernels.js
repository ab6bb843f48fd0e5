// The table of kernels, and the overview that it shares with the findings.

function figureColumn(title, hint, value, suffix) {
  const draw = ({ figures }) => h(value(figures) ? 'span' : 'span.faint', number(value(figures)), suffix?.(figures));
  return { title, hint, kind: 'number', key: ({ figures }) => value(figures), draw };
}

/** The share of the limiting resources that must go. The nearest gain sorts first. */
function distanceToGain({ figures }) {
  const cuts = ownLimits(figures).filter((limit) => limit.needed !== undefined);
  if (!toGain(figures)) return Number.MAX_VALUE;
  return Math.max(...cuts.map(({ used, needed }) => Math.abs(used - needed) / used));
}

/** In a narrow column the stem gives way, since only the rest tells namesakes apart. */
function stemAndRest(name) {
  const [stem] = name.match(/^[^<(]*/);
  return h('span.parted', h('span', stem), h('span', name.slice(stem.length)));
}

const NAME_COLUMN = { title: 'Kernel', kind: 'text', key: (fn) => briefName(fn), draw: (fn) => functionLink(fn, undefined, stemAndRest(fn.tight)) };
const FINDINGS_COLUMN = {
  title: 'Findings',
  hint: 'In the kernel and the functions that it calls directly or through others',
  kind: 'number',
  key: (fn) => findingsReachedBy(fn).length,
  draw: (fn) => tally(findingsReachedBy(fn)) || h('span.faint', 0),
};
const FIGURE_COLUMNS = [
  {
    title: 'Waves',
    hint: 'Waves that fit on one SIMD, and the most that the GPU holds',
    kind: 'text',
    key: ({ figures }) => figures.occupancy,
    draw: (fn) => h('a.plain', { href: route('occupancy', fn.id) }, meter(fn.figures)),
  },
  {
    title: 'Limited by',
    kind: 'text',
    key: ({ figures }) => limitedBy(figures) || '~',
    draw: ({ figures }) => limitedBy(figures) || h('span.faint', '–'),
  },
  {
    title: 'To gain a wave',
    kind: 'text',
    key: distanceToGain,
    draw: ({ figures }) => h(toGain(figures) ? 'span' : 'span.faint', { title: toGain(figures) }, toGain(figures) || '–'),
  },
  figureColumn('VGPRs', `Vector registers for each lane${data.agprs_share_file ? ', with the AGPRs' : ''}`, (it) => it.vgprs),
  figureColumn('AGPRs', 'Accumulation registers for each lane', (it) => it.agprs),
  figureColumn('SGPRs', 'Scalar registers for each wave', (it) => it.sgprs),
  figureColumn('Spills', 'Spilled VGPRs and SGPRs', (it) => it.vgpr_spills + it.sgpr_spills),
  figureColumn('Scratch', 'Bytes for each lane; + marks a stack of unknown size', (it) => it.scratch_bytes,
    (it) => it.dynamic_stack && '+'),
  figureColumn('LDS', 'Bytes for each work-group; + marks an unknown amount that is added at launch', countedLds,
    (it) => hasUncountedLds(it) && '+'),
  figureColumn('Group', 'The largest work-group', (it) => it.max_work_group_size),
  figureColumn('Code', 'Bytes of machine code, without callees', (it) => it.code_bytes),
  FINDINGS_COLUMN,
];

function kernelsPanel() {
  const [all, columns] = measured.length
    ? [measured, [NAME_COLUMN, ...FIGURE_COLUMNS]]
    : [kernels, [NAME_COLUMN, FINDINGS_COLUMN]];
  const collator = new Intl.Collator('en', { numeric: true });
  let [matches, sorted, direction] = [() => true, measured.length ? columns[1] : columns[0], 1];

  const headings = columns.map((column) => {
    const onclick = () => {
      direction = column === sorted ? -direction : column.kind === 'number' ? -1 : 1;
      sorted = column;
      show();
    };
    return h(`div.${column.kind}`, { role: 'columnheader' }, h('button', { onclick, title: column.hint }, column.title));
  });
  const rows = new Rows({
    label: 'Kernels',
    height: 26,
    head: h('div.head.cells', { role: 'row' }, headings),
    draw: (fn) => h('div.cells', columns.map((column) => h(`div.${column.kind}`, { role: 'cell' }, column.draw(fn)))),
  });
  const total = h('span.count');
  const show = () => {
    const keyed = all
      .filter((fn) => matches(fn.label, fn.name, fn.figures ? limitedBy(fn.figures) : ''))
      .map((fn) => [sorted.key(fn), fn]);
    keyed.sort(([a], [b]) => direction * (typeof a === 'string' ? collator.compare(a, b) : a - b));
    headings.forEach((heading, at) => {
      heading.ariaSort = columns[at] !== sorted ? null : direction > 0 ? 'ascending' : 'descending';
    });
    fill(total, keyed.length < all.length && `${number(keyed.length)} of `, number(all.length));
    rows.show(keyed.map(([, fn]) => fn));
  };
  show();
  return panel(`kernels.${measured.length ? 'measured' : ''}`, ['Kernels', total],
    filterBox('Filter kernels', (test) => { matches = test; show(); }),
    all.length > 0 && rows.element,
    !measured.length && noFigures());
}

function noFigures() {
  return nothing(report.refused
    ? 'The module was refused, so there are no figures of registers or occupancy.'
    : 'No code object was made, so there are no figures of registers or occupancy.');
}

function overviewView() {
  return { element: h('div.view.overview', findingsPanel(), kernelsPanel()), open() {} };
}
