"""Going on without a record that cannot be decoded."""

import contextlib
import json
import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest
from harness import SCHEMA, TOPIC, Broker, Service, capture, dumped_ids, event, snapshot, viewkeeper

CARRIERS = """
CREATE TABLE carriers (id integer PRIMARY KEY, client text);
CREATE MATERIALIZED VIEW carrier_list AS SELECT id, client FROM carriers;
CREATE MATERIALIZED VIEW carrier_count AS SELECT count(*) AS carriers FROM carrier_list;
"""
ORDER_VIEWS = ["client_totals", "order_list", "shares"]
POISON = event(9, 25, parcels="many")


@pytest.fixture(autouse=True)
def two_tables() -> None:
    Path("schema.sql").write_text(SCHEMA + CARRIERS)


def replay(records: str, *flags: str, status: int = 0) -> str:
    command = ["replay", "--schema", "schema.sql", "--data", "data", *flags, "-"]
    return viewkeeper(*command, stdin=records, status=status).stderr


def marked(data: str = "data") -> list[str]:
    warnings = viewkeeper("skipped", "--data", data).stderr.splitlines()
    return sorted(line.partition("left view ")[2].split()[0] for line in warnings)


@pytest.mark.parametrize("flags", [[], ["--history", "order_list=1h"]])
def test_replay_skips_only_the_named_record_and_keeps_it(store: str, flags: list[str]) -> None:
    flags = [*flags, "--store", store]
    records = capture([*snapshot({}, {}), POISON, event(3, 30), "\x02{", event(4, 40)])
    assert f"`--skip-record {TOPIC}:0:2`" in replay(records, *flags, status=1)
    wrong = f"{TOPIC}:1:2,{TOPIC}:0:3,other:0:2"
    assert f"`--skip-record {TOPIC}:0:2`" in replay(records, *flags, "--skip-record", wrong, status=1)
    assert marked() == []

    skip = ["--skip-record", f"{TOPIC}:0:2", "--skip-record", f"{TOPIC}:0:3"]
    assert f"`--skip-record {TOPIC}:0:4`" in replay(records, *flags, *skip, status=1)
    errors = replay(records, *flags, *skip, "--skip-record", f"{TOPIC}:0:4")
    assert "may have left view carrier_count wrong" in errors
    assert dumped_ids() == [1, 2, 3, 4]
    replay(records, *flags, *skip)

    first, second = viewkeeper("skipped", "--data", "data").stdout.splitlines()
    assert first.startswith(f"1  {TOPIC}:0:2  table public.orders") and "parcels" in first
    assert second.startswith(f"2  {TOPIC}:0:4  table unknown")
    assert [viewkeeper("skipped", "--data", "data", number).stdout for number in "12"] == [POISON, "\x02{"]
    assert "no skipped record" in viewkeeper("skipped", "--data", "data", "3", status=1).stderr


def test_marks_follow_the_table_through_views_edits_and_backups() -> None:
    poison = POISON.replace('"orders"', '"carriers"').replace('"id": 9', '"id": "nine"')
    replay(capture([*snapshot({}, {}), poison]), "--store", "sqlite", "--skip-record", f"{TOPIC}:0:2")
    assert marked() == ["carrier_count", "carrier_list"]
    with contextlib.closing(sqlite3.connect("file:data/views.db?mode=ro", uri=True)) as database:
        names = database.execute("SELECT name FROM viewkeeper_views WHERE unverified ORDER BY name").fetchall()
    assert names == [("carrier_count",), ("carrier_list",)]

    with Path("schema.sql").open("a") as schema:
        schema.write("CREATE MATERIALIZED VIEW added AS SELECT max(id) AS id FROM carriers;")
    replay("", "--store", "sqlite")
    viewkeeper("backup", "--data", "data", "saved")
    viewkeeper("restore", "--data", "copy", "saved")
    assert marked("copy") == ["added", "carrier_count", "carrier_list"]


@pytest.mark.parametrize("name", ["t", "t:1", ":0:1", "t:-1:2", "t:0:2x", "t:0:"])
def test_a_malformed_name_is_refused(name: str) -> None:
    assert "is not TOPIC:PARTITION:OFFSET" in replay("", "--skip-record", name, status=2)
    assert not Path("data").exists()


def test_the_service_shows_what_it_skipped(
    broker: Broker, run_command: list[str], start: Callable[..., Service]
) -> None:
    broker.produce([*snapshot({}, {}), POISON, event(3, 30)])
    service = start(*run_command)
    service.wait_for(f"--skip-record {TOPIC}:0:2")
    assert service.stop() == 0
    service = start(*run_command, "--skip-record", f"{TOPIC}:0:2", "--skip-record", f"{TOPIC}:0:3")
    service.wait_for_ok("/v1/views/order_list/rows/3")
    service.wait_for_ok("/readyz")
    assert f"{TOPIC}:0:3 can be decoded" in service.log()

    status = service.get("/v1/views").json()
    assert status["records_skipped"] == 1
    assert [view["name"] for view in status["views"] if view["unverified"]] == ORDER_VIEWS
    metrics = service.metrics()
    assert metrics["records_skipped_total"] == 1
    assert [metrics[f'view_unverified{{view="{name}"}}'] for name in ("shares", "carrier_list")] == [1, 0]
    for path in ("order_list/rows/1", "order_list/rows/9", "order_list/rows", "carrier_list/rows"):
        mark = service.get(f"/v1/views/{path}").headers["Viewkeeper-Unverified"]
        assert mark == ("true" if path.startswith("order") else None), path
    (record,) = service.get("/v1/skipped").json()
    assert (record["topic"], record["partition"], record["offset"], record["table"]) == (TOPIC, 0, 2, "public.orders")
    assert service.get("/v1/skipped/1").status == 404


def transaction(number: int, *changes: dict[str, Any]) -> list[tuple[str, str]]:
    """Its records, each with its topic. The orders are numbered from ten times `number`."""
    records = []
    for order, columns in enumerate(changes, 1):
        change = json.loads(event(10 * number + order, 1000 * number, **columns))
        change["source"] |= {"txId": number, "lsn": 1000 * number + order}
        place = {"id": f"{number}:{change['source']['lsn']}", "total_order": order, "data_collection_order": order}
        records.append((TOPIC, json.dumps(change | {"transaction": place})))
    counts = [{"data_collection": "public.orders", "event_count": len(changes)}]
    end = {"status": "END", "id": f"{number}:{1000 * number + 999}", "event_count": len(changes)}
    end |= {"data_collections": counts, "ts_ms": change["source"]["ts_ms"]}
    return [*records, ("shop.transaction", json.dumps(end))]


def test_a_skipped_record_does_not_hang_its_source_transaction() -> None:
    records = [(TOPIC, payload) for payload in snapshot({}, {})]
    records += transaction(2, {}) + transaction(3, {}, {"parcels": "many"}, {}) + transaction(4, {})
    lines = ""
    for n, (topic, payload) in enumerate(records):
        offset = [earlier for earlier, _ in records[:n]].count(topic)
        lines += json.dumps({"topic": topic, "partition": 0, "offset": offset, "payload": payload}) + "\n"
    assert f"`--skip-record {TOPIC}:0:4`" in replay(lines, status=1)
    assert 31 not in dumped_ids()
    assert "held back" not in replay(lines, "--skip-record", f"{TOPIC}:0:4")
    assert dumped_ids() == [1, 2, 21, 31, 33, 41]
    assert marked() == ORDER_VIEWS
