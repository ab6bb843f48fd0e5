// A layered drawing of a directed graph, after Sugiyama.
//
// A depth-first search finds the back edges, and the rest give each node its layer. The edges that
// pass a layer on their way to one node share a lane, which is one straight piece however long it
// is. So a thousand early exits cost one lane and not half a million bends. Nodes and lanes have a
// single order across all layers, which keeps lanes from crossing each other.
//
// Positions are `across` a layer and `along` the flow, so that the caller may turn the drawing.

/**
 * `successors[n]` lists node n's targets, and `breadths[n]` is its size across. Every node has
 * the same `depth`. Returns each node's centre, and each edge as the points that it passes.
 */
function layOut({ successors, breadths, depth, gap, spacing }) {
  const { edges, visits, finished } = search(successors);
  const layers = successors.map(() => 0);
  for (const node of finished.reverse()) {
    for (const { to, back } of edges[node]) {
      if (!back) layers[to] = Math.max(layers[to], layers[node] + 1);
    }
  }
  const nodes = layers.map((layer, at) => newItem(layer, layer, breadths[at] + spacing, visits[at], false));
  const all = edges.flat();
  const items = [...nodes, ...addLanes(nodes, all)];
  arrange(items);

  const margin = gap * 0.75;
  const start = items.reduce((least, it) => Math.min(least, it.at - it.breadth / 2), Infinity);
  for (const item of items) item.at += spacing / 2 - start;
  const top = (layer) => margin + layer * (depth + gap);
  for (const edge of all) {
    const [from, to] = [nodes[edge.from], nodes[edge.to]];
    edge.points = [[from.at, top(from.first) + depth], [to.at, top(to.first)]];
    if (!edge.lane) continue;
    const [leave, join] = edge.back ? [from.first, to.first] : [from.first + 1, to.first - 1];
    const ends = edge.back ? [top(leave) + depth, top(join)] : [top(leave), top(join) + depth];
    edge.points.splice(1, 0, ...ends.map((along) => [edge.lane.at, along]));
  }
  // A back edge has ports of its own, on the side of its lane.
  for (const { from, to, lane, points } of all.filter((edge) => edge.back)) {
    points[0][0] += Math.sign(lane.at - nodes[from].at) * Math.min(breadths[from] / 3, 24);
    points[3][0] += Math.sign(lane.at - nodes[to].at) * Math.min(breadths[to] / 3, 24);
  }
  return {
    centres: nodes.map((node) => [node.at, top(node.first) + depth / 2]),
    edges: all,
    size: [
      items.reduce((most, it) => Math.max(most, it.at + it.breadth / 2), 0) + spacing / 2,
      top(layers.reduce((a, b) => Math.max(a, b), 0)) + depth + margin,
    ],
  };
}

/** A node or a lane, in the layers from `first` to `last`. */
function newItem(first, last, breadth, turn, isLane) {
  return { first, last, breadth, turn, isLane, links: [], before: [], after: [], at: 0, wish: 0, low: 0, high: 0 };
}

/** Depth first, without recursion. `turn` and `visits` count its steps, and give a first order. */
function search(successors) {
  const edges = successors.map((targets, from) => [...new Set(targets)].map((to) => ({ from, to })));
  const [visits, leaves, finished] = [[], [], []];
  const entered = new Set(successors.flat());
  const roots = [...successors.keys()].sort((a, b) => entered.has(a) - entered.has(b));
  let turn = 0;
  for (const root of roots) {
    if (visits[root] !== undefined) continue;
    visits[root] = turn++;
    const stack = [[root, edges[root].values()]];
    while (stack.length) {
      const [node, rest] = stack.at(-1);
      const edge = rest.next().value;
      if (!edge) {
        leaves[node] = turn++;
        finished.push(stack.pop()[0]);
      } else if (visits[edge.to] === undefined) {
        edge.turn = visits[edge.to] = turn++;
        stack.push([edge.to, edges[edge.to].values()]);
      } else {
        Object.assign(edge, { turn: turn++, back: leaves[edge.to] === undefined });
      }
    }
  }
  // A loop's lane goes outside all of its body.
  for (const edge of edges.flat()) if (edge.back) edge.turn = leaves[edge.to];
  return { edges, visits, finished };
}

