"""Stores that earlier builds wrote, and one that a later release wrote."""

import json
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import golden
from harness import ENVIRONMENT, PROGRAM, TOPIC, Broker, Service, capture, dumped_ids, snapshot, viewkeeper
from test_feed import Stream

VIEWS = ("order_list", "order_sizes", "status_totals", "late", "shares", "share_counts")


def contents(data: str) -> dict[str, tuple[str, str]]:
    """Each view's rows and errors."""
    commands = {view: [str(PROGRAM), "dump", "--data", data, view] for view in VIEWS}
    dumps = {view: subprocess.run(it, capture_output=True, text=True, env=ENVIRONMENT) for view, it in commands.items()}
    return {view: (dump.stdout, dump.stderr) for view, dump in dumps.items()}


def rows(dump: tuple[str, str]) -> list[Any]:
    return [json.loads(line) for line in dump[0].splitlines()]


def test_a_golden_store_is_read_and_applied_to(broker: Broker, start: Callable[..., Service], store: str) -> None:
    shutil.copy(golden.FOLDER / "schema.sql", ".")
    subprocess.run(["tar", "-xf", golden.FOLDER / f"{store}.tar.xz"], check=True)
    golden.fill("fresh", store)
    before = contents("data")
    assert before == contents("fresh")
    assert [row["id"] for row in rows(before["order_list"])] == [1, 2, 3, 6]
    assert "division by zero" in before["shares"][1]
    assert "division by zero" in before["share_counts"][1]

    # A planner that has changed since rebuilds the view, and then its feed starts again.
    keeps_feed = "view order_list: kept" in viewkeeper("check", *golden.SETTINGS[:4], "--data", "data").stdout
    kafka = ("--brokers", broker.address, "--topics", TOPIC)
    service = start("run", *golden.SETTINGS, *kafka, "--data", "data", "--store", store, "--clock", golden.FIRST_DAY)
    assert service.metrics()["changes_waiting"] == 1
    assert [row["id"] for row in service.get("/v1/views/order_list/rows?status=eq.PAID").json()] == [2]
    history = service.get("/v1/views/order_list/history/2?order=asc").json()
    assert [version["after"]["status"] for version in history] == ["NEW", "PAID"]
    if keeps_feed:
        with Stream(service, "/v1/views/order_list/changes?from=now") as stream:
            run, _, end = stream.next().id.rpartition("-")
        with Stream(service, f"/v1/views/order_list/changes?from={run}-{int(end) - 1}") as stream:
            assert stream.next().name == "live"
            assert stream.next().data["before"]["status"] == "NEW"
    assert service.stop() == 0

    for data in ("data", "fresh"):
        golden.replay(data, store, golden.SEQUEL, 2, golden.LAST_DAY)
    after = contents("data")
    assert after == contents("fresh")
    notes = {row["id"]: (row["client"], row["note"]) for row in rows(after["order_list"])}
    assert (list(notes), notes[2], notes[7]) == ([1, 2, 3, 6, 7, 8], ("Anne", "overtaken"), ("Anne", "awaited"))
    assert rows(after["order_sizes"])[0] == {"id": 1, "items": 399, "pieces": 1195, "largest": 9}
    assert (len(rows(before["late"])), len(rows(after["late"]))) == (1, 3)
    assert not any(errors for _, errors in after.values())


def test_a_newer_format_is_refused_untouched(run_command: list[str], store: str) -> None:
    replay = ["replay", "--schema", "schema.sql", "--data", "data", "--store", store, "-"]
    viewkeeper(*replay, stdin=capture(snapshot({}, {})))
    format_file = Path("data/FORMAT")
    known = int(format_file.read_text())
    format_file.write_text(f"{known + 1}\n")

    def folder() -> dict[Path, tuple[int, bytes | None]]:
        paths = [Path("data"), *Path("data").rglob("*")]
        return {path: (path.stat().st_mtime_ns, path.read_bytes() if path.is_file() else None) for path in paths}

    before = folder()
    for command in (
        replay,
        [*run_command, "--store", store, "--listen", "127.0.0.1:0"],
        ["dump", "--data", "data", "order_list"],
        ["why", "--data", "data", "order_list", "1"],
        ["check", "--schema", "schema.sql", "--data", "data"],
    ):
        assert f"has format {known + 1}, and this release reads format {known}" in viewkeeper(*command, status=1).stderr
        assert folder() == before
    format_file.unlink()
    viewkeeper(*replay)
    assert (int(format_file.read_text()), dumped_ids()) == (known, [1, 2])
