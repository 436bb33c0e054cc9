"""Reading preloaded topics to their end: the race with the peers, and other wire forms and views."""

import json
import shutil
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import program
from bench import ACTIVE_ORDERS, Bench, Figures, Result, Results, in_turns
from inputs import CLOCK, Input, Rows, require_rows, require_views
from local_stack import ROOT
from magazine import Magazine
from rig import HERE, Topics, Usage, output_of, require, schema_flags
from shop import Shop, ShopWithCarriers, UntouchedShop
from wire import PARTITIONS, ROOT_TOPIC, Form
from workloads import Workload

SUMMARY = HERE / "views/summary.sql"
SUMMARY_FLAGS = [*schema_flags([Shop.tables_sql, SUMMARY]), "--assume-complete"]
CEILING = ROOT / "build/tests/bench/bench_ceiling"
JAVA_PEERS = {"streams": ("Kafka Streams", "StreamsPeer"), "flink": ("Flink SQL", "FlinkPeer")}
# A large young generation, or buffered records are promoted and collection takes a quarter of the time.
PEER_JVM = ["-Xms1g", "-Xmx1g", "-Xmn700m", "-XX:+UseParallelGC", "-XX:+UseTransparentHugePages", "-Xlog:disable"]
WIDTH_EVENTS = 500_000


def catch_up(bench: Bench, store: str, *flags: object) -> tuple[Path, Usage]:
    data = bench.rig.new_folder()
    return data, bench.rig.measure(
        *program.command("run", "--until-caught-up", "--store", store, "--data", data, *flags)
    )


@dataclass(frozen=True)
class Race:
    events: int
    active: int = ACTIVE_ORDERS
    peers: tuple[str, ...] = ("streams",)
    keeps_stores: bool = False

    def input(self, bench: Bench) -> Input:
        return bench.inputs.topics(bench.history(self.events, active=self.active), Form())

    def __call__(self, bench: Bench) -> Results:
        history, source = bench.history(self.events, active=self.active), self.input(bench)
        case, expected = f"{history.events:,} events, {history.active:,} orders active", source.summaries()
        runs = {}
        if "ceiling" in bench.programs:
            count_records(bench, source)  # Whoever goes first must not pay for a cold broker.
            runs["librdkafka, only counting"] = partial(count_records, bench, source)
        for store, title in bench.stores.items():
            runs[f"viewkeeper, {title}"] = partial(self.run_viewkeeper, bench, store, source, expected)
        for peer in self.peers:
            if peer in bench.programs:
                runs[JAVA_PEERS[peer][0]] = partial(run_peer, bench, peer, source, expected)
        for found in in_turns(runs, 1 if self.keeps_stores else bench.rounds).items():
            yield Result("race", case, *found)

    def run_viewkeeper(self, bench: Bench, store: str, source: Input, expected: Rows) -> Figures:
        data, usage = self.load(bench, store)
        require_views(data, {"order_summary": expected})
        if self.keeps_stores:
            bench.kept[self, store] = data
        else:
            shutil.rmtree(data)
        return usage.figures(source.events)

    def load(self, bench: Bench, store: str) -> tuple[Path, Usage]:
        return catch_up(bench, store, *SUMMARY_FLAGS, *self.input(bench).flags(bench.rig))


def count_records(bench: Bench, source: Input) -> Figures:
    usage = bench.rig.measure(CEILING, bench.rig.brokers, f"{source.prefix}.{ROOT_TOPIC}", PARTITIONS)
    require(json.loads(usage.output)["records"] == source.records, f"it counted {usage.output!r}")
    return peer_figures(usage, source)


def run_peer(bench: Bench, peer: str, source: Input, expected: Rows) -> Figures:
    data = bench.rig.new_folder()
    java = java_peer(peer, data)
    usage = bench.rig.measure(*java, "run", data, bench.rig.brokers, f"{source.prefix}.{ROOT_TOPIC}", source.records)
    require_rows(peer, output_of(*java, "dump", data), expected)
    shutil.rmtree(data)
    return peer_figures(usage, source)


