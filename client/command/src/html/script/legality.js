// Which kernel is legal on which GPU, and why not. legality.rs has decided each cell.

const STATES = {
  legal: { sign: '✓', words: 'is legal on' },
  illegal: { sign: '✕', words: 'is not legal on' },
  unchecked: { sign: '?', words: 'was not checked for' },
};

function legalityView() {
  const columns = data.legality;
  const all = [
    { cells: columns.map((column) => column.module) },
    ...kernels.map((fn, at) => ({ fn, cells: columns.map((column) => column.kernels[at]) })),
  ];
  const gpu = (column) => column.target || 'no target';
  const reason = h('div.scroll.reason', { 'aria-live': 'polite' });
  let [matches, troubledOnly, chosen] = [() => true, false, []];

  const choose = (row, at) => {
    chosen = [row, at];
    const [cell, column] = [row.cells[at], columns[at]];
    fill(reason,
      h(`p.outcome.${cell.state}`, row.fn ? functionLink(row.fn) : 'The module',
        ` ${STATES[cell.state].words} `, h('b', gpu(column)), cell.reason ? `: ${cell.reason}.` : '.'),
      cell.errors.slice(0, 30).map((error) => column.errors[error]).map((error) => h('div.objection',
        h('p', badge(error), h('code.code', error.code), error.location && h('span.place', shortPlace(error.location))),
        h('p.message', message(error)), explanation(error))),
      cell.errors.length > 30 && h('p.note', `and ${number(cell.errors.length - 30)} more`));
  };
  const cellButton = (row, at) => {
    const { state, errors } = row.cells[at];
    const onclick = (event) => {
      rows.element.querySelector('.cell.chosen')?.classList.remove('chosen');
      event.currentTarget.classList.add('chosen');
      choose(row, at);
    };
    const title = `${STATES[state].words} ${gpu(columns[at])}`;
    return h('div', { role: 'cell' }, h(`button.cell.${state}.${chosen[0] === row && chosen[1] === at ? 'chosen' : ''}`,
      { onclick, title, 'aria-label': title }, STATES[state].sign, state === 'illegal' && errors.length > 1 && ` ${errors.length}`));
  };
  const style = { gridTemplateColumns: `minmax(200px, 1fr) repeat(${columns.length}, 78px)` };
  const heading = (column) => {
    const legal = column.kernels.filter((cell) => cell.state === 'legal').length;
    return h('div.gpu', { role: 'columnheader', title: gpu(column) }, h('b', gpu(column)), h('span', `${legal}/${kernels.length}`));
  };
  const rows = new Rows({
    label: 'Legality',
    height: 26,
    head: h('div.head.cells', { role: 'row', style }, h('div.text', { role: 'columnheader' }, 'Kernel'), columns.map(heading)),
    draw: (row) => h('div.cells', { style },
      h('div.text', { role: 'rowheader' }, row.fn ? functionLink(row.fn) : h('b', 'Whole module')),
      columns.map((_, at) => cellButton(row, at))),
  });
  rows.body.style.minWidth = rows.head.style.minWidth = `${200 + 78 * columns.length}px`;

  const isTrouble = (cell) => cell.state !== 'legal';
  const show = () => rows.show(all.filter(({ fn, cells }) =>
    !fn || (matches(fn.label, fn.name) && (!troubledOnly || cells.some(isTrouble)))));
  const first = [...all.slice(1), all[0]].find((row) => row.cells.some(isTrouble)) ?? all[0];
  choose(first, Math.max(0, first.cells.findIndex(isTrouble)));
  show();
  const onchange = (event) => { troubledOnly = event.target.checked; show(); };
  return {
    element: h('div.view.legality',
      panel('matrix', 'Legality', [
        h('label', h('input', { type: 'checkbox', onchange }), 'only those not legal everywhere'),
        filterBox('Filter kernels', (test) => { matches = test; show(); }),
      ], rows.element, h('footer.legend',
        'For other GPUs the module’s target-cpu is set aside. What its front end decided, such as a wave size in the arithmetic, is not.')),
      panel('reasons', 'Reason', null, reason)),
    open() {},
  };
}
