"""The view clock, and what --retain leaves on disk."""

import hashlib
import json
import time
from pathlib import Path

import pytest
from harness import capture, dumped_ids, event, eventually, snapshot, viewkeeper

SCHEMA = """
CREATE TABLE orders (id integer PRIMARY KEY, client text, due timestamptz);
CREATE MATERIALIZED VIEW order_list AS SELECT id, client FROM orders;
CREATE MATERIALIZED VIEW late AS SELECT id FROM orders WHERE due < now();
"""


def iso(seconds):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def heartbeat(lsn, seconds):
    beat = json.loads(event(1, lsn, op="u"))
    beat["source"] |= {"table": "viewkeeper_heartbeat", "ts_ms": seconds * 1000, "ts_us": seconds * 1_000_000}
    return json.dumps(beat)


def test_a_row_turns_late_with_no_event(broker, run_command, start):
    Path("schema.sql").write_text(SCHEMA)
    broker.produce(snapshot({"due": iso(time.time() + 3)}, {"due": "2999-01-01T00:00:00Z"}))
    service = start(*run_command)
    eventually(lambda: service.get("/v1/views/late/rows/1").status == 200)
    assert service.get("/v1/views/late/rows/2").status == 404


def test_heartbeats_hold_the_clock_back(store):
    Path("schema.sql").write_text(SCHEMA)
    replay = ["replay", "--schema", "schema.sql", "--store", store, "--data", "data", "-"]
    payloads = [*snapshot({"due": iso(1_700_000_100)}, {"due": iso(1_700_000_300)}), heartbeat(20, 1_700_000_200)]
    viewkeeper(*replay, stdin=capture(payloads))
    assert dumped_ids("late") == [1]
    viewkeeper(*replay, stdin=capture([*payloads, heartbeat(21, 1_700_000_400)]))
    assert dumped_ids("late") == [1, 2]


def test_a_clock_that_is_no_time_is_refused():
    done = viewkeeper("replay", "--schema", "schema.sql", "--data", "data", "--clock", "teatime", "-", status=2)
    assert "--clock" in done.stderr
    assert not Path("data").exists()


def secret(order):
    """Text that compression leaves as it is."""
    return "".join(hashlib.sha256(f"{order} {n}".encode()).hexdigest() for n in range(16))


def files():
    return b"".join(path.read_bytes() for path in Path("data").rglob("*") if path.is_file())


def traces(data, order):
    return sum(secret(order)[at : at + 16].encode() in data for at in range(0, 1024, 64))


@pytest.mark.parametrize("feed_time", ["0", "1h"])
def test_expired_rows_leave_the_files(store, feed_time):
    Path("schema.sql").write_text(SCHEMA)
    rows = [{"client": secret(n), "due": f"2030-01-0{1 if n <= 1900 else 9}T00:00:00Z"} for n in range(1, 2001)]
    replay = ["replay", "--schema", "schema.sql", "--store", store, "--data", "data", "--retain", "orders=due > now()"]
    viewkeeper(*replay, "--clock", "2029-12-01", "-", stdin=capture(snapshot(*rows)))
    before = files()
    assert all(traces(before, order) for order in (1, 1000, 1900))

    viewkeeper(*replay, "--clock", "2030-01-05", "--feed-time", feed_time, "-")
    if feed_time != "0":
        assert traces(files(), 1000), "the feed keeps a removed row's last values"
        later = [*replay, "--clock", "2030-01-05", "--feed-time", "1ms", "-"]
        eventually(lambda: viewkeeper(*later) and not traces(files(), 1000))

    after = files()
    assert dumped_ids() == list(range(1901, 2001))
    assert traces(after, 2000)
    assert not any(traces(after, order) for order in range(1, 1901, 19))
    assert len(after) < len(before) / 2  # SQLite keeps the pages that are left part full.
