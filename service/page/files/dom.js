// All content is built here, from elements and text nodes, so that no string is ever read as markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else element.setAttribute(name, value);
  }
  element.append(...children.flat().filter((child) => child !== null));
  return element;
}

// An attribute whose value is a function names an event to listen for.
export function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export function byId(id) {
  return document.getElementById(id);
}

// Leaves equal content alone, so that a refresh takes away neither a selection nor the focus.
export function show(parent, ...children) {
  const next = fill(parent.cloneNode(), {}, children);
  if (!next.isEqualNode(parent)) parent.replaceChildren(...next.childNodes);
}

// Each column is {name, title, isNumber}; each row is an array of text or elements.
export function table(columns, rows) {
  const style = (column) => ({ class: column.isNumber ? "number" : "" });
  const heading = (column) => html("th", { ...style(column), title: column.title ?? "" }, column.name);
  const line = (row) => html("tr", {}, row.map((cell, i) => html("td", style(columns[i]), cell)));
  return html("table", {}, html("thead", {}, html("tr", {}, columns.map(heading))), html("tbody", {}, rows.map(line)));
}

export function note(text) {
  return html("p", { class: "note" }, text);
}

// An error as the service gives it.
export function fault({ place, cause, hint }) {
  const what = html("p", {}, place ? html("strong", {}, `${place}: `) : null, cause);
  return html("div", { class: "fault" }, what, hint ? html("p", { class: "muted" }, sentence(hint)) : null);
}

// The service's messages start in lower case, and put commands between backticks.
export function sentence(text) {
  const parts = `${text.charAt(0).toUpperCase()}${text.slice(1)}.`.split("`");
  return parts.map((part, i) => (i % 2 === 1 ? html("code", {}, part) : part));
}
