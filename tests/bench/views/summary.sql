-- Over the tables of schemas/logistics.
CREATE MATERIALIZED VIEW order_summary AS
SELECT o.id, o.order_number, o.client_id, o.status, v.volumes, v.weight_kg, i.invoiced,
       h.state AS last_state, h.event_at AS last_event_at
FROM orders o
LEFT JOIN (SELECT order_id, count(*) AS volumes, sum(weight_kg) AS weight_kg
           FROM volumes GROUP BY order_id) v ON v.order_id = o.id
LEFT JOIN (SELECT order_id, sum(total) AS invoiced
           FROM invoices_cdc GROUP BY order_id) i ON i.order_id = o.id
LEFT JOIN (SELECT DISTINCT ON (order_id) order_id, state, event_at
           FROM status_history_cdc ORDER BY order_id, event_at DESC, id DESC) h ON h.order_id = o.id;
CREATE UNIQUE INDEX ON order_summary (id);
