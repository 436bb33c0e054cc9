import { faultOf, getJson, viewPath } from "./api.js";
import { byId, fault, html, note, show } from "./dom.js";
import { showFeed } from "./feed.js";
import { count } from "./format.js";
import { showPlan } from "./plan.js";
import { showRows } from "./rows.js";

const TABS = {
  plan: { label: "Plan", open: showPlan },
  rows: { label: "Rows", open: showRows },
  feed: { label: "Live feed", open: showFeed },
};

let views = [];
let version = null; // Of the schema.
let shown = null; // {address, requests}: the open panel, and what cancels its requests.

function addressOf(view, tab) {
  return `#${new URLSearchParams({ view: view.name, tab })}`;
}

function link(address, isCurrent, ...children) {
  return html("a", { href: address, "aria-current": isCurrent }, ...children);
}

function describeKeys(view) {
  const key = view.key?.length ? `key ${view.key.join(", ")}` : "no key";
  return [`${view.columns.length} columns`, key, ...view.indexes.map((index) => `index ${index.join(", ")}`)].join(" · ");
}

async function openPanel(view, tab) {
  shown?.requests.abort();
  shown = { address: addressOf(view, tab), requests: new AbortController() };
  show(byId("view-name"), view.name);
  show(byId("view-keys"), describeKeys(view));
  show(byId("tabs"), Object.entries(TABS).map(([name, { label }]) => link(addressOf(view, name), name === tab, label)));
  // An element of its own, so that a late answer for an earlier panel shows nowhere.
  const panel = html("div", { class: `${tab}-panel` });
  byId("panel").replaceChildren(panel);
  try {
    await TABS[tab].open(panel, view, shown.requests.signal);
  } catch (error) {
    panel.prepend(fault(faultOf(error)));
  }
}

function draw() {
  if (views.length === 0) return show(byId("panel"), note("The schema has no views."));
  const wanted = new URLSearchParams(location.hash.slice(1));
  const current = views.find((view) => view.name === wanted.get("view")) ?? views[0];
  const tab = Object.keys(TABS).find((name) => name === wanted.get("tab")) ?? "plan";
  const entry = (view) => link(addressOf(view, tab), view === current, html("span", {}, view.name), html("small"));
  const list = byId("view-list");
  // The counts change in place: a link that is replaced under the pointer loses its click.
  if (shown?.address !== addressOf(current, tab) || list.children.length !== views.length) {
    show(list, views.map(entry));
    openPanel(current, tab);
  }
  views.forEach((view, i) => {
    const errors = view.errors > 0 ? html("span", { class: "bad-text" }, ` · ${count(view.errors)} in error`) : null;
    const doubt = view.unverified ? html("span", { class: "bad-text" }, " · unverified") : null;
    show(list.children[i].lastChild, `${count(view.rows)} ${view.rows === 1 ? "row" : "rows"}`, errors, doubt);
  });
}

async function showErrors(signal) {
  const failing = views.filter((view) => view.errors > 0);
  const lists = await Promise.all(failing.map((view) => getJson(viewPath(view, "errors"), signal).catch(() => [])));
  const entries = failing.flatMap((view, i) => {
    const more = view.errors - lists[i].length;
    return [...lists[i].map(fault), more > 0 ? note(`${count(more)} more in ${view.name}.`) : null];
  });
  show(byId("error-list"), entries);
  byId("errors").hidden = failing.length === 0;
}

export function showViews(latest, latestVersion, signal) {
  if (version !== latestVersion) closePanel();
  version = latestVersion;
  views = latest;
  draw();
  return showErrors(signal);
}

export function closePanel() {
  shown?.requests.abort();
  shown = null;
}

addEventListener("hashchange", draw);
