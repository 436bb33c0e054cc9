"""`why`, and what `run` reports of the source's side."""

from pathlib import Path

from harness import capture, event, eventually, snapshot, viewkeeper


def replay(store, payloads):
    viewkeeper("replay", "--schema", "schema.sql", "--store", store, "--data", "data", "-", stdin=capture(payloads))


def why(*arguments, status=0):
    done = viewkeeper("why", "--data", "data", *arguments, status=status)
    return done.stdout + done.stderr


def test_names_each_source_row_with_its_position(store):
    replay(store, [*snapshot({}, {"client": "bob"}, {}), event(3, 4_294_967_551, op="u", parcels=2)])
    text = why("client_totals", "ann", "NEW")
    assert text.startswith('client_totals {"client":"ann","status":"NEW","orders":2}')
    assert text.count("public.orders {") == 2
    assert "bob" not in text
    assert (
        "read by a snapshot at 2023-11-14 22:13:20.00001+00\n  topic shop.public.orders partition 0 offset 0\n" in text
    )
    assert "written at lsn 4294967551 (1/FF) by transaction 4294967551" in text
    assert "partition 0 offset 3\n" in text
    assert "which a higher --rows would show" in why("--rows", "1", "client_totals", "ann", "NEW")


def test_explains_an_error_a_null_key_and_a_missing_row(store):
    deleted = event(2, 30, op="d").replace('"before": null, "after"', '"after": null, "before"')
    replay(store, [*snapshot({"parcels": 0, "client": None}, {}), deleted])
    assert why("shares", "1").startswith("error: division by zero (SQLSTATE 22012)")
    assert '"parcels":0' in why("shares", "1")
    assert '"client":null' in why("client_totals", "\\N", "NEW")
    assert "has no row with this key" in why("order_list", "2")
    assert "public.orders (gone)\n  deleted at lsn 30" in why("order_list", "2")
    assert "No stored source row leads to it" in why("order_list", "9")
    assert "give: client status" in why("client_totals", "ann", status=1)
    assert "invalid input syntax for type integer" in why("order_list", "x", status=1)


def test_follows_hidden_stages(store):
    with Path("schema.sql").open("a") as schema:
        schema.write("""
            CREATE MATERIALIZED VIEW pairs AS
            SELECT a.status, count(*) AS n FROM orders a JOIN orders b ON b.id = a.parcels GROUP BY a.status;""")
    replay(store, snapshot({"status": "OLD", "parcels": 3}, {}, {}, {}))
    text = why("pairs", "OLD")
    assert ['{"id":1,' in text, '{"id":2,' in text, '{"id":3,' in text] == [True, False, True]


def test_run_reports_nulls_as_defaults_and_a_dropped_column(broker, run_command, start):
    schema = Path("schema.sql")
    schema.write_text(schema.read_text().replace("client text", "client text DEFAULT 'nobody'"))
    service = start(*run_command)
    broker.produce([*snapshot({}, {}), event(3, 20).replace(', "parcels": 1', "")])
    eventually(lambda: "a NULL arrives as the column's default in orders.client" in service.log())
    eventually(lambda: "view shares at id = 3" in service.log())
    assert "parcels" in service.log()
    assert service.get("/v1/views/order_list/rows/3").status == 200
    assert "partition 0 offset 2" in why("shares", "3")
