-- What an operations dashboard reads.

-- A parcel enters when its day has passed, though nothing has happened to it.
CREATE MATERIALIZED VIEW overdue_parcels AS
SELECT v.id, v.order_id, o.client_id, o.carrier_id, left(o.destination_zip, 2) AS region, o.promised_on
FROM volumes v JOIN orders o ON o.id = v.order_id
WHERE v.state <> 'DELIVERED' AND o.status <> 'CANCELLED' AND o.promised_on < CURRENT_DATE;
CREATE INDEX ON overdue_parcels (carrier_id, promised_on);

CREATE MATERIALIZED VIEW overdue_totals AS
SELECT GROUPING(carrier_id, region) AS level, carrier_id, region,
       count(*) AS parcels, count(DISTINCT client_id) AS clients, min(promised_on) AS oldest
FROM overdue_parcels
GROUP BY ROLLUP (carrier_id, region);
CREATE UNIQUE INDEX ON overdue_totals (level, carrier_id, region);

CREATE MATERIALIZED VIEW longest_overdue AS
SELECT * FROM overdue_parcels ORDER BY promised_on, id LIMIT 100;
CREATE INDEX ON longest_overdue (promised_on);

CREATE MATERIALIZED VIEW daily_intake AS
SELECT (created_at AT TIME ZONE 'Europe/Lisbon')::date AS day, carrier_id, count(*) AS orders,
       round(avg(freight), 2) AS average_freight, percentile_disc(0.5) WITHIN GROUP (ORDER BY freight) AS median_freight
FROM orders
GROUP BY 1, 2;

CREATE MATERIALIZED VIEW daily_ranking AS
SELECT d.day, d.carrier_id, c.name, d.orders, rank() OVER (PARTITION BY d.day ORDER BY d.orders DESC) AS place
FROM daily_intake d JOIN carriers c ON c.id = d.carrier_id;

-- How long parcels stay in each state.
CREATE MATERIALIZED VIEW time_in_state AS
SELECT state, count(*) AS parcels, avg(stay) AS average, max(stay) AS longest
FROM (SELECT state, lead(event_at) OVER (PARTITION BY volume_id ORDER BY event_at, id) - event_at AS stay
      FROM status_history_cdc) steps
GROUP BY state;
