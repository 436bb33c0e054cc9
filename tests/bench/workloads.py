"""What the seeded source databases have in common."""

import functools
import random
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

DAY_US = 86_400_000_000
START_US = 1_798_875_900_000_000

# Decimals are held unscaled, dates as days and timestamps as microseconds, so the model is exact.
Row = dict[str, Any]
Change = tuple[str, Row | None, Row | None]  # Table, before, after.
# A transaction with the id of the root row that it belongs to, if any. Its rows are valid until the next is made.
Transaction = tuple[int | None, list[Change]]


@functools.lru_cache(4096)
def iso_second(seconds: int) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat()[:19]


def iso(micros: int) -> str:
    return f"{iso_second(micros // 1_000_000)}.{micros % 1_000_000:06}Z"


def columns(declaration: str) -> dict[str, str]:
    """From "NAME:TYPE ...". A type is Kafka Connect's, or date, timestamptz, json or numeric(P,S)."""
    return dict(column.split(":") for column in declaration.split())


def precision_and_scale(kind: str) -> tuple[int, int]:
    precision, scale = kind.removeprefix("numeric(").removesuffix(")").split(",")
    return int(precision), int(scale)


class Workload:
    tables_sql: Path
    tables: dict[str, dict[str, str]]
    keys: dict[str, tuple[str, ...]]

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.now = START_US
        self.events = 0

    def pick(self, low: int, high: int) -> int:
        """As randint, which takes four times as long."""
        return low + int(self.random.random() * (high - low + 1))

    def transactions(self, events: int) -> Iterator[Transaction]:
        """Goes on until the transaction that brings the count of all changes to `events`."""
        while self.events < events:
            self.now += self.pick(100, 3000)
            root, changes = self.step()
            self.events += len(changes)
            if changes:
                yield root, changes

    def step(self) -> Transaction:
        raise NotImplementedError

    def rows(self, table: str) -> Iterator[tuple[int | None, Row]]:
        """The table as it is now, each row with its root's id."""
        raise NotImplementedError
