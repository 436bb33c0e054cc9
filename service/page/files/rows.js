import { faultOf, parseExactly, request, viewPath } from "./api.js";
import { fault, html, note, table } from "./dom.js";
import { cell } from "./format.js";

const PAGE_ROWS = 10;
const NUMBER_TYPE = /^(smallint|integer|bigint|real|double precision|numeric(\(.*\))?)$/;
const TESTS = {
  "eq.": "=", "neq.": "≠", "lt.": "<", "lte.": "≤", "gt.": ">", "gte.": "≥",
  "is.null": "is null", "not.is.null": "is not null",
};

function takesValue(test) {
  return test.endsWith(".");
}

function filterForm(view, add) {
  const option = ([value, label]) => html("option", { value }, label);
  const column = html("select", { "aria-label": "Column" }, view.columns.map(({ name }) => option([name, name])));
  const value = html("input", { "aria-label": "Value", placeholder: "value" });
  const change = () => (value.disabled = !takesValue(test.value));
  const test = html("select", { "aria-label": "Test", change }, Object.entries(TESTS).map(option));
  const submit = (event) => {
    event.preventDefault();
    add({ column: column.value, test: test.value, value: value.disabled ? "" : value.value });
    value.value = "";
  };
  return html("form", { class: "controls", submit }, column, test, value, html("button", {}, "Add filter"));
}

function firstPage(view, filters) {
  // Quoted, a column cannot be taken for a parameter such as "order".
  const query = new URLSearchParams(filters.map(({ column, test, value }) => [`"${column}"`, test + value]));
  query.append("limit", PAGE_ROWS);
  return `${viewPath(view, "rows")}?${query}`;
}

function rowTable(view, rows) {
  if (rows.length === 0) return note("No rows.");
  const columns = view.columns.map(({ name, type }) => ({ name, title: type, isNumber: NUMBER_TYPE.test(type) }));
  return table(columns, rows.map((row) => columns.map(({ name }) => cell(row[name]))));
}

export function showRows(panel, view, signal) {
  let filters = [];
  let pages = []; // The paths of the pages up to the one that is shown.
  let nextPage = null;
  const chips = html("div", { class: "controls" });
  const body = html("div", { class: "scroll" });
  const place = html("span", { class: "muted" });
  const back = html("button", { click: () => load(pages.slice(0, -1)) }, "Previous");
  const next = html("button", { click: () => load([...pages, nextPage]) }, "Next");
  const refresh = html("button", { click: () => load([...pages]) }, "Refresh");

  async function load(wanted) {
    pages = wanted;
    back.disabled = next.disabled = true;
    let content;
    let link;
    try {
      const response = await request(wanted.at(-1), signal);
      link = response.headers.get("Link")?.match(/<\/(.*?)>/)?.[1];
      content = rowTable(view, parseExactly(await response.text()));
    } catch (error) {
      content = fault(faultOf(error));
    }
    if (pages !== wanted) return; // A later request has taken over.
    nextPage = link;
    body.replaceChildren(content);
    place.textContent = `Page ${pages.length}`;
    back.disabled = pages.length === 1;
    next.disabled = !nextPage;
  }

  function setFilters(wanted) {
    filters = wanted;
    const chip = (filter) => {
      const click = () => setFilters(filters.filter((other) => other !== filter));
      const label = `${filter.column} ${TESTS[filter.test]} ${filter.value}`;
      return html("button", { class: "chip", title: "Remove this filter", click }, label);
    };
    chips.replaceChildren(...filters.map(chip));
    return load([firstPage(view, filters)]);
  }

  const form = filterForm(view, (filter) => setFilters([...filters, filter]));
  panel.replaceChildren(form, chips, body, html("div", { class: "controls paging" }, place, refresh, back, next));
  return setFilters([]);
}
