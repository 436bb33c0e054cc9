import { getJson } from "./api.js";
import { byId, fault, html, sentence, show } from "./dom.js";
import { count } from "./format.js";

let records = [];

// The card stays for as long as any view is marked.
export async function showSkipped(status, signal) {
  const marked = status.views.filter((view) => view.unverified).map((view) => view.name);
  byId("skipped").hidden = marked.length === 0;
  if (marked.length === 0) return;
  if (records[0]?.number !== status.records_skipped) records = await getJson("v1/skipped", signal);
  const advice =
    `records skipped: ${count(status.records_skipped)}. Until \`viewkeeper verify\` finds them right, or ` +
    `\`viewkeeper bootstrap\` loads the tables, these views may be wrong: ${marked.join(", ")}`;
  const entry = (it) => fault({ place: `${it.topic}:${it.partition}:${it.offset}`, cause: it.cause });
  show(byId("skipped-list"), html("p", {}, sentence(advice)), records.map(entry));
}
