-- The rows of summary.sql, from tables that no trigger has given an order id.
CREATE MATERIALIZED VIEW order_summary AS
SELECT o.id, o.order_number, o.client_id, o.status, v.volumes, v.weight_kg, i.invoiced,
       h.state AS last_state, h.event_at AS last_event_at
FROM orders o
LEFT JOIN (SELECT order_id, count(*) AS volumes, sum(weight_kg) AS weight_kg
           FROM volumes GROUP BY order_id) v ON v.order_id = o.id
LEFT JOIN (SELECT v.order_id, sum(i.total) AS invoiced
           FROM invoices i JOIN volumes v ON v.id = i.volume_id GROUP BY v.order_id) i ON i.order_id = o.id
LEFT JOIN (SELECT DISTINCT ON (v.order_id) v.order_id, h.state, h.event_at
           FROM status_history h JOIN volumes v ON v.id = h.volume_id
           ORDER BY v.order_id, h.event_at DESC, h.id DESC) h ON h.order_id = o.id;
CREATE UNIQUE INDEX ON order_summary (id);
