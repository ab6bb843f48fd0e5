// A function's control-flow graph beside its IR, and the causes of the chosen line.

const TOKEN = new RegExp(`(${LOCAL.source}|@(?:"[^"]*"|[\\w$.-]+))`);

function codeView() {
  const order = kernelsFirst(functions.filter((fn) => fn.listings.length));
  if (!order.length) {
    return { element: h('div.view', nothing('No function came as far as the analyses.')), open() {} };
  }
  const picker = functionPicker('code', 'Functions', order, (fn) => tally(fn.diagnostics));
  const [title, marks, inspector] = [h('header'), h('span.marks'), h('div.inspector.scroll', { 'aria-live': 'polite' })];
  let index = null;

  const rows = new Rows({ label: 'IR', height: 19, draw: (row, at) => codeRow(index, row, at), pick: (_, at) => choose(at) });
  const graph = new Graph({ label: 'Control-flow graph', pick: (block) => {
    rows.element.scrollTop = index.headings[block] * rows.height;
    choose(index.headings[block]);
  } });
  const select = (at) => {
    // First, since its height decides which rows are in sight.
    fill(inspector, inspect(index, at));
    rows.select(at);
    graph.select(index.rows[at]?.block ?? -1);
  };
  const choose = (at) => {
    select(at);
    remember('code', index.fn.id, index.copy, at);
  };
  const seek = (test, direction = 1) => {
    const { length } = index.rows;
    for (let step = 1; step <= length; step++) {
      const at = (Math.max(rows.selected, 0) + direction * step + length) % length;
      if (test(index.rows[at])) return choose(at);
    }
  };
  rows.element.addEventListener('keydown', (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const tests = new Map([['b', isDivergentBranch], ['f', (row) => row.isFlat], ['d', isDivergentValue]]);
    const test = tests.get(event.key.toLowerCase());
    if (test) seek(test, event.shiftKey ? -1 : 1);
    if (event.key === 'Enter') inspector.querySelector('a.step')?.click();
  });

  const load = () => {
    const { fn, copy, listing } = index;
    const copies = fn.listings.map(({ kernels: users }) => {
      const first = functionsByName.get(users[0]);
      const more = users.length > 1 ? ` and ${number(users.length - 1)} more` : '';
      return first ? `as in ${first.tight}${more}` : 'in no kernel';
    });
    fill(title, nameplate(fn),
      copies.length > 1 && choice('Copy', copies, copy, (at) => go('code', fn.id, at)), seeAlso(fn, 'code'));
    const button = (kind, noun, test) => {
      const total = index.rows.filter(test).length;
      const onclick = () => { seek(test); rows.element.focus(); };
      return h('button', { onclick, title: 'Go to the next', disabled: !total && '' },
        h(`i.key.${kind}`), `${number(total)} ${noun[+(total !== 1)]}`);
    };
    fill(marks,
      button('branch', ['divergent branch', 'divergent branches'], isDivergentBranch),
      button('flat', ['flat access', 'flat accesses'], (row) => row.isFlat),
      button('divergent', ['divergent value', 'divergent values'], isDivergentValue));
    rows.element.classList.toggle('located', index.rows.some((row) => row.line?.location));
    const longest = index.rows.reduce((most, row) => Math.max(most, row.line?.text.length ?? 0), 0);
    rows.body.style.minWidth = `${Math.min(longest, 400) + 28}ch`;
    rows.element.scrollTo(0, 0);
    rows.show(index.rows);
    graph.show(listing.blocks.map((_, block) => blockNode(index, block)));
    graph.select(0);
  };
  return {
    element: h('div.view.code', picker.element,
      h('section.panel.function', title, h('div.split',
        panel('drawing', 'Control flow', graph.tools, graph.element,
          legend(['branch', 'divergent'], ['loop', 'in a loop'], ['back', 'back edge'], ['flat', 'flat'])),
        panel('ir', 'IR', marks, rows.element, inspector)))),
    open(id, copy, row) {
      const fn = functions[id]?.listings.length ? functions[id] : index?.fn ?? order[0];
      const next = id === undefined && index ? index : indexOf(fn, fn.listings[copy] ? copy : 0);
      const kept = id === undefined ? rows.selected : -1;
      picker.select(fn);
      if (next !== index) {
        index = next;
        load();
      }
      select(index.rows[row] ? row : kept);
      if (index.rows[row]) rows.element.focus();
    },
  };
}

