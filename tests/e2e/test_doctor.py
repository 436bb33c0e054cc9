"""Each check of `source doctor`, provoked on a real PostgreSQL and Kafka."""

import json
import re

import pytest
from local_stack import LOGISTICS, Stack, wait_until
from program import viewkeeper


def doctor(*flags, schema=LOGISTICS):
    """Returns the findings as "severity [check]: problem". Each must have a fix, and faults must set the status."""
    done = viewkeeper("source", "doctor", "--schema", schema, *flags, status=None)
    findings = re.findall(r"^((?:fault|warning) \[.*)\n  fix: \S", done.stdout, re.MULTILINE)
    summary = re.search(r"faults: (\d+); warnings: (\d+)", done.stdout + done.stderr)
    assert summary, done.stderr
    assert len(findings) == int(summary[1]) + int(summary[2])
    assert done.returncode == any(finding.startswith("fault") for finding in findings)
    return findings


def assert_finds(findings, *wanted):
    """The findings, but for a missing slot, are exactly those that match the patterns."""
    findings = [finding for finding in findings if "[slot-missing]" not in finding]
    assert len(findings) == len(wanted), findings
    for finding, pattern in zip(findings, wanted, strict=True):
        assert re.match(pattern, finding), findings


@pytest.fixture
def connector(tmp_path):
    """Writes the generated settings with changes, where None removes a key."""
    generated = json.loads(viewkeeper("source", "connector", "--root", "orders", "--schema", LOGISTICS).stdout)

    def write(changes=None):
        config = {key: value for key, value in (generated["config"] | (changes or {})).items() if value is not None}
        (tmp_path / "connector.json").write_text(json.dumps(generated | {"config": config}))
        return ["--connector", tmp_path / "connector.json"]

    return write


def test_the_generated_set_up_is_healthy(shop):
    assert doctor("--source", shop.database.url, "--connector", shop.connector, *shop.kafka_flags) == []


@pytest.mark.parametrize(
    ("change", "wanted"),
    [
        ("ALTER TABLE volumes REPLICA IDENTITY DEFAULT", r'fault \[replica-identity\].* volumes .*"order_id"'),
        ("ALTER TABLE orders REPLICA IDENTITY NOTHING", r"fault \[replica-identity\].* orders "),
        (
            "ALTER TABLE invoices DISABLE TRIGGER viewkeeper_invoices_cdc_write",
            r"fault \[triggers\].*_write.* disabled",
        ),
        (
            "ALTER TABLE volumes ENABLE REPLICA TRIGGER viewkeeper_invoices_cdc_lock",
            r"fault \[triggers\].*_lock.* disabled",
        ),
        ("DROP TRIGGER viewkeeper_invoices_cdc_move ON volumes", r"fault \[triggers\].*_move.* missing"),
        ("ALTER TABLE invoices DROP CONSTRAINT invoices_volume_id_fkey", r"fault \[triggers\]: no foreign keys"),
        (
            "COMMENT ON TABLE invoices_cdc IS NULL; DROP TRIGGER viewkeeper_invoices_cdc_truncate ON invoices",
            r"fault \[triggers\].* no enabled trigger on TRUNCATE,",
        ),
        ("ALTER TABLE invoices ADD currency text", r"warning \[fed-columns\].* currency"),
        ("ALTER TABLE orders DROP notes CASCADE", r"fault \[drift\].* no column public.orders.notes"),
        ("DROP TABLE carriers CASCADE", r"fault \[drift\].* no table public.carriers"),
        (
            "DROP MATERIALIZED VIEW carrier_load; ALTER TABLE orders ALTER freight TYPE numeric(14,4)",
            r"fault \[drift\].*freight is numeric\(14,4\) in the source, but numeric\(12,2\)",
        ),
        (
            "DROP MATERIALIZED VIEW order_document; ALTER TABLE orders ALTER notes TYPE varchar(99)",
            r"warning \[drift\].*notes is character varying\(99\)",
        ),
        (
            "ALTER TABLE carriers DROP CONSTRAINT carriers_pkey CASCADE, ADD PRIMARY KEY (name)",
            r"fault \[drift\]: the key of public.carriers",
        ),
        (
            "ALTER TABLE carriers DROP CONSTRAINT carriers_pkey CASCADE, ADD PRIMARY KEY (id) DEFERRABLE",
            r"fault \[deferrable-key\].*carriers",
        ),
        ("ALTER PUBLICATION viewkeeper_orders DROP TABLE volumes", r"fault \[publication\].* lacks public.volumes"),
        (
            "ALTER PUBLICATION viewkeeper_orders SET (publish = 'insert, update, delete')",
            r"fault \[publication\].*trunc",
        ),
        ("DROP PUBLICATION viewkeeper_orders", r"fault \[publication\].* no publication"),
    ],
)
def test_database_faults(prepared, connector, change, wanted):
    prepared.execute(change)
    assert_finds(doctor("--source", prepared.url, *connector()), wanted)


