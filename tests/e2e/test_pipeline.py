"""PostgreSQL, Debezium, Kafka and viewkeeper together."""

import contextlib
import ctypes
import json
import sqlite3
import subprocess
from collections import defaultdict

import pytest
from confluent_kafka.admin import NewPartitions
from local_stack import LOGISTICS, http, wait_for_idle_slots, wait_until
from program import STORES, assert_views_equal, viewkeeper
from traffic import Traffic, assert_fed_tables_exact, seed


def read_topic(shop, topic):
    command = ["kcat", "-C", "-e", "-q", "-J", "-b", shop.stack.brokers, "-t", topic]
    return map(json.loads, subprocess.run(command, capture_output=True, timeout=120, check=True).stdout.splitlines())


def assert_readable_as_sqlite(database, data):
    with contextlib.closing(sqlite3.connect(f"file:{data}/views.db?mode=ro", uri=True)) as views:
        query = "SELECT id, order_number, status, volumes, {} FROM order_summary ORDER BY id"
        assert views.execute(query.format("invoiced")).fetchall() == database.rows(query.format("invoiced::float8"))
        query = "SELECT id, volumes FROM order_document ORDER BY id"
        assert [(key, json.loads(text)) for key, text in views.execute(query)] == database.rows(query)


def test_an_orders_changes_share_a_partition(shop):
    with Traffic(shop.database) as traffic:
        traffic.let_commit(200)
    shop.wait_for_heartbeat()
    partitions, tables = defaultdict(set), set()
    for record in read_topic(shop, "shop.orders"):
        event, key = json.loads(record["payload"])["payload"], json.loads(record["key"] or "{}")
        if event["op"] != "t":
            run = record["headers"][record["headers"].index("__debezium.context.runId") + 1]
            partitions[run, key.get("order_id", key["id"])].add(record["partition"])
            tables.add(event["source"]["table"])
    assert tables == {"orders", "volumes", "invoices_cdc", "status_history_cdc"}
    assert {len(used) for used in partitions.values()} == {1}
    assert len(set().union(*partitions.values())) > 1


def test_connect_takes_the_json_and_routes_composite_keys_with_odd_names(shop, database):
    database.execute("""
        CREATE TABLE "Sales Orders" (tenant text, "no" int, PRIMARY KEY (tenant, "no"));
        CREATE TABLE "boxes (é)" (id int PRIMARY KEY, t text, "n:o" int,
                                  FOREIGN KEY (t, "n:o") REFERENCES "Sales Orders");
        CREATE TABLE "items+" (id int PRIMARY KEY, box int REFERENCES "boxes (é)");
        INSERT INTO "Sales Orders" SELECT 't' || i % 2, i FROM generate_series(1, 20) i;
        INSERT INTO "boxes (é)" SELECT 100 + "no", * FROM "Sales Orders";
        INSERT INTO "items+" SELECT 100 + id, id FROM "boxes (é)" """)
    flags = ["--root", "Sales Orders", "--source", database.url]
    database.psql(viewkeeper("source", "sql", *flags).stdout)
    settings = viewkeeper("source", "connector", *flags, "--topic-prefix", "odd", "--partitions", 4).stdout
    connectors = shop.stack.env["STACK_CONNECT"] + "/connectors"
    status, body = http("POST", connectors, settings.encode())
    assert status == 201, body
    try:
        admin = shop.stack.kafka_admin()
        wait_until(
            lambda: "odd.public.viewkeeper_heartbeat" in admin.list_topics(timeout=60).topics, "Debezium streams"
        )
        tables = {topic for topic in admin.list_topics(timeout=60).topics if topic.startswith("odd.")} - {
            "odd.transaction"
        }
        assert tables == {"odd.Sales_Orders", "odd.public.viewkeeper_heartbeat"}
        wait_until(lambda: len(list(read_topic(shop, "odd.Sales_Orders"))) == 60, "the snapshot is in Kafka")
    finally:
        http("DELETE", f"{connectors}/{json.loads(settings)['name']}")
        wait_for_idle_slots(database)
    partitions = defaultdict(list)
    for record in read_topic(shop, "odd.Sales_Orders"):
        key = json.loads(record["key"])
        partitions[key.get("no") or key["n:o"]].append(record["partition"])
    assert all(used == used[:1] * 3 for used in partitions.values())
    assert len({used[0] for used in partitions.values()}) > 1


