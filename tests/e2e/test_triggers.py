"""The output of `source sql`, on a real PostgreSQL."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from local_stack import LOGISTICS, wait_until
from program import viewkeeper
from traffic import Traffic, assert_fed_tables_exact, seed

MOVE = "UPDATE volumes SET order_id = 2 WHERE id = 1"
ADD_INVOICE = "INSERT INTO invoices VALUES (900, 1, 'late', 1, NULL)"
HEARTBEAT = "INSERT INTO viewkeeper_heartbeat VALUES (1, now()) ON CONFLICT (id) DO UPDATE SET beat_at = now()"


def generate(database, *flags, root="orders"):
    return viewkeeper("source", "sql", "--root", root, "--source", database.url, *flags).stdout


@pytest.fixture
def fed(logistics):
    logistics.psql(generate(logistics))
    return logistics


def overlap(database, first, second):
    """Starts `second` while `first` is uncommitted, and lets it go on until it waits for a lock or is done."""
    with database.connect() as one, database.connect() as other, ThreadPoolExecutor(1) as pool:
        with one.transaction():
            one.execute(first)
            later = pool.submit(other.execute, second)
            is_waiting = f"SELECT pg_blocking_pids({other.info.backend_pid}) <> '{{}}'"
            wait_until(lambda: later.done() or database.value(is_waiting), "the second statement waits")
        later.result()


def test_files_and_the_live_source_give_the_same_sql(logistics):
    assert generate(logistics) == viewkeeper("source", "sql", "--root", "orders", "--schema", LOGISTICS).stdout


def test_the_example_declares_the_tables_that_the_sql_makes(logistics):
    columns = """SELECT table_name, column_name, data_type, numeric_scale, is_nullable FROM information_schema.columns
                 WHERE table_schema = 'public' ORDER BY table_name, ordinal_position"""
    declared = logistics.rows(columns)
    logistics.execute("DROP TABLE invoices_cdc, status_history_cdc, viewkeeper_heartbeat")
    logistics.psql(generate(logistics))
    assert logistics.rows(columns) == declared


def test_a_second_run_writes_no_row(fed):
    versions = "SELECT id, xmin::text FROM invoices_cdc ORDER BY id"
    before = fed.rows(versions)
    fed.psql(generate(fed))
    assert len(before) == 50
    assert fed.rows(versions) == before


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE invoices SET total = total * 2",
        "UPDATE invoices SET id = id + 1000",
        "UPDATE invoices SET volume_id = 51 - volume_id",
        "UPDATE volumes SET order_id = 51 - order_id",
        "DELETE FROM invoices WHERE id % 2 = 0",
        "DELETE FROM orders WHERE id < 10",
        "INSERT INTO invoices VALUES (1, 2, 'x', 1) ON CONFLICT (id) DO UPDATE SET volume_id = excluded.volume_id",
        "WITH i AS (INSERT INTO invoices VALUES (90, 90, 'x', 1)) INSERT INTO volumes VALUES (90, 7, 'x', 1, 'x')",
        "TRUNCATE invoices",
        "TRUNCATE orders CASCADE",
        "TRUNCATE volumes, invoices, status_history",
        "TRUNCATE invoices, invoices_cdc",
        "COPY invoices FROM STDIN;\n100\t3\ta\t1.00\t\\N\n101\t4\tb\t2.00\t\\N\n\\.",
    ],
)
def test_fed_tables_follow(fed, change):
    before = fed.rows("TABLE invoices_cdc ORDER BY id")
    fed.psql(change + "\n")
    assert fed.rows("TABLE invoices_cdc ORDER BY id") != before
    assert_fed_tables_exact(fed)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (MOVE, ADD_INVOICE),
        (ADD_INVOICE, MOVE),
        (MOVE, "UPDATE invoices SET total = 5 WHERE id = 1"),
        ("UPDATE invoices SET total = 5 WHERE id = 1", MOVE),
        (MOVE, "UPDATE invoices SET id = 901 WHERE id = 1"),
        (MOVE, "UPDATE invoices SET volume_id = 1 WHERE id = 7"),
        ("UPDATE invoices SET volume_id = 7 WHERE id = 1", MOVE),
    ],
)
def test_a_parcel_moves_while_its_invoices_are_written(fed, first, second):
    overlap(fed, first, second)
    assert_fed_tables_exact(fed)


def test_ordinary_updates_of_a_parcel_do_not_wait_for_its_invoices(fed):
    with fed.connect() as writer, writer.transaction():
        writer.execute(ADD_INVOICE)
        fed.execute("SET lock_timeout = '5s'; UPDATE volumes SET state = 'DELIVERED' WHERE id = 1")
    assert_fed_tables_exact(fed)


@pytest.mark.parametrize("level", ["REPEATABLE READ", "SERIALIZABLE"])
def test_the_heartbeat_mends_a_move_from_an_old_snapshot(fed, level):
    with fed.connect() as mover:
        mover.execute(f"BEGIN ISOLATION LEVEL {level}; SELECT count(*) FROM volumes")
        fed.execute(ADD_INVOICE)
        mover.execute(MOVE + "; COMMIT")
    fed.execute(HEARTBEAT)
    assert_fed_tables_exact(fed)


def test_an_invoice_from_a_snapshot_older_than_a_move_must_be_retried(fed):
    with fed.connect() as writer:
        writer.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM volumes")
        fed.execute(MOVE)
        with pytest.raises(psycopg.errors.SerializationFailure):
            writer.execute(ADD_INVOICE)


def test_a_child_may_come_before_its_parent(fed):
    fed.execute("ALTER TABLE invoices ALTER CONSTRAINT invoices_volume_id_fkey DEFERRABLE INITIALLY DEFERRED")
    with fed.connect() as writer, writer.transaction():
        writer.execute("INSERT INTO invoices VALUES (90, 90, 'own', 1), (91, 91, 'other', 1)")
        writer.execute("INSERT INTO volumes VALUES (90, 7, 'x', 1, 'x')")
        fed.execute("INSERT INTO volumes VALUES (91, 8, 'x', 1, 'x')")
    assert_fed_tables_exact(fed)


def test_the_applications_own_triggers_may_change_the_row_again(fed):
    fed.execute("""
        CREATE FUNCTION renumber() RETURNS trigger LANGUAGE plpgsql AS
          $$ BEGIN UPDATE invoices SET number = 'final', volume_id = 9 WHERE id = NEW.id; RETURN NULL; END $$;
        CREATE TRIGGER earlier AFTER INSERT ON invoices FOR EACH ROW EXECUTE FUNCTION renumber()""")
    fed.execute(ADD_INVOICE)
    assert fed.rows("SELECT order_id, number FROM invoices_cdc WHERE id = 900") == [(9, "final")]


def test_installation_and_backfill_under_live_writes(logistics):
    seed(logistics, 51, 5000)
    script = generate(logistics)
    with Traffic(logistics, ids=40, pause=0) as traffic:
        for _ in range(2):
            traffic.let_commit(200)
            logistics.psql(script)
        traffic.let_commit(2000)
    assert_fed_tables_exact(logistics)


def test_running_again_mends_what_disabled_triggers_missed(fed):
    fed.execute("""
        ALTER TABLE invoices DISABLE TRIGGER USER;
        DELETE FROM invoices WHERE id = 1; UPDATE invoices SET total = 0 WHERE id = 2;
        INSERT INTO invoices VALUES (900, 3, 'x', 1)""")
    assert fed.rows("TABLE viewkeeper_orders.invoices_cdc_stale ORDER BY id") == [(1,), (2,), (900,)]
    fed.psql(generate(fed))
    assert_fed_tables_exact(fed)


def test_an_added_column_is_followed(fed):
    script = generate(fed)
    fed.execute("ALTER TABLE invoices ADD currency text DEFAULT 'BRL'")
    fed.execute(ADD_INVOICE)
    fed.psql(script)
    fed.execute("UPDATE invoices SET currency = 'EUR' WHERE id = 1")
    assert_fed_tables_exact(fed)


@pytest.mark.parametrize("change", ["DROP issued_on", "ALTER total TYPE numeric(16,4)"])
def test_a_dropped_or_widened_column_is_refused_until_the_script_goes_with_it(fed, change):
    assert "invoices_cdc_rows" in fed.psql(f"ALTER TABLE invoices {change}", check=False).stderr
    fed.psql(f"BEGIN; DROP SCHEMA viewkeeper_orders CASCADE; ALTER TABLE invoices {change};\n" + generate(fed))
    fed.execute("INSERT INTO invoices VALUES (900, 1, 'x', 1.2345)")
    assert_fed_tables_exact(fed)


def test_the_application_needs_no_new_privilege(fed):
    fed.execute("""
        BEGIN; CREATE ROLE application; GRANT ALL ON orders, volumes, invoices, status_history TO application;
        SET LOCAL ROLE application""")
    fed.execute(f"{ADD_INVOICE}; {MOVE}; TRUNCATE status_history; COMMIT")
    assert_fed_tables_exact(fed)


def test_a_table_that_someone_else_feeds_is_left_alone(logistics):
    logistics.execute("INSERT INTO invoices_cdc (id) VALUES (777)")
    assert "already holds rows" in logistics.psql(generate(logistics), check=False).stderr
    assert logistics.rows("SELECT id FROM invoices_cdc") == [(777,)]


def dump_schema(database):
    dump = subprocess.run(["pg_dump", "--schema-only", database.url], capture_output=True, text=True, check=True).stdout
    return [line for line in dump.splitlines() if line and not line.startswith(("--", "\\"))]


def test_removal_leaves_only_the_replica_identities(logistics):
    logistics.execute("DROP TABLE invoices_cdc, status_history_cdc, viewkeeper_heartbeat")
    before = dump_schema(logistics)
    logistics.psql(generate(logistics))
    for _ in range(2):
        logistics.psql(generate(logistics, "--remove"))
    assert [line for line in dump_schema(logistics) if "REPLICA IDENTITY FULL" not in line] == before


def test_a_dump_of_the_prepared_source_is_a_schema_file(fed, tmp_path):
    (tmp_path / "dump.sql").write_text("\n".join(dump_schema(fed)))
    viewkeeper("check", "--schema", tmp_path / "dump.sql", "--schema", LOGISTICS / "views.sql")


def test_any_depth_with_composite_keys(database):
    database.execute("""
        CREATE TABLE orders (tenant int, id int, PRIMARY KEY (tenant, id));
        CREATE TABLE boxes (tenant int, id int, ord int, PRIMARY KEY (tenant, id),
                            FOREIGN KEY (tenant, ord) REFERENCES orders ON UPDATE CASCADE ON DELETE CASCADE);
        CREATE TABLE items (tenant int, box int, line int, code text UNIQUE, order_id text,
                            PRIMARY KEY (tenant, box, line),
                            FOREIGN KEY (tenant, box) REFERENCES boxes ON UPDATE CASCADE ON DELETE CASCADE);
        CREATE TABLE parts (id int PRIMARY KEY, item text REFERENCES items (code) ON UPDATE CASCADE ON DELETE SET NULL);
        CREATE TABLE scans (id int PRIMARY KEY, part int REFERENCES parts ON DELETE CASCADE, detail json);
        INSERT INTO orders VALUES (1, 1), (1, 2), (2, 1);
        INSERT INTO boxes VALUES (1, 1, 1), (1, 2, 2), (2, 1, 1);
        INSERT INTO items VALUES (1, 1, 1, 'a'), (1, 2, 1, 'b'), (2, 1, 1, 'c');
        INSERT INTO parts VALUES (1, 'a'), (2, 'b'), (3, 'c'), (4, NULL);
        INSERT INTO scans SELECT id, id, '{"a":  1}' FROM parts""")
    database.psql(generate(database))
    wanted = """SELECT b.tenant, b.ord, s.id FROM scans s JOIN parts p ON p.id = s.part
                LEFT JOIN items i ON i.code = p.item LEFT JOIN boxes b ON (b.tenant, b.id) = (i.tenant, i.box)
                ORDER BY s.id"""
    actual = "SELECT tenant, order_id, id FROM scans_cdc ORDER BY id"
    assert database.rows(actual) == database.rows(wanted)
    for change in [
        "UPDATE boxes SET ord = 2 WHERE (tenant, id) = (1, 1)",
        "UPDATE orders SET id = id + 10",
        "UPDATE orders SET tenant = 3 WHERE tenant = 2",
        "UPDATE boxes SET id = 5, ord = 11 WHERE id = 2",
        "UPDATE items SET code = 'z', box = 5, line = 2 WHERE code = 'a'",
        "UPDATE parts SET item = 'c' WHERE id = 4",
        """WITH s AS (INSERT INTO scans VALUES (9, 9)), p AS (INSERT INTO parts VALUES (9, 'n'))
           INSERT INTO items VALUES (1, 1, 9, 'n')""",
        "DELETE FROM orders WHERE tenant = 3",
    ]:
        before = database.rows(actual)
        database.execute(change)
        assert before != database.rows(actual) == database.rows(wanted), change
    for first, second in [
        ("UPDATE boxes SET ord = 12 WHERE id = 5", "INSERT INTO scans VALUES (20, 1)"),
        ("INSERT INTO scans VALUES (21, 1)", "UPDATE boxes SET ord = 11 WHERE id = 5"),
    ]:
        overlap(database, first, second)
        assert database.rows(actual) == database.rows(wanted), first
    # The table has an order_id of its own.
    assert database.rows("SELECT root_order_id FROM items_cdc WHERE code = 'b'") == [(11,)]


def test_names_stay_names(database):
    long_name = "é" * 29
    database.execute(f"""
        CREATE SCHEMA "My Shop";
        CREATE TABLE "My Shop"."Or""ders" ("select" int PRIMARY KEY);
        CREATE TABLE "My Shop"."$sql$ {{fed}}" (found int PRIMARY KEY, "100%s" int REFERENCES "My Shop"."Or""ders");
        CREATE TABLE "it's\n\\; --" (new int PRIMARY KEY, "%1$s" int REFERENCES "My Shop"."$sql$ {{fed}}",
                                      c text, f text, pending text, "{{key}}" int GENERATED ALWAYS AS (new * 2) STORED);
        CREATE TABLE "{long_name}" (old int PRIMARY KEY, locked int REFERENCES "it's\n\\; --");
        INSERT INTO "My Shop"."Or""ders" VALUES (1), (2);
        INSERT INTO "My Shop"."$sql$ {{fed}}" VALUES (10, 1);
        INSERT INTO "it's\n\\; --" VALUES (20, 10);
        INSERT INTO "{long_name}" VALUES (30, 20)""")
    for _ in range(2):
        database.psql(generate(database, root='My Shop.Or"ders'))
    database.execute(f"""
        INSERT INTO "{long_name}" VALUES (31, 20);
        UPDATE "it's\n\\; --" SET c = 'x';
        UPDATE "My Shop"."$sql$ {{fed}}" SET "100%s" = 2""")
    assert database.rows('TABLE "it\'s\n\\; --_cdc"') == [(2, 20, 10, "x", None, None, 40)]
    assert database.rows(f'TABLE "{long_name}_cdc" ORDER BY old') == [(2, 30, 20), (2, 31, 20)]
    database.psql(generate(database, "--remove", root='My Shop.Or"ders'))


def test_partitioned_tables(database):
    database.execute("""
        CREATE TABLE orders (id int PRIMARY KEY);
        CREATE TABLE volumes (id int PRIMARY KEY, order_id int REFERENCES orders) PARTITION BY HASH (id);
        CREATE TABLE volumes_0 PARTITION OF volumes FOR VALUES WITH (MODULUS 2, REMAINDER 0);
        CREATE TABLE volumes_1 PARTITION OF volumes FOR VALUES WITH (MODULUS 2, REMAINDER 1);
        CREATE TABLE scans (id int, day int, volume_id int REFERENCES volumes, PRIMARY KEY (id, day))
          PARTITION BY LIST (day);
        CREATE TABLE scans_1 PARTITION OF scans FOR VALUES IN (1);
        CREATE TABLE scans_2 PARTITION OF scans FOR VALUES IN (2);
        INSERT INTO orders VALUES (1), (2); INSERT INTO volumes VALUES (1, 1); INSERT INTO scans VALUES (1, 1, 1)""")
    for _ in range(2):
        database.psql(generate(database))
    database.execute("""
        INSERT INTO scans_1 VALUES (2, 1, 1), (3, 1, 1); UPDATE scans SET day = 2 WHERE id < 3;
        UPDATE volumes SET order_id = 2; TRUNCATE scans_1""")
    assert database.rows("TABLE scans_cdc ORDER BY id") == [(2, 1, 2, 1), (2, 2, 2, 1)]
    assert database.rows("SELECT DISTINCT relreplident FROM pg_class WHERE relname ~ '^volumes(_.)?$'") == [("f",)]
    database.execute("TRUNCATE scans")
    assert database.rows("TABLE scans_cdc") == []


def test_tables_can_be_left_out_and_added(logistics):
    logistics.execute("""
        CREATE TABLE audit (volume_id bigint REFERENCES volumes); CREATE TABLE zips (zip text PRIMARY KEY)""")
    script = generate(logistics, "--exclude", "invoices", "--include", "zips")
    assert "public.audit is left out, because it has no primary key" in script
    logistics.psql(script)
    published = {name for (name,) in logistics.rows("SELECT tablename FROM pg_publication_tables")}
    assert published == {"carriers", "orders", "volumes", "status_history_cdc", "viewkeeper_heartbeat", "zips"}


def test_an_unknown_root_is_named():
    assert "no table odrers" in viewkeeper("source", "sql", "--root", "odrers", "--schema", LOGISTICS, status=1).stderr
