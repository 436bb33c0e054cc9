"""Each way in which the pipeline can go quiet, told apart from fresh and from the others."""

import contextlib
import json
import os
import signal
import sqlite3
import time

import psycopg
import pytest
from free_ports import free_ports
from local_stack import wait_until

ROW = "/v1/views/order_summary/rows/150"
FRESH_ROW = ROW + "?max_staleness=5s"


def status_of(service):
    return json.loads(service.get("/v1/views")[1] or "{}")


def wait_for_state(service, state):
    def probe():
        status = status_of(service)
        lag = status.get("freshness_lag_seconds") or 0
        return status if status.get("state") == state and (state == "fresh" or lag > 5) else None

    return wait_until(probe, f"the state is {state}; see {service.log}")


def assert_stale(service, state, part, words):
    """Reads go on, and every reader can learn that they are stale, and why."""
    status = wait_for_state(service, state)
    assert words in status["diagnosis"]["cause"]
    assert status["diagnosis"]["hint"]
    parts = status["freshness_delay_seconds"]
    assert max(parts, key=parts.get) == part
    assert sum(parts.values()) == pytest.approx(status["freshness_lag_seconds"], abs=0.005)
    assert service.metric("viewkeeper_freshness_lag_seconds") > 5
    assert [service.get(path)[0] for path in (ROW, "/readyz", FRESH_ROW)] == [200, 200, 503]


def assert_recovers(service):
    service.catch_up()
    wait_until(lambda: service.get(FRESH_ROW)[0] == 200, "a read that asks for fresh rows succeeds")


def sqlite_lag(service):
    with contextlib.closing(sqlite3.connect(f"file:{service.data}/views.db?mode=ro", uri=True, timeout=30)) as views:
        query = "SELECT (julianday('now') - julianday(applied_to)) * 86400 FROM viewkeeper_status WHERE complete"
        return views.execute(query).fetchone()[0]


@pytest.fixture
def service(serve):
    service = serve("sqlite")
    service.catch_up()
    return service


def test_an_idle_source_is_fresh_only_with_heartbeats(shop, serve, service):
    topics = "shop.orders,shop.public.carriers"
    unaided = serve("rocksdb", ["--brokers", shop.stack.brokers, "--topics", topics, "--assume-complete"])
    wait_for_state(unaided, "fresh")  # The transaction topic, which is read too, has the heartbeats' END records.
    with shop.unpublished():
        assert_stale(unaided, "idle_or_stalled", "connector", "without source heartbeats")
    assert_recovers(service)
    wait_for_state(service, "fresh")


def test_a_frozen_wal_sender_is_stale_though_the_connector_runs(shop, serve):
    address = f"127.0.0.1:{free_ports(1)}"
    service = serve("rocksdb", [*shop.kafka_flags, "--pg-listen", address])
    service.catch_up()
    sender = shop.database.value("SELECT active_pid FROM pg_replication_slots WHERE database = current_database()")
    os.kill(sender, signal.SIGSTOP)
    try:
        frozen_at = time.time()
        shop.database.execute("UPDATE orders SET client_id = 987654 WHERE id = 150")
        assert_stale(service, "source_stalled", "connector", "the connector runs")
        assert json.loads(service.get(ROW)[1])["client_id"] != 987654
        with psycopg.connect(f"postgresql://{address}/viewkeeper", autocommit=True) as sql:
            frozen_for = time.time() - frozen_at
            query = "SELECT state, ready, lag_seconds >= %s FROM viewkeeper_status"
            assert sql.execute(query, [frozen_for]).fetchall() == [("source_stalled", True, True)]
    finally:
        os.kill(sender, signal.SIGCONT)
    assert_recovers(service)
    assert json.loads(service.get(ROW)[1])["client_id"] == 987654


def test_a_dead_connector_and_then_a_dead_broker(shop, service):
    try:
        shop.stack.run("kill", "connect")
        assert_stale(service, "connector_down", "connector", "the connector writes nothing")
        shop.stack.run("kill", "kafka")
        assert_stale(service, "kafka_down", "kafka", shop.stack.brokers)

        service.kill()
        service.start()
        assert_stale(service, "kafka_down", "kafka", shop.stack.brokers)
    finally:
        shop.stack.run("start", "kafka", "connect")
    assert_recovers(service)


def test_sqlite_readers_know_the_lag_without_viewkeeper(service):
    before = time.time()
    service.catch_up()
    service.kill()
    killed = time.time()
    time.sleep(1)
    least = time.time() - killed
    assert least <= sqlite_lag(service) <= time.time() - before + 0.01
