// Occupancy: all kernels by their waves, and one kernel's place on each resource's staircase.

function occupancyView() {
  if (!measured.length) return { element: h('div.view', noFigures()), open() {} };
  const order = [...measured].sort((a, b) => a.figures.occupancy - b.figures.occupancy);
  const picker = functionPicker('occupancy', 'Kernels', order, (fn) => meter(fn.figures));
  const detail = h('section.panel.stairs');
  let current = order[0];
  return {
    element: h('div.view.occupancy', h('div.stack', histogram(picker), picker.element), detail),
    open(id) {
      current = functions[id]?.figures ? functions[id] : current;
      const { figures } = current;
      picker.select(current);
      fill(detail,
        h('header', nameplate(current), seeAlso(current, 'occupancy')),
        h('div.scroll',
          verdict(figures),
          h('div.charts', ownLimits(figures).filter(isWorthDrawing).map((it) => staircase(it, figures))),
          h('p.note.caveat', 'Each staircase gives waves per SIMD against one resource, with the others as they are.',
            hasUncountedLds(figures) && ' This kernel gets more LDS at launch, which --dynamic-lds would count.'),
          current.diagnostics.length > 0 && h('div.findings', current.diagnostics.slice(0, 10).map(findingRow))));
    },
  };
}

function isWorthDrawing(limit) {
  return limit.steps.length > 0 && (limit.resource !== 'waves-per-eu' || limit.limiting);
}

/** A bar for each number of waves, divided by what limits its kernels. A click lists only those. */
function histogram(picker) {
  const most = measured.reduce((a, { figures }) => Math.max(a, figures.max_occupancy, figures.occupancy), 1);
  const bins = Array.from({ length: most }, (_, at) => measured.filter((fn) => fn.figures.occupancy === at + 1));
  const tallest = Math.max(1, ...bins.map((bin) => bin.length));
  const kindOf = (fn) => limiters(fn.figures)[0]?.resource ?? 'full';
  const kinds = [...new Set(measured.map(kindOf))].sort();
  let chosen = null;
  const bars = bins.map((bin, at) => {
    const onclick = () => {
      chosen = chosen === at ? null : at;
      bars.forEach((bar, other) => { bar.ariaPressed = other === chosen; });
      picker.restrict((fn) => chosen === null || fn.figures.occupancy === chosen + 1);
    };
    const piece = (kind) => {
      const share = bin.filter((fn) => kindOf(fn) === kind).length / tallest;
      return share > 0 && h(`i.fill.${kind}`, { style: { height: `${Math.max(2, 96 * share)}px` } });
    };
    const title = `${count(bin.length, 'kernel')} with ${count(at + 1, 'wave')}`;
    return h('button.bar', { onclick, title, 'aria-label': title, disabled: !bin.length && '' },
      bin.length > 0 && h('b', bin.length), kinds.map(piece), h('span', at + 1));
  });
  const name = (kind) => (kind === 'full' ? 'Not limited' : resource({ resource: kind }).title);
  return panel('spread', 'Kernels by waves per SIMD', null,
    h('div.bars', bars), legend(...kinds.map((kind) => [`fill.${kind}`, name(kind)])));
}

function verdict(figures) {
  const fact = (title, ...value) => h('div', h('dt', title), h('dd', value));
  const isFull = figures.occupancy >= figures.max_occupancy;
  return h('dl.verdict',
    fact('Waves per SIMD', figures.occupancy, h('span.faint', ` of ${figures.max_occupancy}`)),
    fact('Limited by', limitedBy(figures) || 'nothing'),
    !isFull && fact('To gain a wave', toGain(figures) || (isShortOfVgprs(figures) ? 'end the spills first' : 'no single step')),
    fact('LDS', `${number(countedLds(figures))} B`, hasUncountedLds(figures) && ' + dynamic'),
    fact('Spills', `${number(figures.vgpr_spills)} VGPR, ${number(figures.sgpr_spills)} SGPR`),
    fact('Scratch', `${number(figures.scratch_bytes)} B`, figures.dynamic_stack && ' + dynamic'),
    fact('Wave size', figures.wavefront_size));
}

