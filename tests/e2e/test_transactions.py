"""Whole source transactions, reading one's own writes and publishing, on the real stack."""

import contextlib
import json
import random
import re
import sqlite3
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import psycopg
import pytest
from confluent_kafka.admin import NewTopic
from local_stack import LOGISTICS, wait_until
from program import STORES, Service
from traffic import seed

FIRST, LAST = 5001, 5040
OURS = f"order_id BETWEEN {FIRST} AND {LAST}"
VIEWS = f"""
CREATE MATERIALIZED VIEW money AS
SELECT o.id, o.freight + coalesce((SELECT sum(total) FROM invoices_cdc WHERE order_id = o.id), 0) AS amount
FROM orders o WHERE o.id BETWEEN {FIRST} AND {LAST};
CREATE UNIQUE INDEX ON money (id);
"""
TOTAL = "SELECT sum(amount) FROM money"
SECONDS_MAX = 300


@pytest.fixture(scope="module")
def total(shop):
    seed(shop.database, FIRST, LAST)
    shop.database.execute("CREATE TABLE uncaptured (id int)")
    return shop.database.value(
        f"SELECT sum(freight) + (SELECT sum(total) FROM invoices_cdc WHERE {OURS}) "
        f"FROM orders WHERE id BETWEEN {FIRST} AND {LAST}"
    )


@pytest.fixture
def start(shop, total, tmp_path):
    """The services are not told of the transaction topic."""
    services = []
    (tmp_path / "money.sql").write_text(VIEWS)

    def start_service(store, *flags):
        schema = ["--schema", LOGISTICS, "--schema", tmp_path / "money.sql"]
        kafka = ["--brokers", shop.stack.brokers, "--topics", r"shop.orders,^shop\.public\."]
        services.append(Service(tmp_path / store, *schema, *kafka, "--store", store, "--pg-listen=127.0.0.1:0", *flags))
        services[-1].catch_up()
        return services[-1]

    yield start_service
    for service in services:
        service.kill()


def connect(service):
    return psycopg.connect(re.findall(r"postgresql://\S+", service.log.read_text())[-1], autocommit=True)


def move_money(session, chance, moves):
    """From freights to other orders' invoices, which lie in other partitions. Returns the transaction's id."""
    with session.transaction():
        for _ in range(moves):
            amount, giver, taker = chance.randint(1, 9), chance.randint(FIRST, LAST), chance.randint(FIRST, LAST)
            session.execute(f"UPDATE orders SET freight = freight - {amount} WHERE id = {giver}")
            session.execute(f"UPDATE invoices SET total = total + {amount} WHERE id = {taker}")
        return session.execute("SELECT pg_current_xact_id()::text").fetchone()[0]


def http_total(service, query=""):
    status, body = service.get(f"/v1/views/money/rows{query}")
    assert status == 200, body
    return sum(row["amount"] for row in json.loads(body, parse_float=Decimal))


def test_the_total_never_changes_while_money_moves_and_connect_is_killed(shop, total, start):
    rocksdb, sqlite = (start(store) for store in STORES)
    is_done = threading.Event()
    deadline = time.monotonic() + SECONDS_MAX

    def repeat(step):
        outcomes = []
        while not is_done.wait(0.005) and time.monotonic() < deadline:
            outcomes.append(step())
        return outcomes

    def read_file():
        with contextlib.closing(sqlite3.connect(f"file:{sqlite.data}/views.db?mode=ro", uri=True)) as views:
            return repeat(lambda: Decimal(f"{views.execute(TOTAL).fetchone()[0]:.2f}"))

    def let_apply(count):
        wanted = rocksdb.metric("viewkeeper_events_applied_total") + count
        wait_until(lambda: rocksdb.metric("viewkeeper_events_applied_total") >= wanted, "money has moved")

    chance = random.Random(1)
    with shop.database.connect() as source, connect(rocksdb) as session, ThreadPoolExecutor(4) as pool:
        writer = pool.submit(repeat, lambda: move_money(source, chance, chance.choice([1, 1, 3, 60])))
        readers = [
            pool.submit(repeat, lambda: http_total(rocksdb)),
            pool.submit(repeat, lambda: session.execute(TOTAL).fetchone()[0]),
            pool.submit(read_file),
        ]
        try:
            # With no saved offsets, Connect would take a new snapshot instead of repeating events.
            offsets = shop.stack.folder / "connect.offsets"
            wait_until(lambda: offsets.exists() and b"lsn_commit" in offsets.read_bytes(), "Connect saves its offsets")
            let_apply(2000)
            shop.stack.run("kill", "connect")
            shop.stack.run("start", "connect")
            wait_until(lambda: rocksdb.metric("viewkeeper_repeats_dropped_total") > 0, "events are sent again")
            let_apply(2000)
        finally:
            is_done.set()
    for reader in readers:
        assert set(reader.result()) == {total}
    for service in (rocksdb, sqlite):
        assert http_total(service, f"?after_tx={writer.result()[-1]}&after_tx_timeout=60s") == total
        assert "held back" not in service.get("/v1/views")[1]


