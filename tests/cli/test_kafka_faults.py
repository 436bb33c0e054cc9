"""Faults of a mock cluster. After each, the store equals the model at its own offsets.

VIEWKEEPER_KAFKA_FAULT_SECONDS is the length of the mixed run, and VIEWKEEPER_SEED its seed.
"""

import os
import random
import signal
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import pytest
from harness import TOPIC, Service, eventually
from mock_cluster import BROKERS, FETCH, LIST_OFFSETS, MockCluster
from order_log import OrderLog

NOT_LEADER, TIMED_OUT, STORAGE_ERROR, DISCONNECT = 6, 7, 56, -195


@dataclass
class Scene:
    cluster: MockCluster
    log: OrderLog
    start: Callable[[], Service]
    service: Service
    dice: random.Random

    def await_outage(self) -> None:
        eventually(lambda: self.service.get("/v1/views").json()["state"] == "kafka_down")
        assert self.service.get("/v1/views/order_list/rows").status == 200


@pytest.fixture
def scene(start: Callable[..., Service], store: str) -> Iterator[Scene]:
    seed = int(os.environ.get("VIEWKEEPER_SEED", "1"))
    cluster = MockCluster()
    cluster.create_topic(TOPIC)
    log = OrderLog(cluster.address, TOPIC, len(BROKERS), seed).begin()
    log.write(30)
    command = log.command(store)
    scene = Scene(cluster, log, lambda: start(*command), start(*command), random.Random(seed))
    log.assert_caught_up(scene.service)
    yield scene
    scene.service.stop(signal.SIGKILL)
    cluster.close()


def all_brokers_down(scene: Scene) -> None:
    scene.log.write(50)
    scene.cluster.set_up(False, *BROKERS)
    scene.await_outage()
    scene.cluster.set_up(True, *BROKERS)


def leader_lost(scene: Scene) -> None:
    lost, *others = scene.dice.sample(BROKERS, 3)
    scene.cluster.set_up(False, lost)
    scene.cluster.lead(TOPIC, scene.dice.choices(others, k=3))
    scene.log.write(50)
    scene.log.assert_caught_up(scene.service)
    scene.cluster.set_up(True, lost)


def leaders_move(scene: Scene) -> None:
    for _ in range(3):
        scene.cluster.lead(TOPIC, scene.dice.sample(BROKERS, 3))
        scene.log.write(20)


def slow_broker(scene: Scene) -> None:
    slow = scene.dice.choice(BROKERS)
    scene.cluster.delay(600, slow)
    scene.log.write(50)
    scene.log.assert_caught_up(scene.service)
    scene.cluster.delay(0, slow)


def requests_fail(scene: Scene) -> None:
    for request in (FETCH, LIST_OFFSETS):
        scene.cluster.fail_next(request, scene.dice.sample([NOT_LEADER, TIMED_OUT, STORAGE_ERROR, DISCONNECT], 4))


def restart_during_an_outage(scene: Scene) -> None:
    scene.log.write(50)
    scene.service.stop(signal.SIGKILL)
    scene.cluster.set_up(False, *BROKERS)
    scene.service = scene.start()
    assert scene.service.get("/v1/views/order_list/rows").status == 200
    scene.cluster.set_up(True, *BROKERS)


def frozen_process(scene: Scene) -> None:
    """For long enough that it checks its places again."""
    scene.log.write(50)
    scene.service.popen.send_signal(signal.SIGSTOP)
    scene.log.write(50)
    time.sleep(5.2)
    scene.service.popen.send_signal(signal.SIGCONT)


FAULTS = [all_brokers_down, leader_lost, leaders_move, slow_broker, requests_fail, restart_during_an_outage]


@pytest.mark.parametrize(("fault", "store"), list(zip(FAULTS, ["rocksdb", "sqlite"] * 3, strict=True)))
def test_it_recovers(scene: Scene, fault: Callable[[Scene], None]) -> None:
    fault(scene)
    scene.log.write(50)
    scene.log.assert_caught_up(scene.service)


def test_a_log_that_was_trimmed_past_the_store_stops_it(scene: Scene) -> None:
    assert scene.service.stop() == 0
    ends = scene.log.ends()
    for _ in range(20):
        scene.log.write(6, client_bytes=200_000)
    scene.service = scene.start()
    assert scene.log.assert_stopped(scene.service, "Kafka no longer has this offset") == ends


def test_faults_in_a_mix(scene: Scene) -> None:
    seconds = float(os.environ.get("VIEWKEEPER_KAFKA_FAULT_SECONDS", "3"))
    faults = [*FAULTS, frozen_process] if seconds > 30 else FAULTS
    deadline = time.monotonic() + seconds / 2  # Each store has half.
    while time.monotonic() < deadline:
        for fault in scene.dice.sample(faults, 2):
            print(fault.__name__)
            fault(scene)
            scene.log.write(20)
        scene.log.assert_caught_up(scene.service)
