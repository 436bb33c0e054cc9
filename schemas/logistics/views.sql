-- One row for each order, with totals over its parcels and invoices, and its latest tracking event.
CREATE MATERIALIZED VIEW order_summary AS
SELECT o.id, o.order_number, o.client_id, o.status,
       coalesce(parcels.volumes, 0) AS volumes, parcels.weight_kg, billed.invoiced,
       latest.state AS last_state, latest.location AS last_location, latest.event_at AS last_event_at
FROM orders o
LEFT JOIN (SELECT order_id, count(*) AS volumes, sum(weight_kg) AS weight_kg
           FROM volumes GROUP BY order_id) parcels ON parcels.order_id = o.id
LEFT JOIN (SELECT order_id, sum(total) AS invoiced
           FROM invoices_cdc GROUP BY order_id) billed ON billed.order_id = o.id
LEFT JOIN (SELECT DISTINCT ON (order_id) order_id, state, location, event_at
           FROM status_history_cdc ORDER BY order_id, event_at DESC, id DESC) latest ON latest.order_id = o.id;
CREATE UNIQUE INDEX ON order_summary (id);
CREATE INDEX ON order_summary (client_id);

-- Everything that a tracking page shows, in one read.
CREATE MATERIALIZED VIEW order_document AS
SELECT o.id, o.order_number, o.status, c.name AS carrier, o.promised_on, o.notes,
       (SELECT coalesce(jsonb_agg(jsonb_build_object(
                 'tracking_code', v.tracking_code,
                 'state', v.state,
                 'invoices', (SELECT jsonb_agg(jsonb_build_object('number', i.number, 'total', i.total) ORDER BY i.id)
                              FROM invoices_cdc i WHERE i.order_id = o.id AND i.volume_id = v.id),
                 'history', (SELECT jsonb_agg(jsonb_build_object('state', h.state, 'at', h.event_at)
                                              ORDER BY h.event_at, h.id)
                             FROM status_history_cdc h WHERE h.order_id = o.id AND h.volume_id = v.id)
               ) ORDER BY v.id), '[]')
        FROM volumes v WHERE v.order_id = o.id) AS volumes
FROM orders o
LEFT JOIN carriers c ON c.id = o.carrier_id;
CREATE UNIQUE INDEX ON order_document (id);

-- Parcels still on their way, for a scanner that knows only the tracking code.
CREATE MATERIALIZED VIEW open_parcels AS
SELECT v.id, v.tracking_code, v.state, v.order_id, o.destination_zip, o.promised_on
FROM volumes v
JOIN orders o ON o.id = v.order_id
WHERE v.state <> 'DELIVERED' AND o.status IN ('NEW', 'SHIPPED');
CREATE UNIQUE INDEX ON open_parcels (id);
CREATE INDEX ON open_parcels (tracking_code);
CREATE INDEX ON open_parcels (state);

-- A dashboard's figures, across all orders.
CREATE MATERIALIZED VIEW carrier_load AS
SELECT carrier_id, status, count(*) AS orders, count(DISTINCT client_id) AS clients,
       sum(freight) AS freight, avg(freight) AS average_freight, min(created_at) AS oldest
FROM orders
GROUP BY carrier_id, status;
CREATE UNIQUE INDEX ON carrier_load (carrier_id, status);
