"""Other connectors, converters and transforms, each the real one, and each killed so that it repeats itself."""

import json
import shlex
import subprocess
from decimal import Decimal

import pytest
from local_stack import Stack, wait_for_idle_slots, wait_until
from program import Service, assert_views_equal, viewkeeper

pytestmark = pytest.mark.formats

JSON = "org.apache.kafka.connect.json.JsonConverter"
NO_BLOCKS = {
    f"{part}.converter{key}": value
    for part in ("key", "value")
    for key, value in (("", JSON), (".schemas.enable", "false"))
}

ITEMS = """
CREATE TYPE mood AS ENUM ('sad', 'glad');
CREATE TABLE items (
  id integer PRIMARY KEY, n integer NOT NULL, price numeric(12,2), free numeric, whole numeric(9,0), ratio real,
  day date, clock time(3), moment timestamp, instant timestamptz, span interval, blob bytea, doc jsonb, mood mood,
  tags text[], flag boolean);
CREATE MATERIALIZED VIEW copied AS SELECT * FROM items;
"""


@pytest.fixture(scope="module")
def stack():
    """Not the shared one, whose Connect follows the shop."""
    with Stack() as running:
        running.run("start", "kafka")
        yield running


class Pipeline:
    """One connector, and a viewkeeper that follows its topics."""

    def __init__(self, stack, folder):
        self.stack = stack
        self.folder = folder
        self.connector = folder / "connector.properties"
        self.data = folder / "data"
        self.service = None

    def start(self, name, settings, schema, *flags, topics=None):
        settings = {"name": name, "topic.prefix": name, "database.hostname": "127.0.0.1", **settings}
        settings["database.password"] = "${env:SOURCE_PASSWORD}"
        self.connector.write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
        (self.folder / "schema.sql").write_text(schema)
        self.stack.run("--connector", self.connector, "start", "connect")
        kafka = ["--brokers", self.stack.brokers, "--topics", topics or rf"^{name}(\.|$)"]
        self.service = Service(self.data, "--schema", self.folder / "schema.sql", *kafka, *flags)

    def start_on_postgres(self, database, name, settings, schema, *flags, topics=None):
        address, _, database_name = database.url.rpartition("/")
        source = {
            "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
            "database.port": address.rpartition(":")[2],
            "database.user": "postgres",
            "database.dbname": database_name,
            "plugin.name": "pgoutput",
            "slot.name": name,
            "lsn.flush.mode": "manual",  # The slot keeps all that may be sent again.
        }
        self.start(name, source | settings, schema, *flags, topics=topics)

    def rows(self, view):
        log = self.service.log.read_text()
        assert "applying has stopped" not in log, log
        lines = viewkeeper("dump", "--data", self.data, view, status=None).stdout.splitlines()
        return [json.loads(line, parse_float=Decimal) for line in lines]

    def wait_for(self, view, condition):
        wait_until(lambda: any(map(condition, self.rows(view))), f"a row reaches {view}; see {self.service.log}")

    def remember_position(self):
        """Connect stores its position when it stops."""
        self.stack.run("stop", "connect")
        self.position = (self.stack.folder / "connect.offsets").read_bytes()
        self.stack.run("start", "connect")

    def repeat(self):
        """As if Connect had been killed before it stored any later position. viewkeeper is killed too."""
        self.stack.run("kill", "connect")
        (self.stack.folder / "connect.offsets").write_bytes(self.position)
        self.service.kill()
        self.stack.run("start", "connect")
        self.service.start()

    def assert_repeats_were_dropped(self):
        wait_until(lambda: self.service.metric("viewkeeper_repeats_dropped_total"), "repeats are counted")


@pytest.fixture
def pipeline(stack, database, tmp_path):
    running = Pipeline(stack, tmp_path)
    yield running
    if running.service:
        running.service.kill()
    stack.run("kill", "connect")
    wait_for_idle_slots(database)


def add_items(database, first, last):
    database.execute(f"""
        INSERT INTO items SELECT i, 0, i * -1.25, i + 0.5, 1234, i / 4.0, date '2027-01-01' + i, '12:00:01.5',
          CASE WHEN i % 5 = 0 THEN 'infinity' ELSE timestamp '1969-12-31 23:59:59.123456' END,
          '2027-01-02 03:04:05.1+02', '3 days 04:05:06.5', '\\x00fffb', jsonb_build_object('é', i), 'glad',
          ARRAY['a', NULL], i % 2 = 0
        FROM generate_series({first}, {last}) i""")


