-- Retention follows foreign keys. The source's trigger-fed table has none, so it is declared for viewkeeper alone.
ALTER TABLE status_history_cdc ADD FOREIGN KEY (order_id) REFERENCES orders;