def test_a_client_reads_its_own_writes(shop, start):
    service = start("rocksdb")
    amount = (
        f"SELECT freight + (SELECT sum(total) FROM invoices_cdc WHERE order_id = o.id) FROM orders o WHERE id = {FIRST}"
    )

    def write(session=shop.database.session):
        change = f"UPDATE orders SET freight = freight + 1 WHERE id = {FIRST} RETURNING pg_current_xact_id()::text"
        return session.execute(change).fetchone()[0]

    def read(transaction, timeout="60s"):
        status, body = service.get(f"/v1/views/money/rows/{FIRST}?after_tx={transaction}&after_tx_timeout={timeout}")
        return json.loads(body, parse_float=Decimal)["amount"] if status == 200 else status

    oldest = write()
    with connect(service) as session:
        session.execute("SET after_tx_timeout = '60s'")
        for _ in range(3):
            assert read(write()) == shop.database.value(amount)
            session.execute(f"SET after_tx = '{write()}'")
            seen = session.execute(f"SELECT amount FROM money WHERE id = {FIRST}").fetchone()[0]
            assert seen == shop.database.value(amount)

    # A later id commits first, and a heartbeat passes meanwhile.
    with shop.database.connect() as slow, slow.transaction():
        unfinished = write(slow)
        uncaptured = shop.database.value("INSERT INTO uncaptured VALUES (1) RETURNING pg_current_xact_id()::text")
        assert read(uncaptured) == shop.database.value(amount)
        assert read(unfinished, "200ms") == 504
    assert read(unfinished) == shop.database.value(amount)

    service.kill()
    service.start()
    wait_until(lambda: service.get("/healthz")[0] == 200, "the service is back")
    assert read(oldest, "0") == read(3, "0") == shop.database.value(amount)


def test_a_published_topic_follows_the_view(shop, start):
    topic = NewTopic("published.money", 3, config={"cleanup.policy": "compact"})
    admin = shop.stack.kafka_admin()
    admin.create_topics([topic])[topic.topic].result(60)
    service = start("rocksdb", "--publish", f"money={topic.topic}")

    def matches(transaction):
        rows = json.loads(service.get(f"/v1/views/money/rows?after_tx={transaction}&after_tx_timeout=60s")[1])
        command = ["kcat", "-C", "-e", "-q", "-J", "-b", shop.stack.brokers, "-t", topic.topic]
        lines = subprocess.run(command, capture_output=True, timeout=120, check=True).stdout.splitlines()
        latest = {json.loads(record["key"])["id"]: record["payload"] for record in map(json.loads, lines)}
        return [json.loads(row) for _, row in sorted(latest.items()) if row] == rows

    moved = move_money(shop.database.session, random.Random(2), 5)
    wait_until(lambda: matches(moved), "the topic holds the view")
    wait_until(lambda: service.metric("viewkeeper_published_records_total") > LAST - FIRST, "the rows are counted")
    assert service.metric("viewkeeper_publish_restarts_total") == 1
    service.kill()
    deleted = shop.database.value(f"DELETE FROM orders WHERE id = {LAST} RETURNING pg_current_xact_id()::text")
    service.start()
    service.catch_up()
    wait_until(lambda: matches(deleted), "the topic has the tombstone")
    wait_until(lambda: service.metric("viewkeeper_publish_lag_seconds") < SECONDS_MAX, "the lag is known")
    assert service.metric("viewkeeper_publish_faults_total") == 0
