"""The alert rules and the dashboard, against promtool and a real Prometheus that scrapes the service."""

import json
import re
from pathlib import Path
from urllib.parse import urlencode

import pytest
import yaml
from confluent_kafka.admin import NewTopic
from free_ports import free_ports
from harness import PROGRAM, SCHEMA, TOPIC, eventually, snapshot
from local_stack import Stack, http
from tools import DEPLOY, background, run

MONITORING = DEPLOY / "monitoring"
CASES = Path(__file__).with_name("alerts_test.yml")
RULES = yaml.safe_load((MONITORING / "alerts.yml").read_text())["groups"][0]["rules"]
PANELS = json.loads((MONITORING / "dashboard.json").read_text())["panels"]
QUERIES = [target["expr"] for panel in PANELS for target in panel["targets"]]


def metrics_in(text):
    return set(re.findall(r"\bviewkeeper_\w+", text))


def test_promtool():
    run("promtool", "check", "config", "--syntax-only", MONITORING / "prometheus.yml")
    run("promtool", "check", "rules", MONITORING / "alerts.yml")
    run("promtool", "test", "rules", CASES)
    assert [rule["alert"] for rule in RULES if rule["alert"] not in CASES.read_text()] == []


@pytest.fixture(scope="module")
def brokers():
    """Real Kafka, since the mock cannot describe a consumer group."""
    with Stack() as stack:
        admin = stack.kafka_admin()
        for creation in admin.create_topics([NewTopic(TOPIC, 1), NewTopic("published", 1)]).values():
            creation.result(60)
        run("kcat", "-P", "-b", stack.brokers, "-t", TOPIC, stdin="\n".join(snapshot({}, {"parcels": 0})) + "\n")
        yield stack.brokers


@pytest.fixture(scope="module")
def query(brokers, tmp_path_factory):
    """Asks a Prometheus that has the shipped settings. One service has a view in error, and one is sharded."""
    folder = tmp_path_factory.mktemp("monitoring")
    port = free_ports(3)
    (folder / "schema.sql").write_text(SCHEMA)
    (folder / "sharded.sql").write_text(SCHEMA[: SCHEMA.index("CREATE UNIQUE INDEX")])
    (folder / "token").write_text("a-token-for-prometheus")
    settings = yaml.safe_load((MONITORING / "prometheus.yml").read_text())
    settings["global"] = {"scrape_interval": "500ms", "evaluation_interval": "500ms"}
    settings["rule_files"] = [str(MONITORING / name) for name in settings["rule_files"]]
    (job,) = settings["scrape_configs"]
    job["authorization"]["credentials_file"] = "token"
    job["static_configs"] = [{"targets": [f"127.0.0.1:{port}", f"127.0.0.1:{port + 2}"]}]
    (folder / "prometheus.yml").write_text(yaml.safe_dump(settings))

    def ask(expression):
        status, body = http("GET", f"http://127.0.0.1:{port + 1}/api/v1/query?{urlencode({'query': expression})}")
        assert status == 200, body
        return json.loads(body)["data"]["result"]

    common = [PROGRAM, "run", "--brokers", brokers, "--topics", TOPIC, "--token-file", folder / "token"]
    service = [*common, "--schema", folder / "schema.sql", "--data", folder / "data", "--listen", f"127.0.0.1:{port}"]
    service += ["--publish", "order_list=published"]
    member = [*common, "--schema", folder / "sharded.sql", "--data", folder / "shards", "--partial-transactions"]
    member += ["--listen", f"127.0.0.1:{port + 2}", "--shard-group", "g", "--root", "orders", "--shard-topic", TOPIC]
    prometheus = ["prometheus", f"--config.file={folder}/prometheus.yml", f"--storage.tsdb.path={folder}/series"]
    prometheus += [f"--web.listen-address=127.0.0.1:{port + 1}"]
    with (
        background(folder / "service.log", *service),
        background(folder / "member.log", *member),
        background(folder / "log", *prometheus) as server,
    ):
        server.wait_for("ready to receive web requests")
        eventually(lambda: ask('viewkeeper_ready{shard=""} == 1 and rate(viewkeeper_events_applied_total[1m])'))
        eventually(lambda: ask("rate(viewkeeper_shard_served[1m])"))
        yield ask


def test_prometheus_scrapes_with_the_token_and_raises_an_alert(query):
    assert query('viewkeeper_view_rows{job="viewkeeper", view="order_list", shard=""}')[0]["value"][1] == "2"
    (alert,) = eventually(lambda: query('ALERTS{alertname="ViewkeeperViewErrors"}'))
    assert alert["metric"]["view"] == "shares"


def test_each_metric_that_is_named_exists(query):
    scraped = {series["metric"]["__name__"] for series in query('{__name__=~"viewkeeper_.+"}')}
    assert metrics_in(" ".join([*QUERIES, *(rule["expr"] for rule in RULES)])) - scraped == set()


def test_each_state_but_two_has_an_alert(query):
    states = {series["metric"]["state"] for series in query("viewkeeper_state")}
    patterns = [re.match(r'viewkeeper_state\{state=~?"(.*?)"', rule["expr"]) for rule in RULES]
    alerted = {state for found in patterns if found for state in found[1].split("|")}
    # `stopped` has a gauge of its own, whose labels give the cause.
    assert states ^ alerted == {"fresh", "stopped"}


def test_each_panel_has_data(query):
    expressions = [text.replace("$instance", ".*").replace("$__rate_interval", "1m") for text in QUERIES]
    assert [expression for expression in expressions if not query(expression)] == []
