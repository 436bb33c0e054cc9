"""Reads that wait for a source transaction, and a transaction that stays held back."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import psycopg
import pytest
from harness import event, eventually
from pg_service import PgService

ROW = "/v1/views/order_list/rows/4"
COUNT = "SELECT count(*) FROM order_list"


@pytest.fixture
def service(tmp_path):
    running = PgService(tmp_path)
    running.wait_for_ok("/readyz")
    yield running
    running.close()


def send_change(service, order, transaction):
    change = json.loads(event(order, transaction)) | {"transaction": {"id": f"{transaction}:1", "total_order": 1}}
    service.broker.produce([json.dumps(change)])


def send_end(service, transaction, commit):
    counts = [{"data_collection": "public.orders", "event_count": 1}]
    end = {"status": "END", "id": f"{transaction}:{commit}", "event_count": 1, "data_collections": counts}
    service.broker.produce([json.dumps(end | {"ts_ms": 1_700_000_000_000})], topic="shop.transaction")


def test_reads_wait_for_a_transaction_whose_end_is_late(service):
    assert "provide.transaction.metadata" in service.get(f"{ROW}?after_tx=20&after_tx_timeout=0").json()["hint"]
    send_change(service, 4, 20)
    service.wait_for("transaction topic shop.transaction, which is not being read")
    eventually(lambda: service.metrics()['state{state="transaction_held"}'] == 1)
    assert "source transaction 20 is held back" in service.get("/v1/views").text
    assert service.get(ROW).status == 404
    late = service.get(f"{ROW}?after_tx=20&after_tx_timeout=100ms")
    assert (late.status, "held back" in late.text) == (504, True)

    with service.session() as session, service.session(autocommit=False) as earlier, ThreadPoolExecutor() as pool:
        earlier.execute(COUNT)
        session.execute("SET after_tx = 20; SET after_tx_timeout = '100ms'")
        with pytest.raises(psycopg.errors.QueryCanceled, match="timed out waiting for source transaction 20"):
            session.execute(COUNT)
        session.execute("SET after_tx_timeout = '60s'")
        over_sql = pool.submit(lambda: session.execute(COUNT).fetchone())
        # The epoch, which Debezium leaves out.
        over_http = pool.submit(service.get, f"{ROW}?after_tx=shop:{2**32 + 20}&after_tx_timeout=60s")
        eventually(lambda: service.metrics()["reads_waiting"] == 2)
        send_end(service, 20, 29)
        assert (over_sql.result(), over_http.result().status) == ((4,), 200)
        earlier.execute("SET after_tx = 20")
        with pytest.raises(psycopg.errors.ActiveSqlTransaction, match="snapshot is older"):
            earlier.execute(COUNT)
    assert service.get(f"{ROW}?after_tx=19&after_tx_timeout=0").status == 504
    eventually(lambda: service.metrics()['state{state="transaction_held"}'] == 0)


def test_bad_values_are_refused_and_waiting_is_bounded(service):
    for query in ("after_tx=", "after_tx=-1", "after_tx=x", "after_tx=1&after_tx=2", "after_tx=1&after_tx_timeout=61"):
        assert service.get(f"{ROW}?{query}").status == 400, query
    with service.session() as session, ThreadPoolExecutor() as pool:
        for command in ("SET after_tx = 'x'", "SET after_tx_timeout = '2min'"):
            with pytest.raises(psycopg.errors.InvalidParameterValue):
                session.execute(command)
        session.execute("SET after_tx = 99; SET after_tx_timeout = '60s'")
        waiting = pool.submit(session.execute, COUNT)
        eventually(lambda: service.metrics()["reads_waiting"] == 1)
        session.cancel()
        with pytest.raises(psycopg.errors.QueryCanceled, match="user request"):
            waiting.result()

    address = urlsplit(service.url)
    clients = [socket.create_connection((address.hostname, address.port)) for _ in range(256)]
    for client in clients:
        client.sendall(f"GET {ROW}?after_tx=99&after_tx_timeout=60s HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
    eventually(lambda: service.metrics()["reads_waiting"] == len(clients))
    assert service.get(f"{ROW}?after_tx=99").status == 503
    assert service.get("/v1/views/order_list/rows/1").status == 200
    for client in clients:
        client.close()
    eventually(lambda: service.metrics()["reads_waiting"] == 0)
