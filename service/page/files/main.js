import { faultOf, getJson, token } from "./api.js";
import { Chart } from "./chart.js";
import { byId, fault, note, sentence, show, table } from "./dom.js";
import { compact, count, duration } from "./format.js";
import { showSkipped } from "./skipped.js";
import { closePanel, showViews } from "./views.js";

const REFRESH_MS = 1000;
const PATIENCE_MS = 5000;
const SAMPLES_MAX = 900;
const PARTS = ["apply", "kafka", "connector"];
const STATES = {
  fresh: ["good", "Fresh"],
  catching_up: ["wait", "Catching up"],
  behind: ["wait", "Behind"],
  connector_behind: ["wait", "The connector is behind"],
  idle_or_stalled: ["wait", "Idle or stalled"],
  incomplete: ["bad", "Rows may be missing"],
  stopped: ["bad", "Applying has stopped"],
  transaction_held: ["bad", "A source transaction is not whole"],
  kafka_down: ["bad", "Kafka is down"],
  registry_down: ["bad", "Schema registry is down"],
  connector_down: ["bad", "The connector is down"],
  source_stalled: ["bad", "The source has stalled"],
  source_silent: ["bad", "The source is silent"],
  unreachable: ["bad", "No answer"],
};

const lagChart = new Chart(byId("lag-chart"), byId("lag-legend"), { series: PARTS, format: duration, least: 0.1 });
const rateChart = new Chart(byId("rate-chart"), byId("rate-legend"), {
  series: ["changes"],
  format: (rate) => `${compact(rate)}/s`,
  least: 10,
});
let samples = [];
let sampledAt = -Infinity;

function showState(state, { cause, hint }) {
  const [tone, title] = STATES[state];
  byId("status").dataset.state = state;
  byId("summary").dataset.tone = tone;
  document.title = `${title} · viewkeeper`;
  show(byId("state"), title);
  show(byId("cause"), sentence(cause));
  show(byId("hint"), hint ? sentence(hint) : null);
}

function showStatus(status) {
  const lag = status.freshness_lag_seconds;
  showState(status.state, status.diagnosis);
  show(byId("lag"), lag === null ? "unknown" : duration(lag));
  show(byId("left"), count(status.partitions.reduce((total, partition) => total + partition.offset_lag, 0)));
  show(byId("ready"), status.ready ? "yes" : "no");
  showSchema(status.schema);
  showPartitions(status.partitions);
}

function showSchema({ rebuild, refusal }) {
  byId("schema").hidden = !rebuild && !refusal;
  const progress =
    rebuild &&
    `Rebuilding ${rebuild.views.join(", ") || "tables"}: ${count(rebuild.rows_copied)} rows copied, ` +
      `${rebuild.passes_done} of ${rebuild.passes} passes done. The old views are served meanwhile.`;
  const refused = refusal && [note("The schema files were not taken, and the views go on as they were."), fault(refusal)];
  show(byId("schema-news"), progress && note(progress), refused);
}

function showPartitions(partitions) {
  const numbers = ["Partition", "Next offset", "End", "Records left", "Latest change"];
  const columns = [{ name: "Topic" }, ...numbers.map((name) => ({ name, isNumber: true }))];
  const rows = partitions.map((it) => [
    it.topic,
    ...[it.partition, it.next_offset, Math.max(it.end_offset, it.next_offset), it.offset_lag].map(count),
    it.source_time_ms === null ? "none" : new Date(it.source_time_ms).toLocaleString("sv"),
  ]);
  show(byId("partitions"), rows.length > 0 ? table(columns, rows) : note("Kafka has named no partitions yet."));
}

function showSamples(latest) {
  samples = [...samples.filter((sample) => !(sample.time_ms >= latest[0]?.time_ms)), ...latest].slice(-SAMPLES_MAX);
  // A long step is time in which the service did not run.
  const isAfterGap = (i) => i > 0 && samples[i].time_ms - samples[i - 1].time_ms > PATIENCE_MS;
  const points = (values) => samples.map((it, i) => ({ time: it.time_ms, values: isAfterGap(i) ? null : values(it, i) }));
  const spanMs = byId("span").value * 1000;
  lagChart.update(points(({ delay_seconds: parts }) => parts && PARTS.map((part) => parts[part])), spanMs);
  const rates = points((sample, i) => {
    const changes = sample.changes_applied - samples[i - 1]?.changes_applied;
    return changes >= 0 ? [(1000 * changes) / (sample.time_ms - samples[i - 1].time_ms)] : null;
  });
  rateChart.update(rates, spanMs);
  show(byId("rate"), rates.at(-1)?.values ? count(rates.at(-1).values[0]) : "–");
}

function showSignIn(isNeeded) {
  byId("sign-in").hidden = !isNeeded;
  byId("status").hidden = byId("span").hidden = isNeeded;
  byId("token-refused").hidden = token.get() === null;
  byId("forget-token").hidden = isNeeded || token.get() === null;
}

async function refresh() {
  const signal = AbortSignal.timeout(PATIENCE_MS);
  const asked = Date.now();
  const missed = Math.min(Math.ceil(Math.abs(asked - sampledAt) / 1000) + 2, SAMPLES_MAX);
  try {
    const paths = ["v1/views", `v1/samples?limit=${missed}`];
    const [status, latest] = await Promise.all(paths.map((path) => getJson(path, signal)));
    sampledAt = asked;
    showSignIn(false);
    showStatus(status);
    showSamples(latest);
    await showViews(status.views, status.schema.version, signal);
    await showSkipped(status, signal);
  } catch (error) {
    showSignIn(error.status === 401);
    if (error.status === 401) {
      closePanel();
      token.forget();
      return byId("token").focus();
    }
    // The last answer must not go on looking current.
    showState("unreachable", faultOf(error));
    for (const id of ["lag", "rate", "left", "ready"]) show(byId(id), "–");
  }
  setTimeout(refresh, REFRESH_MS);
}

byId("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  token.set(byId("token").value.trim());
  byId("token").value = "";
  refresh();
});
byId("forget-token").addEventListener("click", () => {
  token.forget();
  location.reload();
});
byId("span").addEventListener("change", () => showSamples([]));
show(byId("host"), location.host);
refresh();
