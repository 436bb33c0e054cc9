"""Reading many rows of order_summary at once, through each interface and from PostgreSQL's own copy of the view."""

import contextlib
import functools
import os
import random
import sqlite3
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import orjson
import psycopg
import tools
from bench import Bench, Result, Results
from clients import percentiles
from inputs import History, canonical, require_rows, rows_of
from rig import Service, cpu_seconds, require

ROWS = "/v1/views/order_summary/rows"
CHECKED_KEYS = 5


@dataclass(frozen=True)
class Read:
    case: str
    clauses: str
    parameters: str
    keys: int | None = None  # By default, as many as there are orders.

    @property
    def query(self) -> str:
        return f"SELECT * FROM order_summary {self.clauses}"


RANGES = [
    Read("10 rows from a key", "WHERE id >= KEY ORDER BY id LIMIT 10", "id=gte.KEY&limit=10"),
    Read("100 rows from a key", "WHERE id >= KEY ORDER BY id LIMIT 100", "id=gte.KEY&limit=100"),
    Read("A client's rows, by an index", "WHERE client_id = KEY", "client_id=eq.KEY&limit=10000", keys=500),
]
SCANS = [
    Read("Every row", "", ""),
    Read("Every row tested, few returned", "WHERE status = 'LATE' AND volumes = 3", "status=eq.LATE&volumes=eq.3"),
]


@contextlib.contextmanager
def postgres_view(bench: Bench, history: History, views: Path) -> Iterator[tuple[str, psycopg.Connection]]:
    """PostgreSQL's own order_summary, with its indexes."""
    sql = views.read_text()
    with bench.inputs.connect(history) as session:
        session.execute("DROP MATERIALIZED VIEW IF EXISTS order_summary")
        session.execute(";".join(statement for statement in sql.split(";") if " order_summary " in statement))
        session.execute("VACUUM (FREEZE, ANALYZE) order_summary")
        try:
            yield bench.inputs.database(history), session
        finally:
            session.execute("DROP MATERIALIZED VIEW order_summary")


def check(read: Read, keys: int, source: psycopg.Connection, service: Service, file: sqlite3.Connection | None) -> None:
    """Compares what each interface gives with PostgreSQL's answer, for a few keys that have rows."""
    checked = 0
    with psycopg.connect(service.sql_url, autocommit=True) as session:
        for key in map(str, random.sample(range(1, keys + 1), keys)):
            query = read.query.replace("KEY", key)
            if not (expected := canonical(rows_of(source, query))):
                continue
            require_rows(query, rows_of(session, query), expected)
            path = f"{ROWS}?{read.parameters.replace('KEY', key)}"
            require_rows(path, service.read(path, Accept="application/x-ndjson"), expected)
            ids = sorted(orjson.loads(row)["id"] for row in expected)
            require(not file or sorted(row[0] for row in file.execute(query)) == ids, f"views.db is wrong for {query}")
            if (checked := checked + 1) == CHECKED_KEYS or "KEY" not in read.query:
                break
    require(checked, f"no rows for {read.query}")


def repeat(action: Callable[[], object], seconds: float) -> list[float]:
    """Returns how many milliseconds each call took."""
    delays, end = [], time.monotonic() + seconds
    while (start := time.monotonic()) < end:
        action()
        delays.append((time.monotonic() - start) * 1000)
    return delays


def scan(action: Callable[[], object], pid: int, rows: int, seconds: float) -> dict[str, float]:
    cpu = cpu_seconds(pid)
    delays = repeat(action, seconds)
    rows *= len(delays)
    return {"rate": rows / sum(delays) * 1000, "cpu_us": (cpu_seconds(pid) - cpu) / rows * 1e6}


def scan_over_sql(session: psycopg.Connection, pid: int, read: Read, rows: int, seconds: float) -> dict[str, float]:
    return scan(lambda: session.execute(read.query), pid, rows, seconds)


def from_postgres(bench: Bench, url: str, source: psycopg.Connection, orders: int) -> Results:
    for read in RANGES:
        figures = bench.clients.pgbench(url, read.query, read.keys or orders, bench.seconds(2), bench.rig.new_folder())
        yield Result("ranges", read.case, "PostgreSQL", figures)
    for read in SCANS:
        figures = scan_over_sql(source, source.info.backend_pid, read, orders, bench.seconds(1) / 2)
        yield Result("scans", read.case, "PostgreSQL", figures)


def from_service(bench: Bench, service: Service, title: str, orders: int) -> Results:
    seconds, pid = bench.seconds(2), service.process.pid
    for read in RANGES:
        keys = read.keys or orders
        logs, path = bench.rig.new_folder(), f"{ROWS}?{read.parameters}"
        figures = service.with_cost(bench.clients.pgbench, service.sql_url, read.query, keys, seconds, logs)
        yield Result("ranges", read.case, f"{title}, SQL", figures)
        figures = service.with_cost(bench.clients.wrk, service.address, path, keys, seconds)
        yield Result("ranges", read.case, f"{title}, HTTP", figures)
    for read in SCANS:
        with psycopg.connect(service.sql_url, autocommit=True) as session:
            yield Result("scans", read.case, f"{title}, SQL", scan_over_sql(session, pid, read, orders, seconds / 4))
        fetch = functools.partial(service.read, f"{ROWS}?{read.parameters}", Accept="application/x-ndjson")
        figures = scan(fetch, pid, orders, seconds / 4)
        yield Result("scans", read.case, f"{title}, HTTP", figures)


def from_file(bench: Bench, file: sqlite3.Connection, orders: int) -> Results:
    title = "`views.db`, from Python"
    for read in RANGES:
        query, keys = read.query.replace("KEY", "?"), read.keys or orders
        delays = repeat(
            lambda q=query, k=keys: file.execute(q, [random.randint(1, k)]).fetchall(), bench.seconds(1) / 2
        )
        yield Result("ranges", read.case, title, {"rate": len(delays) / sum(delays) * 1000} | percentiles(delays))
    for read in SCANS:
        figures = scan(lambda q=read.query: file.execute(q).fetchall(), os.getpid(), orders, bench.seconds(1) / 2)
        yield Result("scans", read.case, title, figures)


def scans(bench: Bench) -> Results:
    with postgres_view(bench, tools.source_history(bench), tools.VIEWS[0]) as (url, source):
        orders = source.execute("SELECT count(*) FROM order_summary").fetchone()[0]
        if "postgres" in bench.programs:
            yield from from_postgres(bench, url, source, orders)
        for store, title in bench.stores.items():
            data = tools.loaded(bench, store)
            with Service(data, "--store", store, *tools.SCHEMA_FLAGS, *tools.quiet_kafka(bench)) as service:
                service.seconds_until("/readyz")
                address = f"file:{data}/views.db?mode=ro"
                file = sqlite3.connect(address, uri=True) if store == "sqlite" else None
                for read in RANGES + SCANS:
                    check(read, read.keys or orders, source, service, file)
                yield from from_service(bench, service, title, orders)
                if file:
                    with contextlib.closing(file):
                        yield from from_file(bench, file, orders)
                service.stop()
