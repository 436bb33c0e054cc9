"""Input past a limit is refused, and large input within the limits is taken, both under a cap on memory."""

import json
import subprocess
from collections.abc import Callable
from pathlib import Path

import pytest
from harness import ENVIRONMENT, PROGRAM, TOPIC, Broker, event

MIB = 1 << 20
# Each case takes about a second at most. At the square of its size, it would take hours.
CPU_SECONDS_MAX = 60
TABLE = "CREATE TABLE t (id int PRIMARY KEY, a int, s text);"
VIEW = TABLE + "CREATE MATERIALIZED VIEW v AS "
WIDE = """
CREATE TABLE orders (id integer PRIMARY KEY, client text, doc jsonb, amounts numeric[]);
CREATE MATERIALIZED VIEW v AS TABLE orders;
"""


def capped(*arguments: str, mebibytes: int = 256) -> subprocess.CompletedProcess[str]:
    limits = ["prlimit", f"--cpu={CPU_SECONDS_MAX}", f"--data={4096 * MIB}", "--core=0"]
    command = ["/usr/bin/time", "--format=%M", "--output=peak", *limits, str(PROGRAM), *arguments]
    done = subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True)
    assert done.returncode in (0, 1), done.stderr[:1000]
    assert int(Path("peak").read_text().split()[-1]) >> 10 < mebibytes
    return done


def expect(done: subprocess.CompletedProcess[str], refusal: str) -> None:
    assert done.returncode == (1 if refusal else 0), done.stderr[:1000]
    assert refusal in done.stderr[:1000]


def chain(step: str, count: int) -> str:
    """With # for each number from 1, and @ for the one before it."""
    return "".join(step.replace("#", str(n)).replace("@", str(n - 1)) for n in range(1, count + 1))


def views(select: str, count: int) -> str:
    first = TABLE + "CREATE MATERIALIZED VIEW v0 AS TABLE t;"
    return first + chain(f"CREATE MATERIALIZED VIEW v# AS {select};", count)


def partitions(parent: str, count: int) -> str:
    first = "CREATE TABLE p0 (id int PRIMARY KEY) PARTITION BY RANGE (id);"
    others = chain(f"CREATE TABLE p# PARTITION OF {parent} FOR VALUES FROM (@) TO (#) PARTITION BY RANGE (id);", count)
    return first + others + "CREATE MATERIALIZED VIEW v AS TABLE p0"


SCHEMAS: dict[str, tuple[Callable[[], str], str]] = {
    "file": (lambda: " " * (65 * MIB), "larger than 64 MiB"),
    "brackets": (lambda: VIEW + "SELECT " + "(" * MIB, "tokens"),
    "doubling columns": (lambda: VIEW + "SELECT a + a a FROM (" * 100 + "TABLE t" + ") s" * 100, "100000 parts"),
    "doubling rows": (lambda: VIEW + "SELECT DISTINCT (a, a) a FROM (" * 60 + "TABLE t" + ") s" * 60, "10000 fields"),
    "doubling views": (lambda: views("SELECT id, p AS a, p AS b FROM v@ p", 60), "10000 fields"),
    "indexes": (lambda: VIEW + "TABLE t;" + "CREATE INDEX ON v (a);" * 10_000, "more than 200 indexes"),
    "nested partitions": (lambda: partitions("p@", 5_000), "deeper than 32 levels"),
    "deep json": (lambda: VIEW + "SELECT '" + "[" * MIB + "'::jsonb", "1000 levels"),
    "long numbers in json": (lambda: VIEW + "SELECT '[" + "1e131000," * 100_000 + "1]'::jsonb", "67108864 bytes"),
    "long pattern": (lambda: VIEW + "SELECT s ~ '" + "a" * MIB + "' FROM t", "regular expression"),
    "tables": (
        lambda: chain("CREATE TABLE t# (id int PRIMARY KEY, p int REFERENCES t@);", 10_000) + VIEW + "TABLE t",
        "",
    ),
    "partitions": (lambda: partitions("p0", 10_000), ""),
    "views": (lambda: views("SELECT id, a + # AS a FROM t", 3_000), ""),
    "diamonds": (lambda: views("SELECT x.id FROM v@ x JOIN v@ y ON x.id = y.id", 60), ""),
    "comments": (lambda: "/*" * MIB + "*/" * MIB + ";" * MIB + VIEW + "TABLE t", ""),
    "long numbers": (lambda: VIEW + "SELECT id FROM t WHERE a IN (1" + ", 1e131000" * 5_000 + ")", ""),
    "large constants": (lambda: VIEW + "SELECT id FROM t WHERE s IN (''" + ", repeat('x', 60000000)" * 5_000 + ")", ""),
    "dear constants": (lambda: VIEW + f"SELECT '{'a' * 2 * MIB}' LIKE '%{'a' * MIB}b'", ""),
}


@pytest.mark.parametrize("name", SCHEMAS)
def test_schema_files(name: str) -> None:
    make, refusal = SCHEMAS[name]
    Path("schema.sql").write_text(make())
    expect(capped("check", "--schema", "schema.sql"), refusal)


def order(**columns: object) -> str:
    return event(1, 20, **{"doc": None, "amounts": None, **columns})


def order_with(member: str) -> str:
    return order(other="OTHER").replace('"OTHER"', member)


# With the cap in MiB. A record is held whole several times on its way, whatever --memory says.
CAPTURES: dict[str, tuple[Callable[[], str], str, int]] = {
    "line": (lambda: "x" * (200 * MIB), "longer than 96 MiB", 256),
    "record": (lambda: order(client="x" * (33 * MIB)), "32 MiB", 256),
    "values": (lambda: order_with("[" + "0," * (4 * MIB) + "0]"), "1048576 values", 256),
    "nesting": (lambda: order_with("[" * MIB + "]" * MIB), "32 levels", 256),
    "nesting of a column": (lambda: order(doc="[" * MIB + "]" * MIB), "1000 levels", 256),
    "long numbers in json": (lambda: order(doc="[" + "1e131000," * 100_000 + "1]"), "67108864 bytes", 256),
    "long decimals": (lambda: order(amounts=[{"scale": -131_000, "value": "AQ=="}] * 100_000), "67108864 bytes", 256),
    "members": (lambda: order(**{f"c{n}": n for n in range(500_000)}), "", 256),
    "members of a column": (lambda: order(doc=json.dumps({f"k{-n}": n for n in range(300_000)})), "", 256),
    "largest record": (lambda: order(client="x" * (31 * MIB)), "", 512),
}


@pytest.mark.parametrize("name", CAPTURES)
def test_records(name: str) -> None:
    make, refusal, mebibytes = CAPTURES[name]
    Path("schema.sql").write_text(WIDE)
    Path("capture").write_text(make() + "\n")
    expect(capped("replay", "--schema", "schema.sql", "--data", "data", "capture", mebibytes=mebibytes), refusal)
    Path("capture").unlink()


def test_compressed_batches_that_hold_more_than_the_memory(broker: Broker, run_command: list[str]) -> None:
    for partition, codec in enumerate(["zstd", "lz4", "gzip"]):
        orders = range(partition * 1000, (partition + 1) * 1000)
        records = "".join(event(n, 20 + n, other="x" * 100_000) + "\n" for n in orders)
        producer = ["kcat", "-P", "-b", broker.address, "-t", TOPIC, "-p", str(partition), "-z", codec]
        subprocess.run(producer, input=records, text=True, check=True)
    done = capped(*run_command, "--until-caught-up", "--listen", "127.0.0.1:0")
    assert "changes applied: 3000;" in done.stderr
