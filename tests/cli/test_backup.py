"""`backup`, `restore`, and replicas that start from either. VIEWKEEPER_BACKUPS is how many are taken under load."""

import contextlib
import os
import signal
import sqlite3
import subprocess
import threading
from collections.abc import Callable
from pathlib import Path

import pytest
from harness import (
    ENVIRONMENT,
    PATIENCE_SECONDS,
    PROGRAM,
    TOPIC,
    Broker,
    Process,
    Service,
    capture,
    dumped_ids,
    event,
    eventually,
    snapshot,
    viewkeeper,
)
from order_log import OrderLog, dump
from test_feed import CHANGES, Stream, deletion, published
from test_http_access import TOKEN, load, make_certificate

Start = Callable[..., Service]
BACKUP = Path("saved/viewkeeper.backup")
STORES = ["rocksdb", "sqlite"]


def replay(store: str, *rows: dict[str, object]) -> None:
    viewkeeper(
        "replay", "--schema", "schema.sql", "--store", store, "--data", "data", "-", stdin=capture(snapshot(*rows))
    )


def bulky_rows(count: int) -> list[dict[str, object]]:
    """They cannot be compressed."""
    return [{"client": os.urandom(10_000).hex()} for _ in range(count)]


def visible(folder: str) -> list[str]:
    return [name for name in os.listdir(folder) if name != "LOCK"]


def typed_tables(data: str) -> dict[str, list[object]]:
    with contextlib.closing(sqlite3.connect(f"file:{data}/views.db?mode=ro", uri=True)) as database:
        names = ["order_list", "client_totals", "shares", "viewkeeper_views", "viewkeeper_status"]
        tables = {name: sorted(database.execute(f"SELECT * FROM {name}"), key=repr) for name in names}
        return tables | {"objects": sorted(database.execute("SELECT name, sql FROM sqlite_master"), key=repr)}


@pytest.mark.parametrize("number", range(int(os.environ.get("VIEWKEEPER_BACKUPS", "3"))))
def test_a_backup_taken_under_load_catches_up_and_matches(broker: Broker, start: Start, number: int) -> None:
    log = OrderLog(broker.address, TOPIC, 4, number).begin()
    original, copy = STORES[number % 2], STORES[number // 2 % 2 ^ number % 2]
    service = start(*log.command(original), "--serve-backups")
    log.assert_caught_up(service)
    is_done = threading.Event()

    def write() -> None:
        for _ in range(1000):
            log.write(10)
            if is_done.wait(0.002):
                return

    writer = threading.Thread(target=write)
    writer.start()
    try:
        eventually(lambda: service.metrics()["events_applied_total"] > 200)
        restore = ["restore", "--data", "copy", "--store", copy]
        if number % 3 == 0:
            viewkeeper("backup", "--data", "data", "saved")
            viewkeeper(*restore, "saved")
        elif number % 3 == 1:
            pipeline = ["bash", "-o", "pipefail", "-c", '"$0" backup --data data - | "$0" "$@" -', PROGRAM, *restore]
            subprocess.run(pipeline, env=ENVIRONMENT, check=True, timeout=PATIENCE_SECONDS)
        else:
            viewkeeper(*restore, service.url)
    finally:
        is_done.set()
        writer.join()
    log.write(10)
    assert sum(row["orders"] for row in dump("client_totals", "copy")) == len(dumped_ids(data="copy")) > 50
    log.assert_caught_up(start(*log.command(copy, "copy")), "copy")
    log.assert_caught_up(service)


def test_a_stopped_store_comes_back_as_it_was_with_its_typed_tables() -> None:
    replay("sqlite", {"client": "São Paulo"}, {"parcels": 0}, {"client": None})
    viewkeeper("backup", "--data", "data", "saved")
    assert "3 views" in viewkeeper("restore", "--data", "copy", str(BACKUP)).stderr
    assert typed_tables("copy") == typed_tables("data")
    assert "division by zero" in viewkeeper("dump", "--data", "copy", "shares", status=1).stderr
    change = event(1, 20, op="u", status="PAID")
    for data in ("data", "copy"):
        viewkeeper("replay", "--schema", "schema.sql", "--store", "sqlite", "--data", data, "-", stdin=change)
    assert typed_tables("copy")["order_list"] == typed_tables("data")["order_list"]


def test_nothing_is_overwritten(store: str) -> None:
    replay(store, {}, {})
    viewkeeper("backup", "--data", "data", "saved")
    saved = BACKUP.read_bytes()
    viewkeeper("replay", "--schema", "schema.sql", "--store", store, "--data", "data", "-", stdin=event(3, 20))
    for target in ("saved", "data"):
        assert "holds a backup or a store already" in viewkeeper("backup", "--data", "data", target, status=1).stderr
    assert "holds a store already" in viewkeeper("restore", "--data", "data", "saved", status=1).stderr
    assert "holds other files" in viewkeeper("restore", "--data", "saved", "saved", status=1).stderr
    assert (dumped_ids(), os.listdir("saved"), BACKUP.read_bytes()) == ([1, 2, 3], [BACKUP.name], saved)


def test_a_cut_or_damaged_backup_leaves_no_store(store: str) -> None:
    replay(store, *bulky_rows(40))
    viewkeeper("backup", "--data", "data", "saved")
    whole = BACKUP.read_bytes()
    middle = len(whole) // 2
    for content, cause in [
        (b"", "cut short"),
        (whole[:middle], "cut short"),
        (whole[:-1], "cut short"),
        (whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :], "checksums"),
        (whole + b"\n", "other bytes follow"),
        (Path("schema.sql").read_bytes(), "not a backup"),
    ]:
        BACKUP.write_bytes(content)
        assert cause in viewkeeper("restore", "--data", "copy", "saved", status=1).stderr
        assert visible("copy") == []


