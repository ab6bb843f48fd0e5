// The call graph, with the attributes that flow along it and the functions that set them.

/** Of a larger graph, only the chosen function's relatives are drawn. */
const MOST_NODES = 48;
/** So few that those which set a bound stay in sight. */
const MOST_CALLERS = 14;
const BOUNDS = [
  'amdgpu-flat-work-group-size', 'amdgpu-waves-per-eu', 'uniform-work-group-size',
  'amdgpu-max-num-workgroups', 'amdgpu-cluster-dims', 'amdgpu-num-vgpr', 'amdgpu-num-sgpr',
];

function callsView() {
  if (!functions.length) return { element: h('div.view', nothing('The report lists no function.')), open() {} };
  const order = kernelsFirst(functions);
  const picker = functionPicker('calls', 'Functions', order);
  const names = new Set(BOUNDS.slice(0, 1));
  for (const fn of functions) for (const name in fn.attributes) names.add(name);
  const attributes = [...BOUNDS.filter((name) => names.delete(name)), ...[...names].sort()];
  const inherits = (fn) => !fn.kernel && fn.callers.length && sourcesOf(fn, attributes[0]).length;
  let [current, attribute, shown] = [order.find(inherits) ?? order[0], attributes[0], []];

  const graph = new Graph({ label: 'Call graph', sideways: true, pick: (at) => go('calls', shown[at].id) });
  const [scope, detail] = [h('span.count'), h('section.panel.attributes')];
  const draw = () => {
    const sources = new Set(sourcesOf(current, attribute));
    const [callers, callees] = [reach(current, (fn) => fn.callers), reach(current, (fn) => fn.calls)];
    const related = new Set([...sources, ...callers, ...callees]);
    const nearest = new Set([current, ...sources, ...callers.slice(0, 1 + MOST_CALLERS), ...callees]);
    shown = functions.length <= MOST_NODES ? order : [...nearest].slice(0, MOST_NODES);
    const positions = new Map(shown.map((fn, at) => [fn, at]));
    graph.show(shown.map((fn) => ({
      title: fn.tight,
      detail: shorten(fn.attributes[attribute] === '' ? 'yes' : fn.attributes[attribute] ?? 'not set', 24),
      hint: bothNames(fn),
      classes: [fn.kernel && 'kernel', sources.has(fn) && 'source'],
      successors: fn.calls.map((callee) => positions.get(callee)).filter((at) => at !== undefined),
    })));
    graph.select(positions.get(current));
    fill(scope, shown.length < functions.length && (shown.length < related.size
      ? `the nearest ${shown.length} of ${number(related.size)} related`
      : `${shown.length} related of ${number(functions.length)}`));
  };
  const tools = [choice('Attribute', attributes, 0, (at) => { attribute = attributes[at]; draw(); }), graph.tools];
  return {
    element: h('div.view.calls', picker.element,
      panel('drawing', 'Calls before inlining', tools, graph.element,
        dress(legend(['kernel', 'kernel'], ['source', 'set this attribute'], ['back', 'recursion']), [], [scope])),
      detail),
    open(id) {
      current = functions[id] ?? current;
      picker.select(current);
      draw();
      fill(detail, h('header', nameplate(current), seeAlso(current, 'calls')), attributeList(current));
    },
  };
}

function attributeFact(fn, name) {
  return fn.facts.find((fact) => fact.kind === 'attribute' && fact.subject === name);
}

function sourcesOf(fn, name) {
  return (attributeFact(fn, name)?.sources ?? []).map((source) => functionsByName.get(source)).filter(Boolean);
}

function attributeList(fn) {
  const link = (other) => functionLink(other, 'calls');
  const causes = (fact) => fact && h('ol.chain', stepsOf(fn, fact.causes, fact.typed_causes)
    .map(({ text, phrase }) => h('li', h('span.step', prose(text, phrase, link)))));
  const section = (title, items) => items.length > 0 && [h('h3', title), items];
  const entry = (name) => {
    const sources = sourcesOf(fn, name).filter((source) => source !== fn);
    return h('div.attribute',
      h('p', h('code', name), h('code.value', fn.attributes[name])),
      sources.length > 0 && h('p.sources', 'set by ', functionLinks(sources, 4, 'calls')),
      causes(attributeFact(fn, name)));
  };
  const held = Object.keys(fn.attributes);
  const explained = held.filter((name) => fn.attributes[name] !== '' || attributeFact(fn, name));
  const flags = held.filter((name) => !explained.includes(name));
  // One cause, such as an indirect call, often stands in the way of twenty attributes.
  const withheld = new Map();
  for (const fact of fn.facts.filter((it) => it.kind === 'attribute' && !held.includes(it.subject))) {
    const key = fact.typed_causes.join() || fact.subject;
    withheld.set(key, withheld.get(key) ?? []).get(key).push(fact);
  }
  const tags = (list) => h('p.tags', list.map((name) => h('code.tag', name)));
  return h('div.scroll',
    section('Bounds and needs', explained.map(entry)),
    section('Could not be given', [...withheld.values()].map((facts) =>
      h('div.attribute', tags(facts.map((fact) => fact.subject)), causes(facts[0])))),
    section('Proved', flags.length ? [h('div.attribute', tags(flags))] : []));
}
