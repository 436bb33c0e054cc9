"""Each example in schemas/, with its own settings file, against PostgreSQL's answers."""

import re

import pytest
from local_stack import ROOT
from program import Service, bootstrap_flags, viewkeeper
from traffic import Traffic

# Ninety days after the 100th seeded order, so that the tracking example's retention drops the first half.
CLOCK = ["--clock", "2030-03-01T00:02:30Z"]

MAGAZINE = """
INSERT INTO sections VALUES (1, NULL, 'world'), (2, 1, 'europe'), (3, 2, 'lisbon'), (4, NULL, 'sport');
INSERT INTO writers SELECT i, 'w' || i FROM generate_series(1, 4) i;
INSERT INTO writer_texts SELECT id, l, l || ' name ' || id FROM writers, unnest('{en,pt}'::text[]) l;
INSERT INTO stories
SELECT i, nullif(i % 5, 0), nullif(i % 6 % 5, 0), timestamptz '2030-02-01' + i * interval '1 day'
FROM generate_series(1, 40) i;
INSERT INTO story_texts
SELECT id, l, (enum_range(NULL::stage))[least(3, 1 + (id + n) % 5)], 'Título ' || id, '本文', '{"words": 1.50}'
FROM stories, unnest('{en,pt,ja}'::text[]) WITH ORDINALITY u (l, n) WHERE (id + n) % 7 > 0;
INSERT INTO story_topics SELECT id, 't' || t FROM stories, generate_series(1, id % 4) t;
"""


def settings_of(example):
    return ["--config", ROOT / "schemas" / example / "viewkeeper.toml", *CLOCK]


def verified_rows(example, database, data):
    """The number of rows in each view, all of which equal the source's."""
    report = viewkeeper("verify", *settings_of(example), "--source", database.url, "--data", data).stdout
    rows = {view: int(count) for view, count in re.findall(r"^(\w+): (\d+) rows, 0 keys differ$", report, re.MULTILINE)}
    assert list(rows) == re.findall(r"MATERIALIZED VIEW (\w+)", (ROOT / "schemas" / example / "views.sql").read_text())
    assert all(rows.values()), f"an empty view proves nothing: {rows}"
    return rows


@pytest.mark.parametrize("example", ["tracking", "billing", "dashboard"])
def test_follows_the_shop(shop, example, tmp_path):
    functions = re.findall(r"CREATE (FUNCTION .*?;)", (ROOT / "schemas" / example / "views.sql").read_text(), re.DOTALL)
    shop.database.psql("".join(f"CREATE OR REPLACE {function}" for function in functions))
    service = Service(tmp_path / "data", *settings_of(example), *shop.kafka_flags)
    try:
        with Traffic(shop.database):
            service.catch_up()
        shop.database.execute("""
            INSERT INTO volumes VALUES (900, 200, 'ab-1', 2.5, 'DELIVERED') ON CONFLICT DO NOTHING""")
        service.catch_up()
        rows = verified_rows(example, shop.database, service.data)
    finally:
        service.kill()
    if example == "tracking":
        assert rows["tracking_page"] == 100


def test_cms(stack, database, tmp_path):
    database.psql((ROOT / "schemas/cms/tables.sql").read_text() + MAGAZINE)
    data = tmp_path / "data"
    viewkeeper("bootstrap", *settings_of("cms"), "--source", database.url, "--data", data, *bootstrap_flags(stack))
    assert verified_rows("cms", database, data)["section_paths"] == 4
