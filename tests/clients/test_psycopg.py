import ipaddress
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from uuid import UUID

import psycopg
import pytest
from harness import eventually
from pg_service import RUNAWAY
from psycopg import errors
from psycopg.types.json import Json, Jsonb

DETAILS = {
    "id": 2,
    "parcels": 3,
    "is_split": True,
    "total": Decimal("37.50"),
    "weight": 0.75,
    "client": "joão",
    "size": "large",
    "due": date(2024, 2, 29),
    "placed_at": datetime(2024, 2, 29, 14, 0, 0, 500000, UTC),
    "handling": timedelta(hours=4.5),
    "token": UUID(int=2),
    "label": b"\0\xff",
    "codes": [2, None, 3],
    "document": {"status": "SENT"},
}
VALUES = [
    *(value for value in DETAILS.values() if not isinstance(value, dict | list)),
    2**40,
    -(10**30),
    Decimal("-0.000123000"),
    float("inf"),
    time(23, 59, 59, 999999),
    datetime(1, 1, 1),
    ipaddress.ip_interface("2001:db8::1/32"),
    "'; DROP TABLE orders; --",
]


@pytest.mark.parametrize("prepare", [False, True])
@pytest.mark.parametrize("binary", [False, True])
def test_reading_every_column(session, binary, prepare):
    cursor = session.cursor(binary=binary, row_factory=psycopg.rows.dict_row)
    for _ in range(2):
        assert cursor.execute("SELECT * FROM order_details WHERE id = %s", [2], prepare=prepare).fetchall() == [DETAILS]
    assert (cursor.description[3].precision, cursor.description[3].scale) == (10, 2)


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("placeholder", ["%t", "%b"])
def test_parameters_come_back_as_sent(session, placeholder, binary):
    def echo(value, cast=""):
        return session.execute(f"SELECT {placeholder}{cast}", [value], binary=binary).fetchone()[0]

    for value in VALUES:
        assert echo(value) == value
        assert echo([value, None], "::text[]" if isinstance(value, str) else "") == [value, None]
    assert echo(None) is None
    assert echo(Json({"a": [1]})) == echo(Jsonb({"a": [1]})) == {"a": [1]}


def test_many_keys_in_one_parameter(session):
    found = session.execute("SELECT id FROM order_list WHERE id = ANY(%b) ORDER BY id", [list(range(2, 50_000))])
    assert found.fetchall() == [(2,), (3,)]


def test_evicted_statements_are_deallocated(session):
    session.prepared_max = 2
    for number in range(10):
        assert session.execute(f"SELECT {number} + %s", [1], prepare=True).fetchone() == (number + 1,)


def test_a_pipeline_recovers_from_an_error(session):
    with session.pipeline() as pipeline:
        cursors = [session.execute("SELECT %s * id FROM order_list WHERE id = 2", [n]) for n in range(300)]
        pipeline.sync()
        assert [cursor.fetchone()[0] for cursor in cursors] == list(range(0, 600, 2))
        with pytest.raises(errors.DivisionByZero):
            session.execute("SELECT 1 / %s", [0])
            pipeline.sync()
    assert session.execute("SELECT 1").fetchone() == (1,)


def test_streaming_and_named_cursors(session):
    assert sum(n for (n,) in session.cursor().stream("SELECT g FROM generate_series(1, 20000) g")) == 200_010_000
    with session.transaction(), session.cursor("orders") as cursor:
        cursor.execute("SELECT id FROM order_list WHERE id > %s ORDER BY id", [0])
        assert (cursor.fetchmany(2), cursor.fetchall()) == ([(1,), (2,)], [(3,)])


def test_a_savepoint_contains_an_error(session):
    with session.transaction():
        with pytest.raises(errors.UndefinedTable), session.transaction():
            session.execute("SELECT * FROM nothing")
        assert session.execute("SELECT count(*) FROM order_list").fetchone() == (3,)


def test_the_time_zone_is_the_sessions(service):
    with service.session(options="-c TimeZone=America/Sao_Paulo") as session:
        assert session.info.parameter_status("TimeZone") == "America/Sao_Paulo"
        placed_at = "SELECT placed_at::text FROM order_details WHERE id = 2"
        assert session.execute(placed_at).fetchone() == ("2024-02-29 11:00:00.5-03",)
        session.execute("SET TimeZone = 'UTC'")
        assert session.info.parameter_status("TimeZone") == "UTC"


@pytest.mark.parametrize(
    "sql",
    [
        "INSERT INTO order_list VALUES (9, 'x', 'NEW')",
        "UPDATE order_list SET status = 'LOST'",
        "WITH gone AS (DELETE FROM order_list RETURNING id) SELECT * FROM gone",
        "SELECT * INTO copied FROM order_list",
        "SELECT * FROM order_list FOR UPDATE",
        "TRUNCATE order_list",
        "CREATE TABLE t (id int)",
        "DROP MATERIALIZED VIEW order_list",
    ],
)
def test_writes_are_refused(session, sql):
    with pytest.raises(errors.ReadOnlySqlTransaction):
        session.execute(sql)


def test_cancelling(session):
    session.execute("SET statement_timeout = 0")
    finished = threading.Event()
    with ThreadPoolExecutor() as pool:
        running = pool.submit(session.execute, RUNAWAY)
        running.add_done_callback(lambda _: finished.set())
        eventually(lambda: session.cancel() or finished.wait(0.2))
    assert isinstance(running.exception(), errors.QueryCanceled)
    assert session.execute("SELECT 1").fetchone() == (1,)


def test_statement_timeout(session):
    session.execute("SET statement_timeout = '50ms'")
    with pytest.raises(errors.QueryCanceled, match="timeout"):
        session.execute(RUNAWAY)
