"""Reads order_summary by key from PostgreSQL and from viewkeeper, while viewkeeper applies events from Kafka.

A wrong answer or a failed read ends the run with status 1. Start it through tests/bench/reads.
"""

import argparse
import contextlib
import gc
import http.client
import itertools
import json
import os
import random
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any

import psycopg
from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient, NewTopic
from workload import HEADERS, PARTITIONS, TOPIC, Shop, iso

HERE = Path(__file__).resolve().parent
PROGRAM = os.environ.get("VIEWKEEPER", HERE.parents[1] / "build/viewkeeper")
SCHEMA = [HERE.parents[1] / "schemas/logistics/tables.sql", HERE / "view.sql"]
ACTIVE_ORDERS = 20_000
WARM_UP_SECONDS = 2
TICK_SECONDS = 0.01  # Between the producer's batches.
TICKS_BETWEEN_CHECKS = 2
PATIENCE_SECONDS = 600
SCALES = {"freight": 2, "weight_kg": 3, "total": 2}
CHILD_TABLES = ("volumes", "invoices_cdc", "status_history_cdc")
ROW_BY_KEY = "SELECT to_jsonb(s)::text FROM order_summary s WHERE id = %s"

Record = tuple[str, str | None]
Rows = dict[int, Any]


@dataclass
class Figures:
    reads_a_second: float
    p50_us: int
    p99_us: int


def require(condition: object, complaint: str) -> None:
    if not condition:
        sys.exit(f"reads: {complaint}")


def parse(line: str | bytes) -> Any:
    return json.loads(line, parse_float=str)  # Keeps a decimal's scale.


def by_id(lines: Iterable[str | bytes]) -> Rows:
    return {row["id"]: row for row in map(parse, lines)}


def view_over_sql(url: str) -> Rows:
    with psycopg.connect(url) as session:
        return by_id(line for (line,) in session.execute("SELECT to_jsonb(s)::text FROM order_summary s"))


def sql_value(name: str, value: Any) -> Any:
    if name in SCALES:
        return Decimal(value).scaleb(-SCALES[name])
    if name.endswith("_on"):
        return date(1970, 1, 1) + timedelta(days=value)
    return iso(value) + "Z" if name.endswith("_at") else value


def load_postgres(url: str, shop: Shop) -> None:
    """Makes PostgreSQL compute the view from the shop's tables as they are now."""
    tables = {"orders": [order.row for order in shop.orders.values()]}
    tables |= {name: [row for order in shop.orders.values() for row in getattr(order, name)] for name in CHILD_TABLES}
    with psycopg.connect(url, autocommit=True) as session:
        session.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public; SET session_replication_role = replica")
        session.execute("".join(path.read_text() for path in SCHEMA))
        for name, rows in tables.items():
            with session.cursor().copy(f"COPY {name} ({', '.join(rows[0])}) FROM STDIN") as copy:
                for row in rows:
                    copy.write_row([sql_value(*item) for item in row.items()])
        for statement in (
            "ANALYZE",
            "REFRESH MATERIALIZED VIEW order_summary",
            "VACUUM (FREEZE, ANALYZE)",
            "CHECKPOINT",
        ):
            session.execute(statement)


class Topic:
    def __init__(self, brokers: str) -> None:
        admin = AdminClient({"bootstrap.servers": brokers})
        admin.create_topics([NewTopic(TOPIC, PARTITIONS)])[TOPIC].result()
        self.producer = Producer({"bootstrap.servers": brokers, "compression.type": "lz4", "max.in.flight": 1})
        self.events = 0

    def send(self, records: Iterable[Record]) -> None:
        for count, (key, payload) in enumerate(records, 1):
            self.producer.produce(TOPIC, payload, key, headers=HEADERS)
            self.events += payload is not None
            if count % 50_000 == 0:
                self.producer.flush()
        self.producer.poll(0)


