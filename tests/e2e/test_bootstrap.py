"""`bootstrap`, on a real PostgreSQL and Kafka."""

import signal
import subprocess

import pytest
from local_stack import LOGISTICS, Stack, wait_until
from program import STORES, assert_views_equal, bootstrap_flags, command, viewkeeper
from traffic import Traffic, seed

TYPES = """
CREATE TYPE mood AS ENUM ('sad', 'glad');
CREATE DOMAIN price AS numeric(8,2);
CREATE TABLE things (
  id uuid PRIMARY KEY, yes boolean, small smallint, big bigint, single real, twice float8, free numeric, cost price,
  hundreds numeric(5,-2), padded char(4), short varchar(9), bytes bytea, day date, clock time, naive timestamp(3),
  zoned timestamptz, span interval, loose json, packed jsonb, host inet, feeling mood, numbers int[], words text[]);
CREATE MATERIALIZED VIEW every_thing AS SELECT * FROM things;
"""
THINGS = r"""
INSERT INTO things VALUES
  (gen_random_uuid(), true, -32768, 9223372036854775807, 0.1, 1e300, 1, 12.5, 1200, 'é', 'a\b', '\x00ff',
   '0044-03-15 BC', '24:00', '1999-12-31 23:59:59.999', '2030-01-01 00:00:00.000001+03', '1 mon -2 days 03:04:05.6',
   '{"b": 1,  "a": 2}', '{"a": [1.50, null]}', '10.0.0.1', 'glad', '{1,NULL,-3}', '{"a b","\"",""}'),
  (gen_random_uuid(), false, 0, -1, 'NaN', '-Infinity', 1, -0.01, 0, '', '', '', 'infinity', '00:00', '-infinity',
   'infinity', '0', 'null', '"x"', '::1/64', 'sad', '{}', '{}');
INSERT INTO things (id, free)
SELECT gen_random_uuid(), n FROM unnest('{NULL, NaN, Infinity, -Infinity, 0, 0.000, 1e40, 1e-40, 9223372036854775807,
                                          9223372036854775808, -922337203685477.5808}'::numeric[]) n
UNION ALL
SELECT gen_random_uuid(), round(sign * 1.2345678901234567890123 * ('1e' || size)::numeric, scale)
FROM generate_series(-12, 22) size, generate_series(0, 21) scale, unnest('{1,-1}'::int[]) sign;
"""


@pytest.mark.parametrize("store", STORES)
def test_every_type_is_loaded_exactly(stack, database, tmp_path, store):
    (tmp_path / "schema.sql").write_text(TYPES)
    database.execute(TYPES + THINGS)
    flags = ["--source", database.url, "--schema", tmp_path / "schema.sql", "--data", tmp_path / "data"]
    viewkeeper("bootstrap", *flags, "--store", store, *bootstrap_flags(stack))
    assert_views_equal(database, tmp_path / "data")
    viewkeeper("verify", *flags)


@pytest.mark.parametrize("store", STORES)
def test_hands_over_to_kafka_under_live_writes(shop, serve, tmp_path, store):
    flags = ["--source", shop.database.url, "--schema", LOGISTICS, "--data", tmp_path / store, "--store", store]
    with Traffic(shop.database, pause=0.002) as traffic:
        traffic.let_commit(100)
        viewkeeper("bootstrap", *flags, *shop.kafka_flags)
        traffic.let_commit(100)
    service = serve(store)
    service.catch_up()
    assert_views_equal(shop.database, service.data)


@pytest.mark.parametrize("store", STORES)
def test_loads_what_a_changed_schema_needs(stack, database, tmp_path, store):
    tables = """
        CREATE TABLE orders (id int PRIMARY KEY, status text, client_id int);
        CREATE TABLE clients (id int PRIMARY KEY, name text);
        CREATE MATERIALIZED VIEW statuses AS SELECT id, status FROM orders;"""
    view = "CREATE MATERIALIZED VIEW buyers AS SELECT o.id, name FROM orders o JOIN clients c ON c.id = o.client_id;"
    database.execute(tables + view + "INSERT INTO orders VALUES (1, 'NEW', 7); INSERT INTO clients VALUES (7, 'Ann')")
    flags = ["--source", database.url, "--schema", tmp_path / "schema.sql", "--data", tmp_path / "data"]
    for text in (tables, tables + view):
        (tmp_path / "schema.sql").write_text(text)
        viewkeeper("bootstrap", *flags, "--store", store, *bootstrap_flags(stack))
    assert_views_equal(database, tmp_path / "data")
    viewkeeper("verify", *flags)


def test_a_second_bootstrap_removes_rows_that_have_gone(stack, prepared, tmp_path):
    flags = ["--source", prepared.url, "--schema", LOGISTICS, "--data", tmp_path / "data", *bootstrap_flags(stack)]
    viewkeeper("bootstrap", *flags)
    prepared.execute("DELETE FROM orders WHERE id % 3 = 0; TRUNCATE invoices; UPDATE volumes SET order_id = 1")
    viewkeeper("bootstrap", *flags)
    assert_views_equal(prepared, tmp_path / "data")


