import contextlib
from dataclasses import dataclass
from pathlib import Path

import pytest

pytest.register_assert_rewrite("local_stack", "program", "shard_group", "traffic")

from local_stack import LOGISTICS, Database, Stack, wait_for_idle_slots, wait_until  # noqa: E402
from program import Service, viewkeeper  # noqa: E402
from traffic import seed  # noqa: E402


@pytest.fixture(scope="session")
def stack():
    with Stack() as running:
        yield running


@pytest.fixture
def database(stack):
    with stack.database() as empty:
        yield empty


@pytest.fixture
def logistics(database):
    """The example's tables with some rows, and no triggers yet."""
    database.psql((LOGISTICS / "tables.sql").read_text())
    seed(database, 1, 50)
    return database


@pytest.fixture
def prepared(logistics):
    """With the triggers too, and the views as PostgreSQL's own."""
    logistics.psql(viewkeeper("source", "sql", "--root", "orders", "--source", logistics.url).stdout)
    logistics.psql((LOGISTICS / "views.sql").read_text())
    return logistics


@dataclass
class Shop:
    """The example's database, followed by Debezium with the triggers and settings that viewkeeper printed."""

    stack: Stack
    database: Database
    connector: Path

    @property
    def kafka_flags(self):
        return ["--brokers", self.stack.brokers, "--topics", r"^shop\."]

    def start_connector(self, partitions):
        flags = ["--root", "orders", "--source", self.database.url, "--partitions", partitions]
        self.connector.write_text(viewkeeper("source", "connector", *flags, "--format", "properties").stdout)
        self.stack.run("--connector", self.connector, "start", "kafka", "connect")
        # Debezium writes its first heartbeat before it streams.
        admin = self.stack.kafka_admin()
        wait_until(lambda: "shop.transaction" in admin.list_topics(timeout=60).topics, "Debezium streams")
        self.wait_for_heartbeat()

    @contextlib.contextmanager
    def unpublished(self):
        """What is written in the block never reaches Kafka."""
        self.database.execute("ALTER PUBLICATION viewkeeper_orders SET (publish = '')")
        try:
            yield
        finally:
            self.database.execute(
                "ALTER PUBLICATION viewkeeper_orders SET (publish = 'insert, update, delete, truncate')"
            )

    def wait_for_heartbeat(self):
        latest = "SELECT max(beat_at) FROM viewkeeper_heartbeat"
        before = self.database.value(latest)
        wait_until(lambda: self.database.value(latest) != before, "Debezium writes a heartbeat")


@pytest.fixture(scope="session")
def shop(stack, tmp_path_factory):
    with stack.database() as database:
        database.psql((LOGISTICS / "tables.sql").read_text() + (LOGISTICS / "views.sql").read_text())
        seed(database, 1, 200)
        database.psql(viewkeeper("source", "sql", "--root", "orders", "--schema", LOGISTICS).stdout)
        shop = Shop(stack, database, tmp_path_factory.mktemp("shop") / "connector.properties")
        shop.start_connector(partitions=3)
        yield shop
        stack.run("kill", "connect")
        wait_for_idle_slots(database)


@pytest.fixture
def serve(shop, tmp_path):
    """Starts services that follow the shop, and ends them after the test."""
    services = []

    def start(store, kafka_flags=None):
        services.append(
            Service(tmp_path / store, "--schema", LOGISTICS, "--store", store, *(kafka_flags or shop.kafka_flags))
        )
        return services[-1]

    yield start
    for service in services:
        service.kill()