def test_a_killed_restore_is_no_store_and_can_be_done_again(store: str, tmp_path: Path) -> None:
    replay(store, *bulky_rows(40))
    viewkeeper("backup", "--data", "data", "saved")
    restore = Process([str(PROGRAM), "restore", "--data", "copy", "-"], tmp_path / "restore.log")
    assert restore.popen.stdin
    restore.popen.stdin.write(BACKUP.read_bytes()[:-100])
    restore.popen.stdin.flush()
    eventually(Path("copy/unfinished-restore/LOCK").exists)
    assert "locked by another process" in viewkeeper("restore", "--data", "copy", "saved", status=1).stderr
    restore.stop(signal.SIGKILL)
    assert "holds no store" in viewkeeper("dump", "--data", "copy", "order_list", status=1).stderr
    errors = viewkeeper("replay", "--schema", "schema.sql", "--store", store, "--data", "copy", "-", status=1).stderr
    assert "a restore that has not finished" in errors
    viewkeeper("restore", "--data", "copy", "saved")
    assert dump("order_list", "copy") == dump("order_list", "data")


def test_a_replica_starts_from_a_peer_only_when_it_is_empty(
    broker: Broker, run_command: list[str], start: Start
) -> None:
    load({}, {})  # These rows are in no topic.
    refusing = start(*run_command, "--data", "refusing")
    peer = start(*run_command, "--serve-backups")
    peer.wait_for_ok("/readyz")
    replica = [*run_command, "--data", "copy", "--store", "sqlite", "--until-caught-up", "--restore-from"]
    assert "--serve-backups" in viewkeeper(*replica, refusing.url, status=1).stderr
    assert visible("copy") == []
    broker.produce([event(3, 20)])
    assert "restored copy" in viewkeeper(*replica, f"{refusing.url},{peer.url}").stderr
    assert dumped_ids(data="copy") == [1, 2, 3]
    assert "restor" not in viewkeeper(*replica, refusing.url).stderr


