"""A running service: how far behind it is, what it costs when idle, and how soon it is back after a stop."""

import functools
import multiprocessing
import shutil
import socket
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import orjson
from bench import Bench, Result, Results
from catch_up import LONG_RACE, SUMMARY_FLAGS
from confluent_kafka import OFFSET_END, Consumer, Message, TopicPartition
from inputs import Rows, canonical, require_views
from rig import Service, Topics, kafka_flags, percentile, require, stopwatch
from shop import Shop, UndeletedShop
from wire import PARTITIONS, ROOT_TOPIC, Connector, Form, Record
from workloads import DAY_US

RATE = 10_000
TICK_NS = 5_000_000  # Between the producer's batches: the default linger.ms of Debezium's Java producer.
POLL_SECONDS = 0.00005
PROBE_PATIENCE_NS = 120 * 10**9
# With idempotence, librdkafka spins on a core while five requests are in flight.
AT_ONCE = {"linger.ms": 0, "enable.idempotence": False, "delivery.report.only.error": False}


def summaries(shop: Shop) -> Rows:
    return canonical("\n".join(order.summary() for order in shop.orders.values()).encode())


@dataclass
class Schedule:
    """Records for each tick of the clock. Probes are the new orders that the reader waits for."""

    preload: list[Record]
    ticks: list[list[Record]]
    probes: dict[int, int]  # From a tick to the id of an order that it creates.
    preloaded_events: int
    events: int
    expected: Rows