def interrupt(arguments, data, how):
    """Starts a bootstrap, and sends it a signal once it has committed some rows but not all."""
    with subprocess.Popen(command(*arguments), stderr=subprocess.PIPE, text=True) as process:

        def has_committed():
            assert process.poll() is None, process.stderr.read()
            process.send_signal(signal.SIGSTOP)
            if viewkeeper("dump", "--data", data, "carrier_load", status=None).stdout:
                return True
            process.send_signal(signal.SIGCONT)
            return False

        try:
            wait_until(has_committed, "the bootstrap has committed")
        finally:
            process.send_signal(how)
            process.send_signal(signal.SIGCONT)
        return process.communicate()[1]


@pytest.mark.parametrize(("store", "how"), [("rocksdb", signal.SIGKILL), ("sqlite", signal.SIGTERM)])
def test_killed_under_live_writes_and_resumed(shop, serve, tmp_path, store, how):
    database, data = shop.database, tmp_path / store
    # Rows that Kafka never had, so that only the load can bring them, and so many that it takes several commits.
    with shop.unpublished():
        seed(database, 100_001, 130_000)
    try:
        arguments = ["bootstrap", "--source", database.url, "--schema", LOGISTICS, "--data", data, "--store", store]
        arguments += [*shop.kafka_flags, "--memory", "16MiB"]
        with Traffic(database) as traffic:
            interrupt(arguments, data, how)
            assert "bootstrap" in viewkeeper("dump", "--data", data, "carrier_load").stderr
            # On both sides of the bookmark.
            database.execute("""
                UPDATE orders SET freight = 7 WHERE id IN (100001, 129999);
                DELETE FROM orders WHERE id IN (100002, 130000);
                UPDATE invoices SET id = -id WHERE id = 129998;
                UPDATE volumes SET order_id = 100003 WHERE id = 129997""")
            traffic.let_commit(100)
            log = viewkeeper(*arguments).stderr
        assert "going on with the unfinished bootstrap" in log
        assert 0 < int(log.split("loaded ")[1].split()[0]) < 4 * 30_000
        service = serve(store)
        service.catch_up()
        assert_views_equal(database, data)
    finally:
        # Those that Kafka has heard of since go first.
        database.execute("DELETE FROM orders WHERE id BETWEEN 100001 AND 100003 OR id BETWEEN 129997 AND 130000")
        with shop.unpublished():
            database.execute("DELETE FROM orders WHERE id > 100000")


@pytest.mark.parametrize("reason", ["restart", "retention"])
def test_an_unfinished_load_starts_over(stack, logistics, tmp_path, reason):
    seed(logistics, 51, 30_000)
    logistics.psql((LOGISTICS / "views.sql").read_text())
    topic = f"{reason}.orders"
    arguments = ["bootstrap", "--source", logistics.url, "--schema", LOGISTICS, "--data", tmp_path / "data"]
    arguments += [*stack.create_topic(topic), "--memory", "16MiB"]
    interrupt(arguments, tmp_path / "data", signal.SIGKILL)
    logistics.execute("DELETE FROM orders WHERE id = 1")
    if reason == "retention":
        stack.produce(topic)
        stack.trim(topic, 3)
        assert "Kafka no longer has the changes since it began" in viewkeeper(*arguments).stderr
    else:
        assert "going on" not in viewkeeper(*arguments, "--restart").stderr
    assert_views_equal(logistics, tmp_path / "data")


def test_a_column_that_the_source_has_dropped_or_widened_is_named(stack, logistics, tmp_path):
    flags = ["--source", logistics.url, "--schema", LOGISTICS, "--data", tmp_path / "data", *bootstrap_flags(stack)]
    logistics.execute("ALTER TABLE orders ALTER freight TYPE numeric(14,4)")
    assert "orders.freight is numeric(14,4) in the source" in viewkeeper("bootstrap", *flags, status=1).stderr
    logistics.execute("ALTER TABLE orders DROP freight")
    assert "no column public.orders.freight" in viewkeeper("bootstrap", *flags, status=1).stderr


def test_a_standby_is_refused(stack, tmp_path):
    with Stack() as standby:
        standby.run("stop")
        (standby.folder / "postgres" / "standby.signal").touch()
        (standby.folder / "postgres" / "standby.signal").chmod(0o666)
        standby.run("start", "postgres")
        flags = ["--source", standby.env["STACK_POSTGRES"], "--schema", LOGISTICS, "--data", tmp_path / "data"]
        assert "is a standby" in viewkeeper("bootstrap", *flags, *bootstrap_flags(stack), status=1).stderr
