"""Instances that share the views, on real Kafka."""

import contextlib
import json
import re
import signal
import subprocess
from urllib.parse import quote

import pytest
from confluent_kafka import OFFSET_END, TopicPartition
from local_stack import LOGISTICS, ROOT, http, wait_for_idle_slots, wait_until
from program import Service, command, viewkeeper
from shard_group import (
    EXAMPLE,
    PARTITIONS,
    PREFIX,
    TOKEN,
    TOPIC,
    Instance,
    Reader,
    assert_together_equal,
    wait_for_even_shares,
)
from traffic import Traffic, seed

ORDERS = 600
BUSY_ORDERS = 100  # Traffic leaves the others alone.
FROM_SOURCE = "loading it from the source"


@contextlib.contextmanager
def captured(stack, database, prefix):
    """By a connector of its own, with the triggers and settings that viewkeeper prints."""
    flags = ["--root", "orders", "--source", database.url]
    database.psql(viewkeeper("source", "sql", *flags).stdout)
    flags += ["--topic-prefix", prefix, "--partitions", PARTITIONS]
    connector = json.loads(viewkeeper("source", "connector", *flags).stdout)
    connector["name"] = connector["config"]["name"] = connector["config"]["slot.name"] = prefix
    connectors = stack.env["STACK_CONNECT"] + "/connectors"
    status, body = http("POST", connectors, json.dumps(connector).encode())
    assert status == 201, body
    try:
        yield
    finally:
        http("DELETE", f"{connectors}/{prefix}")
        wait_for_idle_slots(database)


@pytest.fixture
def source(shop, database):
    database.psql((LOGISTICS / "tables.sql").read_text() + (EXAMPLE / "views.sql").read_text())
    seed(database, 1, ORDERS)
    with captured(shop.stack, database, PREFIX):
        yield database


@pytest.fixture
def start(stack, source, tmp_path):
    started = []

    def start_instance(name, *flags):
        started.append(Instance(tmp_path / name, stack, "--source", source.url, *flags))
        return started[-1]

    yield start_instance
    for instance in started:
        instance.kill()


def quiet_rows(number):
    key = BUSY_ORDERS + 1 + number * 7 % (ORDERS - BUSY_ORDERS)
    return [
        (f"/v1/views/order_page/rows/{key}", {"id": key, "order_number": f"N{key}", "parcels": [f"T{key}"]}),
        (f"/v1/views/parcel_progress/rows/{key}", {"id": key, "order_id": key, "events": 1}),
        (f"/v1/views/{('order_page', 'parcel_progress')[number % 2]}/rows/{ORDERS + key}", None),
    ]


def assert_reads_are_whole_or_refused(instance):
    elsewhere = next(n for n in range(PARTITIONS) if n not in instance.held())
    key = 300 + elsewhere
    status, _, headers = instance.ask(f"/v1/views/order_page/rows/{key}?max_staleness=1min")
    assert (status, headers["Viewkeeper-Freshness"][:4]) == (200, "lag=")
    assert instance.ask(f"/v1/views/order_page/rows/{key}", {"If-None-Match": headers["ETag"]})[0] == 304
    assert instance.ask(f"/v1/views/order_page/rows/{key}", {"Authorization": ""})[0] == 401
    assert instance.get(f"/v1/views/order_page/rows/{key}?max_staleness=0.001ms")[0] == 503
    assert instance.get(f"/partitions/{elsewhere}/v1/views/order_page/rows/{key}")[0] == 421
    assert json.loads(instance.get(f"/v1/views/parcel_progress/rows?order_id=eq.{key}&select=id")[1]) == [{"id": key}]
    assert len(json.loads(instance.get("/v1/views/carrier_names/rows")[1])) == 3
    for path in ("rows", "rows?id=gt.5", "changes", "errors", f"rows/{key}?after_tx=1"):
        status, body = instance.get(f"/v1/views/order_page/{path}")
        assert (status, json.loads(body)["code"]) == (400, "0A000"), path
    own = f"/partitions/{instance.held()[0]}"
    assert instance.ask(f"{own}/v1/views/order_page/rows?limit=1")[2]["Link"].startswith(f"<{own}/v1/views/")
    metrics = instance.get("/metrics")[1]
    assert metrics.count("# TYPE viewkeeper_view_rows ") == 1
    listed = re.findall(r"^\| `(viewkeeper_(?!publish)\w+)`", (ROOT / "docs/metrics.md").read_text(), re.MULTILINE)
    assert set(re.findall(r"^# TYPE (\w+)", metrics, re.MULTILINE)) == set(listed)
    assert metrics.count('viewkeeper_freshness_lag_seconds{shard="') == instance.metric("viewkeeper_shard_served") == 2
    assert instance.metric("viewkeeper_forwarded_reads_total") > 0
    assert TOKEN not in metrics + instance.log.read_text()


