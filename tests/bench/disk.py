"""Prints the bytes on disk for each order, for docs/capacity.md. An argument gives the number of events."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import orjson
from shop import ShopWithCarriers
from wire import Connector, Form

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = os.environ.get("VIEWKEEPER", ROOT / "build/viewkeeper")
LOGISTICS = ROOT / "schemas/logistics"
SCHEMAS = {
    "One summary of each order": [LOGISTICS / "tables.sql", ROOT / "tests/bench/views/summary.sql"],
    "The logistics example's four views": [LOGISTICS],
}


def write_capture(path: Path, events: int) -> int:
    """Returns the number of orders. Ids are as long as those of a source with a billion."""
    shop = ShopWithCarriers(seed=1, active=1000, ids_above=10**9)
    with path.open("wb") as capture:
        for offset, (topic, _, payload, _) in enumerate(Connector(shop, Form()).records(events)):
            record = {"topic": f"shop.{topic}", "partition": 0, "offset": offset}
            capture.write(orjson.dumps(record | {"payload": payload and payload.decode()}) + b"\n")
    return len(shop.orders)


def size_after(folder: Path, *arguments: object) -> int:
    subprocess.run([PROGRAM, *map(str, arguments), "--log-level=error"], check=True)
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def measure(capture: Path, files: list[Path]) -> list[int]:
    with tempfile.TemporaryDirectory() as name:
        rocksdb, sqlite, backup = (Path(name, part) for part in ("rocksdb", "sqlite", "backup"))
        replay = ["replay", capture, "--assume-complete", "--feed-time=0", *(f"--schema={file}" for file in files)]
        sizes = [size_after(data, *replay, "--store", data.name, "--data", data) for data in (rocksdb, sqlite)]
        return [*sizes, size_after(backup, "backup", "--data", rocksdb, backup)]


def main() -> None:
    with tempfile.NamedTemporaryFile() as file:
        orders = write_capture(Path(file.name), int(sys.argv[1]) if len(sys.argv) > 1 else 750_000)
        print(f"{orders:,} orders\n\n| Views | RocksDB | SQLite | A backup |\n|---|--:|--:|--:|")
        for name, files in SCHEMAS.items():
            sizes = measure(Path(file.name), files)
            print(f"| {name} |", *(f"{round(size / orders, -1):,.0f} |" for size in sizes))


if __name__ == "__main__":
    main()