class Viewkeeper:
    def __init__(self, log: Path, process: subprocess.Popen[bytes]) -> None:
        self.log, self.process = log, process
        self.address = self.wait_until(lambda: re.search(r"http://(127\.0\.0\.1:\d+)", log.read_text()))[1]
        port = self.wait_until(lambda: re.search(r"postgres\w*://\S*127\.0\.0\.1:(\d+)", log.read_text()))[1]
        self.sql_url = f"postgresql://viewkeeper@127.0.0.1:{port}/viewkeeper"

    def wait_until(self, probe: Callable[[], Any]) -> Any:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (found := probe()):
            require(self.process.poll() is None and time.monotonic() < deadline, self.log.read_text())
            time.sleep(0.1)
        return found

    def get(self, path: str, **headers: str) -> bytes:
        with contextlib.closing(http.client.HTTPConnection(self.address)) as connection:
            connection.request("GET", path, headers=headers)
            return connection.getresponse().read()

    def events_applied(self) -> int:
        return int(float(re.findall(rb"\nviewkeeper_events_applied_total (\S+)", self.get("/metrics"))[0]))

    def require_same_view(self, topic: Topic, expected: Rows) -> None:
        topic.producer.flush()
        self.wait_until(lambda: self.events_applied() == topic.events)
        lines = self.get("/v1/views/order_summary/rows", Accept="application/x-ndjson").splitlines()
        require(by_id(lines) == expected, "the view over HTTP is not PostgreSQL's")
        require(view_over_sql(self.sql_url) == expected, "the view over --pg-listen is not PostgreSQL's")


@contextlib.contextmanager
def start_viewkeeper(options: argparse.Namespace, brokers: str) -> Iterator[Viewkeeper]:
    log = options.work / "viewkeeper.log"
    command = [
        PROGRAM,
        "run",
        *(f"--schema={path}" for path in SCHEMA),
        "--data",
        options.work / "views",
        "--assume-complete",
    ]
    command += ["--store", options.store, "--brokers", brokers, "--topics", TOPIC]
    command += ["--listen", "127.0.0.1:0", "--pg-listen", "127.0.0.1:0"]
    with log.open("w") as output, subprocess.Popen(command, stderr=output) as process:
        try:
            yield Viewkeeper(log, process)
        finally:
            process.terminate()