def assert_a_shard_is_no_replica(instance, source, stack, tmp_path):
    viewkeeper("backup", "--data", next(instance.data.glob("partition-*")), tmp_path / "backup")
    viewkeeper("restore", "--data", tmp_path / "whole", tmp_path / "backup")
    flags = ["--schema", LOGISTICS / "tables.sql", "--schema", EXAMPLE / "views.sql", "--data", tmp_path / "whole"]
    kafka = ["--brokers", stack.brokers, "--topics", TOPIC]
    assert "and not for all the rows" in viewkeeper("run", "--until-caught-up", *flags, *kafka, status=1).stderr
    assert "has only the rows of partition" in viewkeeper("verify", *flags, "--source", source.url, status=1).stderr


def assert_a_misplaced_record_is_detected(instances, stack):
    kcat = ["kcat", "-b", stack.brokers, "-t", TOPIC]
    record = subprocess.run(
        [*kcat, "-C", "-q", "-p", "1", "-o", "-1", "-c", "1"], capture_output=True, timeout=60, check=True
    )
    subprocess.run([*kcat, "-P", "-p", "2"], input=record.stdout, timeout=60, check=True)
    owner = next(instance for instance in instances if 2 in instance.held())
    wait_until(lambda: owner.get("/readyz")[0] == 503, "the record has been noticed")
    why = json.loads(owner.get("/readyz")[1])
    assert f"belongs in partition 1 of {PARTITIONS}" in why["cause"]
    assert why["place"].startswith(f"topic {TOPIC} partition 2 offset")
    assert owner.metric("viewkeeper_applying_stopped") == 1


def test_instances_come_and_go_under_traffic(stack, source, start, tmp_path):
    a, b, c = start("a"), start("b", "--store", "sqlite"), start("c")
    wait_for_even_shares([a, b, c])
    assert_together_equal([a, b, c], source)
    assert_reads_are_whole_or_refused(a)

    with Traffic(source, ids=BUSY_ORDERS, writers=2, pause=0.02), Reader([a, b, c], quiet_rows) as reader:
        # A restart moves nothing.
        held, loads = b.held(), b.logged("loading it|restored")
        b.kill()
        b.start()
        wait_for_even_shares([a, b, c])
        assert (b.held(), b.logged("loading it|restored")) == (held, loads)

        # The others read a dead member's partitions from Kafka.
        reader.instances = [a, b]
        c.kill()
        wait_for_even_shares([a, b])

    # A new member copies its share, and no read is refused meanwhile.
    with Traffic(source, ids=BUSY_ORDERS, writers=2, pause=0.02), Reader([a, b], quiet_rows) as reader:
        d = start("d")
        wait_for_even_shares([a, b, d])
    assert (reader.refused, len(d.logged("restored "))) == (0, 2)
    source.execute("TRUNCATE invoices")
    assert_together_equal([a, b, d], source)
    assert not any(instance.logged(FROM_SOURCE) for instance in (a, b, d))

    # With the topic trimmed, a frozen member's partitions come from the source. It wakes up outside the group.
    admin = stack.kafka_admin()
    trims = admin.delete_records([TopicPartition(TOPIC, n, OFFSET_END) for n in range(PARTITIONS)])
    for trim in trims.values():
        trim.result(60)
    with Traffic(source, ids=BUSY_ORDERS, writers=2, pause=0.02), Reader([a, b], quiet_rows) as reader:
        d.process.send_signal(signal.SIGSTOP)
        wait_for_even_shares([a, b])
        d.process.send_signal(signal.SIGCONT)
        reader.instances = [a, b, d]
        wait_for_even_shares([a, b, d])
    assert len(a.logged(FROM_SOURCE) + b.logged(FROM_SOURCE)) == 2
    assert_together_equal([a, b, d], source)

    assert_a_shard_is_no_replica(a, source, stack, tmp_path)
    source.execute("UPDATE orders SET status = 'SHIPPED' WHERE id = 301")
    assert_together_equal([a, b, d], source)
    assert_a_misplaced_record_is_detected([a, b, d], stack)

    # Kafka fences a member whose identity another takes.
    twin = start("twin", "--shard-url", f"https://{a.address}")
    assert a.process.wait(60) == 1
    assert a.logged("no other instance runs with the same --shard-url")
    for instance in (twin, b, d):
        instance.process.terminate()
        assert instance.process.wait(60) == 0