def test_views_stay_exact_through_kills_of_connect_and_viewkeeper(shop, serve):
    services = [serve(store) for store in STORES]
    with Traffic(shop.database) as traffic:
        for _ in range(2):
            traffic.let_commit(400)
            shop.stack.run("kill", "connect")
            shop.stack.run("start", "connect")
            for service in services:
                traffic.let_commit(100)
                service.kill()
                service.start()
        # Once more with viewkeeper left alone, so that its count of repeats can be read.
        shop.wait_for_heartbeat()
        traffic.let_commit(400)
        shop.stack.run("kill", "connect")
        shop.stack.run("start", "connect")
    assert_fed_tables_exact(shop.database)
    for service in services:
        service.catch_up()
        assert_views_equal(shop.database, service.data)
        assert service.metric("viewkeeper_repeats_dropped_total") > 0
        status, body = service.get("/v1/views/order_summary/rows/150")
        assert (status, json.loads(body)["order_number"]) == (200, "N150")
    assert_readable_as_sqlite(shop.database, services[STORES.index("sqlite")].data)


def test_truncate_and_copy_reach_the_views(shop, serve):
    services = [serve(store) for store in STORES]
    with shop.database.session.transaction():
        shop.database.execute("TRUNCATE invoices")
        with shop.database.session.cursor().copy("COPY invoices FROM STDIN") as copy:
            for number in range(101, 201):
                copy.write_row((number, number, f"copied {number}", "1.50", None))
    for service in services:
        service.catch_up()
        assert_views_equal(shop.database, service.data)


def test_partitions_added_later_are_read(shop, serve):
    services = [serve(store) for store in STORES]
    for service in services:
        service.catch_up()
    with Traffic(shop.database) as traffic:
        admin = shop.stack.kafka_admin()
        admin.create_partitions([NewPartitions("shop.orders", 5)])["shop.orders"].result(60)
        shop.stack.run("kill", "connect")
        shop.start_connector(partitions=5)
        traffic.let_commit(400)
    seed(shop.database, 1001, 1020)
    for service in services:
        service.catch_up()
        assert_views_equal(shop.database, service.data)
    assert {record["partition"] for record in read_topic(shop, "shop.orders")} == {0, 1, 2, 3, 4}


def tls_flags(stack, **changes):
    settings = {
        "security.protocol": "SASL_SSL",
        "ssl.ca.location": stack.env["STACK_TLS_CA"],
        "sasl.mechanism": "PLAIN",
        "sasl.username": "viewkeeper",
        "sasl.password": stack.env["STACK_PASSWORD"],
    } | changes
    flags = ["--brokers", stack.env["STACK_TLS_BROKERS"], "--topics", r"^shop\."]
    return flags + [f"--kafka={key}={value}" for key, value in settings.items()]


NEEDS_SCRAM = pytest.mark.skipif(
    ctypes.CDLL("librdkafka.so.1").rd_kafka_version() < 0x02060100,
    reason="Kafka 4 refuses SCRAM before librdkafka 2.6.1",
)


@pytest.mark.parametrize("mechanism", ["PLAIN", pytest.param("SCRAM-SHA-512", marks=NEEDS_SCRAM)])
def test_sasl_over_tls(shop, serve, mechanism):
    service = serve("rocksdb", tls_flags(shop.stack, **{"sasl.mechanism": mechanism}))
    service.catch_up()
    assert_views_equal(shop.database, service.data)
    assert shop.stack.env["STACK_PASSWORD"] not in service.log.read_text() + service.get("/metrics")[1]


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"sasl.password": "not-the-password"}, "authentication"), ({"ssl.ca.location": "/etc/ssl/certs"}, "certificate")],
    ids=["password", "authority"],
)
def test_a_refused_kafka_login_names_its_cause(shop, tmp_path, change, cause):
    flags = ["--schema", LOGISTICS, "--data", tmp_path / "data", *tls_flags(shop.stack, **change)]
    message = viewkeeper("run", "--until-caught-up", *flags, status=1).stderr
    assert cause in message.lower()
    assert "not-the-password" not in message
