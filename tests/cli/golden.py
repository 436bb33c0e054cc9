"""The history that the stores in tests/golden hold, and its sequel. As a program, it makes those stores."""

import contextlib
import json
import shutil
import tarfile
import tempfile
from pathlib import Path
from typing import Any

from harness import event, viewkeeper

FOLDER = Path(__file__).resolve().parents[1] / "golden"
CENTURY = "36500d"  # Nothing may age out of a golden store.
SETTINGS = [
    *("--schema", "schema.sql", "--retain", "orders=status <> 'ARCHIVED'"),
    *("--feed-time", CENTURY, "--history", f"order_list={CENTURY}"),
]
FIRST_DAY = "2027-01-01T12:00:00Z"
LAST_DAY = "2027-01-03T12:00:00Z"
PLACEHOLDER = "__debezium_unavailable_value"

Change = tuple[int, str, str, dict[str, Any]]  # LSN, operation, table, row.


def order(number: int, status: str = "NEW", note: str = "fragile") -> dict[str, Any]:
    return {"id": number, "client_id": 1, "status": status, "due": f"2027-01-0{number % 9}T00:00:00Z", "note": note}


def item(number: int, of: int, pieces: int) -> dict[str, Any]:
    return {"id": number, "order_id": of, "pieces": pieces}


SNAPSHOT: list[Change] = [
    (10, "r", "clients", {"id": 1, "name": "Ann"}),
    *((10, "r", "orders", order(number)) for number in range(1, 7)),
    *((10, "r", "items", item(number, 1, number % 5 + 1)) for number in range(1, 401)),  # A large group.
    *((10, "r", "items", item(400 + of, of, 2)) for of in range(2, 7)),
]
CHANGES: list[Change] = [
    (20, "u", "orders", order(2, "PAID", PLACEHOLDER)),  # Inherits its note.
    (30, "d", "orders", order(4)),  # Tombstones in a group and in a locator, and a note that is held for a new key.
    (31, "d", "items", item(404, 4, 2)),
    (40, "u", "orders", order(5, "ARCHIVED")),  # Dropped by retention.
    (50, "c", "items", item(500, 3, 0)),  # Errors.
    (65, "u", "orders", order(7, "PAID", PLACEHOLDER)),  # Waits for its note.
    (66, "c", "items", item(800, 8, 6)),  # Hidden until its order comes.
]
SEQUEL: list[Change] = [
    (25, "u", "orders", order(4, "LATE")),  # Older than the deletes.
    (26, "u", "items", item(404, 4, 9)),
    (15, "u", "orders", order(2, note="overtaken")),  # Corrects the inherited note.
    (60, "c", "orders", order(7, note="awaited")),
    (70, "c", "orders", order(8)),
    (71, "u", "clients", {"id": 1, "name": "Anne"}),
    (72, "u", "items", item(4, 2, 5)),  # Leaves the large group.
    (73, "u", "items", item(500, 3, 30)),
    (74, "u", "orders", order(5)),  # Stays out, since its items are gone.
]


def payload(change: Change, is_last: bool) -> str:
    lsn, op, table, row = change
    envelope = json.loads(event(0, lsn, op=op, snapshot=("last" if is_last else "true") if op == "r" else "false"))
    envelope["source"]["table"] = table
    return json.dumps({**envelope, "before": row if op == "d" else None, "after": None if op == "d" else row})


def replay(data: str, store: str, changes: list[Change], partition: int, clock: str) -> None:
    records = (
        {"topic": "golden", "partition": partition, "offset": n, "payload": payload(change, change is changes[-1])}
        for n, change in enumerate(changes)
    )
    lines = "".join(json.dumps(record) + "\n" for record in records)
    viewkeeper("replay", *SETTINGS, "--data", data, "--store", store, "--clock", clock, "-", stdin=lines)


def fill(data: str, store: str) -> None:
    replay(data, store, SNAPSHOT, 0, FIRST_DAY)
    replay(data, store, CHANGES, 1, FIRST_DAY)


def without_owner(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    return None if Path(member.name).name.startswith("LOG") else member


def make(store: str) -> None:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        shutil.copy(FOLDER / "schema.sql", ".")  # A store notes the paths of its files.
        fill("data", store)
        with tarfile.open(FOLDER / f"{store}.tar.xz", "w:xz") as archive:
            archive.add("data", filter=without_owner)


if __name__ == "__main__":
    make("rocksdb")
    make("sqlite")
