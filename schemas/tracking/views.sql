-- What a public tracking site reads.

CREATE FUNCTION in_words(state text) RETURNS text LANGUAGE sql IMMUTABLE
  RETURN initcap(replace(state, '_', ' '));

CREATE VIEW trackable_orders AS SELECT * FROM orders WHERE status <> 'CANCELLED';

-- The whole page for an order, with each parcel's five latest events.
CREATE MATERIALIZED VIEW tracking_page AS
SELECT o.id, o.order_number, c.name AS carrier, to_char(o.promised_on, 'Mon DD, YYYY') AS promised,
       coalesce(parcels.all_delivered, false) AS delivered, coalesce(parcels.list, '[]') AS parcels
FROM trackable_orders o
LEFT JOIN carriers c ON c.id = o.carrier_id
CROSS JOIN LATERAL (
  SELECT bool_and(v.state = 'DELIVERED') AS all_delivered,
         jsonb_agg(jsonb_build_object(
           'code', v.tracking_code,
           'state', in_words(v.state),
           'events', ARRAY(SELECT jsonb_strip_nulls(jsonb_build_object('what', in_words(h.state), 'where', h.location,
                                                                       'when', h.event_at))
                           FROM status_history_cdc h WHERE h.order_id = o.id AND h.volume_id = v.id
                           ORDER BY h.event_at DESC, h.id DESC LIMIT 5)
         ) ORDER BY v.id) AS list
  FROM volumes v WHERE v.order_id = o.id) parcels;
CREATE UNIQUE INDEX ON tracking_page (id);
CREATE INDEX ON tracking_page (order_number);

-- The search box, however the code is typed.
CREATE MATERIALIZED VIEW parcel_search AS
SELECT v.id, upper(regexp_replace(v.tracking_code, '[^[:alnum:]]', '', 'g')) AS code, v.order_id,
       EXISTS (SELECT FROM status_history_cdc h WHERE h.order_id = v.order_id AND h.volume_id = v.id) AS scanned
FROM volumes v JOIN trackable_orders o ON o.id = v.order_id
WHERE v.tracking_code IS NOT NULL;
CREATE INDEX ON parcel_search (code);

-- "Your latest orders".
CREATE MATERIALIZED VIEW latest_orders AS
SELECT client_id, place, id, order_number, created_at
FROM (SELECT *, row_number() OVER (PARTITION BY client_id ORDER BY created_at DESC, id DESC) AS place
      FROM trackable_orders) ranked
WHERE place <= 5;
CREATE UNIQUE INDEX ON latest_orders (client_id, place);
