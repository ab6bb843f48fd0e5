// The frame around the views. Each view is made when it is first opened.

const VIEWS = new Map([
  ...jobs.length > 1 ? [['files', { title: 'Files', make: filesView }]] : [],
  ['overview', { title: 'Overview', make: overviewView }],
  ['occupancy', { title: 'Occupancy', make: occupancyView }],
  ['calls', { title: 'Call graph', make: callsView }],
  ['code', { title: 'Code', make: codeView }],
  ['legality', { title: 'Legality', make: legalityView }],
]);

function start() {
  const file = data.module.split('/').pop();
  const compiler = report.compiler && `Wavesmith ${report.compiler.wavesmith}\nLLVM ${report.compiler.llvm}`;
  const tabs = new Map([...VIEWS].map(([name, { title }]) => [name, h('a', { href: route(name) }, title)]));
  const main = h('main');
  document.title = `${visible(file)} · Wavesmith`;
  document.body.append(
    h('header.top',
      h('h1', { title: data.module }, file),
      report.target && h('span.tag', report.target),
      report.refused && h('span.badge.error', 'refused'),
      h('nav.tabs', [...tabs.values()]),
      h('span.about', { title: compiler },
        `${count(kernels.length, 'kernel')} · `,
        functions.length > kernels.length && `${count(functions.length - kernels.length, 'other function')} · `,
        report.compiler?.llvm_major > 0 && `LLVM ${report.compiler.llvm_major} · `, 'Wavesmith')),
    main);

  const made = new Map();
  const open = () => {
    const [asked, ...numbers] = location.hash.slice(1).split('/');
    const name = VIEWS.has(asked) ? asked : jobs.length > 1 && !askedJob ? 'files' : 'overview';
    if (!made.has(name)) {
      made.set(name, VIEWS.get(name).make());
      main.append(made.get(name).element);
    }
    for (const [other, view] of made) view.element.hidden = other !== name;
    for (const [other, tab] of tabs) tab.ariaCurrent = other === name ? 'page' : null;
    made.get(name).open(...numbers.map(Number));
  };
  window.addEventListener('hashchange', open);
  open();
}

start();
