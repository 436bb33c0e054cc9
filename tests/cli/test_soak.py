"""Steady writes, reads and followers for VIEWKEEPER_SOAK_SECONDS. Only tests/long runs it."""

import os
import random
import re
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import pytest
from harness import Broker, Service, event, eventually, snapshot
from test_feed import CHANGES, Stream

SECONDS = int(os.environ.get("VIEWKEEPER_SOAK_SECONDS", "0"))
ORDERS = 10_000
BURST = 500
ROUND_SECONDS = 0.25
DESCRIPTORS_SPARE = 12  # RocksDB's tables come and go between compactions.


def sample(service: Service) -> dict[str, float]:
    process = Path(f"/proc/{service.popen.pid}")
    memory = re.search(r"RssAnon:\s*(\d+)", (process / "status").read_text())
    assert memory
    return {"memory": int(memory[1]), "descriptors": len(list((process / "fd").iterdir()))}


@pytest.mark.skipif(SECONDS == 0, reason="set VIEWKEEPER_SOAK_SECONDS")
def test_memory_descriptors_and_lag_stay_flat(
    broker: Broker, run_command: list[str], start: Callable[..., Service], store: str
) -> None:
    broker.produce(snapshot({}, {}))
    service = start(*run_command, "--store", store, "--memory", "32MiB", "--feed-time", "10s")
    service.wait_for_ok("/readyz")
    chance = random.Random(1)
    samples = []
    sent = 2
    end = time.monotonic() + SECONDS
    while time.monotonic() < end:
        partition = len(samples) % 4
        orders = [chance.randrange(partition, ORDERS, 4) for _ in range(BURST)]
        with Stream(service, f"{CHANGES}?from=now"):
            changes = [event(order, 100 + sent + n, op="u", client=str(n)) for n, order in enumerate(orders)]
            broker.produce(changes, partition)
            sent += BURST
            assert service.get("/v1/views/order_list/rows?limit=100").status == 200
            time.sleep(ROUND_SECONDS)
        samples.append({**sample(service), "lag": sent - service.metrics()["events_applied_total"]})
    eventually(lambda: service.metrics()["events_applied_total"] == sent)

    third = len(samples) // 3  # The first is the warm-up.
    early, late = (
        {name: median(s[name] for s in part) for name in samples[0]}
        for part in (samples[third:-third], samples[-third:])
    )
    print(f"{sent} events; middle third: {early}; last third: {late}")
    assert late["memory"] < early["memory"] * 1.05
    assert late["descriptors"] <= early["descriptors"] + DESCRIPTORS_SPARE
    assert late["lag"] <= early["lag"] + 4 * BURST
