"""Random changes of the shop's orders in Kafka, and what the views must hold at any offsets."""

import json
import random
import time
from typing import Any

from confluent_kafka import Producer
from harness import PATIENCE_SECONDS, Service, event, eventually, snapshot, viewkeeper

Offsets = dict[int, int]


class OrderLog:
    """Every other change makes an order that is never touched again, so that no lost stretch goes unnoticed."""

    def __init__(self, brokers: str, topic: str, partitions: int, seed: int = 1, **settings: str) -> None:
        self.brokers, self.topic, self.partitions = brokers, topic, partitions
        self._random = random.Random(seed)
        self._producer = Producer({"bootstrap.servers": brokers, "enable.idempotence": True, "log_level": 0} | settings)
        self._lsn = 100
        self._sent: list[tuple[int, int, int, int, dict[str, Any] | None]] = []
        self._committed = 0
        self.is_transactional = "transactional.id" in settings
        if self.is_transactional:
            self._producer.init_transactions(PATIENCE_SECONDS)

    def command(self, store: str, data: str = "data") -> list[str]:
        place = ["--brokers", self.brokers, "--topics", self.topic]
        return ["run", "--schema", "schema.sql", "--store", store, "--data", data, *place]

    def _send(self, payload: str, partition: int | None = None) -> None:
        change = json.loads(payload)
        order, lsn = change["after"]["id"], change["source"]["lsn"]
        now_us = time.time_ns() // 1000
        change["source"] |= {"ts_us": now_us, "ts_ms": now_us // 1000}
        change |= {"ts_ms": now_us // 1000, "ts_ns": now_us * 1000}
        if change["op"] == "d":
            change |= {"before": change["after"], "after": None}

        def note(error: Any, message: Any) -> None:
            assert error is None, error
            self._sent.append((lsn, message.partition(), message.offset(), order, change["after"]))

        place = order % self.partitions if partition is None else partition
        self._producer.produce(self.topic, json.dumps(change), str(order), place, on_delivery=note)

    def _flush(self) -> None:
        assert self._producer.flush(PATIENCE_SECONDS) == 0

    def begin(self) -> "OrderLog":
        """Writes a finished snapshot."""
        self.open_transaction()
        for payload in snapshot({}, {}):
            self._send(payload, 0)
        self.end_transaction()
        return self

    def write(self, count: int, client_bytes: int = 1, active: range = range(1, 20)) -> None:
        for _ in range(count):
            self._lsn += 1
            columns = {"client": self._random.choice("abc") * client_bytes, "status": f"S{self._lsn % 7}"}
            if self._lsn % 2 == 0:
                self._send(event(self._lsn, self._lsn, **columns))
            else:
                self._send(event(self._random.choice(active), self._lsn, op=self._random.choice("uuud"), **columns))
        self._flush()

    def widen(self, partitions: int) -> None:
        """After partitions were added. Orders move to other partitions, as they do under Kafka's partitioner."""
        eventually(lambda: len(self._producer.list_topics(self.topic, 60).topics[self.topic].partitions) == partitions)
        self.partitions = partitions

    def open_transaction(self) -> None:
        self._committed = len(self._sent)
        if self.is_transactional:
            self._producer.begin_transaction()

    def end_transaction(self, commit: bool = True) -> None:
        self._flush()
        if self.is_transactional and commit:
            self._producer.commit_transaction(PATIENCE_SECONDS)
        elif self.is_transactional:
            self._producer.abort_transaction(PATIENCE_SECONDS)
            del self._sent[self._committed :]

    def ends(self) -> Offsets:
        return {partition: offset + 1 for _, partition, offset, _, _ in sorted(self._sent, key=lambda it: it[2])}

    def assert_matches(self, offsets: Offsets, data: str = "data") -> None:
        latest = {
            order: row
            for _, partition, offset, order, row in sorted(self._sent, key=lambda it: it[0])
            if offset < offsets.get(partition, 0)
        }
        rows = [row for _, row in sorted(latest.items()) if row]
        assert rows
        assert dump("order_list", data) == [{name: row[name] for name in ("id", "client", "status")} for row in rows]
        groups = [(row["client"], row["status"]) for row in rows]
        totals = {(row["client"], row["status"]): row["orders"] for row in dump("client_totals", data)}
        assert totals == {group: groups.count(group) for group in set(groups)}

    def assert_caught_up(self, service: Service, data: str = "data") -> None:
        def has_all() -> bool:
            status = service.get("/v1/views").json()
            assert status["stopped"] is None, status["stopped"]
            offsets = offsets_of(status)
            return status["ready"] and all(offsets.get(partition, 0) >= end for partition, end in self.ends().items())

        eventually(has_all)
        self.assert_matches(self.ends(), data)

    def assert_stopped(self, service: Service, cause: str, data: str = "data") -> Offsets:
        """The store equals the model at its own offsets, and is still read."""
        fault = eventually(lambda: service.get("/v1/views").json()["stopped"])
        assert cause in fault["cause"] and f"topic {self.topic} partition" in fault["place"], fault
        assert service.get("/readyz").status == 503
        assert service.get("/v1/views/order_list/rows").status == 200
        offsets = eventually(lambda: offsets_of(service.get("/v1/views").json()))
        self.assert_matches(offsets, data)
        return offsets


def offsets_of(status: dict[str, Any]) -> Offsets:
    return {it["partition"]: it["next_offset"] for it in status["partitions"]}


def dump(view: str, data: str) -> list[Any]:
    return [json.loads(line) for line in viewkeeper("dump", "--data", data, view).stdout.splitlines()]
