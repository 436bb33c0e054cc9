-- What a billing service reads.

-- The queue of a job that invoices delivered parcels.
CREATE MATERIALIZED VIEW to_invoice AS
SELECT v.id, v.order_id, o.client_id, ceil(v.weight_kg) AS billable_kg
FROM volumes v JOIN orders o ON o.id = v.order_id
WHERE v.state = 'DELIVERED'
  AND NOT EXISTS (SELECT FROM invoices_cdc i WHERE i.order_id = v.order_id AND i.volume_id = v.id);
CREATE INDEX ON to_invoice (client_id);

CREATE MATERIALIZED VIEW order_charges AS
WITH billed AS (
  SELECT order_id, sum(total) AS goods, string_agg(number, ', ' ORDER BY issued_on, id) AS invoices,
         count(*) FILTER (WHERE issued_on IS NULL) AS drafts
  FROM invoices_cdc GROUP BY order_id)
SELECT o.id, o.client_id, o.freight, goods, o.freight + coalesce(goods, 0) AS due, invoices, drafts,
       round(100 * o.freight / nullif(goods, 0), 1) AS freight_percent
FROM orders o LEFT JOIN billed ON billed.order_id = o.id;
CREATE UNIQUE INDEX ON order_charges (id);

CREATE MATERIALIZED VIEW monthly_statement AS
SELECT o.client_id, date_trunc('month', i.issued_on)::date AS month,
       count(*) AS invoices, count(DISTINCT o.id) AS orders, sum(i.total) AS total, max(i.total) AS largest
FROM invoices_cdc i JOIN orders o ON o.id = i.order_id
WHERE i.issued_on IS NOT NULL
GROUP BY 1, 2;

-- A view on a view. The window runs over a client's months, not its invoices.
CREATE MATERIALIZED VIEW year_to_date AS
SELECT client_id, month, total,
       sum(total) OVER (PARTITION BY client_id, extract(year FROM month) ORDER BY month) AS so_far
FROM monthly_statement;

-- Invoices move from one bracket to the next at midnight, with no event.
CREATE MATERIALIZED VIEW invoice_ages AS
SELECT o.client_id,
       CASE WHEN i.issued_on > CURRENT_DATE - 30 THEN 'under 30 days'
            WHEN i.issued_on > CURRENT_DATE - 90 THEN '30 to 89 days'
            ELSE '90 days or more' END AS age,
       sum(i.total) AS total
FROM invoices_cdc i JOIN orders o ON o.id = i.order_id
WHERE i.issued_on IS NOT NULL
GROUP BY 1, 2;
