-- With summary.sql, twenty views of the everyday kinds: filters, joins, totals, latest rows, and views on views.

CREATE MATERIALIZED VIEW order_list AS SELECT id, order_number, client_id, status FROM orders;
CREATE INDEX ON order_list (client_id);

CREATE MATERIALIZED VIEW late_orders AS SELECT id, client_id, promised_on FROM orders WHERE status = 'LATE';

CREATE MATERIALIZED VIEW order_carriers AS
SELECT o.id, c.name, o.destination_zip FROM orders o JOIN carriers c ON c.id = o.carrier_id;

CREATE MATERIALIZED VIEW heavy_parcels AS SELECT id, order_id, weight_kg FROM volumes WHERE weight_kg > 30;

CREATE MATERIALIZED VIEW parcel_labels AS
SELECT v.id, v.tracking_code, o.order_number, o.destination_zip FROM volumes v JOIN orders o ON o.id = v.order_id;
CREATE INDEX ON parcel_labels (tracking_code);

CREATE MATERIALIZED VIEW client_invoices AS
SELECT i.id, o.client_id, i.number, i.total FROM invoices_cdc i JOIN orders o ON o.id = i.order_id;

CREATE MATERIALIZED VIEW order_weights AS
SELECT order_id, sum(weight_kg) AS total, max(weight_kg) AS heaviest FROM volumes GROUP BY order_id;

CREATE MATERIALIZED VIEW order_scans AS
SELECT order_id, count(*) AS scans, min(event_at) AS first_at FROM status_history_cdc GROUP BY order_id;

CREATE MATERIALIZED VIEW last_places AS
SELECT DISTINCT ON (order_id) order_id, location FROM status_history_cdc WHERE location IS NOT NULL
ORDER BY order_id, event_at DESC, id DESC;

CREATE MATERIALIZED VIEW unscanned_orders AS
SELECT o.id, o.created_at FROM orders o WHERE NOT EXISTS (SELECT FROM status_history_cdc h WHERE h.order_id = o.id);

CREATE MATERIALIZED VIEW order_codes AS
SELECT order_id, array_agg(tracking_code ORDER BY id) AS codes FROM volumes GROUP BY order_id;

CREATE MATERIALIZED VIEW orders_by_status AS SELECT status, count(*) AS orders FROM orders GROUP BY status;

CREATE MATERIALIZED VIEW client_freight AS
SELECT client_id, count(*) AS orders, sum(freight) AS freight FROM orders GROUP BY client_id;

CREATE MATERIALIZED VIEW parcels_by_state AS
SELECT state, count(*) AS parcels, avg(weight_kg) AS average_kg FROM volumes GROUP BY state;

CREATE MATERIALIZED VIEW scans_by_place AS
SELECT location, state, count(*) AS scans FROM status_history_cdc GROUP BY location, state;

CREATE MATERIALIZED VIEW daily_invoices AS
SELECT issued_on, count(*) AS invoices, sum(total) AS total FROM invoices_cdc GROUP BY issued_on;

CREATE MATERIALIZED VIEW dearest_orders AS SELECT id, freight FROM orders ORDER BY freight DESC, id LIMIT 100;

CREATE MATERIALIZED VIEW client_totals AS SELECT client_id, sum(total) AS total FROM client_invoices GROUP BY client_id;

CREATE MATERIALIZED VIEW stuck_orders AS SELECT id, client_id, last_event_at FROM order_summary WHERE last_state = 'LATE';
