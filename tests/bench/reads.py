"""Reading order_summary by key from PostgreSQL and from viewkeeper, while viewkeeper applies events."""

import contextlib
import itertools
import random
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial

import orjson
import psycopg
from bench import Bench, Figures, Result, Results, in_turns
from catch_up import SUMMARY, SUMMARY_FLAGS
from clients import Clients
from inputs import canonical, require_rows, rows_of
from live import RATE, summaries
from local_stack import wait_until
from rig import Service, Topics, kafka_flags, require
from scans import ROWS, postgres_view
from shop import UndeletedShop
from wire import ROOT_TOPIC, Connector, Form, Record

SECONDS = 5
LOADS_WITH_EVENTS = 8  # In each round.
CROWD = 4  # Times the usual connections.
APPLIED = "viewkeeper_events_applied_total"
TICK_SECONDS = 0.01  # Between the producer's batches.
TICKS_BETWEEN_CHECKS = 2
WHOLE_BATCHES = {"linger.ms": 5}  # The default of Debezium's Java producer.
BY_KEY = "SELECT * FROM order_summary WHERE id = KEY"
LINES = "application/x-ndjson"


class Traffic:
    """Events for the timed runs, and the rows that none of them changes."""

    def __init__(self, topics: Topics, records: list[Record], each_run: int, rows: list[bytes]) -> None:
        self.topics, self.records, self.each_run = topics, iter(records), each_run
        touched = {orjson.loads(key)["order_id"] for _, key, _, _ in records}
        self.steady = [(key, row) for row in rows if (key := orjson.loads(row)["id"]) not in touched]
        require(self.steady, "every order changes during the run, so none can be checked")

    def next_events(self, count: int) -> Iterator[Record]:
        """With the tombstones among them, which are no events."""
        while count and (record := next(self.records, None)):
            count -= record[2] is not None
            yield record

    def during(self, run: Callable[[], Figures], read: Callable[[int], bytes], rate: int) -> Figures:
        start, sent = time.monotonic(), 0
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(run)
            for tick in itertools.takewhile(lambda _: not running.done(), itertools.count()):
                due = min(int((time.monotonic() - start) * rate), self.each_run)
                self.topics.send(self.next_events(due - sent))
                sent = due
                self.topics.producer.poll(0)
                if tick % TICKS_BETWEEN_CHECKS == 0:
                    key, row = random.choice(self.steady)
                    require_rows(f"order {key}", read(key), [row])
                time.sleep(TICK_SECONDS)
        return running.result()


@dataclass
class Loads:
    """The timed runs against one `service`, which applies the events whichever server is read."""

    bench: Bench
    service: Service
    keys: int
    traffic: Traffic

    def applying(self, run: Callable[[], Figures], read: Callable[[int], bytes], rate: int) -> Figures:
        start, before = time.monotonic(), self.service.metric(APPLIED)
        figures = self.traffic.during(run, read, rate)
        return figures | {"applied": (self.service.metric(APPLIED) - before) / (time.monotonic() - start)}

    def over_sql(self, clients: Clients, url: str, rate: int = RATE) -> Figures:
        with psycopg.connect(url, autocommit=True) as session:
            return self.applying(
                lambda: clients.pgbench(
                    url, BY_KEY, self.keys, self.bench.seconds(SECONDS), self.bench.rig.new_folder()
                ),
                lambda key: rows_of(session, BY_KEY.replace("KEY", "%s"), key),
                rate,
            )

    def over_http(self, clients: Clients) -> Figures:
        return self.applying(
            lambda: clients.wrk(self.service.address, f"{ROWS}/KEY", self.keys, self.bench.seconds(SECONDS)),
            lambda key: self.service.read(f"{ROWS}/{key}"),
            RATE,
        )

    def side_by_side(self, case: str, title: str, clients: Clients, postgres: str | None, http: bool) -> Results:
        service, loads = self.service, {}
        if postgres:
            loads["PostgreSQL, with no events flowing"] = partial(self.over_sql, clients, postgres, 0)
            loads["PostgreSQL"] = partial(self.over_sql, clients, postgres)
        loads[f"{title}, SQL"] = partial(service.with_cost, self.over_sql, clients, service.sql_url)
        if http:
            loads[f"{title}, HTTP"] = partial(service.with_cost, self.over_http, clients)
        for name, figures in in_turns(loads, self.bench.rounds).items():
            yield Result("reads", f"{case}, {clients.connections} connections", name, figures)


def warm_up(bench: Bench, service: Service, keys: int) -> None:
    bench.clients.wrk(service.address, f"{ROWS}/KEY", keys, bench.seconds(2))


def reads(bench: Bench) -> Results:
    history, rounds = bench.history(1_500_000, UndeletedShop), bench.rounds
    preloaded, shop = bench.inputs.topics(history, Form()), history.begin()
    for _ in shop.transactions(history.events):
        pass
    before, keys = summaries(shop), len(shop.orders)
    # New orders, and the further steps of those in flight. Each run may overrun by a second.
    each_run = (bench.seconds(SECONDS) + 1) * RATE
    flowing = rounds * LOADS_WITH_EVENTS * each_run
    records = list(Connector(shop, Form(), after=preloaded.events).records(history.events + flowing))
    after = summaries(shop)
    rows, crowd = [], replace(bench.clients, connections=CROWD * bench.clients.connections)
    for store, title in bench.stores.items():
        topics = Topics(bench.rig, settings=WHOLE_BATCHES)
        topics.create(ROOT_TOPIC)
        traffic = Traffic(topics, records, each_run, before)
        flags = ["--store", store, *SUMMARY_FLAGS, *kafka_flags(bench.rig, preloaded.prefix, topics.prefix)]
        data, url, socket_url = bench.rig.new_folder(), None, None
        with contextlib.ExitStack() as stack:
            if "postgres" in bench.programs and not rows:
                url, _ = stack.enter_context(postgres_view(bench, history, SUMMARY))
                socket_url = psycopg.conninfo.make_conninfo(url, host=str(bench.rig.socket_folder))
            with Service(data, *flags) as service:
                service.wait_for_events(preloaded.events)
                warm_up(bench, service, keys)
                for clients in (bench.clients, crowd):
                    rows += Loads(bench, service, keys, traffic).side_by_side("TCP", title, clients, url, http=True)
                service.stop()
            with Service(data, *flags, sql_host=bench.rig.scratch) as service:
                service.seconds_until("/readyz")
                warm_up(bench, service, keys)
                loads = Loads(bench, service, keys, traffic)
                rows += loads.side_by_side("Unix socket", title, bench.clients, socket_url, http=False)
                topics.send(traffic.records)
                topics.flush()
                wait_until(
                    lambda: canonical(service.read(ROWS, Accept=LINES)) == after, "the view is as the model's", 600
                )
    yield from rows