/** The waves that one resource alone allows, against how much of it is used. */
function staircase(limit, figures) {
  const [width, height, left, right, top, bottom] = [480, 230, 30, 22, 24, 26];
  const steps = [...limit.steps].sort((a, b) => a.up_to - b.up_to);
  const end = Math.max(steps.at(-1).up_to, limit.used, 1);
  const most = Math.max(figures.max_occupancy, ...steps.map((step) => step.waves));
  const x = (used) => left + (width - left - right) * used / end;
  const y = (waves) => height - bottom - (height - top - bottom) * waves / most;
  const outline = steps.map((step, at) => `${at ? 'V' : `M${x(0)},`}${y(step.waves)}H${x(step.up_to)}`).join('');

  const levels = Array.from({ length: most + 1 }, (_, waves) => waves)
    .filter((waves) => waves % (most > 10 ? 4 : 2) === 0);
  // The axis is marked where the steps end, as far as there is room.
  const ticks = [];
  for (const { up_to: value } of [{ up_to: 0 }, ...steps].reverse()) {
    const room = 7 * number(ticks.at(-1) ?? 0).length + 6;
    if (!ticks.length || x(ticks.at(-1)) - x(value) > room) ticks.push(value);
  }
  const isLimiting = limiters(figures).includes(limit);
  const hasGoal = limit.needed !== undefined && figures.next_occupancy > 0;
  const goal = hasGoal && (steps.find((step) => step.up_to >= limit.needed)?.waves ?? figures.next_occupancy);
  // Above and to the right of a falling staircase there is always room.
  const mark = (kind, used, waves, text) => {
    const isLate = x(used) > width - 125;
    return svg(`g.mark.${kind}`,
      svg('line', { x1: x(used), x2: x(used), y1: y(0), y2: y(waves) }),
      svg('circle', { cx: x(used), cy: y(waves), r: 4.5 }),
      svg('text', { x: x(used) + (isLate ? 4 : 7), y: y(waves) - 8, 'text-anchor': isLate ? 'end' : 'start' }, text));
  };
  const { title, unit } = resource(limit);
  const hasAgprs = limit.resource === 'vgprs' && data.agprs_share_file && figures.agprs > 0;
  const amount = `${number(limit.used)} ${unit}${hasAgprs ? `, ${figures.agprs} of them AGPRs,` : ''}`;
  const summary = limit.resource === 'waves-per-eu'
    ? `asks for at most ${count(limit.used, 'wave')}`
    : `${amount} allow ${count(limit.waves, 'wave')}`;
  const isApart = hasGoal && Math.abs(y(goal) - y(limit.waves)) > 13;
  return h(`figure.staircase.${limit.resource}.${isLimiting ? 'limiting' : ''}`,
    h('figcaption', h('b', title), isLimiting && h('span.badge.notable', 'limiting'), h('span', summary)),
    svg('svg', { viewBox: `0 0 ${width} ${height}`, role: 'img', 'aria-label': summary },
      levels.map((waves) => [
        svg('line.grid', { x1: left, x2: width - right, y1: y(waves), y2: y(waves) }),
        svg('text.axis', { x: left - 8, y: y(waves) + 4, 'text-anchor': 'end' }, waves)]),
      ticks.map((value) => svg('text.axis', { x: x(value), y: height - 8, 'text-anchor': 'middle' }, number(value))),
      svg('path.area', { d: `${outline}V${y(0)}H${x(0)}Z` }),
      svg('path.outline', { d: outline }),
      steps.map((step, at) => {
        const from = steps[at - 1]?.up_to ?? 0;
        return svg('rect.tread', { x: x(from), y: top, width: x(step.up_to) - x(from), height: y(0) - top },
          svg('title', `up to ${number(step.up_to)} ${unit}: ${count(step.waves, 'wave')}`));
      }),
      hasGoal && mark('goal', limit.needed, goal, isApart && `${number(limit.needed)} for ${count(goal, 'wave')}`),
      mark('now', limit.used, limit.waves, `${number(limit.used)} now`)));
}
