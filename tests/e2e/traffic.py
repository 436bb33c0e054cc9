"""Concurrent, colliding transactions on the logistics tables."""

import random
import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
from local_stack import wait_until

SEED_SQL = """
INSERT INTO carriers SELECT i, 'Carrier ' || i FROM generate_series(1, 3) i ON CONFLICT DO NOTHING;
INSERT INTO orders
SELECT i, 'N' || i, i % 7, nullif(i % 4, 0), 'NEW', i % 1000 * 1.25, '0100' || i % 10, date '2030-01-01' + i % 90, NULL,
       timestamptz '2029-12-01' + i * interval '1.5 second' FROM generate_series({first}, {last}) i;
INSERT INTO volumes SELECT i, i, 'T' || i, i % 100 * 0.125, 'CREATED' FROM generate_series({first}, {last}) i;
INSERT INTO invoices SELECT i, i, 'I' || i, i % 1000 * 9.99, '2030-01-01' FROM generate_series({first}, {last}) i;
INSERT INTO status_history SELECT i, i, 'CREATED', 'São Paulo', now() FROM generate_series({first}, {last}) i;
"""

# Written apart from the generated SQL, which it checks.
STALE_FED_ROWS = """
WITH wanted AS (SELECT v.order_id, c.* FROM {0} c JOIN volumes v ON v.id = c.volume_id)
(TABLE wanted EXCEPT TABLE {0}_cdc) UNION ALL (TABLE {0}_cdc EXCEPT TABLE wanted)
"""

# A weight and a statement. Few ids are in use, so that writers collide and keys are reused.
STATEMENTS = [
    (
        6,
        "INSERT INTO orders VALUES ({a}, 'N{n}', {n} % 7, nullif({n} % 4, 0), 'NEW', {n} / 100.0, NULL, NULL, NULL, "
        "clock_timestamp()) ON CONFLICT DO NOTHING",
    ),
    (8, "INSERT INTO volumes SELECT {a}, id, 'T{n}', {n} / 1000.0, 'CREATED' FROM orders WHERE id = {b}"),
    (10, "INSERT INTO invoices SELECT {a}, id, 'I{n}', {n} / 100.0, current_date FROM volumes WHERE id = {b}"),
    (10, "INSERT INTO status_history SELECT {a}, id, 'S{n}', 'Zürich', now() FROM volumes WHERE id = {b}"),
    (5, "UPDATE orders SET status = (ARRAY['NEW', 'SHIPPED', 'DELIVERED'])[1 + {n} % 3] WHERE id = {a}"),
    # Large enough to be stored out of line.
    (
        1,
        "UPDATE orders SET notes = (SELECT string_agg(md5(i || '{n}'), '') FROM generate_series(1, 200) i) "
        "WHERE id = {a}",
    ),
    (5, "UPDATE volumes SET state = (ARRAY['IN_TRANSIT', 'DELIVERED'])[1 + {n} % 2] WHERE id = {a}"),
    (6, "UPDATE volumes v SET order_id = o.id FROM orders o WHERE v.id = {a} AND o.id = {b}"),
    (5, "UPDATE invoices SET total = total + 0.01 WHERE id = {a}"),
    (3, "UPDATE invoices i SET volume_id = v.id FROM volumes v WHERE i.id = {a} AND v.id = {b}"),
    (3, "UPDATE invoices SET id = {b} WHERE id = {a}"),
    (3, "DELETE FROM invoices WHERE id = {a}"),
    (3, "DELETE FROM status_history WHERE id = {a}"),
    (2, "DELETE FROM volumes WHERE id = {a}"),
    (1, "DELETE FROM orders WHERE id = {a}"),
    (1, "UPDATE carriers SET name = 'Carrier {n}' WHERE id = 1 + {n} % 3"),
]
SECONDS_MAX = 600


def seed(database, first, last):
    database.execute(SEED_SQL.format(first=first, last=last))


def assert_fed_tables_exact(database):
    for table in ("invoices", "status_history"):
        assert database.rows(STALE_FED_ROWS.format(table)) == [], table


class Traffic:
    """Writes for as long as its `with` block lasts."""

    def __init__(self, database, ids=100, writers=4, pause=0.01):
        self.database, self.ids, self.pause = database, ids, pause
        self.commits = [0] * writers
        self.is_stopping = False

    def __enter__(self):
        self.pool = ThreadPoolExecutor(len(self.commits))
        self.writers = [self.pool.submit(self.write, number) for number in range(len(self.commits))]
        return self

    def __exit__(self, *_):
        self.is_stopping = True
        self.pool.shutdown()
        for writer in self.writers:
            writer.result()

    def let_commit(self, count):
        wanted = sum(self.commits) + count
        wait_until(lambda: sum(self.commits) >= wanted or any(w.done() for w in self.writers), "traffic has committed")

    def write(self, number):
        chance = random.Random()
        weights, statements = zip(*STATEMENTS, strict=True)
        deadline = time.monotonic() + SECONDS_MAX
        with self.database.connect() as session:
            while not self.is_stopping and time.monotonic() < deadline:
                try:
                    with session.transaction(force_rollback=chance.random() < 0.05):
                        for statement in chance.choices(statements, weights, k=chance.randint(1, 3)):
                            a, b = chance.randint(1, self.ids), chance.randint(1, self.ids)
                            session.execute(statement.format(a=a, b=b, n=chance.randrange(100_000)))
                    self.commits[number] += 1
                except (psycopg.IntegrityError, psycopg.errors.DeadlockDetected) as collision:
                    assert not (collision.diag.table_name or "").endswith("_cdc"), collision
                time.sleep(self.pause)