def plan(bench: Bench, form: Form, warm_up: int, seconds: int) -> Schedule:
    history = bench.history(200_000, UndeletedShop)
    shop = history.begin()
    connector = Connector(shop, form)
    preload = list(connector.records(history.events))
    preloaded, ticks, probes = shop.events, [], {}
    for tick in range((warm_up + seconds) * 10**9 // TICK_NS):
        newest = shop.last_id["orders"]
        ticks.append(list(connector.records(preloaded + (tick + 1) * RATE * TICK_NS // 10**9)))
        if tick * TICK_NS >= warm_up * 10**9 and shop.last_id["orders"] > newest:
            probes[tick] = newest + 1
    return Schedule(preload, ticks, probes, preloaded, shop.events, summaries(shop))


def sleep_until(moment_ns: int) -> None:
    time.sleep(max(0, moment_ns - time.time_ns()) / 1e9)


def produce(topics: Topics, schedule: Schedule, start_ns: int) -> dict[int, int]:
    """Keeps to the schedule whatever else is slow. Returns the earliest that each probe can have been appended."""
    appended: dict[int, int] = {}

    def note(tick: int, sent_ns: int, _: object, message: Message) -> None:
        # The broker's stamp is rounded down to a millisecond.
        appended.setdefault(tick, max(sent_ns, message.timestamp()[1] * 1_000_000))

    for tick, records in enumerate(schedule.ticks):
        probe = b'{"order_id":%d}' % schedule.probes.get(tick, 0)

        sleep_until(start_ns + tick * TICK_NS)
        for topic, key, payload, headers in records:
            report = {"on_delivery": functools.partial(note, tick, time.time_ns())} if key == probe else {}
            topics.producer.produce(topics.names[topic], payload, key, headers=headers, **report)
        topics.producer.poll(0)
    topics.flush()
    return appended


def poll_service(address: str, probes: dict[int, int], start_ns: int) -> dict[int, int]:
    """Asks for each probe's row from when it is due until it is there. Returns when each answer came."""
    seen = {}
    host, port = address.split(":")
    with socket.create_connection((host, int(port))) as connection, connection.makefile("rb") as answers:

        def is_there(order: int) -> bool:
            # http.client would take several times as long as the server does.
            connection.sendall(b"GET /v1/views/order_summary/rows/%d HTTP/1.1\r\nHost: localhost\r\n\r\n" % order)
            status, length = answers.readline().split()[1], 0
            while (header := answers.readline().lower()) != b"\r\n":
                if header.startswith(b"content-length:"):
                    length = int(header.split(b":")[1])
            body = answers.read(length)
            require(status == b"404" or orjson.loads(body).get("id") == order, f"order {order}: {body!r}")
            return status == b"200"

        for tick, order in probes.items():
            sleep_until(start_ns + tick * TICK_NS)
            while not is_there(order):
                require(time.time_ns() < start_ns + tick * TICK_NS + PROBE_PATIENCE_NS, f"no order {order}")
                time.sleep(POLL_SECONDS)
            seen[tick] = time.time_ns()
    return seen


def poll_kafka(brokers: str, topic: str, probes: dict[int, int], start_ns: int) -> dict[int, int]:
    """The same for a consumer that stores nothing."""
    consumer = Consumer({"bootstrap.servers": brokers, "group.id": "unused", "enable.auto.commit": False})
    consumer.assign([TopicPartition(topic, partition, OFFSET_END) for partition in range(PARTITIONS)])
    waiting, seen = {b'{"order_id":%d}' % order: tick for tick, order in probes.items()}, {}
    while waiting:
        message = consumer.poll(PROBE_PATIENCE_NS / 1e9)
        require(message is not None, "a probe never arrived")
        if (tick := waiting.pop(message.key(), None)) is not None:
            seen[tick] = time.time_ns()
    consumer.close()
    return seen


def delays(topics: Topics, schedule: Schedule, reader: Callable[..., dict[int, int]], *where: str) -> dict[str, float]:
    # Another process, so that the producer never waits for the reader's turn in the interpreter.
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        pool.apply(sleep_until, [0])  # Has it import this module before the clock starts.
        start_ns = time.time_ns() + 200_000_000
        reading = pool.apply_async(reader, [*where, schedule.probes, start_ns])
        appended, seen = produce(topics, schedule, start_ns), reading.get()
    from_append = [(seen[tick] - appended[tick]) / 1e6 for tick in seen]
    from_due = [(seen[tick] - start_ns - tick * TICK_NS) / 1e6 for tick in seen]
    return {
        "count": len(seen),
        "p50_ms": percentile(from_append, 50),
        "p99_ms": percentile(from_append, 99),
        "due_p50_ms": percentile(from_due, 50),
        "due_p99_ms": percentile(from_due, 99),
    }


def live_topics(bench: Bench, records: list[Record]) -> Topics:
    loader = Topics(bench.rig)
    loader.send(records)
    loader.flush()
    topics = Topics(bench.rig, loader.prefix, AT_ONCE)
    topics.names = loader.names
    return topics


@dataclass(frozen=True)
class Latency:
    case: str
    form: Form

    def __call__(self, bench: Bench) -> Results:
        schedule = plan(bench, self.form, warm_up=bench.seconds(3), seconds=bench.seconds(10))
        if "ceiling" in bench.programs and self.form == Form():
            topics = live_topics(bench, schedule.preload[:100])
            figures = delays(topics, schedule, poll_kafka, bench.rig.brokers, topics.names[ROOT_TOPIC])
            yield Result("latency", self.case, "librdkafka, only receiving", figures)
        for store, title in bench.stores.items():
            topics, data = live_topics(bench, schedule.preload), bench.rig.new_folder()
            with Service(data, "--store", store, *SUMMARY_FLAGS, *kafka_flags(bench.rig, topics.prefix)) as service:
                service.wait_for_events(schedule.preloaded_events)
                with stopwatch(service.process.pid) as spent:
                    figures = delays(topics, schedule, poll_service, service.address)
                service.wait_for_events(schedule.events)
                figures |= {"cpu_percent": spent["cpu_percent"], "rss_mib": service.rss_mib()}
            require_views(data, {"order_summary": schedule.expected})
            yield Result("latency", self.case, f"viewkeeper, {title}", figures)


def seconds_until_tables_rest(data: Path, rest_seconds: int) -> float:
    """A load leaves RocksDB tables to merge, and the service is not idle before it has."""
    start = changed = time.monotonic()
    tables = set(data.rglob("*.sst"))
    while time.monotonic() < changed + rest_seconds:
        time.sleep(0.1)
        if tables != (tables := set(data.rglob("*.sst"))):
            changed = time.monotonic()
    return changed - start


def restart(bench: Bench) -> Results:
    """On the store of the longest race, which then takes more orders and is killed before it can tidy up."""
    source, more = LONG_RACE.input(bench), bench.history(300_000)
    shop = Shop(bench.seed, more.active, ids_above=source.events)
    shop.now += 30 * DAY_US
    records = list(Connector(shop, Form(), after=source.events).records(more.events))
    expected = sorted(source.summaries() + summaries(shop))
    row = f"/v1/views/order_summary/rows/{orjson.loads(expected[0])['id']}"
    for store, title in bench.stores.items():
        data = bench.kept.pop((LONG_RACE, store), None) or LONG_RACE.load(bench, store)[0]
        topics = Topics(bench.rig)
        topics.create(ROOT_TOPIC)
        flags = ["--store", store, *SUMMARY_FLAGS, *kafka_flags(bench.rig, source.prefix, topics.prefix)]
        with Service(data, *flags) as service:
            figures = {"count": source.rows, "ready_seconds": service.seconds_until("/readyz")}
            service.read(row)
            figures["compacting_seconds"] = seconds_until_tables_rest(data, bench.seconds(2))
            with stopwatch(service.process.pid) as spent:
                time.sleep(bench.seconds(10))
            topics.send(records)
            topics.flush()
            service.wait_for_events(shop.events)
            service.kill()
            service.start()
            figures |= {"killed_seconds": service.seconds_until("/readyz"), "idle_percent": spent["cpu_percent"]}
            service.read(row)
        require_views(data, {"order_summary": expected})
        yield Result("restart", "", title, figures)
        shutil.rmtree(data)


PARTS = {
    "latency": Latency("As in the race", Form()),
    "latency-transactions": Latency("Transaction metadata", Form(transaction_metadata=True)),
    "restart": restart,
}
