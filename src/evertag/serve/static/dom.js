// Everything on the pages is built with these, from text nodes, so that no string is ever read as HTML.

export const byId = (id) => document.getElementById(id);

export function element(name, className, ...children) {
  const made = document.createElement(name);
  if (className) made.className = className;
  return fill(made, children.flat());
}

export function fill(parent, children) {
  parent.replaceChildren();
  for (const child of children) if (child) parent.append(child);
  return parent;
}

export function table(caption, headings, rows) {
  const row = (kind, cells) => element("tr", "", cells.map((cell) => element(kind, "", String(cell))));
  const body = rows.map((cells) => row("td", cells));
  return element("table", "", caption && element("caption", "", caption), row("th", headings), body);
}

export const count = (n, one, many = `${one}s`) => `${n.toLocaleString("en")} ${n === 1 ? one : many}`;