def change_items_and_repeat(pipeline, database, in_between=lambda: None):
    pipeline.wait_for("copied", lambda row: row["id"] == 10)
    database.execute("UPDATE items SET n = 1 WHERE id = 1")
    pipeline.wait_for("copied", lambda row: row["n"] == 1)
    pipeline.remember_position()
    for _ in range(3):
        database.execute("UPDATE items SET n = n + 2")
    database.execute("DELETE FROM items WHERE id = 2; UPDATE items SET id = 30 WHERE id = 3")
    in_between()
    add_items(database, 11, 12)
    pipeline.wait_for("copied", lambda row: row["id"] == 12)
    pipeline.repeat()
    add_items(database, 13, 13)
    pipeline.wait_for("copied", lambda row: row["id"] == 13)
    pipeline.assert_repeats_were_dropped()
    assert_views_equal(database, pipeline.data)
    wait_until(lambda: pipeline.service.get("/readyz")[0] == 200, "the service is ready")


def test_avro_through_apicurio(stack, database, pipeline):
    stack.run("start", "registry")
    registry = stack.env["STACK_REGISTRY"]
    converter = {
        "": "io.apicurio.registry.utils.converter.AvroConverter",
        ".apicurio.registry.url": f"{registry}/apis/registry/v2",
        ".apicurio.registry.auto-register": "true",
        ".apicurio.registry.as-confluent": "true",
        ".apicurio.registry.use-id": "contentId",
        ".apicurio.registry.headers.enabled": "false",
    }
    settings = {f"{part}.converter{key}": value for part in ("key", "value") for key, value in converter.items()}
    database.psql(ITEMS)
    add_items(database, 1, 10)
    flags = ["--registry", f"{registry}/apis/ccompat/v6"]
    pipeline.start_on_postgres(database, "avro", settings, ITEMS, *flags)
    change_items_and_repeat(pipeline, database, lambda: database.execute("ALTER TABLE items ADD unread text"))

    stack.run("kill", "registry")
    pipeline.service.kill()
    pipeline.service.start()
    database.execute("UPDATE items SET n = 99 WHERE id = 1")
    pipeline.wait_for("copied", lambda row: row["n"] == 99)


def test_flattened_events_in_other_modes(database, pipeline):
    settings = NO_BLOCKS | {
        "transforms": "unwrap",
        "transforms.unwrap.type": "io.debezium.transforms.ExtractNewRecordState",
        "transforms.unwrap.add.headers": "op,snapshot,lsn,txId,sequence,source.ts_us:at",
        "decimal.handling.mode": "double",
        "time.precision.mode": "structured",
        "binary.handling.mode": "base64-url-safe",
    }
    database.psql(ITEMS)
    add_items(database, 1, 10)
    pipeline.start_on_postgres(database, "flat", settings, ITEMS, "--connector", pipeline.connector)
    change_items_and_repeat(pipeline, database)


def test_the_outbox_router(database, pipeline):
    schema = """
    CREATE TABLE outbox (id uuid PRIMARY KEY, aggregatetype text, aggregateid text, type text, payload jsonb);
    CREATE MATERIALIZED VIEW totals AS
    SELECT aggregatetype, aggregateid, type, count(*) AS events, sum((payload ->> 'amount')::numeric) AS amount
    FROM outbox GROUP BY 1, 2, 3;
    """
    settings = {
        "transforms": "outbox",
        "transforms.outbox.type": "io.debezium.transforms.outbox.EventRouter",
        "transforms.outbox.table.fields.additional.placement": "type:header:eventType",
    }

    def write(kind):
        database.execute(f"""
            INSERT INTO outbox SELECT gen_random_uuid(), (ARRAY['Order', 'Client'])[i % 2 + 1], i % 3, '{kind}',
              jsonb_build_object('amount', i * 1.50) FROM generate_series(1, 12) i""")

    def wait_for(kind):
        wait_until(lambda: sum(row["events"] for row in pipeline.rows("totals") if row["type"] == kind) == 12, kind)

    database.psql(schema)
    write("Placed")
    flags = ["--connector", pipeline.connector]
    pipeline.start_on_postgres(database, "events", settings, schema, *flags, topics=r"^outbox\.event\.")
    wait_for("Placed")
    write("Packed")
    wait_for("Packed")
    pipeline.remember_position()
    write("Paid")
    write("Shipped")
    wait_for("Shipped")
    pipeline.repeat()
    write("Delivered")
    wait_for("Delivered")
    pipeline.assert_repeats_were_dropped()
    assert_views_equal(database, pipeline.data)
    wait_until(lambda: pipeline.service.get("/readyz")[0] == 200, "the service is ready")