def pgbench(url: str, keys: int, options: argparse.Namespace, seconds: int) -> Figures:
    script = f"\\set id random(1, {keys})\nSELECT * FROM order_summary WHERE id = :id\n"
    command = ["pgbench", "--no-vacuum", "--protocol=prepared", "--file=-", f"--time={seconds}"]
    command += [f"--client={options.clients}", f"--jobs={options.threads}"]
    command += ["--log", "--sampling-rate=0.05", f"--log-prefix={options.work}/latency", url]
    done = subprocess.run(command, input=script, capture_output=True, text=True)
    require(done.returncode == 0 and "failed transactions: 0 " in done.stdout, done.stdout + done.stderr)
    latencies = []
    for log in options.work.glob("latency.*"):
        latencies += [int(line.split()[2]) for line in log.read_text().splitlines()]
        log.unlink()
    latencies.sort()
    rate = float(re.findall(r"tps = (\S+)", done.stdout)[0])
    return Figures(rate, latencies[len(latencies) // 2], latencies[len(latencies) * 99 // 100])


def wrk(address: str, keys: int, options: argparse.Namespace, seconds: int) -> Figures:
    command = ["wrk", f"-c{options.clients}", f"-t{options.threads}", f"-d{seconds}", "-s", str(HERE / "reads.lua")]
    output = subprocess.check_output([*command, f"http://{address}", "--", str(keys)], text=True)
    rate, p50, p99, failures = output.split("result ")[1].split()
    require(failures == "0", output)
    return Figures(float(rate), int(p50), int(p99))


def race(options: argparse.Namespace, postgres: str, topic: Topic, service: Viewkeeper, shop: Shop) -> None:
    before = view_over_sql(postgres)
    service.require_same_view(topic, before)
    # Enough for each timed run to overrun by a second.
    records = list(shop.records(shop.events + 3 * (options.seconds + 1) * options.rate, ACTIVE_ORDERS))
    touched = {json.loads(key)["order_id"] for key, _ in records}
    live = iter(records)
    gc.freeze()  # Or collections would take a core from what is measured.
    steady = sorted(before.keys() - touched)
    require(steady, "every order changes during the run, so none can be checked; raise --events")

    def measure(name: str, run: Callable[[int], Figures], read: Callable[[int], str | bytes], rate: int) -> None:
        run(WARM_UP_SECONDS)
        applied, start, sent = service.events_applied(), time.monotonic(), 0
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(run, options.seconds)
            for tick in itertools.takewhile(lambda _: not running.done(), itertools.count()):
                due = int(min(time.monotonic() - start, options.seconds + 1) * rate)
                topic.send(itertools.islice(live, due - sent))
                sent = due
                if tick % TICKS_BETWEEN_CHECKS == 0:
                    key = random.choice(steady)
                    require(parse(read(key)) == before[key], f"{name} gave a wrong row for order {key}")
                time.sleep(TICK_SECONDS)
        events = (service.events_applied() - applied) / (time.monotonic() - start)
        results[name] = (running.result(), events)

    results: dict[str, tuple[Figures, float]] = {}
    keys = len(before)
    for name, url, rate in (
        ("PostgreSQL, pgbench, no events", postgres, 0),
        ("PostgreSQL, pgbench", postgres, options.rate),
        ("viewkeeper, pgbench", service.sql_url, options.rate),
    ):
        with psycopg.connect(url, autocommit=True) as session:
            measure(
                name,
                lambda seconds, url=url: pgbench(url, keys, options, seconds),
                lambda key, session=session: session.execute(ROW_BY_KEY, [key]).fetchall()[0][0],
                rate,
            )
    measure(
        "viewkeeper, wrk",
        lambda seconds: wrk(service.address, keys, options, seconds),
        lambda key: service.get(f"/v1/views/order_summary/rows/{key}"),
        options.rate,
    )

    topic.send(live)
    load_postgres(postgres, shop)
    service.require_same_view(topic, view_over_sql(postgres))
    report(results, keys, options)


def report(results: dict[str, tuple[Figures, float]], keys: int, options: argparse.Namespace) -> None:
    print(f"{keys:,} rows in {options.store}, {options.clients} connections, {os.cpu_count()} cores; answers checked")
    print(f"{'':32}{'reads/s':>10}{'ratio':>7}{'p50 ms':>9}{'p99 ms':>9}{'events/s':>10}")
    baseline = results["PostgreSQL, pgbench"][0].reads_a_second
    for name, (figures, events) in results.items():
        print(
            f"{name:32}{figures.reads_a_second:10,.0f}{figures.reads_a_second / baseline:7.2f}"
            f"{figures.p50_us / 1000:9.3f}{figures.p99_us / 1000:9.3f}{events:10,.0f}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="tests/bench/reads", description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("--events", type=int, default=1_500_000, help="events to load first; about 15 make an order")
    parser.add_argument("--rate", type=int, default=10_000, help="events a second during the reads")
    parser.add_argument("--seconds", type=int, default=15, help="length of each timed run")
    parser.add_argument("--clients", type=int, default=8, help="connections")
    parser.add_argument("--threads", type=int, default=2, help="threads of pgbench and wrk")
    parser.add_argument("--store", choices=["rocksdb", "sqlite"], default="rocksdb", help="viewkeeper's store")
    parser.add_argument("--work", type=Path, required=True, help=argparse.SUPPRESS)
    options = parser.parse_args()
    postgres, brokers = os.environ["STACK_POSTGRES"], os.environ["STACK_BROKERS"]

    # No order is deleted, so that every read must find its row.
    shop = Shop(seed=1, deleted_share=0)
    topic = Topic(brokers)
    topic.send(shop.records(options.events, ACTIVE_ORDERS))
    load_postgres(postgres, shop)
    with start_viewkeeper(options, brokers) as service:
        race(options, postgres, topic, service, shop)


if __name__ == "__main__":
    main()
