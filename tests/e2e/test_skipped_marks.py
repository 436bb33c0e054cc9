"""What clears the marks that a skipped record leaves, on a real PostgreSQL."""

from harness import SCHEMA, TOPIC, capture, event, snapshot, viewkeeper
from program import bootstrap_flags
from test_skipping import marked


def test_verify_clears_the_views_that_are_right_and_bootstrap_the_rest(stack, database, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "schema.sql").write_text(SCHEMA)
    database.psql(SCHEMA + "INSERT INTO orders VALUES (1, 'ann', 'NEW', 4), (2, 'ann', 'NEW', 1)")
    store = ["--schema", "schema.sql", "--data", "data"]
    records = [*snapshot({}, {}), event(1, 20, op="u", parcels="four")]
    viewkeeper("replay", *store, "--skip-record", f"{TOPIC}:0:2", "-", stdin=capture(records))

    verify = ["verify", *store, "--source", database.url, "--patience", "1"]
    assert "shares: 2 rows, 1 keys differ" in viewkeeper(*verify, status=1).stdout
    viewkeeper("replay", *store, "-")
    assert marked() == ["shares"]

    # What was verified before a skip says nothing of it.
    viewkeeper("replay", *store, "--skip-record", f"{TOPIC}:0:3", "-", stdin=capture([*records, "{"]))
    assert marked() == ["client_totals", "order_list", "shares"]

    viewkeeper("bootstrap", *store, "--source", database.url, *bootstrap_flags(stack))
    assert marked() == []
    assert len(viewkeeper("skipped", "--data", "data").stdout.splitlines()) == 2
