import { faultOf, parseExactly, readEvents, request, viewPath } from "./api.js";
import { fault, html, note, table } from "./dom.js";
import { cell, clock, count } from "./format.js";

const CHANGES_SHOWN_MAX = 50;
const COLUMNS = ["Received", "Change", "Key", "Columns"].map((name) => ({ name }));

function kindOf({ before, after, error }) {
  if (error) return "error";
  if (before && after) return "update";
  return after ? "insert" : "delete";
}

// Of an update, only the columns that differ.
function differences(view, { before, after }) {
  const names = view.columns.map(({ name }) => name).filter((name) => !view.key?.includes(name));
  const differs = (name) => JSON.stringify(before?.[name]) !== JSON.stringify(after?.[name]);
  const side = (tag, row, name) => row && html(tag, {}, cell(row[name]));
  const entry = (name) => html("div", {}, html("span", {}, name), side("del", before, name), side("ins", after, name));
  return html("div", { class: "differences" }, names.filter(differs).map(entry));
}

function line(view, change) {
  const kind = kindOf(change);
  const key = (view.key ?? []).map((name) => html("div", {}, cell((change.after ?? change.before)?.[name])));
  const badge = html("span", { class: `kind ${kind}` }, kind);
  const cells = [clock(Date.now()), badge, key, differences(view, change)];
  return html("tr", {}, cells.map((content) => html("td", {}, content)));
}

export async function showFeed(panel, view, signal) {
  let isPaused = false;
  let received = 0;
  const tally = html("span", { class: "muted" });
  const click = () => {
    isPaused = !isPaused;
    pause.textContent = isPaused ? "Resume" : "Pause";
  };
  const pause = html("button", { click }, "Pause");
  const changes = table(COLUMNS, []);
  const lines = changes.tBodies[0];
  const body = html("div", { class: "scroll" }, note("Connecting…"));
  const controls = html("div", { class: "controls" }, tally, pause);
  panel.replaceChildren(controls, body);

  function add(events) {
    received += events.length;
    tally.textContent = `Changes received: ${count(received)}`;
    if (isPaused) return;
    for (const { data } of events.slice(-CHANGES_SHOWN_MAX)) lines.prepend(line(view, parseExactly(data)));
    while (lines.rows.length > CHANGES_SHOWN_MAX) lines.lastChild.remove();
    if (!changes.isConnected) body.replaceChildren(changes);
  }

  let ending = { cause: "the service ended the feed" };
  try {
    for await (const events of readEvents(await request(`${viewPath(view, "changes")}?from=now`, signal))) {
      for (const { event, data } of events) {
        if (event === "live") body.replaceChildren(note("Waiting for changes…"));
        if (event === "failure") ending = JSON.parse(data);
      }
      const unnamed = events.filter(({ event, data }) => data && !event);
      if (unnamed.length > 0) add(unnamed);
    }
  } catch (error) {
    ending = faultOf(error);
  }
  if (!changes.isConnected) body.remove();
  pause.replaceWith(html("button", { click: () => showFeed(panel, view, signal) }, "Start again"));
  controls.after(fault(ending));
}
