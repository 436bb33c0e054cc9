"""What each part of the benchmark is given, and what it gives back."""

import argparse
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from clients import Clients
from inputs import History, Inputs
from rig import STORES, Rig
from shop import Shop
from workloads import Workload

ACTIVE_ORDERS = 20_000
EVENTS_MIN = 3000  # With fewer, some views would be empty.


@dataclass
class Result:
    """One line of a table in the report. A part yields it only after checking the program's output."""

    table: str
    case: str
    program: str
    figures: dict[str, float]
    load_average: float = field(default_factory=lambda: os.getloadavg()[0])


Results = Iterator[Result]


class Bench:
    def __init__(self, rig: Rig, options: argparse.Namespace) -> None:
        self.rig, self.inputs = rig, Inputs(rig, options.work / "inputs")
        self.size: float = options.size
        self.seed: int = options.seed
        self.given_seconds: int | None = options.seconds
        self.clients = Clients(options.clients, options.threads)
        self.programs: list[str] = options.programs
        self.stores = {store: title for store, title in STORES.items() if store in self.programs}
        self.kept: dict[object, Path] = {}  # Data folders that one part leaves for another.

    def history(self, events: int, kind: type[Workload] = Shop, active: int = ACTIVE_ORDERS) -> History:
        """`events` is the length at the large size."""
        events = max(round(events * self.size), EVENTS_MIN)
        return History(kind, self.seed, events, min(active, events // 10))

    def seconds(self, at_large_size: int) -> int:
        return self.given_seconds or max(1, round(at_large_size * min(self.size, 1)))
