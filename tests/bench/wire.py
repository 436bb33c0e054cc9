"""Turns a workload into the records that Debezium 3.7.1 would write for it."""

import base64
import io
import itertools
import random
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import fastavro
import orjson
from envelopes import avro_schema, connect_schema
from workloads import Change, Row, Transaction, Workload, iso

ROOT_TOPIC = "orders"
PARTITIONS = 4  # Of ROOT_TOPIC. The others have one, as Kafka's default is.
TRANSACTIONS_BETWEEN_CRASHES = 10_000

Headers = list[tuple[str, bytes]]
Record = tuple[str, bytes, bytes | None, Headers]  # The end of the topic's name, key, payload, headers.


@dataclass(frozen=True)
class Form:
    schema_blocks: bool = False
    avro: bool = False
    transaction_metadata: bool = False
    snapshot: bool = False  # The final rows instead of the changes.
    repeats: bool = False  # The connector keeps crashing, and sends everything twice.


def headers_of_run(run: int) -> Headers:
    context = {"connectorLogicalName": "shop", "taskId": "0", "connectorName": "postgresql"}
    context["runId"] = f"{0x01A2D55B + run:08x}-f1a3-71fe-8d6a-19d572c8e7c3"
    return [(f"__debezium.context.{name}", value.encode()) for name, value in context.items()]


def twos_complement(number: int) -> bytes:
    return number.to_bytes(number.bit_length() // 8 + 1, "big")


def in_base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


class Connector:
    """`events` counts the changes that it has sent, repeats too. Tombstones and markers are not events."""

    def __init__(self, workload: Workload, form: Form, after: int = 0) -> None:
        """Its positions lie beyond those of another connector's first `after` events."""
        self.workload, self.form = workload, form
        self.lsn, self.transaction = 26_818_344 + 1000 * after, 743 + after
        self.random = random.Random(self.lsn)
        self.events = self.run = 0
        self.headers = headers_of_run(self.run)
        self.conversions = {
            table: [(name, iso) for name, kind in kinds.items() if kind == "timestamptz"]
            + [(name, twos_complement) for name, kind in kinds.items() if kind.startswith("numeric")]
            for table, kinds in workload.tables.items()
        }
        schemas = {table: connect_schema(table, kinds) for table, kinds in workload.tables.items()}
        self.blocks = {table: orjson.dumps(schema) for table, schema in schemas.items()}
        self.registry = {number: avro_schema(schema) for number, schema in enumerate(schemas.values(), 1)}
        self.avro = {table: (n, fastavro.parse_schema(self.registry[n])) for n, table in enumerate(schemas, 1)}

    def records(self, events: int) -> Iterator[Record]:
        """Takes the workload on to `events` changes in all."""
        transactions = self.workload.transactions(events)
        if self.form.snapshot:
            return self.snapshot(transactions)
        return self.twice(transactions) if self.form.repeats else self.once(transactions)

    def once(self, transactions: Iterator[Transaction]) -> Iterator[Record]:
        for root, changes in transactions:
            yield from self.commit(root, changes)

    def twice(self, transactions: Iterator[Transaction]) -> Iterator[Record]:
        while unsaved := list(self.once(itertools.islice(transactions, TRANSACTIONS_BETWEEN_CRASHES))):
            yield from unsaved
            self.run += 1
            self.headers = headers_of_run(self.run)
            self.events += sum(payload is not None for _, _, payload, _ in unsaved)
            yield from ((*record[:3], self.headers) for record in unsaved)

    def snapshot(self, transactions: Iterator[Transaction]) -> Iterator[Record]:
        for _ in transactions:
            pass
        tables = list(self.workload.tables)
        for table in tables:
            rows = list(self.workload.rows(table))
            marks = {
                0: "first" if table == tables[0] else "first_in_data_collection",
                len(rows) - 1: "last" if table == tables[-1] else "last_in_data_collection",
            }
            for number, (root, row) in enumerate(rows):
                event = self.envelope((table, None, row), "null", self.workload.now * 1000 + self.events * 5000)
                event["op"], event["source"]["snapshot"] = "r", marks.get(number, "true")
                yield *self.address(root, table, row), self.serialize(table, event), self.headers

    def commit(self, root: int | None, changes: list[Change]) -> Iterator[Record]:
        self.transaction += 1
        previous, sent_ns, counts = f'"{self.lsn}"', self.workload.now * 1000, None
        if self.form.transaction_metadata:
            counts = Counter[str]()
            yield self.marker("BEGIN", None)
        for table, before, after in changes:
            topic, key = self.address(root, table, after or before)
            sent_ns += 50_000 + self.random.getrandbits(20)
            event = self.envelope((table, before, after), previous, sent_ns)
            if root is None and before:  # The default replica identity: no old row, and only the key of a deleted one.
                event["before"] = None if after else dict.fromkeys(before) | orjson.loads(key)
            if counts is not None:
                counts[table] += 1
                event["transaction"] = {
                    "id": f"{self.transaction}:{self.lsn}",
                    "total_order": counts.total(),
                    "data_collection_order": counts[table],
                }
            yield topic, key, self.serialize(table, event), self.headers
            if after is None:
                yield topic, key, None, self.headers
            self.lsn += 104 + 8 * self.random.getrandbits(5)
        if counts is not None:
            yield self.marker("END", counts)

    def marker(self, status: str, counts: Counter[str] | None) -> Record:
        identity = {"id": f"{self.transaction}:{self.lsn}"}
        tables = counts and [{"data_collection": f"public.{name}", "event_count": n} for name, n in counts.items()]
        payload = {"status": status, **identity, "event_count": counts and counts.total(), "data_collections": tables}
        return "transaction", orjson.dumps(identity), orjson.dumps(payload | {"ts_ms": self.workload.now // 1000}), []

    def address(self, root: int | None, table: str, row: Row) -> tuple[str, bytes]:
        if root is not None:
            return ROOT_TOPIC, b'{"order_id":%d}' % root
        return f"public.{table}", orjson.dumps({name: row[name] for name in self.workload.keys.get(table, ("id",))})

    def image(self, table: str, row: Row) -> Row:
        image = row.copy()
        for name, convert in self.conversions[table]:
            image[name] = convert(row[name])
        return image

    def envelope(self, change: Change, previous_commit: str, sent_ns: int) -> dict[str, Any]:
        (table, before, after), now = change, self.workload.now
        self.events += 1
        return {
            "before": before and self.image(table, before),
            "after": after and self.image(table, after),
            "source": {
                "version": "3.7.1.Final", "connector": "postgresql", "name": "shop", "ts_ms": now // 1000,
                "snapshot": "false", "db": "shop", "sequence": f'[{previous_commit},"{self.lsn}"]', "ts_us": now,
                "ts_ns": now * 1000, "schema": "public", "table": table, "txId": self.transaction, "lsn": self.lsn,
                "xmin": None, "origin": None, "origin_lsn": None,
            },
            "transaction": None, "op": "d" if not after else "u" if before else "c",
            "ts_ms": sent_ns // 1_000_000, "ts_us": sent_ns // 1000, "ts_ns": sent_ns,
        }  # fmt: skip

    def serialize(self, table: str, event: dict[str, Any]) -> bytes:
        if self.form.avro:
            number, schema = self.avro[table]
            body = io.BytesIO()
            fastavro.schemaless_writer(body, schema, event)
            return b"\0" + number.to_bytes(4, "big") + body.getvalue()
        payload = orjson.dumps(event, default=in_base64)
        return b'{"schema":%b,"payload":%b}' % (self.blocks[table], payload) if self.form.schema_blocks else payload
