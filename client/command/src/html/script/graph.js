// Draws a layout in a pane that scrolls and zooms. Only the nodes in sight are elements.

class Graph {
  static CHARACTER = 6.7;
  static LEAST_ZOOM = 0.3;

  /** The flow is downwards, or rightwards if `sideways`. `pick` gets a node's position. */
  constructor({ label, sideways, pick }) {
    Object.assign(this, { sideways, pick, nodes: [], drawn: new Map(), zoom: 1, size: [0, 0] });
    this.canvas = svg('svg', { role: 'img', 'aria-label': label });
    this.element = h('div.graph', { onscroll: () => this.update() }, this.canvas);
    const button = (text, title, onclick) => h('button', { title, 'aria-label': title, onclick }, text);
    this.tools = h('span.zoom',
      button('−', 'Zoom out', () => this.setZoom(this.zoom / 1.3)),
      button('+', 'Zoom in', () => this.setZoom(this.zoom * 1.3)),
      button('Fit', 'Fit in the pane', () => this.setZoom(Math.min(1, ...this.fits()))));
    new ResizeObserver(() => this.update()).observe(this.element);
  }

  /**
   * A node has `title`, `detail`, `hint`, `classes`, `successors`, and perhaps `flag` (a mark's
   * class) and `edgeClass`.
   */
  show(nodes) {
    const height = 34;
    const widths = nodes.map(({ title, detail, flag }) =>
      Math.max(44, 16 + Graph.CHARACTER * Math.max(title.length + (flag ? 2 : 0), detail.length * 0.92)));
    const widest = widths.reduce((a, b) => Math.max(a, b), 0);
    const { centres, edges, size } = layOut({
      successors: nodes.map((node) => node.successors),
      ...(this.sideways
        ? { breadths: nodes.map(() => height), depth: widest, gap: 48, spacing: 10 }
        : { breadths: widths, depth: height, gap: 28, spacing: 14 }),
    });
    this.nodes = nodes.map((node, at) => {
      const [x, y] = this.turn(centres[at]);
      return { ...node, x, y, height, width: this.sideways ? widest : widths[at] };
    });
    Object.assign(this, { edges, size: this.turn(size), selected: -1, drawn: new Map() });

    const kind = (edge) => nodes[edge.from].edgeClass ?? '';
    const kinds = new Map();
    for (const edge of edges) {
      const key = `${edge.back ? 'back' : 'forward'}.${kind(edge)}`;
      kinds.set(key, kinds.get(key) ?? []).get(key).push(edge);
    }
    [this.highlight, this.layer] = [svg('g.chosen'), svg('g')];
    fill(this.canvas, { viewBox: `0 0 ${this.size.join(' ')}` },
      [...kinds].map(([key, list]) => svg(`g.${key}`, this.paths(list))), this.highlight, this.layer);
    this.setZoom(Math.min(1, Math.max(0.75, this.fits()[0])));
  }

  turn([across, along]) {
    return this.sideways ? [along, across] : [across, along];
  }

  fits() {
    const { clientWidth, clientHeight } = this.element;
    return [(clientWidth - 16) / this.size[0], (clientHeight - 4) / this.size[1]];
  }

  /** All lines are one path, and all arrowheads another. */
  paths(edges) {
    const at = (across, along) => this.turn([across, along]).map((it) => it.toFixed(1)).join(',');
    const bend = ([a, b], [c, d]) => `C${at(a, (b + d) / 2)} ${at(c, (b + d) / 2)} ${at(c, d)}`;
    const hook = ([a, b], [c, d], by) => `C${at(a, b + by)} ${at(c, d + by)} ${at(c, d)}`;
    const line = ({ points, back }) => {
      const [start, enter, leave] = points;
      const end = [points.at(-1)[0], points.at(-1)[1] - 5];
      if (points.length === 2) return `M${at(...start)}${bend(start, end)}`;
      const [first, last] = back
        ? [hook(start, enter, 11), hook(leave, end, -9)]
        : [bend(start, enter), bend(leave, end)];
      return `M${at(...start)}${first}L${at(...leave)}${last}`;
    };
    const head = ({ points }) => {
      const [a, b] = points.at(-1);
      return `M${at(a, b)}L${at(a - 3.5, b - 6)}L${at(a + 3.5, b - 6)}Z`;
    };
    return [
      svg('path.edge', { d: edges.map(line).join('') }),
      svg('path.arrow', { d: edges.map(head).join('') }),
    ];
  }

  setZoom(zoom) {
    this.zoom = Math.max(Graph.LEAST_ZOOM, Math.min(2, zoom));
    dress(this.canvas, [], [{ width: this.size[0] * this.zoom, height: this.size[1] * this.zoom }]);
    this.select(this.selected);
  }

  /** Marks a node and its edges, and brings it into sight. */
  select(at) {
    this.selected = at;
    fill(this.highlight, this.paths(this.edges.filter(({ from, to }) => from === at || to === at)));
    const node = this.nodes[at];
    const { scrollLeft, scrollTop, clientWidth, clientHeight } = this.element;
    const scroll = (centre, size, from, room) => {
      const isInSight = Math.abs(centre * this.zoom - from - room / 2) < (room - size * this.zoom) / 2;
      return isInSight ? from : centre * this.zoom - room / 2;
    };
    if (node) {
      this.element.scrollTo(
        scroll(node.x, node.width, scrollLeft, clientWidth),
        scroll(node.y, node.height, scrollTop, clientHeight));
    }
    this.update();
  }

  update() {
    const { scrollLeft, scrollTop, clientWidth, clientHeight } = this.element;
    const isNear = (centre, from, room) => Math.abs(centre * this.zoom - from - room / 2) < room / 2 + 200;
    this.nodes.forEach((node, at) => {
      if (isNear(node.x, scrollLeft, clientWidth) && isNear(node.y, scrollTop, clientHeight)) {
        if (!this.drawn.has(at)) this.drawn.set(at, this.layer.appendChild(this.make(node, at)));
        this.drawn.get(at).classList.toggle('selected', at === this.selected);
      } else {
        this.drawn.get(at)?.remove();
        this.drawn.delete(at);
      }
    });
  }

  make({ x, y, width, height, title, detail, hint, classes, flag }, at) {
    return svg(`g.node.${classes.filter(Boolean).join('.')}`,
      { transform: `translate(${x - width / 2},${y - height / 2})`, onclick: () => this.pick(at) },
      svg('title', hint),
      svg('rect', { width, height, rx: 4 }),
      svg('text.title', { x: 8, y: detail ? 14 : 21 }, title),
      svg('text.detail', { x: 8, y: 27 }, detail),
      flag && svg(`circle.${flag}`, { cx: width - 9, cy: 10, r: 3.5 }));
  }
}

function legend(...entries) {
  return h('footer.legend', entries.map(([kind, text]) => h('span', h(`i.key.${kind}`), text)));
}
