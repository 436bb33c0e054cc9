"""Usage, settings, check, replay and dump."""

import json
import re
import subprocess
from pathlib import Path

import pytest
from harness import (
    PATIENCE_SECONDS,
    PROGRAM,
    SCHEMA,
    TOPIC,
    Process,
    capture,
    dumped_ids,
    event,
    eventually,
    snapshot,
    viewkeeper,
)

REPLAY = ("replay", "--schema", "schema.sql", "--data", "data")
RUN = ("run", "--schema", "schema.sql", "--data", "data", "--topics", "t")


@pytest.mark.parametrize("command", ["check", "run", "replay", "dump", "demo"])
def test_help_has_examples_and_the_manual_has_every_flag(command: str) -> None:
    assert command in viewkeeper("--help").stdout
    options, examples = viewkeeper(command, "--help").stdout.split("Examples:")
    assert f"viewkeeper {command}" in examples
    manual = (Path(__file__).parents[2] / "docs/settings.md").read_text()
    assert [flag for flag in re.findall(r"--[a-z-]+", options) if flag not in manual] == []


def test_version() -> None:
    assert re.fullmatch(r"viewkeeper \d+\.\d+\.\d+\n", viewkeeper("--version").stdout)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "a command is needed"),
        (("chek",), "did you mean check?"),
        (("check",), "--schema is needed"),
        (("check", "--shema", "x"), "did you mean --schema?"),
        (("check", "--schema", "schema.sql", "--time-zone", "Mars/Olympus"), "--time-zone: "),
        (("check", "--config", "absent.toml"), "cannot read absent.toml"),
        (("dump", "--data", "data"), "needs VIEW"),
        (("dump", "--data", "data", "a", "b"), "does not take b"),
        (REPLAY, "needs CAPTURE"),
        ((*REPLAY, "--store", "redis", "-"), "use one of: rocksdb, sqlite"),
        ((*REPLAY, "--memory", "256", "-"), "at least 16MiB"),
        ((*RUN, "--listen", "8080"), "is not HOST:PORT"),
        ((*RUN, "--kafka", "auto.offset.reset=latest"), "cannot be changed"),
        ((*RUN, "--kafka", "sasl.pasword=hunter2"), "no setting sasl.pasword"),
        ((*RUN, "--kafka", "sasl.username=u", "sasl.password=hunter2"), "does not take sasl.password"),
    ],
)
def test_wrong_usage(arguments: tuple[str, ...], message: str, broker) -> None:
    done = viewkeeper(*arguments, status=2, VIEWKEEPER_BROKERS=broker.address)
    assert message in done.stderr
    assert "hunter2" not in done.stderr
    assert not Path("data").exists()


def test_flag_beats_variable_beats_file() -> None:
    Path("viewkeeper.toml").write_text('schema = "schema.sql"\ndata = "file"\nbrokers = "unused:9092"\n')
    viewkeeper("replay", "--data", "flag", "-", VIEWKEEPER_DATA="variable")
    assert [path.name for path in Path().iterdir() if path.is_dir()] == ["flag"]
    viewkeeper("replay", "-", VIEWKEEPER_DATA="variable")
    assert Path("variable").exists() and not Path("file").exists()
    viewkeeper("replay", "-")
    assert Path("file").exists()


def test_check_reads_a_folder_as_editors_leave_it() -> None:
    table, views = SCHEMA.split(";", 1)
    Path("é, x").mkdir()
    Path("é, x/1.SQL").write_text(f"\ufeff{table};", newline="\r\n")
    Path("é, x/2.sql").write_text(views)
    Path("é, x/._2.sql").write_text("not SQL")
    Path("é, x/notes.txt").write_text("not SQL")
    assert "client_totals" in viewkeeper("check", "--schema", "é, x").stdout


def test_check_places_an_error() -> None:
    Path("bad.sql").write_text("CREATE MATERIALIZED VIEW v AS\nSELECT staus FROM orders;")
    errors = viewkeeper("check", "--schema", "schema.sql", "--schema", "bad.sql", status=1).stderr
    assert errors.startswith("bad.sql:2:8: ")
    assert "hint: did you mean" in errors


def test_replay_skips_the_offsets_that_it_has_applied(store: str) -> None:
    events = [*snapshot({}, {}), event(3, 20)]
    assert "warning" not in viewkeeper(*REPLAY, "--store", store, "-", stdin=capture(events)).stderr
    Path("more.jsonl").write_text("\ufeff" + capture([*events, event(4, 30)]).replace("\n", "\r\n\r\n").rstrip())
    assert "offsets already applied: 3" in viewkeeper(*REPLAY, "--store", store, "more.jsonl").stderr
    assert dumped_ids() == [1, 2, 3, 4]