def test_keys_of_every_type_are_found_where_debezium_sends_them(shop, database, tmp_path):
    schema = tmp_path / "schema.sql"
    schema.write_text("""
        CREATE TABLE orders (t text, u uuid, s smallint, b bigint, PRIMARY KEY (t, u, s, b));
        CREATE TABLE boxes (id int PRIMARY KEY, t varchar(40), u uuid, s smallint, b bigint,
                            FOREIGN KEY (t, u, s, b) REFERENCES orders);
        CREATE MATERIALIZED VIEW packed AS
        SELECT t, u, s, b, count(id) AS boxes FROM orders LEFT JOIN boxes USING (t, u, s, b) GROUP BY t, u, s, b;""")
    database.psql(schema.read_text())
    database.execute("""
        INSERT INTO orders SELECT 'é/#😀 ' || i, md5(i::text)::uuid, i - 20, (i - 20) * 123456789012345
        FROM generate_series(1, 40) i;
        INSERT INTO boxes SELECT s, * FROM orders""")
    with captured(shop.stack, database, "typed"):
        flags = [
            "--shard-group",
            "typed",
            "--shard-topic",
            "typed.orders",
            "--root",
            "orders",
            "--partial-transactions",
        ]
        service = Service(
            tmp_path / "data", "--schema", schema, "--brokers", shop.stack.brokers, "--topics", "^typed", *flags
        )
        try:
            wait_until(lambda: service.get("/readyz")[0] == 200, f"it is ready; see {service.log}")
            for key in database.rows("TABLE orders"):
                status, body = service.get("/v1/views/packed/rows/" + "/".join(quote(str(part), "") for part in key))
                assert (status, json.loads(body)["boxes"]) == (200, 1)
        finally:
            service.kill()


def test_check_says_why_a_view_cannot_be_sharded():
    report = viewkeeper("check", "--config", EXAMPLE / "viewkeeper.toml").stdout
    assert "view order_page: divided; a read by key asks one shard" in report
    assert "view carrier_names: whole in each shard" in report
    refusal = viewkeeper("check", "--schema", LOGISTICS, "--shard-group", "g", "--root", "orders", status=1).stderr
    assert "view carrier_load crosses shards: an aggregate" in refusal
    assert "group or partition by public.orders(id) too" in refusal


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--pg-listen", "127.0.0.1:0"], "SQL would see only"),
        (["--publish", "order_page=pages"], "publish does not go with"),
        (["--until-caught-up"], "until-caught-up does not go with"),
        (["--partial-transactions=false"], "cannot apply them whole"),
        (["--shard-url", "https://127.0.0.1"], "pass --shard-url http://HOST:PORT"),
    ],
)
def test_what_cannot_be_right_is_refused_at_the_start(shop, tmp_path, flags, cause):
    settings = ["--config", EXAMPLE / "viewkeeper.toml", "--data", tmp_path / "data", "--listen", "127.0.0.1:0"]
    done = subprocess.run(
        command("run", *settings, *shop.kafka_flags, *flags), capture_output=True, text=True, timeout=60, check=False
    )
    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr
    assert not (tmp_path / "data").exists()
