"""Editing the schema files of a store that is in use."""

import json
import signal
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import psycopg
import pytest
from harness import SCHEMA, Broker, Service, capture, dumped_ids, event, eventually, snapshot, viewkeeper
from test_feed import Stream, published

Start = Callable[..., Service]

# A view is added ahead of the others, one is changed and one is dropped.
EDITED = SCHEMA.replace("SELECT id, client, status", "SELECT id, client, status, parcels").replace(
    "shares AS SELECT id, 100 / parcels AS share", "big_orders AS SELECT id, parcels * 2 AS twice"
)
# Each row takes about a millisecond, so that a rebuild can be caught in the middle.
SLOW = SCHEMA + "CREATE MATERIALIZED VIEW slow AS SELECT id, md5(repeat(client || id, 50000)) FROM orders;"
WITH_NOTES = SCHEMA.replace("parcels integer", "note text, parcels integer").replace(
    "SELECT id, c", "SELECT id, note, c"
)


def edit(text: str, service: Service | None = None) -> None:
    Path("schema.sql").write_text(text)
    if service:
        service.popen.send_signal(signal.SIGHUP)


def schema_status(service: Service) -> Any:
    return service.get("/v1/views").json()["schema"]


def await_version(service: Service, version: int) -> None:
    eventually(lambda: schema_status(service)["version"] == version)


def check() -> str:
    return viewkeeper("check", "--schema", "schema.sql", "--data", "data").stdout


def sqlite(query: str) -> list[Any]:
    with closing(sqlite3.connect("file:data/views.db?mode=ro", uri=True)) as file:
        return file.execute(query).fetchall()


def connect(service: Service) -> psycopg.Connection[Any]:
    return psycopg.connect(service.wait_for(r"postgresql://\S+"), autocommit=True)


@contextmanager
def repeating(*jobs: Callable[[], None]) -> Iterator[None]:
    """Runs each job again and again on a thread of its own."""
    done = threading.Event()
    faults: list[BaseException] = []

    def repeat(job: Callable[[], None]) -> None:
        try:
            while not done.wait(0.002):
                job()
        except BaseException as fault:
            faults.append(fault)

    threads = [threading.Thread(target=repeat, args=(job,)) for job in jobs]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        done.set()
        for thread in threads:
            thread.join()
    assert faults == []


def test_sighup_swaps_the_views_under_reads_and_traffic(
    broker: Broker, run_command: list[str], start: Start, store: str
) -> None:
    broker.produce(snapshot(*[{}] * 3000))
    service = start(*run_command, "--store", store, "--memory", "16MiB", "--pg-listen", "127.0.0.1:0")
    service.wait_for_ok("/readyz")
    sent = [3000]

    def traffic() -> None:
        broker.produce([event(sent[0] + 1, sent[0] + 1, parcels=3), event(sent[0] - 2000, sent[0] + 1, op="u")])
        sent[0] += 1

    def read_http() -> None:
        assert service.get("/v1/views/order_list/rows/7").json()["id"] == 7
        assert service.get("/v1/views/client_totals/rows/ann/NEW").json()["orders"] >= 3000

    def read_sql() -> None:
        both = "SELECT (SELECT count(*) FROM order_list) = sum(orders) FROM client_totals"
        assert reader.execute(both, prepare=True).fetchone() == (True,)

    with connect(service) as reader, repeating(traffic, read_http, read_sql):
        edit(EDITED)
        said = check()
        for line in ("big_orders: new", "order_list: changed", "client_totals: kept", "shares: dropped"):
            assert f"view {line}" in said
        for version, text in enumerate((EDITED, SCHEMA, EDITED), 2):
            edit(text, service)
            await_version(service, version)
    service.wait_for_ok(f"/v1/views/big_orders/rows/{sent[0]}")
    assert dumped_ids("big_orders") == dumped_ids() == list(range(1, sent[0] + 1))
    assert service.get("/v1/views/shares/rows/1").status == 404
    assert "big_orders" in service.get("/v1/openapi.json").text
    assert service.get("/v1/views/big_orders/plan").json()["name"] == "big_orders"
    assert {name for name in service.metrics() if name.startswith("view_rows")} == {
        f'view_rows{{view="{view}"}}' for view in ("big_orders", "client_totals", "order_list")
    }
    assert "serving the new schema" in service.log()
    if store == "sqlite":
        assert sqlite("SELECT count(*), sum(twice) FROM big_orders") == [(sent[0], 6000 + 6 * (sent[0] - 3000))]
        assert sqlite("SELECT name FROM viewkeeper_views ORDER BY 1") == [
            (view,) for view in ("big_orders", "client_totals", "order_list")
        ]
        assert "INDEX" in str(sqlite("EXPLAIN QUERY PLAN SELECT * FROM order_list WHERE status = 'x'"))
        eventually(lambda: not sqlite("SELECT 1 FROM sqlite_master WHERE name = 'shares' OR name GLOB '*_retired*'"))


