"""`verify`, on a real PostgreSQL."""

import pytest
from local_stack import LOGISTICS
from program import STORES, bootstrap_flags, viewkeeper
from traffic import Traffic

VIEWS = ["order_summary", "order_document", "open_parcels", "carrier_load"]


@pytest.mark.parametrize("store", STORES)
def test_clean_under_traffic_and_then_finds_a_planted_difference(shop, serve, store):
    service = serve(store)
    service.catch_up()
    verify = ["verify", "--source", shop.database.url, "--schema", LOGISTICS, "--data", service.data]
    with Traffic(shop.database, pause=0.002):
        report = viewkeeper(*verify, "--patience", 15).stdout
    assert [line.split(":")[0] for line in report.splitlines() if line.endswith(" 0 keys differ")] == VIEWS

    with shop.unpublished():
        shop.database.execute("UPDATE orders SET order_number = 'planted' WHERE id = 170")
    try:
        with Traffic(shop.database):
            report = viewkeeper(*verify, "--patience", 20, "order_summary", status=1).stdout
    finally:
        shop.database.execute("UPDATE orders SET order_number = 'N170' WHERE id = 170")
    assert " 1 keys differ" in report
    assert 'id=170: order_number is "planted" in the source and "N170" in the store' in report
    assert "not advancing" not in report


SCHEMA = """
CREATE TABLE readings (id int PRIMARY KEY, place text, amount int);
CREATE VIEW positive AS SELECT * FROM public.readings WHERE amount > 0;
CREATE MATERIALIZED VIEW totals (place, total) AS SELECT place, sum(amount) FROM public.positive GROUP BY place;
CREATE MATERIALIZED VIEW overall AS SELECT sum(total) AS total, 'public.totals' AS origin FROM public.totals -- Ends so.
;
CREATE MATERIALIZED VIEW places AS SELECT place FROM readings UNION ALL SELECT 'nowhere' FROM readings WHERE id = 1;
CREATE MATERIALIZED VIEW inverses AS SELECT id, 100 / amount AS inverse FROM readings;
"""


@pytest.fixture
def load_and_verify(stack, database, tmp_path):
    """The source has the table, and a stale `totals` that verify must not read."""
    (tmp_path / "schema.sql").write_text(SCHEMA)
    database.execute("""
        CREATE TABLE readings (id int PRIMARY KEY, place text, amount int);
        CREATE MATERIALIZED VIEW totals AS SELECT 'stale' AS place, 0 AS total;
        INSERT INTO readings VALUES (1, 'a', 1), (2, 'a', 2), (3, NULL, 4), (4, 'it''s "b"', 5)""")
    flags = ["--source", database.url, "--schema", tmp_path / "schema.sql", "--data", tmp_path / "data"]

    def run(before_load="SELECT", after_load="SELECT", arguments=(), status=1):
        database.execute(before_load)
        viewkeeper("bootstrap", *flags, *bootstrap_flags(stack))
        database.execute(after_load)
        return viewkeeper("verify", *flags, "--patience", 1, *arguments, status=status)

    return run


def test_views_on_views_need_nothing_in_the_source(load_and_verify):
    assert "overall: 1 rows, 0 keys differ" in load_and_verify(status=0).stdout


@pytest.mark.parametrize(
    ("change", "view", "line"),
    [
        ("DELETE FROM readings WHERE id = 4", "totals", 'place="it\'s \\"b\\"": not in the source'),
        ("INSERT INTO readings VALUES (5, 'c', 1)", "totals", 'place="c": missing from the store'),
        ("UPDATE readings SET amount = 9 WHERE id = 3", "totals", "place=null: total is 9 in the source and 4 in the"),
        ("DELETE FROM readings WHERE id = 2", "overall", "total is 10 in the source and 12 in the store"),
        ("DELETE FROM readings WHERE id = 2", "places", 'place="a": occurs a different number of times'),
        ("UPDATE readings SET amount = 0", "inverses", "not compared: the source says: division by zero"),
    ],
)
def test_each_kind_of_difference_is_printed(load_and_verify, change, view, line):
    assert line in load_and_verify(after_load=change, arguments=[view]).stdout


def test_an_error_that_only_the_store_has_is_a_difference(load_and_verify):
    done = load_and_verify(
        "UPDATE readings SET amount = 0 WHERE id = 2", "UPDATE readings SET amount = 2", ["inverses"]
    )
    assert "id=2: the store has an error: division by zero" in done.stdout


def test_many_differences_are_counted_and_a_few_shown(load_and_verify):
    change = "INSERT INTO readings SELECT i, 'x', 1 FROM generate_series(10, 5009) i"
    report = load_and_verify(after_load=change, arguments=["--show", 3, "inverses"]).stdout
    assert "5000 keys differ" in report
    assert report.count("missing from the store") == 3
    assert "the store is not advancing" in report


def test_an_unknown_view_is_named(load_and_verify):
    assert "there is no view totlas" in load_and_verify(arguments=["totlas"]).stderr
