import { html } from "./dom.js";

const CELL_CHARACTERS_MAX = 48;

export function count(number) {
  return Math.round(number).toLocaleString("en");
}

export function compact(number) {
  return number.toLocaleString("en", { notation: "compact", maximumFractionDigits: 1 });
}

export function duration(seconds) {
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  const units = [[86400, "d"], [3600, "h"], [60, "min"]];
  const [size, name] = units.find(([length]) => seconds >= 2 * length) ?? [1, "s"];
  return `${compact(seconds / size)} ${name}`;
}

export function clock(milliseconds) {
  return new Date(milliseconds).toLocaleTimeString("en-GB");
}

// A value of a row. A long one is folded.
export function cell(value) {
  if (value === null || value === undefined) return html("span", { class: "null" }, "null");
  const print = (indent) => (typeof value === "string" ? value : JSON.stringify(value, null, indent));
  const text = print(0);
  if (text.length <= CELL_CHARACTERS_MAX) return text;
  return html("details", {}, html("summary", {}, `${text.slice(0, CELL_CHARACTERS_MAX)}…`), html("pre", {}, print(2)));
}
