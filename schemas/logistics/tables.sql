-- A shipping monolith: orders, their volumes (parcels), and each volume's invoices and status history.

CREATE TABLE carriers (
  id integer PRIMARY KEY,
  name text NOT NULL
);

CREATE TABLE orders (
  id bigint PRIMARY KEY,
  order_number text NOT NULL,
  client_id integer NOT NULL,
  carrier_id integer REFERENCES carriers,
  status text NOT NULL,  -- NEW, SHIPPED, DELIVERED or CANCELLED
  freight numeric(12,2) NOT NULL,
  destination_zip text,
  promised_on date,
  notes text,
  created_at timestamptz NOT NULL
);

CREATE TABLE volumes (
  id bigint PRIMARY KEY,
  order_id bigint NOT NULL REFERENCES orders ON DELETE CASCADE,
  tracking_code text,
  weight_kg numeric(8,3) NOT NULL,
  state text NOT NULL  -- CREATED, IN_TRANSIT, OUT_FOR_DELIVERY or DELIVERED
);
CREATE INDEX ON volumes (order_id);

CREATE TABLE invoices (
  id bigint PRIMARY KEY,
  volume_id bigint NOT NULL REFERENCES volumes ON DELETE CASCADE,
  number text NOT NULL,
  total numeric(12,2) NOT NULL,
  issued_on date
);
CREATE INDEX ON invoices (volume_id);

CREATE TABLE status_history (
  id bigint PRIMARY KEY,
  volume_id bigint NOT NULL REFERENCES volumes ON DELETE CASCADE,
  state text NOT NULL,
  location text,
  event_at timestamptz NOT NULL
);
CREATE INDEX ON status_history (volume_id);

-- The triggers of `viewkeeper source sql --root orders` keep these two equal to invoices and status_history, plus the
-- order id, so that all of an order's changes can share a Kafka partition.

CREATE TABLE invoices_cdc (
  order_id bigint,
  id bigint PRIMARY KEY,
  volume_id bigint,
  number text,
  total numeric(12,2),
  issued_on date
);

CREATE TABLE status_history_cdc (
  order_id bigint,
  id bigint PRIMARY KEY,
  volume_id bigint,
  state text,
  location text,
  event_at timestamptz
);

-- The connector writes this row every second, which shows that an idle source is still being followed.
CREATE TABLE viewkeeper_heartbeat (
  id integer PRIMARY KEY,
  beat_at timestamptz NOT NULL,
  snapshot text,
  truncated text  -- In a passing row, the table that is being truncated.
);
