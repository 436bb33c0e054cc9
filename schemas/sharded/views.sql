-- Views in which no row needs more than one order, so that instances can share them.

-- Its key is the order's, so a read goes straight to one shard.
CREATE MATERIALIZED VIEW order_page AS
SELECT o.id, o.order_number, o.status, c.name AS carrier, o.notes,
       (SELECT jsonb_agg(v.tracking_code ORDER BY v.id) FROM volumes v WHERE v.order_id = o.id) AS parcels,
       (SELECT sum(i.total) FROM invoices_cdc i WHERE i.order_id = o.id) AS invoiced
FROM orders o
LEFT JOIN carriers c ON c.id = o.carrier_id;
CREATE UNIQUE INDEX ON order_page (id);

-- Its key does not tell the order, so a read may ask every shard. A list by order_id asks one.
CREATE MATERIALIZED VIEW parcel_progress AS
SELECT v.id, v.order_id, v.state, count(h.id) AS events, max(h.event_at) AS last_event_at
FROM volumes v
LEFT JOIN status_history_cdc h ON h.order_id = v.order_id AND h.volume_id = v.id
GROUP BY v.id;
CREATE UNIQUE INDEX ON parcel_progress (id);
CREATE INDEX ON parcel_progress (order_id);

-- Every shard has all of it.
CREATE MATERIALIZED VIEW carrier_names AS SELECT id, name FROM carriers;
