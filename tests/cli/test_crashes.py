"""The running program is killed under load, and meets a disk that takes no more. tests/fault does the rest."""

import json
import os
import random
import resource
import signal
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.client import IncompleteRead
from typing import Any

from harness import Broker, Service, dumped_ids, event, eventually, snapshot, viewkeeper
from test_feed import CHANGES, Event, Stream

Start = Callable[..., Service]
Rows = dict[int, str]  # The client of each order.

KILLS = 40 if "VIEWKEEPER_LONG" in os.environ else 4
PARTITIONS = 4
BURST = 100
FIRST_ORDER = 4


class Orders:
    """Each partition has orders of its own. Its records in turn add one and change an earlier one to their number."""

    def __init__(self, broker: Broker) -> None:
        self._broker = broker
        self._random = random.Random(1)
        self._records: list[list[int]] = [[] for _ in range(PARTITIONS)]  # The order of each.

    def send_bursts(self) -> None:
        for partition, records in enumerate(self._records):
            payloads = []
            for number in range(len(records), len(records) + BURST):
                is_new = number % 2 == 0
                records.append(
                    FIRST_ORDER + number * PARTITIONS + partition if is_new else self._random.choice(records)
                )
                payloads.append(event(records[-1], 100 + number, op="c" if is_new else "u", client=str(number)))
            self._broker.produce(payloads, partition)

    def lengths(self) -> list[int]:
        return [len(records) for records in self._records]

    def rows_after(self, lengths: list[int]) -> Rows:
        prefixes = (records[:length] for records, length in zip(self._records, lengths, strict=True))
        return {order: str(number) for prefix in prefixes for number, order in enumerate(prefix)}


def lengths_shown(rows: Rows) -> list[int]:
    return [
        max((int(client) + 1 for order, client in rows.items() if order % PARTITIONS == partition), default=0)
        for partition in range(PARTITIONS)
    ]


def dump(view: str) -> list[dict[str, Any]]:
    return [json.loads(line) for line in viewkeeper("dump", "--data", "data", view).stdout.splitlines()]


class Follower:
    def __init__(self) -> None:
        self.rows: Rows = {}
        self.position = "now"

    def take(self, change: Event) -> None:
        self.position = change.id
        if change.name == "live":
            return
        before, after = change.data["before"], change.data["after"]
        assert self.rows.get(after["id"]) == (before and before["client"])
        self.rows[after["id"]] = after["client"]


def test_kills_under_load_take_nothing_back(broker: Broker, run_command: list[str], start: Start, store: str) -> None:
    broker.produce(snapshot({}, {}))
    orders, follower, chance = Orders(broker), Follower(), random.Random(2)
    for _ in range(KILLS):
        service = start(*run_command, "--store", store)
        service.wait_for_ok("/readyz")
        with Stream(service, f"{CHANGES}?from={follower.position}") as stream, ThreadPoolExecutor(1) as sender:
            follower.take(stream.next())
            wanted = (sum(orders.lengths()) + chance.randrange(2, 3 * BURST)) // 2
            sent = sender.submit(orders.send_bursts)
            while len(follower.rows) < wanted:
                follower.take(stream.next())
            assert service.metrics()["repeats_dropped_total"] == 0, "the offsets were behind the rows"
            time.sleep(chance.uniform(0, 0.02))
            service.stop(signal.SIGKILL)
            for change in rest_of(stream):
                follower.take(change)
            sent.result()
        rows = {row["id"]: row["client"] for row in dump("order_list") if row["id"] >= FIRST_ORDER}
        assert rows == orders.rows_after(lengths_shown(rows))
        assert sum(row["orders"] for row in dump("client_totals")) == len(rows) + 2
        assert all(int(client) <= int(rows[order]) for order, client in follower.rows.items())
    service = start(*run_command, "--store", store)
    with Stream(service, f"{CHANGES}?from={follower.position}") as stream:
        expected = orders.rows_after(orders.lengths())
        while follower.rows != expected:
            follower.take(stream.next())


def rest_of(stream: Stream) -> list[Event]:
    """The whole events that a killed server had sent."""
    events = []
    with suppress(AssertionError, ConnectionError, IncompleteRead):
        while True:
            events.append(stream.next())
    return events


def test_a_full_disk_stops_applying_but_not_reading(
    broker: Broker, run_command: list[str], start: Start, store: str
) -> None:
    broker.produce(snapshot({}, {}))
    service = start(*run_command, "--store", store)
    service.wait_for_ok("/readyz")
    resource.prlimit(service.popen.pid, resource.RLIMIT_FSIZE, (50_000, 50_000))
    broker.produce([event(3, 20, client="x" * 100_000)])
    stopped = eventually(lambda: service.get("/v1/views").json()["stopped"])
    assert "File too large" in json.dumps(stopped) and "free space" in json.dumps(stopped)
    assert service.get("/readyz").status == 503
    assert [row["id"] for row in service.get("/v1/views/order_list/rows").json()] == [1, 2]
    service.stop()
    viewkeeper(*run_command, "--store", store, "--until-caught-up")
    assert dumped_ids() == [1, 2, 3]
