-- Views of a few hundred rows with NULLs, ties and many kinds of key, spun from the three orders.
CREATE MATERIALIZED VIEW items AS
SELECT n AS id,
       nullif(n * 7 % 11, 0)::smallint AS kind,
       nullif(n * 13 % 17, 3)::bigint AS owner,
       nullif(chr(97 + n * 5 % 7) || repeat('é', n % 3), 'a')::varchar(5) AS label,
       (n * 31 % 23 / 4.0)::numeric(6, 2) AS price,
       date '2024-01-01' + n * 3 % 29 AS due,
       nullif(n % 3, 2) = 1 AS late,
       md5(n::text) AS note
FROM orders, generate_series(id * 60, id * 60 + 59) n;
CREATE UNIQUE INDEX ON items (id);
CREATE INDEX ON items (kind, price DESC);
CREATE INDEX ON items (label DESC NULLS LAST, owner);
CREATE INDEX ON items (late, due);
CREATE INDEX ON items (owner NULLS FIRST);

CREATE MATERIALIZED VIEW totals AS
SELECT kind, label, min(id) AS id, min(owner) AS owner, sum(price) AS price, max(due) AS due, bool_or(late) AS late,
       min(note) AS note
FROM items GROUP BY kind, label;

CREATE MATERIALIZED VIEW repeats AS
SELECT kind, label, id % 5 + 60 AS id, owner % 2 AS owner, round(price) AS price, due, late, left(note, 1) AS note
FROM items WHERE id % 4 = 0;