def java_peer(peer: str, data: Path) -> list[str]:
    """Compiles it into its data folder, and returns the command that runs it."""
    main, sources = JAVA_PEERS[peer][1], HERE / "peers"
    jars = output_of(ROOT / "deploy/jars/fetch", sources / f"{peer}.xml").decode().strip() + "/lib/*"
    output_of(
        "javac", "-proc:none", "-cp", jars, "-d", data / "classes", sources / f"{main}.java", sources / "Rows.java"
    )
    properties = ["-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", f"-Djava.io.tmpdir={data}"]
    return ["java", *PEER_JVM, *properties, "-cp", f"{data}/classes:{jars}", main]


def peer_figures(usage: Usage, source: Input) -> Figures:
    """A peer's clock runs only from its first record until its view is on disk."""
    usage.seconds = json.loads(usage.output.splitlines()[-1])["span"]
    return usage.figures(source.events)


@dataclass(frozen=True)
class Variant:
    case: str
    form: Form = Form()  # noqa: RUF009 (it is frozen)
    kind: type[Workload] = Shop
    views: tuple[Path, ...] = (SUMMARY,)
    flags: tuple[str, ...] = ()
    events: int = WIDTH_EVENTS
    publishes: bool = False

    def __call__(self, bench: Bench) -> Results:
        history = bench.history(self.events, self.kind)
        source, expected = bench.inputs.topics(history, self.form), bench.inputs.expected(history, self.views)
        flags = [*schema_flags([self.kind.tables_sql, *self.views]), *source.flags(bench.rig), "--clock", CLOCK]
        flags += self.flags if self.form.snapshot else ["--assume-complete", *self.flags]
        for store, title in bench.stores.items():
            topic = Topics(bench.rig).create("summaries") if self.publishes else None
            data, usage = catch_up(bench, store, *flags, *([f"--publish=order_summary={topic}"] if topic else []))
            require_views(data, expected)
            if topic:
                require_rows(topic, latest_values(bench, topic), expected["order_summary"])
            yield Result("width", self.case, title, usage.figures(source.events))
            shutil.rmtree(data)


def latest_values(bench: Bench, topic: str) -> bytes:
    records = output_of("kcat", "-C", "-e", "-q", "-b", bench.rig.brokers, "-t", topic, "-f", r"%k\t%s\n")
    return b"\n".join(filter(None, dict(line.split(b"\t") for line in records.splitlines()).values()))


def example(name: str, *files: str, kind: type[Workload] = ShopWithCarriers, **others: object) -> Variant:
    views = tuple(ROOT / "schemas" / name / file for file in (*files, "views.sql"))
    return Variant(f"The {name} example", kind=kind, views=views, **others)


LONG_RACE = Race(20_000_000, peers=(), keeps_stores=True)
RACES = {
    "race": Race(2_000_000, peers=("streams", "flink")),
    "race-6m": Race(6_000_000),
    "race-active": Race(10_000_000, active=1_000_000),
    "race-20m": LONG_RACE,
}
VARIANTS = {
    "plain": Variant("As in the race"),
    "schema-blocks": Variant("3 KB schema blocks", Form(schema_blocks=True)),
    "avro": Variant("Avro", Form(avro=True)),
    "transactions": Variant("Transaction metadata", Form(transaction_metadata=True)),
    "repeats": Variant("Half repeats", Form(repeats=True)),
    "snapshot": Variant("An initial snapshot", Form(snapshot=True)),
    "untouched": Variant("A topic for each table", kind=UntouchedShop, views=(HERE / "views/untouched.sql",)),
    "publish": Variant("The feed published to Kafka", publishes=True),
    "history": Variant("History", flags=("--history", "order_summary=1h")),
    "twenty-views": Variant("20 views", kind=ShopWithCarriers, views=(SUMMARY, HERE / "views/nineteen.sql")),
    "logistics": example("logistics"),
    "tracking": example(
        "tracking", "references.sql", flags=("--retain=orders=created_at > now() - interval '90 days'",)
    ),
    "billing": example("billing"),
    "dashboard": example("dashboard"),
    "cms": example("cms", kind=Magazine, events=200_000),
}
