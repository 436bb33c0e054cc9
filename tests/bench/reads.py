"""Reading order_summary by key from PostgreSQL and from viewkeeper, while viewkeeper applies events."""

import contextlib
import itertools
import random
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import orjson
import psycopg
from bench import Bench, Figures, Result, Results, in_turns
from catch_up import SUMMARY, SUMMARY_FLAGS
from inputs import canonical, require_rows, rows_of
from live import RATE, summaries
from local_stack import wait_until
from rig import Service, Topics, kafka_flags, require
from scans import ROWS, postgres_view
from shop import UndeletedShop
from wire import ROOT_TOPIC, Connector, Form, Record

SECONDS = 5
LOADS_WITH_EVENTS = 5  # In each round.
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

    def during(self, run: Callable[[], Figures], read: Callable[[int], bytes], rate: int) -> Figures:
        start, sent = time.monotonic(), 0
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(run)
            for tick in itertools.takewhile(lambda _: not running.done(), itertools.count()):
                due = min(int((time.monotonic() - start) * rate), self.each_run)
                sent += self.topics.send(itertools.islice(self.records, due - sent))
                self.topics.producer.poll(0)
                if tick % TICKS_BETWEEN_CHECKS == 0:
                    key, row = random.choice(self.steady)
                    require_rows(f"order {key}", read(key), [row])
                time.sleep(TICK_SECONDS)
        return running.result()


def over_sql(bench: Bench, keys: int, traffic: Traffic, url: str, rate: int) -> Figures:
    clients, seconds = bench.clients, bench.seconds(SECONDS)
    with psycopg.connect(url, autocommit=True) as session:
        return traffic.during(
            lambda: clients.pgbench(url, BY_KEY, keys, seconds, bench.rig.new_folder()),
            lambda key: rows_of(session, BY_KEY.replace("KEY", "%s"), key),
            rate,
        )


def over_http(bench: Bench, service: Service, keys: int, traffic: Traffic) -> Figures:
    return traffic.during(
        lambda: bench.clients.wrk(service.address, f"{ROWS}/KEY", keys, bench.seconds(SECONDS)),
        lambda key: service.read(f"{ROWS}/{key}"),
        RATE,
    )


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
    rows = []
    for store, title in bench.stores.items():
        topics = Topics(bench.rig, settings=WHOLE_BATCHES)
        topics.create(ROOT_TOPIC)
        traffic = Traffic(topics, records, each_run, before)
        sql = partial(over_sql, bench, keys, traffic)
        flags = ["--store", store, *SUMMARY_FLAGS, *kafka_flags(bench.rig, preloaded.prefix, topics.prefix)]
        data, by_tcp, by_socket = bench.rig.new_folder(), {}, {}
        with contextlib.ExitStack() as stack:
            if "postgres" in bench.programs and not rows:
                url, _ = stack.enter_context(postgres_view(bench, history, SUMMARY))
                by_tcp["PostgreSQL, with no events flowing"] = partial(sql, url, 0)
                by_tcp["PostgreSQL"] = partial(sql, url, RATE)
                socket_url = psycopg.conninfo.make_conninfo(url, host=str(bench.rig.socket_folder))
                by_socket["PostgreSQL"] = partial(sql, socket_url, RATE)
            with Service(data, *flags) as service:
                service.wait_for_events(preloaded.events)
                warm_up(bench, service, keys)
                by_tcp[f"{title}, SQL"] = partial(service.with_cost, sql, service.sql_url, RATE)
                by_tcp[f"{title}, HTTP"] = partial(service.with_cost, over_http, bench, service, keys, traffic)
                rows += [Result("reads", "TCP", *found) for found in in_turns(by_tcp, rounds).items()]
                service.stop()
            with Service(data, *flags, sql_host=bench.rig.scratch) as service:
                service.seconds_until("/readyz")
                warm_up(bench, service, keys)
                by_socket[f"{title}, SQL"] = partial(service.with_cost, sql, service.sql_url, RATE)
                rows += [Result("reads", "Unix socket", *found) for found in in_turns(by_socket, rounds).items()]
                topics.send(traffic.records)
                topics.flush()
                wait_until(
                    lambda: canonical(service.read(ROWS, Accept=LINES)) == after, "the view is as the model's", 600
                )
    yield from sorted(rows, key=lambda row: row.case)
