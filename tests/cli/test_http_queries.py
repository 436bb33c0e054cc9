"""Filters, select, order and pages, against the same view in a real PostgreSQL."""

import json
import os
import re
import signal
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

import psycopg
import pytest
from harness import TOPIC, Broker, Service, capture, snapshot, viewkeeper
from jsonschema import Draft202012Validator
from openapi_spec_validator import validate

SCHEMA = """
CREATE TABLE orders (id integer PRIMARY KEY, client text, status text NOT NULL, parcels integer);
CREATE MATERIALIZED VIEW v AS
SELECT id, client, status, parcels, (parcels * 1.25)::numeric(8, 2) AS price, parcels > 2 AS big,
       string_to_array(client, ' ') AS words, date '2027-01-01' + id AS "order", id % 2 AS "odd.one",
       jsonb_build_object('n', parcels, 'who', jsonb_build_object('name', client), 'ids', ARRAY[id, 7], '1', 1) AS doc
FROM orders;
CREATE UNIQUE INDEX ON v (id);
CREATE INDEX ON v (status, parcels DESC);
CREATE INDEX ON v (client);
CREATE INDEX ON v (price);
CREATE MATERIALIZED VIEW totals AS SELECT client, status, count(*) AS orders FROM orders GROUP BY client, status;
CREATE UNIQUE INDEX ON totals (client, status);
CREATE MATERIALIZED VIEW "São {bag}" AS SELECT status FROM orders;
CREATE MATERIALIZED VIEW faulty AS
SELECT id, status, date_part(CASE WHEN id = 9 THEN 'eon' ELSE 'day' END, date '2027-01-02') AS day FROM orders;
CREATE INDEX ON faulty (status);
"""
CLIENTS = ["ann", "Ann Lee", "anna, (jr)", None, "São Paulo", 'say "hi"', "", "a_b 50%", "x'; DROP--", "null", "ao"]
ORDERS = [
    {"client": CLIENTS[n % 11], "status": ["NEW", "LATE", "DONE"][n % 3], "parcels": n % 5 or None} for n in range(150)
]

# A query string, and the SQL that follows WHERE.
FILTERS = {
    "parcels=neq.2": "parcels <> 2",
    "id=gt.3&id=lte.9&parcels=not.lt.2": "id > 3 AND id <= 9 AND NOT parcels < 2",
    "price=eq.2.5": "price = 2.5",
    "price=gte.2.501": "price >= 2.501",
    "client=eq.": "client = ''",
    "client=eq.null": "client = 'null'",
    "client=eq.x'; DROP--": "client = 'x''; DROP--'",
    '"order"=lt.2027-01-09&"odd.one"=eq.1': """"order" < '2027-01-09' AND "odd.one" = 1""",
    "client=like.an*": "client LIKE 'an%'",
    "client=like.Sã*": "client LIKE 'Sã%'",
    "client=like.ann": "client LIKE 'ann'",
    r"client=like.a\_*\%": r"client LIKE 'a\_%\%'",
    "client=not.like.a_*": "client NOT LIKE 'a_%'",
    "client=ilike.*SÃO*": "client ILIKE '%SÃO%'",
    "client=like(any).{A*,*o}": "client LIKE ANY ('{A%,%o}')",
    "parcels=gt(all).{1,2}": "parcels > ALL ('{1,2}')",
    r"client=match.^a.*\d{2}": r"client ~ '^a.*\d{2}'",
    "client=imatch.^ANN": "client ~* '^ANN'",
    "id=in.(9,3,3,200,5)&status=neq.LATE": "id IN (9, 3, 200, 5) AND status <> 'LATE'",
    "id=in.(3,4)&id=eq.4": "id = 4",
    "id=in.()": "false",
    "parcels=not.in.()": "true",
    "parcels=not.in.(1,2)": "parcels NOT IN (1, 2)",
    "price=in.(2.5,2.50,5)": "price IN (2.5, 5)",
    r'client=in.("anna, (jr)","say \"hi\"",São Paulo)': """client IN ('anna, (jr)', 'say "hi"', 'São Paulo')""",
    "client=is.null": "client IS NULL",
    "client=not.is.null&big=is.unknown": "client IS NOT NULL AND big IS UNKNOWN",
    "big=is.false&client=is.not_null": "big IS FALSE AND client IS NOT NULL",
    "big=not.is.true": "big IS NOT TRUE",
    "parcels=isdistinct.2": "parcels IS DISTINCT FROM 2",
    "words=cs.{Lee,Ann}": "words @> '{Lee,Ann}'",
    "words=cd.{ann,ao}": "words <@ '{ann,ao}'",
    "words=ov.{Paulo,Lee}": "words && '{Paulo,Lee}'",
    'doc=cs.{"ids":[12]}': """doc @> '{"ids":[12]}'""",
    "doc->n=gt.2": "doc->'n' > '2'",
    "doc->ids->>0=gt.8": "doc->'ids'->>0 > '8'",
    "doc->ids->-2=eq.8": "doc->'ids'->-2 = '8'",
    'doc->>"1"=eq.1&doc->who->>name=is.null': "doc->>'1' = '1' AND doc->'who'->>'name' IS NULL",
    "words->>1=eq.Lee": "words[2] = 'Lee'",
    "or=(parcels.eq.1,client.is.null)": "parcels = 1 OR client IS NULL",
    "or=(client.eq.ao,client.is.null)": "client = 'ao' OR client IS NULL",
    "not.or=(parcels.eq.1,client.eq.ann)": "NOT (parcels = 1 OR client = 'ann')",
    "and=(id.lt.99,or(price.eq.1.25,not.and(big.is.true,status.not.in.(NEW))))": (
        "id < 99 AND (price = 1.25 OR NOT (big IS TRUE AND status <> 'NEW'))"
    ),
    'or=(client.eq."anna, (jr)",words.cs.{Ann,Lee},doc.cs.{"who":{"name":"}"}},doc->>n.eq.4)': (
        "client = 'anna, (jr)' OR words @> '{Ann,Lee}' OR parcels = 4"
    ),
}
ORDERED = {
    "order=id.desc": "true ORDER BY id DESC",
    "order=client.desc,id.desc": "true ORDER BY client DESC, id DESC",
    "status=eq.NEW&order=parcels.asc,id.desc": "status = 'NEW' ORDER BY parcels, id DESC",
    "id=in.(9,3,140,77,5,6,7,8,10,11)&order=id.desc": "id IN (9,3,140,77,5,6,7,8,10,11) ORDER BY id DESC",
    "status=in.(NEW,DONE)&order=id": "status <> 'LATE' ORDER BY id",
    "status=in.(DONE,NEW)&order=status.desc,parcels.desc,id": "status <> 'LATE' ORDER BY status DESC, parcels DESC, id",
    "or=(client.eq.ao,client.is.null)&order=client.desc,id": "client = 'ao' OR client IS NULL ORDER BY client DESC, id",
}


