// Making elements. A string always becomes a text node, so no name can become markup.

/** `spec` is a tag and its classes, as in "td.number". */
function h(spec, ...parts) {
  const [tag, ...classes] = spec.split('.');
  return dress(document.createElement(tag), classes, parts);
}

function svg(spec, ...parts) {
  const [tag, ...classes] = spec.split('.');
  return dress(document.createElementNS('http://www.w3.org/2000/svg', tag), classes, parts);
}

/** Among `parts`, a plain object holds attributes and listeners. All else is content. */
function dress(element, classes, parts) {
  element.classList.add(...classes.filter(Boolean));
  for (const part of parts.flat(Infinity)) {
    if (isAbsent(part)) continue;
    if (part instanceof Node) element.append(part);
    else if (typeof part !== 'object') element.append(visible(part));
    else for (const [name, value] of Object.entries(part)) setProperty(element, name, value);
  }
  return element;
}

function setProperty(element, name, value) {
  if (isAbsent(value)) return;
  if (name.startsWith('on')) element.addEventListener(name.slice(2), value);
  else if (name === 'style') Object.assign(element.style, value);
  else element.setAttribute(name, visible(value));
}

function isAbsent(value) {
  return value === null || value === undefined || value === false;
}

function fill(element, ...parts) {
  element.replaceChildren();
  return dress(element, [], parts);
}

/** Spells out control characters and the marks that reorder text. Line breaks and tabs stay. */
function visible(text) {
  return String(text).replace(
    /[\0-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/g,
    (character) => `\\u{${character.codePointAt(0).toString(16)}}`,
  );
}

function panel(spec, title, tools, ...content) {
  return h(`section.panel.${spec}`, h('header', h('h2', title), tools), content);
}

function nothing(...text) {
  return h('p.nothing', text);
}

/** A search box. `changed` gets a test that says whether some texts hold all of its words. */
function filterBox(label, changed) {
  const oninput = (event) => {
    const words = event.target.value.toLowerCase().split(/\s+/);
    changed((...texts) => {
      const all = texts.join(' ').toLowerCase();
      return words.every((word) => all.includes(word));
    });
  };
  return h('input', { type: 'search', placeholder: label, 'aria-label': label, oninput });
}

function choice(label, options, chosen, changed) {
  const onchange = (event) => changed(event.target.selectedIndex);
  return h('select', { 'aria-label': label, onchange },
    options.map((text, at) => h('option', { selected: at === chosen && '' }, text)));
}

/** The address of a view. Its parts are numbers, never names. */
function route(view, ...numbers) {
  return `#${[view, ...numbers].join('/')}`;
}

function go(view, ...numbers) {
  location.hash = route(view, ...numbers);
}

/** Records a selection, so that Back and Reload return to it, without adding to the history. */
function remember(view, ...numbers) {
  history.replaceState(null, '', route(view, ...numbers));
}
