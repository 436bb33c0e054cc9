"""A wrong URL, password or privilege is named, and the password is never shown."""

from urllib.parse import urlsplit

import pytest
from free_ports import free_ports
from local_stack import LOGISTICS
from program import bootstrap_flags, viewkeeper

SECRET = "hunter2"


@pytest.mark.parametrize(
    "words", ["source sql --root orders", "source doctor", "verify --data {}", "bootstrap --data {}"]
)
def test_a_wrong_password(stack, database, tmp_path, words):
    url = database.url.replace(stack.env["STACK_PASSWORD"], SECRET)
    flags = bootstrap_flags(stack) if "bootstrap" in words else []
    done = viewkeeper(
        *words.format(tmp_path / "data").split(), "--schema", LOGISTICS, "--source", url, *flags, status=1
    )
    assert 'password authentication failed for user "postgres"' in done.stderr
    assert SECRET not in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("postgresql://postgres:hunter2@127.0.0.1:{closed}/postgres", "Connection refused"),
        ("postgresql://postgres:{password}@127.0.0.1:{port}/absent", 'database "absent" does not exist'),
        ("postgres//postgres:hunter2@127.0.0.1:{port}/postgres", "not a valid PostgreSQL URL"),
        ("jdbc:postgresql://127.0.0.1:{port}/postgres?password=hunter2", "not a valid PostgreSQL URL"),
        ("postgresql://postgres:%hunter2@127.0.0.1:{port}/postgres", "not a valid PostgreSQL URL"),
        ("postgresql://postgres:x@hunter2@127.0.0.1:{port}/db?hostaddr=127.0.0.1", "not a valid PostgreSQL URL"),
        ("postgresql://postgres:hunter2/x@127.0.0.1:{port}/db?hostaddr=127.0.0.1", "not a valid PostgreSQL URL"),
        ("host=127.0.0.1 port={port} password=my hunter2", "not a valid PostgreSQL URL"),
    ],
)
def test_a_wrong_url(stack, url, cause):
    password = stack.env["STACK_PASSWORD"]
    url = url.format(port=urlsplit(stack.env["STACK_POSTGRES"]).port, closed=free_ports(1), password=password)
    done = viewkeeper("source", "sql", "--root", "orders", "--source", url, status=1)
    assert cause in done.stderr
    assert SECRET not in done.stderr
    assert password not in done.stderr


def test_select_is_all_that_is_needed_and_its_lack_is_named(stack, prepared, tmp_path):
    prepared.execute(f"""
        CREATE ROLE reader LOGIN PASSWORD '{SECRET}'; GRANT SELECT ON ALL TABLES IN SCHEMA public TO reader""")
    url = prepared.url.replace(f"postgres:{stack.env['STACK_PASSWORD']}", f"reader:{SECRET}")
    flags = ["--source", url, "--schema", LOGISTICS, "--data", tmp_path / "data"]
    commands = [["bootstrap", *flags, *bootstrap_flags(stack)], ["verify", *flags]]
    for arguments in commands:
        viewkeeper(*arguments)
    assert "[slot-missing]" in viewkeeper("source", "doctor", *flags, status=1).stdout
    assert SECRET not in viewkeeper("source", "connector", "--root", "orders", "--source", url).stdout

    for change, cause in [
        ("ALTER TABLE volumes ENABLE ROW LEVEL SECURITY", 'row-level security policy for table "volumes"'),
        (
            "REVOKE SELECT ON volumes FROM reader; ALTER TABLE volumes DISABLE ROW LEVEL SECURITY",
            "denied for table volumes",
        ),
    ]:
        prepared.execute(change)
        for arguments in commands:
            message = viewkeeper(*arguments, status=1).stderr
            assert cause in message
            assert "user reader needs" in message
            assert SECRET not in message
