import signal
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest
from harness import SCHEMA, TOPIC, Broker, Service


@pytest.fixture(autouse=True)
def project(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    """Each test runs in a folder of its own that holds schema.sql."""
    (tmp_path / "schema.sql").write_text(SCHEMA)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=["rocksdb", "sqlite"])
def store(request: pytest.FixtureRequest) -> str:
    return str(request.param)


@pytest.fixture
def broker(tmp_path: Path) -> Iterator[Broker]:
    broker = Broker(tmp_path / "broker.log")
    yield broker
    broker.stop(signal.SIGKILL)


@pytest.fixture
def run_command(broker: Broker) -> list[str]:
    return ["run", "--schema", "schema.sql", "--data", "data", "--brokers", broker.address, "--topics", TOPIC]


@pytest.fixture
def start(tmp_path: Path) -> Iterator[Callable[..., Service]]:
    services: list[Service] = []

    def start_service(*arguments: str) -> Service:
        services.append(Service(list(arguments), tmp_path / f"service-{len(services)}.log"))
        return services[-1]

    yield start_service
    for service in services:
        service.stop(signal.SIGKILL)
