CREATE TYPE size AS ENUM ('small', 'large');
CREATE TABLE orders (id integer PRIMARY KEY, client text, status text NOT NULL, parcels integer NOT NULL);

CREATE MATERIALIZED VIEW order_list AS SELECT id, client, status FROM orders;
CREATE UNIQUE INDEX ON order_list (id);
CREATE INDEX order_list_status ON order_list (status);

CREATE MATERIALIZED VIEW order_details AS
SELECT id::bigint AS id,
       parcels::smallint AS parcels,
       parcels > 1 AS is_split,
       (parcels * 12.5)::numeric(10, 2) AS total,
       parcels / 4.0::float8 AS weight,
       client::varchar(20) AS client,
       (CASE WHEN parcels > 1 THEN 'large' ELSE 'small' END)::size AS size,
       date '2024-02-27' + id AS due,
       timestamptz '2024-02-29 12:00:00.5+00' + id * interval '1 hour' AS placed_at,
       parcels * interval '90 minutes' AS handling,
       lpad(id::text, 32, '0')::uuid AS token,
       '\x00ff'::bytea AS label,
       ARRAY[id, NULL, parcels] AS codes,
       jsonb_build_object('status', status) AS document
FROM orders;
CREATE UNIQUE INDEX ON order_details (id);