def test_a_store_without_a_snapshot_is_reported_but_readable() -> None:
    assert "warning" in viewkeeper(*REPLAY, "-", stdin=event(1, 20)).stderr
    done = viewkeeper("dump", "--data", "data", "order_list")
    assert json.loads(done.stdout) == {"id": 1, "client": "ann", "status": "NEW"}
    assert "snapshot" in done.stderr
    assert "warning" not in viewkeeper(*REPLAY, "--assume-complete", "-").stderr


def test_an_undecodable_record_stops_the_replay_and_loses_nothing(store: str) -> None:
    bad = capture([*snapshot({}, {}), event(3, 20, parcels="many"), event(4, 30)])
    for _ in range(2):
        errors = viewkeeper(*REPLAY, "--store", store, "-", stdin=bad, status=1).stderr
        assert f"standard input:3: topic {TOPIC} partition 0 offset 2" in errors
        assert dumped_ids() == [1, 2]
    viewkeeper(*REPLAY, "--store", store, "-", stdin=bad.replace(r"\"many\"", "2"))
    assert dumped_ids() == [1, 2, 3, 4]


def test_replay_names_a_bad_file_or_line() -> None:
    assert "absent.jsonl" in viewkeeper(*REPLAY, "-", "absent.jsonl", status=1).stderr
    assert not Path("data").exists()
    Path("cut.jsonl").write_text(capture(snapshot({}, {}))[:-20])
    assert "cut.jsonl:2: " in viewkeeper(*REPLAY, "cut.jsonl", status=1).stderr
    assert dumped_ids() == [1]


def test_replay_of_an_open_pipe_commits_locks_the_folder_and_stops_on_sigterm(store: str) -> None:
    viewkeeper(*REPLAY, "--store", store, "-")
    replay = Process([str(PROGRAM), *REPLAY, "--store", store, "-"], Path("replay.log"))
    try:
        assert replay.popen.stdin
        replay.popen.stdin.write(capture([event(1, 20)]).encode())
        replay.popen.stdin.flush()
        eventually(dumped_ids)
        assert "another process" in viewkeeper(*REPLAY, "--store", store, "-", status=1).stderr
    finally:
        assert replay.stop() == 0


def test_a_foreign_data_folder_is_refused() -> None:
    viewkeeper(*REPLAY, "--store", "sqlite", "-", stdin=event(1, 20))
    assert "sqlite" in viewkeeper(*REPLAY, "-", status=1).stderr.lower()
    Path("schema.sql").write_text(SCHEMA.replace("client text", "client uuid"))
    assert "needs a bootstrap" in viewkeeper(*REPLAY, "--store", "sqlite", "-", status=1).stderr
    assert dumped_ids() == [1]
    viewkeeper("replay", "--schema", "schema.sql", "--data", ".", "-", status=1)
    viewkeeper("dump", "--data", "absent", "order_list", status=1)
    assert sorted(path.name for path in Path().iterdir()) == ["data", "schema.sql"]


def test_dump_prints_good_rows_and_fails_on_errors_in_the_view() -> None:
    assert "view shares" in viewkeeper(*REPLAY, "-", stdin=capture(snapshot({"parcels": 0}, {}))).stderr
    done = viewkeeper("dump", "--data", "data", "shares", status=1)
    assert json.loads(done.stdout) == {"id": 2, "share": 100}
    assert "division by zero" in done.stderr
    assert "order_list" in viewkeeper("dump", "--data", "data", "orders", status=1).stderr


def test_dump_is_quiet_on_a_closed_pipe_and_loud_on_a_full_disk() -> None:
    viewkeeper(*REPLAY, "-", stdin=capture(snapshot(*[{}] * 10000)))
    command = [str(PROGRAM), "dump", "--data", "data", "order_list"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as dump:
        assert dump.stdout and dump.stderr
        assert json.loads(dump.stdout.readline())["id"] == 1
        dump.stdout.close()
        assert dump.stderr.read() == b""
    assert dump.returncode == 0
    with open("/dev/full", "w") as full:
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True, timeout=PATIENCE_SECONDS)
    assert done.returncode == 1
    assert "No space left" in done.stderr


def test_a_schema_without_views_is_not_run():
    Path("empty.sql").write_text("")
    assert "declare no table and no view" in viewkeeper("check", "--schema", "empty.sql", status=1).stderr
    Path("tables.sql").write_text("CREATE TABLE orders (id integer PRIMARY KEY);")
    assert "no materialized view is declared" in viewkeeper("check", "--schema", "tables.sql").stdout
    assert (
        "nothing would be kept" in viewkeeper("replay", "--schema", "tables.sql", "--data", "d", "-", status=1).stderr
    )
    assert not Path("d").exists()
