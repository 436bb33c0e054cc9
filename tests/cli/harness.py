"""A small shop, its Debezium events, and ways to drive the built program as a user does."""

import http.client
import json
import os
import re
import signal
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

T = TypeVar("T")

PROGRAM = Path(os.environ.get("VIEWKEEPER", Path(__file__).parents[2] / "build/viewkeeper")).resolve()
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("VIEWKEEPER_")}
PATIENCE_SECONDS = 60
TOPIC = "shop.public.orders"

SCHEMA = """
CREATE TABLE orders (id integer PRIMARY KEY, client text, status text NOT NULL, parcels integer NOT NULL);
CREATE MATERIALIZED VIEW order_list AS SELECT id, client, status FROM orders;
CREATE UNIQUE INDEX ON order_list (id);
CREATE INDEX ON order_list (status);
CREATE MATERIALIZED VIEW client_totals AS SELECT client, status, count(*) AS orders FROM orders GROUP BY client, status;
CREATE UNIQUE INDEX ON client_totals (client, status);
CREATE MATERIALIZED VIEW shares AS SELECT id, 100 / parcels AS share FROM orders;
"""


def event(order: int, lsn: int, *, op: str = "c", snapshot: str = "false", **columns: Any) -> str:
    """The change at a higher `lsn` is the later one."""
    time_us = 1_700_000_000_000_000 + lsn
    sequence = json.dumps([None if op == "r" else str(lsn - 1), str(lsn)], separators=(",", ":"))
    source = {"version": "3.7.1.Final", "connector": "postgresql", "name": "shop", "db": "shop", "snapshot": snapshot}
    source_position = {"ts_ms": time_us // 1000, "ts_us": time_us, "sequence": sequence, "txId": lsn, "lsn": lsn}
    return json.dumps(
        {
            "before": None,
            "after": {"id": order, "client": "ann", "status": "NEW", "parcels": 1, **columns},
            "source": {**source, "schema": "public", "table": "orders", **source_position},
            "op": op,
            "ts_ms": time_us // 1000,
            "ts_ns": time_us * 1000 + order,
        }
    )


def snapshot(*rows: dict[str, Any]) -> list[str]:
    """A finished snapshot of two or more orders, numbered from 1."""
    marks = ["first", *["true"] * (len(rows) - 2), "last"]
    return [
        event(n, 10, op="r", snapshot=mark, **row) for n, (mark, row) in enumerate(zip(marks, rows, strict=True), 1)
    ]


def capture(payloads: list[str]) -> str:
    records = ({"topic": TOPIC, "partition": 0, "offset": n, "payload": text} for n, text in enumerate(payloads))
    return "".join(json.dumps(record) + "\n" for record in records)


def viewkeeper(*arguments: str, status: int = 0, stdin: str = "", **variables: str) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(
        [PROGRAM, *arguments],
        input=stdin,
        env=ENVIRONMENT | variables,
        capture_output=True,
        encoding="utf-8",
        timeout=PATIENCE_SECONDS,
    )
    assert done.returncode == status, done.stderr
    return done


def dumped_ids(view: str = "order_list", data: str = "data") -> list[int]:
    return [json.loads(line)["id"] for line in viewkeeper("dump", "--data", data, view).stdout.splitlines()]


def eventually(probe: Callable[[], T | None]) -> T:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (found := probe()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return found


class Process:
    """Runs in the background, with its output in a file."""

    def __init__(self, command: list[str], log: Path) -> None:
        self._log = log
        with log.open("w") as output:
            self.popen = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=output, stderr=output, env=ENVIRONMENT)

    def log(self) -> str:
        return self._log.read_text()

    def wait_for(self, pattern: str) -> str:
        def search() -> re.Match[str] | None:
            assert self.popen.poll() is None, self.log()
            return re.search(pattern, self.log())

        return eventually(search).group()

    def stop(self, number: int = signal.SIGTERM) -> int:
        self.popen.send_signal(number)
        status = self.popen.wait(PATIENCE_SECONDS)
        assert self.popen.stdin
        self.popen.stdin.close()
        return status


class Broker(Process):
    """librdkafka's mock cluster, inside a kcat that reads TOPIC and so creates it with four partitions."""

    def __init__(self, log: Path) -> None:
        settings = ["-Xtest.mock.num.brokers=1", "-Xallow.auto.create.topics=true"]
        super().__init__(["kcat", "-C", "-b", "127.0.0.1:1", *settings, "-t", TOPIC, "-f", ""], log)
        self.address = self.wait_for(r"(?<=replaced with )127\.0\.0\.1:\d+")
        self.wait_for("Reached end of topic")

    def produce(self, payloads: list[str], partition: int = 0, topic: str = TOPIC) -> None:
        command = ["kcat", "-P", "-b", self.address, "-t", topic, "-p", str(partition)]
        subprocess.run(command, input="\n".join(payloads) + "\n", text=True, check=True, timeout=PATIENCE_SECONDS)


@dataclass
class Response:
    status: int
    headers: http.client.HTTPMessage
    text: str

    def json(self) -> Any:
        assert self.headers["Content-Type"] == "application/json"
        return json.loads(self.text)


class Service(Process):
    def __init__(self, arguments: list[str], log: Path) -> None:
        super().__init__([str(PROGRAM), *arguments, "--listen", "127.0.0.1:0"], log)
        self.url = self.wait_for(r"https?://127\.0\.0\.1:\d+(?=/)")

    def connect(self) -> http.client.HTTPConnection:
        return http.client.HTTPConnection(urlsplit(self.url).netloc, timeout=PATIENCE_SECONDS)

    def get(self, target: str, method: str = "GET", **headers: str) -> Response:
        connection = self.connect()
        try:
            connection.request(method, target, headers=headers)
            response = connection.getresponse()
            return Response(response.status, response.headers, response.read().decode())
        finally:
            connection.close()

    def wait_for_ok(self, target: str) -> None:
        eventually(lambda: self.get(target).status == 200)

    def metrics(self) -> dict[str, float]:
        samples = (line.rsplit(" ", 1) for line in self.get("/metrics").text.splitlines() if not line.startswith("#"))
        return {name.removeprefix("viewkeeper_"): float(value) for name, value in samples}