/** Gives each edge that passes a layer its lane, and links whatever an edge joins. */
function addLanes(nodes, edges) {
  const lanes = new Map();
  const link = (a, b) => { a.links.push(b); b.links.push(a); };
  for (const edge of edges) {
    const [from, to] = [nodes[edge.from], nodes[edge.to]];
    if (!edge.back && to.first === from.first + 1) {
      link(from, to);
      continue;
    }
    const [first, last] = edge.back ? [to.first, from.first] : [from.first + 1, to.first - 1];
    const key = edge.back ? -1 - edge.to : edge.to;
    if (!lanes.has(key)) {
      lanes.set(key, newItem(first, last, 10, edge.turn, true));
      link(lanes.get(key), to);
    }
    edge.lane = lanes.get(key);
    if (first < edge.lane.first) Object.assign(edge.lane, { first, turn: edge.turn });
    edge.lane.last = Math.max(edge.lane.last, last);
    link(from, edge.lane);
  }
  return lanes.values();
}

/** Sets `at`. Of the search's order and a few by barycentre, the one with the least slant wins. */
function arrange(items) {
  let order = [...items].sort((a, b) => a.turn - b.turn);
  let best = null;
  for (let round = 0; round < (items.length > 400 ? 2 : 6); round++) {
    place(order);
    const slant = items.reduce((sum, item) =>
      item.links.reduce((more, other) => more + Math.abs(other.at - item.at), sum), 0);
    if (!best || slant < 0.9 * best.slant) best = { slant, places: items.map((item) => item.at) };
    for (const item of items) item.wish = barycentre(item);
    order = [...order].sort((a, b) => a.wish - b.wish);
  }
  items.forEach((item, at) => { item.at = best.places[at]; });
}

function barycentre({ links, at }) {
  return links.length ? links.reduce((sum, other) => sum + other.at, 0) / links.length : at;
}

/** Moves items towards their neighbours, keeping them in `order` and apart. */
function place(order) {
  const latest = new Array(order.length).fill(null);
  for (const item of order) item.before.length = item.after.length = 0;
  for (const item of order) {
    for (let layer = item.first; layer <= item.last; layer++) {
      if (latest[layer] && latest[layer] !== item.before.at(-1)) {
        item.before.push(latest[layer]);
        latest[layer].after.push(item);
      }
      latest[layer] = item;
    }
  }
  const room = (a, b) => (a.breadth + b.breadth) / 2;
  const above = (item, value, key) => {
    for (const other of item.before) value = Math.max(value, other[key] + room(item, other));
    return value;
  };
  const below = (item, value, key) => {
    for (const other of item.after) value = Math.min(value, other[key] - room(item, other));
    return value;
  };
  // Pushing apart in either direction leaves no overlap, and so does the mean of the two.
  const reversed = [...order].reverse();
  for (let round = 0; round < 24; round++) {
    for (const item of order) item.wish = (item.at + 2 * barycentre(item)) / 3;
    for (const item of order) item.high = above(item, item.wish, 'high');
    for (const item of reversed) item.low = below(item, item.wish, 'low');
    for (const item of order) item.at = (item.low + item.high) / 2;
  }
  // Then each item lines up with a neighbour where there is room, to make edges straight.
  const downwards = [...order].sort((a, b) => a.first - b.first);
  for (let round = 0; round < 3; round++) {
    for (const item of downwards) {
      const nodes = item.links.filter((other) => !other.isLane);
      const earlier = nodes.filter((other) => other.first < item.first);
      const guides = (earlier.length && !item.isLane ? earlier : nodes).map((other) => other.at);
      guides.sort((a, b) => a - b);
      const median = (guides[(guides.length - 1) >> 1] + guides[guides.length >> 1]) / 2;
      if (guides.length) item.at = below(item, above(item, median, 'at'), 'at');
    }
  }
}
