// A list of any length, of which only the rows in sight are elements.

class Rows {
  static SPARE = 8;

  /**
   * `draw(item, at)` makes a row of `height` pixels. `head` stays above the rows. With `pick`, a
   * click or an arrow key selects a row.
   */
  constructor({ label, height, draw, head, pick, role = pick ? 'listbox' : 'table' }) {
    Object.assign(this, { height, draw, head, pick, items: [], selected: -1, drawn: new Map() });
    this.body = h('div.rows-body');
    this.element = h('div.rows', { role, tabindex: 0, 'aria-label': label }, head, this.body);
    this.element.addEventListener('scroll', () => this.update());
    if (pick) this.element.addEventListener('keydown', (event) => this.press(event));
    new ResizeObserver(() => this.update()).observe(this.element);
  }

  show(items, selected = -1) {
    Object.assign(this, { items, selected });
    this.body.style.height = `${items.length * this.height}px`;
    this.redraw();
  }

  redraw() {
    this.drawn.clear();
    this.body.replaceChildren();
    this.update();
  }

  /** Selects a row and brings it into sight, with its neighbours. */
  select(at) {
    this.selected = at;
    const room = this.element.clientHeight - (this.head?.offsetHeight ?? 0);
    const above = at * this.height - this.element.scrollTop;
    const [least, most] = [this.height, room - 2 * this.height];
    if (at >= 0 && (above < least || above > most)) {
      const isNear = above >= -this.height && above <= room;
      const place = isNear ? Math.max(least, Math.min(most, above)) : room / 2;
      this.element.scrollTop = at * this.height - place;
    }
    this.update();
  }

  update() {
    const { scrollTop, clientHeight } = this.element;
    const first = Math.max(0, Math.floor(scrollTop / this.height) - Rows.SPARE);
    const last = Math.ceil((scrollTop + clientHeight) / this.height) + Rows.SPARE;
    for (const [at, row] of this.drawn) {
      if (at >= first && at < last) continue;
      row.remove();
      this.drawn.delete(at);
    }
    // Rows stay in the document's order, which is the order of Tab and of copied text.
    let next = null;
    for (let at = Math.min(last, this.items.length) - 1; at >= first; at--) {
      if (!this.drawn.has(at)) this.drawn.set(at, this.body.insertBefore(this.make(at), next));
      next = this.drawn.get(at);
      next.classList.toggle('selected', at === this.selected);
      if (next.role === 'option') next.ariaSelected = at === this.selected;
    }
  }

  make(at) {
    return dress(this.draw(this.items[at], at), ['row'], [{
      role: this.element.role === 'listbox' ? 'option' : 'row',
      style: { top: `${at * this.height}px`, height: `${this.height}px` },
      onclick: this.pick && ((event) => event.target.closest('a') || this.choose(at)),
    }]);
  }

  choose(at) {
    this.select(at);
    this.pick(this.items[at], at);
  }

  press(event) {
    const page = Math.floor(this.element.clientHeight / this.height) - 1;
    const moves = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, Home: -Infinity, End: Infinity };
    if (!Object.hasOwn(moves, event.key) || !this.items.length) return;
    event.preventDefault();
    this.choose(Math.max(0, Math.min(this.items.length - 1, this.selected + moves[event.key])));
  }
}

/** A panel from which one of `all` is chosen for `view`. `extra` draws what follows a name. */
function functionPicker(view, title, all, extra) {
  let [current, matches, admits] = [null, () => true, () => true];
  const rows = new Rows({
    label: title,
    height: 26,
    draw: (fn) => h('div.pick', { title: bothNames(fn) },
      h(`span.name.${fn.kernel ? 'kernel' : ''}`, fn.tight), extra?.(fn)),
    pick: (fn) => go(view, fn.id),
  });
  const refresh = () => {
    const shown = all.filter((fn) => admits(fn) && matches(fn.label, fn.name));
    rows.show(shown, shown.indexOf(current));
  };
  const box = filterBox('Filter', (test) => { matches = test; refresh(); });
  refresh();
  return {
    element: panel('picker', title, box, rows.element),
    select(fn) { current = fn; rows.select(rows.items.indexOf(fn)); },
    restrict(test) { admits = test; refresh(); },
  };
}

function kernelsFirst(list) {
  return [...list].sort((a, b) => b.kernel - a.kernel);
}