def test_sessions_and_followers_meet_a_swap(broker: Broker, run_command: list[str], start: Start) -> None:
    broker.produce(snapshot({}, {}))
    assert published(broker) == {}
    history = ("--history", "client_totals=1d", "--publish", "order_list=out")
    service = start(*run_command, *history, "--pg-listen", "127.0.0.1:0")
    service.wait_for_ok("/readyz")
    eventually(lambda: len(published(broker)) == 2)
    versions = service.get("/v1/views/client_totals/history/ann/NEW").json()
    with (
        Stream(service, "/v1/views/order_list/changes?from=now") as changed,
        Stream(service, "/v1/views/client_totals/changes?from=now") as kept,
        connect(service) as session,
        connect(service) as long_read,
    ):
        last_id = changed.next().id
        assert kept.next().name == "live"
        by_key = "SELECT status FROM order_list WHERE id = %s"
        assert session.execute(by_key, [1], prepare=True).fetchall() == [("NEW",)]
        session.execute("SELECT * FROM order_list", prepare=True)
        long_read.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
        long_read.execute("SELECT * FROM shares")

        edit(EDITED, service)
        assert changed.next().name == "failure"
        assert service.get(f"/v1/views/order_list/changes?from={last_id}").status == 410
        assert service.get("/v1/views/client_totals/history/ann/NEW").json() == versions != []
        broker.produce([event(3, 20)])
        assert kept.next().data["after"]["orders"] == 3

        assert session.execute(by_key, [3], prepare=True).fetchall() == [("NEW",)]
        assert session.execute("SELECT twice FROM big_orders WHERE id = 3").fetchall() == [(2,)]
        with pytest.raises(psycopg.errors.FeatureNotSupported, match="cached plan must not change result type"):
            session.execute("SELECT * FROM order_list", prepare=True)
        assert long_read.execute("SELECT sum(share) FROM shares").fetchall() == [(200,)]
        long_read.execute("COMMIT")
        with pytest.raises(psycopg.errors.UndefinedTable):
            long_read.execute("SELECT sum(share) FROM shares")
    eventually(lambda: published(broker) == {1: ["NEW", "NEW"], 2: ["NEW", "NEW"], 3: ["NEW"]})


def test_a_killed_rebuild_goes_on_and_gives_way_to_a_second_edit(
    broker: Broker, run_command: list[str], start: Start, store: str
) -> None:
    options = ("--store", store, "--memory", "16MiB")
    records = capture(snapshot(*[{}] * 20000)).replace("shop.public.orders", "earlier")
    viewkeeper("replay", "--schema", "schema.sql", "--data", "data", *options, "-", stdin=records)
    edit(SLOW)
    service = start(*run_command, *options)
    broker.produce([event(20001, 20)])
    service.wait_for_ok("/v1/views/order_list/rows/20001")
    copied = eventually(lambda: service.metrics()["rebuild_rows_copied"])
    assert service.get("/v1/views/slow/rows/1").status == 404
    service.stop(signal.SIGKILL)
    assert "under way" in check()

    service = start(*run_command, *options)
    rebuild = schema_status(service)["rebuild"]
    assert rebuild["views"] == ["slow"]
    assert rebuild["rows_copied"] >= copied
    edit(EDITED, service)
    await_version(service, 2)
    assert dumped_ids("big_orders") == list(range(1, 20002))
    assert service.get("/v1/views/slow/rows/1").status == 404


@pytest.mark.parametrize(("text", "cause"), [(SCHEMA + "CREATE VIEW;", "syntax error"), (WITH_NOTES, "never stored")])
def test_a_bad_file_leaves_the_old_views_running(
    broker: Broker, run_command: list[str], start: Start, text: str, cause: str
) -> None:
    broker.produce(snapshot({}, {}))
    service = start(*run_command)
    service.wait_for_ok("/readyz")
    edit(text, service)
    for order in (3, 4):
        assert cause in eventually(lambda service=service: schema_status(service)["refusal"])["cause"]
        assert cause in service.log()
        assert service.metrics()["schema_refused"] == 1
        broker.produce([event(order, 20 + order)])
        service.wait_for_ok(f"/v1/views/order_list/rows/{order}")
        assert service.stop() == 0
        assert cause in viewkeeper(*run_command, "--until-caught-up", status=1).stderr
        service = start(*run_command)
    edit(SCHEMA, service)
    eventually(lambda: schema_status(service) == {"version": 1, "rebuild": None, "refusal": None})


def test_commands_that_end_finish_the_rebuild_and_free_the_space(
    broker: Broker, run_command: list[str], store: str
) -> None:
    replay = ("replay", "--schema", "schema.sql", "--data", "data", "--store", store, "-")
    viewkeeper(*replay, stdin=capture(snapshot({"client": "Zebedee"}, {})).replace("shop.public.orders", "earlier"))
    edit(EDITED)
    viewkeeper(*replay)
    assert dumped_ids("big_orders") == [1, 2]
    assert json.loads(viewkeeper("dump", "--data", "data", "order_list").stdout.splitlines()[0])["parcels"] == 1
    assert "public.orders" in viewkeeper("why", "--data", "data", "big_orders", "1").stdout

    edit(SCHEMA.splitlines()[1] + "CREATE MATERIALIZED VIEW ids AS SELECT id FROM orders;")
    assert "until --forget-columns: client, status, parcels" in check()
    broker.produce([event(3, 20)])
    viewkeeper(*run_command, "--store", store, "--until-caught-up", "--forget-columns")
    assert dumped_ids("ids") == [1, 2, 3]
    assert not [path for path in Path("data").rglob("*") if path.is_file() and b"Zebedee" in path.read_bytes()]
