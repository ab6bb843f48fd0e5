// The table of files, on a page that has several.

const sumOver = (kernels, figure) => kernels.reduce((sum, kernel) => sum + figure(kernel), 0);

/** Each has a title, a kind, a value and perhaps a way to draw it. */
const FILE_COLUMNS = [
  ['File', 'text', (job) => job.module, (job) => h('a', { href: `?job=${job.at}${route('overview')}`, title: job.module }, job.module)],
  ['GPU', 'text', (job) => job.report.target],
  ['Kernels', 'number', (job) => job.report.kernels.length],
  ['Fewest waves', 'number', (job) => job.report.kernels.reduce((least, it) => Math.min(least || Infinity, it.occupancy), 0)],
  ['Spills', 'number', (job) => sumOver(job.report.kernels, (it) => it.vgpr_spills + it.sgpr_spills)],
  ['Findings', 'number', (job) => job.findings.length, (job) => tally(job.findings) || h('span.faint', 0)],
  ['Gravest', 'text', (job) => job.findings[0]?.code ?? ''],
];

function filesView() {
  const all = jobs.map((job, at) => ({ ...job, at, findings: job.report.diagnostics.filter(isFinding).sort(byRank) }));
  const none = { severity: 'remark', weight: 0 };
  all.sort((a, b) => byRank(a.findings[0] ?? none, b.findings[0] ?? none));
  const rows = new Rows({
    label: 'Files',
    height: 26,
    head: h('div.head.cells', { role: 'row' }, FILE_COLUMNS.map(([title, kind]) => h(`div.${kind}`, { role: 'columnheader' }, title))),
    draw: (job) => h('div.cells', FILE_COLUMNS.map(([, kind, value, draw = value]) => h(`div.${kind}`, { role: 'cell' }, draw(job)))),
  });
  rows.show(all);
  const filter = filterBox('Filter files', (matches) => rows.show(all.filter((job) => matches(job.module, job.report.target))));
  return { element: h('div.view', panel('files', ['Files', h('span.count', number(all.length))], filter, rows.element)), open() {} };
}