@pytest.fixture(scope="module")
def postgres() -> Iterator[psycopg.Connection[Any]]:
    with psycopg.connect(os.environ["VIEWKEEPER_TEST_POSTGRES"]) as session:
        session.execute("CREATE SCHEMA http_queries; SET search_path = http_queries")
        table, views = SCHEMA.split("CREATE MATERIALIZED VIEW faulty")[0].split(";", 1)
        session.execute(table)
        rows = [(n, *order.values()) for n, order in enumerate(ORDERS, 1)]
        session.cursor().executemany("INSERT INTO orders VALUES (%s, %s, %s, %s)", rows)
        session.execute(views)
        yield session
        session.rollback()


@pytest.fixture(scope="module", params=["rocksdb", "sqlite"])
def service(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Service]:
    folder = tmp_path_factory.mktemp("queries")
    (folder / "schema.sql").write_text(SCHEMA)
    flags = ["--schema", str(folder / "schema.sql"), "--data", str(folder / "data"), "--store", request.param]
    viewkeeper("replay", *flags, "-", stdin=capture(snapshot(*ORDERS)).replace(TOPIC, "elsewhere"))
    broker = Broker(folder / "broker.log")
    service = Service(["run", *flags, "--brokers", broker.address, "--topics", TOPIC], folder / "service.log")
    yield service
    service.stop(signal.SIGKILL)
    broker.stop(signal.SIGKILL)


def url(query: str, view: str = "v") -> str:
    return f"/v1/views/{quote(view)}/rows?{quote(query, safe='=&')}"


def paged(service: Service, target: str) -> list[Any]:
    response = service.get(target)
    assert response.status == 200, response.text
    link = re.fullmatch(r'<(.+)>; rel="next"', response.headers.get("Link", ""))
    return response.json() + (paged(service, link[1]) if link else [])


def lines(service: Service, target: str) -> list[Any]:
    response = service.get(target, Accept="application/x-ndjson")
    assert (response.status, response.headers["Content-Type"]) == (200, "application/x-ndjson"), response.text
    return [json.loads(line) for line in response.text.splitlines()]


def selected(postgres: psycopg.Connection[Any], query: str) -> list[Any]:
    return [row for (row,) in postgres.execute(f"SELECT to_jsonb(q) FROM ({query}) q")]


