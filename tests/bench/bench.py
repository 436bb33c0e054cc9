"""What each part of the benchmark is given, and what it gives back."""

import argparse
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

from clients import Clients
from inputs import History, Inputs
from rig import STORES, Rig
from shop import Shop
from workloads import Workload

ACTIVE_ORDERS = 20_000
EVENTS_MIN = 3000  # With fewer, some views would be empty.
ROUNDS = 3

Figures = dict[str, float]


@dataclass
class Result:
    """One line of a table in the report. A part yields it only after checking the program's output."""

    table: str
    case: str
    program: str
    figures: Figures
    load_average: float = field(default_factory=lambda: os.getloadavg()[0])


Results = Iterator[Result]


def in_turns(loads: dict[str, Callable[[], Figures]], rounds: int) -> dict[str, Figures]:
    """The median of each figure, but the greatest RSS. With turns, a change in the machine's speed meets every load."""
    runs = [{name: load() for name, load in loads.items()} for _ in range(rounds)]
    return {
        name: {key: (max if key == "rss_mib" else median)(run[name][key] for run in runs) for key in runs[0][name]}
        for name in loads
    }


class Bench:
    def __init__(self, rig: Rig, options: argparse.Namespace) -> None:
        self.rig, self.inputs = rig, Inputs(rig, options.work / "inputs")
        self.size: float = options.size
        self.rounds = max(1, round(ROUNDS * min(self.size, 1)))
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
