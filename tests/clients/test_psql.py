import re
import signal

from harness import Service, eventually
from pg_service import run


def test_queries(service):
    done = service.psql("SELECT * FROM order_list ORDER BY id", "SELECT 1 AS a; SELECT 2 AS b")
    assert done.stdout == "id|client|status\n1|ann|NEW\n2|joão|SENT\n3||NEW\n(3 rows)\na\n1\n(1 row)\nb\n2\n(1 row)\n"


def test_an_error_points_at_its_place_and_hints(service):
    lines = service.psql("SELECT 'é', statsu FROM order_list", status=1).stderr.splitlines()
    assert lines[0].startswith("ERROR:  42703: column")
    assert lines[2].index("^") == lines[1].index("statsu")
    assert lines[3].startswith("HINT:") and "status" in lines[3]


def test_listing(service):
    for command in [r"\d", r"\dm", r"\dm+"]:
        assert "public|order_list|materialized view|" in service.psql(command).stdout
    assert "public|order_list_status|index|" in service.psql(r"\di").stdout
    assert "\npublic|" in service.psql(r"\dn").stdout
    assert "\nviewkeeper|" in service.psql(r"\l").stdout


def test_describing_a_view(service):
    assert service.psql(r"\d order_list").stdout.splitlines() == [
        'Materialized view "public.order_list"',
        "Column|Type|Collation|Nullable|Default",
        "id|integer|||",
        "client|text|||",
        "status|text|||",
        "Indexes:",
        '    "order_list_pkey" PRIMARY KEY, btree (id)',
        '    "order_list_status" btree (status)',
    ]
    assert "total|numeric(10,2)|" in service.psql(r"\d+ order_details").stdout


def test_explain_names_the_index(service):
    assert "order_list_status" in service.psql("EXPLAIN SELECT id FROM order_list WHERE status = 'NEW'").stdout


def test_fetch_count_reads_through_a_cursor(service):
    assert (
        service.psql(r"\set FETCH_COUNT 2", "SELECT id FROM order_list ORDER BY id").stdout == "id\n1\n2\n3\n(3 rows)\n"
    )


def test_pgbench_in_every_mode(service):
    # pgbench fails the run if \gset does not get exactly one row.
    script = "\\set id random(1, 3)\nSELECT status FROM order_list WHERE id = :id \\gset\n"
    pipeline = "\\startpipeline\n" + "SELECT * FROM order_details WHERE id = 1;\n" * 3 + "\\endpipeline\n"
    for mode, text in [("simple", script), ("extended", script), ("prepared", script), ("prepared", pipeline)]:
        done = run("pgbench", "-n", "-M", mode, "-c", "4", "-j", "2", "-t", "50", "-f", "-", service.pg_url, stdin=text)
        assert "actually processed: 200/200" in done.stdout


def test_the_demo_prints_a_psql_line_that_works(tmp_path):
    demo = Service(["demo", "--data", str(tmp_path / "data")], tmp_path / "demo.log")
    try:
        line = demo.wait_for(r"psql postgresql://.*")
        eventually(lambda: re.search(r"\(\d+ rows\)", run("sh", "-c", line).stdout.replace("(0 rows)", "")))
    finally:
        assert demo.stop(signal.SIGTERM) == 0