def test_a_copy_is_not_ready_until_it_has_caught_up(broker: Broker, run_command: list[str], start: Start) -> None:
    broker.produce(snapshot({}, {}))
    viewkeeper(*run_command, "--until-caught-up")
    viewkeeper("backup", "--data", "data", "saved")
    broker.popen.send_signal(signal.SIGSTOP)
    copy = start(*run_command, "--data", "copy", "--restore-from", "saved")
    assert (copy.get("/readyz").status, copy.get("/v1/views/order_list/rows/1").status) == (503, 200)
    broker.popen.send_signal(signal.SIGCONT)
    copy.wait_for_ok("/readyz")


def test_a_peer_asks_for_its_token_and_is_trusted_by_its_certificate(run_command: list[str], start: Start) -> None:
    make_certificate("server")
    Path("token").write_text(TOKEN)
    load({}, {})
    tls = ["--tls-cert-file", "server.pem", "--tls-key-file", "server.key"]
    url = start(*run_command, "--serve-backups", "--token-file", "token", *tls).url
    restore = ["restore", "--data", "copy", url.replace("//", "//ann:hunter2@")]
    untrusted = viewkeeper(*restore, "--token-file", "token", status=1).stderr
    unknown = viewkeeper(*restore, "--peer-ca-file", "server.pem", status=1).stderr
    assert "certificate" in untrusted and "status 401" in unknown and "hunter2" not in untrusted + unknown
    viewkeeper("restore", "--data", "copy", "--peer-ca-file", "server.pem", url, VIEWKEEPER_TOKEN=TOKEN)
    assert dumped_ids(data="copy") == [1, 2]


def test_slow_backups_are_bounded_and_hold_nothing_back(broker: Broker, run_command: list[str], start: Start) -> None:
    load(*bulky_rows(400))
    service = start(*run_command, "--serve-backups")
    assert service.get("/v1/backup", Host="example.com").status == 403
    with contextlib.ExitStack() as stack:
        responses = []
        for _ in range(3):
            connection = stack.enter_context(contextlib.closing(service.connect()))
            connection.request("GET", "/v1/backup")
            responses.append(stack.enter_context(connection.getresponse()))
        assert [response.status for response in responses] == [200, 200, 503]
        broker.produce([event(401, 20)])
        service.wait_for_ok("/v1/views/order_list/rows/401")
        Path("taken").write_bytes(responses[0].read())
    viewkeeper("restore", "--data", "copy", "taken")
    assert dumped_ids(data="copy") == list(range(1, 401))
    eventually(lambda: service.get("/v1/backup", "HEAD").status == 200)


def test_a_copy_honours_only_the_feed_ids_from_before_it_parted(
    broker: Broker, run_command: list[str], start: Start
) -> None:
    broker.produce(snapshot({}, {}))
    original = start(*run_command, "--serve-backups")
    with Stream(original, f"{CHANGES}?from=now") as stream:
        assert stream.next().name == "live"
        broker.produce([event(3, 20)])
        shared = stream.next().id
        viewkeeper("restore", "--data", "copy", original.url)
        broker.produce([event(4, 30)])
        later = stream.next().id
    broker.produce([event(5, 40), event(6, 50)])
    copy = start(*run_command, "--data", "copy")
    with Stream(copy, f"{CHANGES}?from={shared}") as stream:
        assert stream.next().name == "live"
        assert sorted(stream.next().data["key"]["id"] for _ in range(3)) == [4, 5, 6]
    refusal = copy.get(f"{CHANGES}?from={later}")
    assert refusal.status == 410 and "another copy" in refusal.text


def test_a_copy_takes_back_what_the_original_published_later(broker: Broker, run_command: list[str]) -> None:
    command = [*run_command, "--publish", "order_list=out", "--until-caught-up"]
    broker.produce(snapshot({}, {}))
    assert published(broker) == {}
    viewkeeper(*command)
    viewkeeper("backup", "--data", "data", "saved")
    broker.produce([event(3, 20), event(1, 25, op="u", status="PAID")])
    viewkeeper(*command)
    broker.produce([deletion(3, 30)])
    viewkeeper(*command, "--data", "copy", "--restore-from", "saved")
    assert published(broker) == {1: ["NEW", "PAID", "PAID"], 2: ["NEW", "NEW"], 3: ["NEW", None]}