# Each column's type in MySQL, its value there, its declared type, and its value in a view.
MYSQL_COLUMNS = {
    "flag": ("BOOLEAN", "true", "boolean", True),
    "small": ("INT UNSIGNED", "4294967295", "bigint", 2**32 - 1),
    "huge": ("BIGINT UNSIGNED", "18446744073709551615", "numeric(20,0)", 2**64 - 1),
    "price": ("DECIMAL(12,2)", "-1.50", "numeric(12,2)", Decimal("-1.50")),
    "ratio": ("FLOAT", "1.1", "real", Decimal("1.1")),
    "bits": ("BIT(10)", "513", "integer", 513),
    "born": ("YEAR", "2027", "smallint", 2027),
    "day": ("DATE", "'2027-01-02'", "date", "2027-01-02"),
    "span": ("TIME", "'-30:00:01'", "interval", "-30:00:01"),
    "moment": ("DATETIME", "'2027-01-02 03:04:05'", "timestamp(0)", "2027-01-02T03:04:05"),
    "instant": ("TIMESTAMP(3)", "'2027-01-02 03:04:05.6'", "timestamptz", "2027-01-02T03:04:05.6+00:00"),
    "mood": ("ENUM('sad', 'glad')", "'glad'", "text", "glad"),
    "moods": ("SET('sad', 'glad')", "'sad,glad'", "text", "sad,glad"),
    "doc": ("JSON", """'{"a": [1]}'""", "jsonb", {"a": [1]}),
    "bytes": ("BLOB", "x'00ff'", "bytea", "\\x00ff"),
}


def test_mysql(stack, pipeline):
    def mysql(script):
        command = [*shlex.split(stack.env["STACK_MYSQL"]), "--skip-column-names"]
        return subprocess.run(command, input=script, stdout=subprocess.PIPE, text=True, timeout=120, check=True).stdout

    def columns(part):
        return ", ".join(f"{name} {column[part]}" for name, column in MYSQL_COLUMNS.items())

    def add(*ids):
        values = ", ".join(column[1] for column in MYSQL_COLUMNS.values())
        return "INSERT INTO stock.Items VALUES " + ", ".join(f"({n}, 0, {values})" for n in ids) + ";"

    stack.run("start", "mysql")
    mysql(f"CREATE DATABASE stock; CREATE TABLE stock.Items (Id INT PRIMARY KEY, n INT, {columns(0)}); {add(1, 2, 3)}")
    settings = {
        "connector.class": "io.debezium.connector.mysql.MySqlConnector",
        "database.port": stack.env["STACK_MYSQL_PORT"],
        "database.user": "root",
        "database.server.id": 5400,
        "database.include.list": "stock",
        "provide.transaction.metadata": "true",
        "schema.history.internal": "io.debezium.storage.file.history.FileSchemaHistory",
        "schema.history.internal.file.filename": pipeline.folder / "history",
    }
    schema = f"""
    CREATE TABLE items (id integer PRIMARY KEY, n integer, {columns(2)});
    CREATE MATERIALIZED VIEW copied AS SELECT * FROM items;
    """
    pipeline.start("mysql", settings, schema)
    pipeline.wait_for("copied", lambda row: row["id"] == 3)
    mysql(add(4))
    pipeline.wait_for("copied", lambda row: row["id"] == 4)
    pipeline.remember_position()
    mysql(f"""
        USE stock; {add(*range(5, 40))} UPDATE Items SET n = n + 1; FLUSH BINARY LOGS;
        SET SESSION binlog_transaction_compression = ON;
        BEGIN; UPDATE Items SET n = n + 10; UPDATE Items SET n = 77 WHERE Id = 30;
        DELETE FROM Items WHERE Id = 31; COMMIT;
        SET SESSION binlog_transaction_compression = OFF;
        CREATE TABLE other (id INT PRIMARY KEY); UPDATE Items SET Id = 50 WHERE Id = 2; {add(60)}""")
    pipeline.wait_for("copied", lambda row: row["id"] == 60)
    pipeline.repeat()
    mysql(add(61))
    pipeline.wait_for("copied", lambda row: row["id"] == 61)
    pipeline.assert_repeats_were_dropped()

    values = {name: column[3] for name, column in MYSQL_COLUMNS.items()}
    pairs = map(str.split, mysql("SELECT Id, n FROM stock.Items ORDER BY Id").splitlines())
    assert pipeline.rows("copied") == [{"id": int(key), "n": int(n), **values} for key, n in pairs]
    wait_until(lambda: pipeline.service.get("/readyz")[0] == 200, "the service is ready")