def test_an_index_that_holds_the_message_key_is_identity_enough(prepared, connector):
    prepared.execute("CREATE UNIQUE INDEX both_ids ON volumes (order_id, id)")
    prepared.execute("ALTER TABLE volumes REPLICA IDENTITY USING INDEX both_ids")
    assert_finds(doctor("--source", prepared.url, *connector()))


def test_conventions_that_differ(prepared):
    findings = doctor("--source", prepared.url, "--time-zone", "America/Sao_Paulo", "--locale", "pt_BR")
    assert_finds(findings, r"warning \[time-zone\]", r"warning \[locale\]")


def test_a_slot_that_is_missing_inactive_or_holding_back_wal(prepared):
    assert [finding[:20] for finding in doctor("--source", prepared.url)] == ["fault [slot-missing]"]
    prepared.execute("SELECT pg_create_logical_replication_slot('idle', 'pgoutput')")
    try:
        assert_finds(doctor("--source", prepared.url), r"fault \[slot-inactive\].* idle")
        prepared.execute("CREATE TABLE filler AS SELECT generate_series(1, 50000)")
        findings = doctor("--source", prepared.url, "--slot-lag-max", "1MiB")
        assert_finds(findings, r"fault \[slot-inactive\]", r"fault \[slot-lag\].* idle holds back")
    finally:
        prepared.execute("SELECT pg_drop_replication_slot('idle')")


def test_a_lost_slot_and_a_low_wal_level():
    with Stack() as own, own.database() as database:
        database.psql("""
            SELECT pg_create_logical_replication_slot('lost', 'pgoutput');
            ALTER SYSTEM SET max_slot_wal_keep_size = 0;
            ALTER SYSTEM SET wal_level = replica;
            SELECT pg_reload_conf();""")

        def is_lost():
            database.psql("SELECT pg_switch_wal(); CHECKPOINT;")
            return database.value("SELECT wal_status FROM pg_replication_slots") == "lost"

        wait_until(is_lost, "the slot is lost")
        assert any(finding.startswith("fault [slot-lost]") for finding in doctor("--source", database.url))
        database.execute("SELECT pg_drop_replication_slot('lost')")
        own.run("stop")
        own.run("start", "postgres")
        assert doctor("--source", database.url)[0].startswith("fault [wal-level]: wal_level is replica")


@pytest.mark.parametrize(
    ("changes", "wanted"),
    [
        ({"skipped.operations": None}, r"fault \[skipped-operations\].* truncates"),
        ({"skipped.operations": " D "}, r"fault \[skipped-operations\].* deletes"),
        ({"table.include.list": r"PUBLIC\.(orders|volumes|.*_cdc)"}, r"fault \[not-captured\].* public.carriers"),
        ({"column.exclude.list": r".*\.notes"}, r"fault \[not-captured\].* public.orders.notes"),
        ({"provide.transaction.metadata": None}, r"warning \[transactions\]"),
        ({"heartbeat.action.query": "UPDATE viewkeeper_heartbeat SET beat_at = now()"}, r"warning \[heartbeat\].* old"),
        ({"heartbeat.action.query": None}, r"warning \[heartbeat\]"),
    ],
)
def test_connector_faults(connector, changes, wanted):
    assert_finds(doctor(*connector(changes)), wanted)


