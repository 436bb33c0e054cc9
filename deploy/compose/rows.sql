-- A thousand orders for schemas/logistics/tables.sql, each with two parcels.
INSERT INTO carriers VALUES (1, 'Swift'), (2, 'Steady');
INSERT INTO orders (id, order_number, client_id, carrier_id, status, freight, created_at)
SELECT n, 'N' || n, n % 50, 1 + n % 2, 'NEW', 10 + n % 90, now() FROM generate_series(1, 1000) n;
INSERT INTO volumes SELECT n, (n + 1) / 2, 'T' || n, 0.5 + n % 20, 'CREATED' FROM generate_series(1, 2000) n;
INSERT INTO invoices SELECT id, id, 'I' || id, 25 * weight_kg, current_date FROM volumes;
INSERT INTO status_history SELECT id, id, state, 'Depot', now() FROM volumes;
