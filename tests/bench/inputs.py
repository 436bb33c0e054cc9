"""Topics and expected rows. Each is made once, and kept under a name that changes when what it would hold does."""

import hashlib
import itertools
import json
import sys
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any

import program
import psycopg
from rig import Rig, Topics, kafka_flags, output_of, require
from shop import Shop
from wire import Connector, Form
from workloads import DAY_US, START_US, Workload, iso, precision_and_scale

# The view clock. By then half of the orders are overdue, and most of the stories are live.
CLOCK = iso(START_US + 5 * DAY_US)
EVENTS_IN_MEMORY = 1_000_000

Rows = list[bytes]


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def canonical(json_lines: bytes) -> Rows:
    """Sorted, and without the spaces that PostgreSQL puts in jsonb. Numbers differ if their scales do."""
    return sorted(json_lines.replace(b'": ', b'":').replace(b", ", b",").splitlines())


def require_rows(name: str, json_lines: bytes, expected: Rows) -> None:
    rows = canonical(json_lines)
    if rows != expected:
        found, wanted = next(pair for pair in itertools.zip_longest(rows, expected) if pair[0] != pair[1])
        require(False, f"{name} has {found!r} where it should have {wanted!r}")


def require_views(data: Path, expected: dict[str, Rows]) -> None:
    require(any(expected.values()), "every view should be empty, which would prove nothing")
    for view, rows in expected.items():
        require_rows(view, output_of(*program.command("dump", "--data", data, view)), rows)


@dataclass(frozen=True)
class History:
    kind: type[Workload]
    seed: int
    events: int
    active: int

    def begin(self) -> Workload:
        return self.kind(self.seed, self.active)

    def name(self, form: Form) -> str:
        sample = Connector(replace(self, active=50).begin(), form).records(3000)
        return f"{self.kind.__name__.lower()}-{self.events}-{digest(self.seed, self.active, list(sample))}"


@dataclass
class Input:
    prefix: str  # Of its topics.
    events: int
    records: int
    rows: int  # In the source at the end; counted only with `summaries`.
    folder: Path

    def flags(self, rig: Rig) -> list[str]:
        registry = self.folder / "registry"
        return kafka_flags(rig, self.prefix) + (["--registry", str(registry)] if registry.exists() else [])

    def summaries(self) -> Rows:
        return canonical((self.folder / "summaries.jsonl").read_bytes())


def sql_value(kind: str, value: Any) -> Any:
    if kind.startswith("numeric"):
        return Decimal(value).scaleb(-precision_and_scale(kind)[1])
    if kind == "date":
        return date(1970, 1, 1) + timedelta(days=value)
    return iso(value) if kind == "timestamptz" else value


def load_tables(session: psycopg.Connection, workload: Workload) -> None:
    session.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public; SET session_replication_role = replica")
    session.execute(workload.tables_sql.read_text())
    for table, kinds in workload.tables.items():
        with session.cursor().copy(f"COPY {table} ({', '.join(kinds)}) FROM STDIN") as copy:
            for _, row in workload.rows(table):
                copy.write_row([sql_value(kind, row[name]) for name, kind in kinds.items()])
        for name in kinds:
            if name.endswith("_id"):
                session.execute(f"CREATE INDEX IF NOT EXISTS {table}_{name}_idx ON {table} ({name})")
    session.execute("VACUUM (FREEZE, ANALYZE)")
    session.execute("CHECKPOINT")


def rows_of(session: psycopg.Connection, query: str, *parameters: object) -> bytes:
    rows = session.execute(f"SELECT row_to_json(q)::text FROM ({query}) q", parameters)
    return "\n".join(row for (row,) in rows).encode()


class Inputs:
    def __init__(self, rig: Rig, folder: Path) -> None:
        self.rig, self.folder = rig, folder

    def topics(self, history: History, form: Form) -> Input:
        prefix = history.name(form)
        folder = self.folder / prefix
        counts = folder / "counts.json"
        if not counts.exists():  # Written last, so an interrupted load is redone.
            print(f"Writing the topics {prefix}.*", file=sys.stderr)
            folder.mkdir(parents=True, exist_ok=True)
            self.rig.delete_topics(f"{prefix}.")
            counts.write_text(json.dumps(write_topics(Topics(self.rig, prefix), history, form, folder)))
        return Input(prefix, folder=folder, **json.loads(counts.read_text()))

    def connect(self, history: History) -> psycopg.Connection:
        return psycopg.connect(self.database(history), autocommit=True)

    def database(self, history: History) -> str:
        """The address of a database with the tables as the history leaves them."""
        name = f"source_{digest(history.name(Form()), history.kind.tables_sql.read_text())}"
        url, loaded = self.rig.url_of(name), self.folder / f"{name}.loaded"
        if not loaded.exists():
            print(f"Loading the database {name}", file=sys.stderr)
            self.rig.administer(f"DROP DATABASE IF EXISTS {name}")
            self.rig.administer(f"CREATE DATABASE {name}")
            workload = history.begin()
            for _ in workload.transactions(history.events):
                pass
            with psycopg.connect(url, autocommit=True) as session:
                load_tables(session, workload)
            self.folder.mkdir(exist_ok=True)
            loaded.touch()
        return url

    def expected(self, history: History, files: Iterable[Path]) -> dict[str, Rows]:
        """Each view in the files, as PostgreSQL computes it at CLOCK."""
        sql = "".join(path.read_text() for path in files)
        sql = sql.replace("now()", f"timestamptz '{CLOCK}'").replace("CURRENT_DATE", f"date '{CLOCK[:10]}'")
        folder = self.folder / f"views-{digest(history.name(Form()), sql)}"
        if not folder.exists():
            partial = self.rig.new_folder()
            with self.connect(history) as session, session.transaction(force_rollback=True):
                session.execute(f"SET jit = off; SET work_mem = '256MB'; {sql}")
                for (view,) in session.execute("SELECT matviewname FROM pg_matviews").fetchall():
                    (partial / view).write_bytes(rows_of(session, f"TABLE {view}"))
            partial.rename(folder)
        return {path.name: canonical(path.read_bytes()) for path in sorted(folder.iterdir())}


def write_topics(topics: Topics, history: History, form: Form, folder: Path) -> dict[str, int]:
    workload = history.begin()
    connector = Connector(workload, form)
    if form.avro:
        (folder / "registry").mkdir(exist_ok=True)
        for number, schema in connector.registry.items():
            (folder / "registry" / f"{number}.avsc").write_text(json.dumps(schema))
    records = rows = 0
    if type(workload) is Shop and form == Form():
        # The race's histories are too long for PostgreSQL to be worth the wait, so the model gives the answer.
        with (folder / "summaries.jsonl").open("w") as summaries:
            while workload.events < history.events:
                records += topics.send(connector.records(min(history.events, workload.events + EVENTS_IN_MEMORY)))
                for order in (
                    workload.forget_finished() if workload.events < history.events else workload.orders.values()
                ):
                    summaries.write(order.summary() + "\n")
                    rows += 1 + len(order.volumes) + len(order.invoices_cdc) + len(order.status_history_cdc)
    else:
        records = topics.send(connector.records(history.events))
    topics.flush()
    return {"events": connector.events, "records": records, "rows": rows}
