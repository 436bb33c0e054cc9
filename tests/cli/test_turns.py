"""More orders are active than the cache holds, so the partitions take turns."""

import signal
from collections.abc import Callable, Iterator

import pytest
from harness import TOPIC, Service, eventually, viewkeeper
from mock_cluster import BROKERS, MockCluster
from order_log import OrderLog

FLAGS = ["--memory", "16MiB", "--log-level", "debug"]
RESTING = "resting at topic"


@pytest.fixture(scope="module")
def cluster() -> Iterator[MockCluster]:
    cluster = MockCluster()
    cluster.create_topic(TOPIC)
    yield cluster
    cluster.close()


@pytest.fixture(scope="module")
def log(cluster: MockCluster) -> OrderLog:
    settings = {"compression.type": "lz4", "batch.num.messages": "500"}
    log = OrderLog(cluster.address, TOPIC, len(BROKERS), **settings).begin()
    log.write(90_000, client_bytes=400, active=range(1_000_000, 1_005_000))
    return log


def test_a_kill_in_a_turn_loses_nothing(log: OrderLog, start: Callable[..., Service], store: str) -> None:
    service = start(*log.command(store), *FLAGS)
    service.wait_for(RESTING)
    service.stop(signal.SIGKILL)
    assert RESTING in viewkeeper(*log.command(store), *FLAGS, "--until-caught-up").stderr
    log.assert_matches(log.ends())


def test_a_turn_whose_broker_is_down_is_passed_over(
    cluster: MockCluster, log: OrderLog, start: Callable[..., Service]
) -> None:
    service = start(*log.command("sqlite"), *FLAGS)
    service.wait_for(RESTING)
    cluster.set_up(False, BROKERS[1])

    def has_read_last_partition() -> bool:
        return service.get("/v1/views").json()["partitions"][2]["next_offset"] == log.ends()[2]

    try:
        eventually(has_read_last_partition)
    finally:
        cluster.set_up(True, BROKERS[1])
    log.assert_caught_up(service)


def test_with_enough_memory_no_partition_rests(log: OrderLog) -> None:
    assert RESTING not in viewkeeper(*log.command("rocksdb"), "--log-level", "debug", "--until-caught-up").stderr
    log.assert_matches(log.ends())
