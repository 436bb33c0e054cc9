"""Random SELECTs give the rows that PostgreSQL gives, whichever key or index serves them."""

import os
import random

import psycopg
from pg_service import FOLDER

QUERIES = int(os.environ.get("VIEWKEEPER_TEST_SELECTS", "500"))
VALUES = {
    "id": ["60", "62", "100", "179", "5000000000", "61.0"],
    "kind": ["1", "4", "10", "70000"],
    "owner": ["0", "1", "5", "16"],
    "label": ["'b'", "'aé'", "'céé'", "'g'", "'longer than five'"],
    "price": ["0", "1.5", "2.250", "5", "2.251"],
    "due": ["'2024-01-04'", "'2024-01-20'", "timestamp '2024-01-10 12:00'"],
    "late": ["true", "false"],
    "note": ["'a'", "'8'"],
}
SHAPES = [
    "SELECT * FROM {a} WHERE {where_a} ORDER BY {order_a} {limit}",
    "SELECT * FROM {a} WHERE {where_a} AND {more_a} ORDER BY {order_a} {limit}",
    "SELECT a.{x} FROM {a} WHERE {where_a} ORDER BY a.{x} {direction} {limit}",
    "SELECT a.{x}, a.{y} FROM {a} WHERE {where_a} ORDER BY 1 {direction}, 2 {limit}",
    "SELECT a.{x} FROM {a} {join} {b} ON a.{y} = b.{y} AND {where_b} ORDER BY 1 {direction} {limit}",
    "SELECT {extreme}(a.{sortable}) FROM {a} WHERE {where_a}",
    "SELECT a.{x}, count(DISTINCT a.{y}), max(a.note), sum(a.price) FROM {a} WHERE {where_a} GROUP BY 1 ORDER BY 1",
    "SELECT a.*, b.* FROM {a} {join} {b} ON a.{x} = b.{x} AND {where_b} WHERE {where_a} ORDER BY {order_a}, {order_b}",
    "SELECT * FROM {a} WHERE a.{x} {negation} IN (SELECT b.{x} FROM {b} WHERE {where_b}) ORDER BY {order_a} {limit}",
    "SELECT a.*, (SELECT upper(b.note) FROM {b} WHERE b.{x} = a.{x} ORDER BY {order_b} LIMIT 1) FROM {a} "
    "ORDER BY {order_a} {limit}",
    "SELECT a.*, g.* FROM {a} {join} (SELECT b.{x}, string_agg(b.note, '' ORDER BY b.note) AS notes FROM {b} "
    "WHERE {where_b} GROUP BY 1 ORDER BY 1 {limit}) g ON g.{x} = a.{x} ORDER BY {order_a}, g.{x}",
    "SELECT DISTINCT ON (a.{x}) a.*, rank() OVER (ORDER BY a.{y}) FROM {a} ORDER BY a.{x}, {order_a}",
]
DIRECTIONS = ["", "", "DESC", "DESC", "NULLS FIRST", "DESC NULLS LAST"]


def condition(dice, alias):
    first, second = dice.sample(list(VALUES), 2)
    a, b, c = (dice.choice(VALUES[first] * 3 + ["NULL"]) for _ in range(3))
    column = f"{alias}.{first}"
    return dice.choice(
        [
            "true",
            f"{column} = {a}",
            f"{column} = {a} AND {alias}.{second} {dice.choice('<=>')} {dice.choice(VALUES[second])}",
            f"{column} {dice.choice(['<', '<=', '>', '>=', '<>'])} {a}",
            f"{a} < {column}",
            f"{column} BETWEEN {a} AND {b}",
            f"{column} IN ({a}, {b}, {c})",
            f"{column} IN ({', '.join([a, b, c] * 3)})",
            f"{column} IS NULL",
            f"({column}, {alias}.{second}) {dice.choice(['>', '<='])} ({a}, {dice.choice(VALUES[second])})",
            f"{dice.choice(['', 'NOT'])} {alias}.late",
        ]
    )


def random_select(dice):
    def total_order(alias):
        return ", ".join(f"{alias}.{column} {dice.choice(DIRECTIONS)}" for column in dice.sample(list(VALUES), 8))

    views = ["items", "items", "totals", "repeats"]
    return dice.choice(SHAPES).format(
        a=f"{dice.choice(views)} a",
        b=f"{dice.choice(views)} b",
        x=dice.choice(list(VALUES)),
        y=dice.choice(list(VALUES)),
        sortable=dice.choice([column for column in VALUES if column != "late"]),
        where_a=condition(dice, "a"),
        more_a=condition(dice, "a"),
        where_b=condition(dice, "b"),
        order_a=total_order("a"),
        order_b=total_order("b"),
        direction=dice.choice(DIRECTIONS),
        limit=dice.choice(["", "LIMIT 1", "LIMIT 7", "LIMIT 40 OFFSET 3"]),
        join=dice.choice(["JOIN", "LEFT JOIN", "RIGHT JOIN"]),
        extreme=dice.choice(["min", "max"]),
        negation=dice.choice(["", "NOT"]),
    )


def test_selects_match_postgres(own_service):
    views = FOLDER / "sample_views.sql"
    service = own_service("--schema", views)
    service.wait_for_ok("/readyz")
    with (
        service.session() as session,
        psycopg.connect(os.environ["VIEWKEEPER_TEST_POSTGRES"]) as oracle,
        oracle.transaction(force_rollback=True),
    ):
        oracle.execute("CREATE SCHEMA selects; SET search_path = selects; CREATE TABLE orders (id integer)")
        for (order,) in session.execute("SELECT id FROM order_list"):
            oracle.execute("INSERT INTO orders VALUES (%s)", [order])
        oracle.execute(views.read_text())
        with_rows = 0
        for seed in range(QUERIES):
            sql = random_select(random.Random(seed))
            expected = oracle.execute(sql).fetchall()
            assert session.execute(sql).fetchall() == expected, f"seed {seed}: {sql}"
            with_rows += bool(expected)
        assert with_rows > QUERIES / 2
