-- Between them, these views use every kind of thing that a store holds.

CREATE TABLE clients (id int PRIMARY KEY, name text);
CREATE TABLE orders (id bigint PRIMARY KEY, client_id int REFERENCES clients, status text, due timestamptz, note text);
-- Stored with their order, and so found through a locator.
CREATE TABLE items (id bigint PRIMARY KEY, order_id bigint REFERENCES orders ON DELETE CASCADE, pieces int);

-- An index to find a client's orders, and an index for readers.
CREATE MATERIALIZED VIEW order_list AS
  SELECT o.id, c.name AS client, o.status, o.note FROM orders o LEFT JOIN clients c ON c.id = o.client_id;
CREATE UNIQUE INDEX ON order_list (id);
CREATE INDEX ON order_list (status);

-- A summary and an ordered index, both only for large groups.
CREATE MATERIALIZED VIEW order_sizes AS
  SELECT o.id, s.*, (SELECT id FROM items WHERE order_id = o.id ORDER BY pieces DESC, id LIMIT 1) AS largest
  FROM orders o, LATERAL (SELECT count(*) AS items, sum(pieces) AS pieces FROM items WHERE order_id = o.id) s;

-- A hidden stage with a summary.
CREATE MATERIALIZED VIEW status_totals AS
  SELECT o.status, sum(i.pieces) AS pieces, max(i.pieces) AS most, count(DISTINCT i.pieces) AS sizes
  FROM items i JOIN orders o ON o.id = i.order_id GROUP BY o.status;

-- Timers, and no key.
CREATE MATERIALIZED VIEW late AS SELECT status FROM orders WHERE due < now();

-- An error for one key, and one that belongs to none.
CREATE MATERIALIZED VIEW shares AS SELECT id, 60 / pieces AS share FROM items;
CREATE MATERIALIZED VIEW share_counts AS SELECT 60 / pieces AS share, count(*) FROM items GROUP BY 1;
