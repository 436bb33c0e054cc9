"""The commands that handle a whole store, on the logistics example."""

import shutil
from pathlib import Path

import program
from bench import Bench, Result, Results
from inputs import History, Rows, require_rows, require_views
from local_stack import LOGISTICS
from rig import Topics, Usage, kafka_flags, output_of, require, schema_flags
from shop import ShopWithCarriers

VIEWS = [LOGISTICS / "views.sql"]
SCHEMA_FLAGS = schema_flags([ShopWithCarriers.tables_sql, *VIEWS])


def source_history(bench: Bench) -> History:
    return bench.history(1_500_000, ShopWithCarriers)  # A million rows.


def expected(bench: Bench) -> dict[str, Rows]:
    return bench.inputs.expected(source_history(bench), VIEWS)


def source_rows(bench: Bench) -> int:
    with bench.inputs.connect(source_history(bench)) as session:
        return sum(session.execute(f"SELECT count(*) FROM {name}").fetchone()[0] for name in ShopWithCarriers.tables)


def quiet_kafka(bench: Bench) -> list[str]:
    """Flags for a topic that stays empty."""
    if "quiet.changes" not in bench.rig.admin.list_topics(timeout=60).topics:
        Topics(bench.rig, "quiet").create("changes")
    return kafka_flags(bench.rig, "quiet")


def measure(bench: Bench, *arguments: object) -> Usage:
    return bench.rig.measure(*program.command(*arguments))


def load(bench: Bench, store: str) -> Usage:
    data = bench.kept["logistics", store] = bench.rig.new_folder()
    flags = ["--source", bench.inputs.database(source_history(bench)), *SCHEMA_FLAGS, *quiet_kafka(bench)]
    return measure(bench, "bootstrap", "--store", store, "--data", data, *flags)


def loaded(bench: Bench, store: str) -> Path:
    if ("logistics", store) not in bench.kept:
        load(bench, store)
    return bench.kept["logistics", store]


def bootstrap(bench: Bench) -> Results:
    rows, views = source_rows(bench), expected(bench)
    if "postgres" in bench.programs:
        copies = [f"--command=COPY {table} TO STDOUT" for table in ShopWithCarriers.tables]
        command = ["psql", "--no-psqlrc", bench.inputs.database(source_history(bench)), *copies]
        output_of(*command)  # Warms the caches.
        usage = bench.rig.measure(*command)
        require(usage.output.count(b"\n") == rows, "COPY left rows out")
        yield Result("tools", "`COPY ... TO STDOUT`", "psql", usage.figures(rows))
    for store, title in bench.stores.items():
        usage = load(bench, store)
        require_views(loaded(bench, store), views)
        yield Result("tools", "`bootstrap`", title, usage.figures(rows))


def verify(bench: Bench) -> Results:
    source, views = bench.inputs.database(source_history(bench)), expected(bench)
    for store, title in bench.stores.items():
        usage = measure(bench, "verify", "--source", source, *SCHEMA_FLAGS, "--data", loaded(bench, store))
        for view, rows in views.items():
            require(f"{view}: {len(rows)} rows" in usage.output.decode(), f"verify said {usage.output!r}")
        yield Result("tools", "`verify`", title, usage.figures(source_rows(bench)))


def dump(bench: Bench) -> Results:
    views = expected(bench)
    for view in ("order_summary", "order_document"):
        for store, title in bench.stores.items():
            usage = measure(bench, "dump", "--data", loaded(bench, store), view)
            require_rows(view, usage.output, views[view])
            yield Result("tools", f"`dump {view}`", title, usage.figures(len(views[view])))


def backup(bench: Bench) -> Results:
    rows, views = source_rows(bench), expected(bench)
    for store, title in bench.stores.items():
        copy, restored = bench.rig.new_folder(), bench.rig.new_folder()
        saving = measure(bench, "backup", "--data", loaded(bench, store), copy)
        restoring = measure(bench, "restore", "--store", store, "--data", restored, copy)
        require_views(restored, views)
        yield Result("tools", "`backup`", title, saving.figures(rows))
        yield Result("tools", "`restore`", title, restoring.figures(rows))


def rebuild(bench: Bench) -> Results:
    """order_summary gains a column, for which every table is read again."""
    edited = bench.rig.new_folder() / "views.sql"
    edited.write_text(VIEWS[0].read_text().replace("billed.invoiced,", "billed.invoiced, o.freight,", 1))
    rows, views = source_rows(bench), bench.inputs.expected(source_history(bench), [edited])
    require(views["order_summary"] != expected(bench)["order_summary"], "the edit changes nothing")
    for store, title in bench.stores.items():
        data = shutil.copytree(loaded(bench, store), bench.rig.new_folder(), dirs_exist_ok=True)
        flags = [*schema_flags([ShopWithCarriers.tables_sql, edited]), *quiet_kafka(bench)]
        usage = measure(bench, "run", "--until-caught-up", "--store", store, "--data", data, *flags)
        require_views(data, views)
        yield Result("tools", "A view rebuilt", title, usage.figures(rows))


PARTS = {"bootstrap": bootstrap, "verify": verify, "dump": dump, "backup": backup, "rebuild": rebuild}