function isDivergentValue(row) {
  return row.isDivergent && row.kind !== 'branch';
}

function blockNode({ rows, headings, listing }, at) {
  const { lines, successors, loop_depth: depth } = listing.blocks[at];
  const { heading } = rows[headings[at]];
  const diverges = lines.at(-1)?.divergence.length > 0;
  const place = lines.find((line) => line.location?.line)?.location;
  return {
    title: shorten(heading, 16),
    detail: `${number(lines.length)} instr`,
    hint: [heading, place && fullPlace(place), depth && `loop depth ${depth}`].filter(Boolean).join('\n'),
    classes: [diverges && 'branch', depth > 0 && `loop${Math.min(depth, 3)}`],
    flag: lines.some((line) => line.flat.length) && 'flat',
    edgeClass: diverges ? 'branch' : '',
    successors,
  };
}

function codeRow(index, row, at) {
  if (row.heading) {
    const depth = index.listing.blocks[row.block]?.loop_depth;
    return h('div.line.heading', h('span.text', `${row.heading}:`), depth > 0 && h('span.faint', `loop depth ${depth}`));
  }
  const { location: place } = row.line;
  const isNewPlace = place?.line > 0 && shortPlace(place) !== shortPlace(index.rows[at - 1].line?.location ?? { line: 0 });
  const kinds = [isDivergentBranch(row) && 'branch', isDivergentValue(row) && 'divergent', row.isFlat && 'flat'];
  return h(`div.line.${kinds.filter(Boolean).join('.')}`,
    h('span.place', { title: place && fullPlace(place) },
      isNewPlace && [h('span', shortPlace(place).replace(/:\d+$/, '')), `:${place.line}`]),
    h('span.gutter', kinds.map((kind) => kind && h(`i.key.${kind}`))),
    h('span.text', instruction(index, row.line.text.trim(), false)));
}

/** IR with its divergent operands coloured. If `linked`, each operand leads to its definition. */
function instruction(index, text, linked) {
  return text.split(TOKEN).map((part, at) => {
    if (at % 2 === 0) return part;
    const fn = part[0] === '@' && functionsByName.get(part.slice(1));
    if (fn) return linked ? ['@', functionLink(fn)] : h('span.symbol', '@', plainName(fn));
    const row = index.names.get(part);
    const kind = row === undefined ? 'symbol' : index.rows[row].isDivergent ? 'varies' : 'local';
    return linked && row !== undefined ? h(`a.${kind}`, { href: rowRoute(index, row) }, part) : h(`span.${kind}`, part);
  });
}

function inspect(index, at) {
  const row = index.rows[at];
  if (!row || row.block < 0 && row.heading) {
    const key = (text) => h('kbd', text);
    return nothing('Choose a line to see why it diverges or stays flat. In the IR, ', key('b'), ', ', key('f'),
      ' and ', key('d'), ' go to the next divergent branch, flat access and divergent value, and ', key('Enter'),
      ' goes to its first cause.');
  }
  if (row.heading) return inspectBlock(index, row);
  const { text, flat, typed_flat, location: place } = row.line;
  return [
    h('div.chosen-line',
      h('pre.instruction', instruction(index, text.trim(), true)),
      place?.line > 0 && h('span.place', fullPlace(place))),
    row.isFlat && h('div.why.flat', h('h3', 'This access stays flat'), chain(stepsOf(index.fn, flat, typed_flat), index)),
    row.isDivergent && h('div.why.divergent',
      h('h3', row.kind === 'branch' ? 'This branch diverges' : 'This value differs between lanes'), divergenceChain(row.line, index, at)),
    !row.isDivergent && (row.name || row.kind === 'branch') && h('p.note', 'Uniform: the same in every active lane.'),
  ];
}

function inspectBlock(index, { heading, block }) {
  const { blocks } = index.listing;
  const links = (title, list) => list.length > 0 && h('p.note', title, [...new Set(list)].slice(0, 50).map((other) =>
    [' ', h('a.name', { href: rowRoute(index, index.headings[other]) }, index.rows[index.headings[other]].heading)]));
  const branch = blocks[block].lines.at(-1);
  return [
    h('div.chosen-line', h('pre.instruction', `${heading}:`)),
    links('from', [...blocks.keys()].filter((other) => blocks[other].successors.includes(block))),
    links('to', blocks[block].successors),
    branch.divergence.length > 0 && h('div.why.divergent', h('h3', 'Its branch diverges'), divergenceChain(branch, index)),
  ];
}