def test_nulls_replaced_by_defaults(prepared, connector):
    replacing = {"value.converter.replace.null.with.default": None}
    prepared.execute("ALTER TABLE orders ALTER status SET DEFAULT 'NEW'")
    assert_finds(doctor("--source", prepared.url, *connector(replacing)))
    prepared.execute("ALTER TABLE orders ALTER notes SET DEFAULT 'none'")
    assert_finds(
        doctor("--source", prepared.url, *connector(replacing)), r"fault \[null-as-default\].* in orders.notes$"
    )
    assert_finds(doctor("--source", prepared.url, *connector()))


def test_properties_as_people_save_them(tmp_path):
    path = tmp_path / "connector.properties"
    path.write_bytes(
        "\ufeff# Größe\r\n\r\ntopic.prefix : shop\r\n! old\r\nskipped.operations=\\u006eone\r\n"
        "table.include.list = public\\\\.orders, \\\r\n    public\\\\.(carriers|volumes|invoices_cdc)\r\n".encode()
    )
    wanted = r"fault \[not-captured\].*status_history_cdc", r"warning \[transactions\]", r"warning \[heartbeat\]"
    assert_finds(doctor("--connector", path), *wanted)


@pytest.mark.parametrize("text", ['{"database.password": "hunter2" oops}', "database.password=hunter2"])
def test_a_file_that_is_no_connector_is_refused_unquoted(tmp_path, text):
    (tmp_path / "connector").write_text(text)
    message = viewkeeper(
        "source", "doctor", "--schema", LOGISTICS, "--connector", tmp_path / "connector", status=1
    ).stderr
    assert message.startswith(str(tmp_path / "connector"))
    assert "hunter2" not in message


def test_compaction_is_a_fault_only_under_a_shared_key(stack, connector):
    own = stack.create_topic("compacted.public.volumes", {"cleanup.policy": "compact"})
    assert_finds(doctor(*own, *connector()), r"warning \[transactions\].* shop.transaction is not among those read")
    elsewhere = {"topic.prefix": "compacted"}
    stack.create_topic("compacted.transaction", {})
    assert_finds(doctor(*own, *connector(elsewhere)))
    assert_finds(doctor(*own), r"warning \[compaction\]")
    by_order = connector(elsewhere | {"message.key.columns": "public.volumes:order_id"})
    assert_finds(doctor(*own, *by_order), r'fault \[compaction\].* share its key \("order_id"\)')
    mixed = stack.create_topic("compacted.orders", {"cleanup.policy": "compact"})
    assert_finds(doctor(*mixed, *connector(elsewhere)), r"fault \[compaction\].* rows of several")


def test_retention_shorter_than_the_data(stack, prepared, tmp_path):
    flags = [*stack.create_topic("brief.orders", {"retention.ms": "3600000"}), "--data", tmp_path / "data"]
    assert_finds(doctor(*flags), r"warning \[retention\].*retention.ms=3600000")
    stack.trim("brief.orders", 1)
    assert_finds(doctor(*flags), r"fault \[retention\].* below offset 1")
    viewkeeper("bootstrap", "--source", prepared.url, "--schema", LOGISTICS, *flags)
    assert_finds(doctor(*flags), r"warning \[retention\]")


@pytest.mark.parametrize("topics", ["absent", "^absent"])
def test_topics_that_do_not_exist(stack, topics):
    stack.run("start", "kafka")
    assert_finds(doctor("--brokers", stack.brokers, "--topics", topics), r"fault \[topics\]")