def test_filters_match_postgres(service: Service, postgres: psycopg.Connection[Any]) -> None:
    for query, condition in FILTERS.items():
        expected = selected(postgres, f"SELECT * FROM v WHERE {condition} ORDER BY id")
        assert expected or condition == "false", query
        for rows in (paged(service, url(f"{query}&limit=13")), lines(service, url(query))):
            assert sorted(rows, key=lambda row: row["id"]) == expected, query


def test_pages_follow_the_order(service: Service, postgres: psycopg.Connection[Any]) -> None:
    for query, tail in ORDERED.items():
        expected = selected(postgres, f"SELECT id FROM v WHERE {tail}")
        assert paged(service, url(f"{query}&select=id&limit=7")) == expected, query
        assert lines(service, url(f"{query}&select=id&limit=9")) == expected[:9], query
    assert paged(service, url("limit=40", "São {bag}")) == selected(postgres, "SELECT status FROM v ORDER BY 1")


def test_select(service: Service, postgres: psycopg.Connection[Any]) -> None:
    terms = 'n°:id,"odd.one",doc->who->>name,first:doc->ids->0,doc->ids'
    columns = """id AS "n°", "odd.one", doc->'who'->>'name' AS name, doc->'ids'->0 AS first, doc->'ids' AS ids"""
    expected = selected(postgres, f"SELECT {columns} FROM v WHERE id = 5")
    assert paged(service, url(f"id=eq.5&select={terms}")) == expected
    assert [service.get(f"/v1/views/v/rows/5?select={quote(terms)}").json()] == expected
    assert paged(service, url("id=eq.5&select=*,n:id")) == selected(postgres, "SELECT *, id n FROM v WHERE id = 5")


def test_many_keys_come_in_one_page(service: Service, postgres: psycopg.Connection[Any]) -> None:
    response = service.get(f"/v1/views/v/rows?id=in.({','.join(map(str, range(5000, 0, -1)))})")
    assert ([row["id"] for row in response.json()], response.headers["Link"]) == (list(range(1, 151)), None)
    keys = "or=(and(client.is.null,status.eq.NEW),and(status.eq.LATE,client.eq.ann),and(client.eq.x,status.eq.y))"
    condition = "client IS NULL AND status = 'NEW' OR client = 'ann' AND status = 'LATE'"
    expected = selected(postgres, f"SELECT * FROM totals WHERE {condition} ORDER BY client")
    assert paged(service, url(f"{keys}&limit=1", "totals")) == expected


def test_a_stored_error_fails_only_the_reads_that_could_include_it(service: Service) -> None:
    for query in ("", "id=in.(8,9)", "status=eq.DONE", "day=eq.2", "or=(id.eq.1,day.eq.7)"):
        response = service.get(url(query, "faulty"))
        assert (response.status, response.json()["code"]) == (500, "22023"), query
    assert service.get("/v1/views/faulty/rows/9").status == 500
    for query in ("id=in.(8,10)", "id=in.(8,9)&status=like.*ATE", "status=eq.NEW", "status=not.ilike.done&day=eq.2"):
        assert paged(service, url(query, "faulty")), query


def test_bad_queries_are_the_clients_fault(service: Service) -> None:
    for query, code in {
        "id=like.1*": "42883",
        "client=match.(": "2201B",
        "client=is.true": "42804",
        "doc->n=eq.x": "22P02",
        "order=parcels": "22023",
        "after=0.AAAA": "22023",
        "max_staleness=soon": "22023",
        f"or=({'or(' * 40}id.eq.1{')' * 41}": "54000",
    }.items():
        response = service.get(url(query))
        assert (response.status, response.json()["code"]) == (400, code), query


def test_the_openapi_description_is_valid_and_true(service: Service) -> None:
    description = service.get("/v1/openapi.json").json()
    validate(description)
    assert "/v1/views/totals/rows/{client}/{status}" in description["paths"]
    lists = {path: item["get"] for path, item in description["paths"].items() if path.endswith("/rows")}
    assert len(lists) == 4
    del lists["/v1/views/faulty/rows"]
    for path, operation in lists.items():
        schema = operation["responses"]["200"]["content"]["application/json"]["schema"]
        validator = Draft202012Validator({**schema, "components": description["components"]})
        rows = paged(service, path)
        validator.validate(rows)
        assert not validator.is_valid([{**rows[0], "status": 1}])
        for name in (parameter["name"] for parameter in operation["parameters"] if "name" in parameter):
            assert paged(service, f"{path}?{quote(name)}=not.is.null"), name
