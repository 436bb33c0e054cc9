"""Each program prints what its driver gave it, one fact a line."""

from urllib.parse import urlencode

import pytest
from pg_service import FOLDER, RUNAWAY, run

FETCH_SECONDS = 600


@pytest.fixture(scope="module")
def jdbc(tmp_path_factory):
    jars = tmp_path_factory.mktemp("jars")
    fetch = ["dependency:copy-dependencies", f"-DoutputDirectory={jars}"]
    run("mvn", "--quiet", "--batch-mode", "--file", FOLDER / "jdbc/pom.xml", *fetch, patience=FETCH_SECONDS)
    options = ["-XX:TieredStopAtLevel=1", "-Duser.timezone=America/Sao_Paulo", "--class-path", f"{jars}/*"]
    return ["java", *options, FOLDER / "jdbc/Reader.java"]


def test_jdbc(service, guarded, jdbc):
    url = f"jdbc:postgresql://127.0.0.1:{service.port}/viewkeeper?user=ann"
    tls = {"sslmode": "verify-full", "sslrootcert": guarded.certificate, "channelBinding": "require"}
    options = urlencode({"user": "viewkeeper", "password": guarded.password, **tls})
    secure = f"jdbc:postgresql://127.0.0.1:{guarded.port}/viewkeeper?{options}"
    row = (
        "2|3|true|37.50|0.75|joão|large|2024-02-29|2024-02-29T14:00:00.500Z|16200|"
        "00000000-0000-0000-0000-000000000002|[0, -1]|[2, null, 3]|" + '{"status": "SENT"}'
    )
    assert run(*jdbc, url, RUNAWAY, secure).stdout.splitlines() == [
        f"rows: [{row}]",
        "result: total numeric 10 2",
        "parameter: int4",
        "keys: [1, 3]",
        "fetched: [1, 2, 3]",
        "write: 25006",
        "timeout: 57014",
        "valid: true",
        "product: PostgreSQL 15",
        "schemas: [public]",
        "views: [order_details, order_list]",
        "columns: [id int4, client text, status text]",
        "indexes: [order_list_pkey id, order_list_status status]",
        "primary keys: [id]",
        "tls: [viewkeeper]",
    ]


def test_pgx(service, guarded, tmp_path):
    program = tmp_path / "reader"
    run(
        "sh",
        "-c",
        'cd "$0" && go build -buildvcs=false -gcflags="all=-N -l" -o "$1"',
        FOLDER / "pgx",
        program,
        patience=FETCH_SECONDS,
    )
    secure = f"{guarded.pg_url}?sslmode=verify-full&sslrootcert={guarded.certificate}"
    row = (
        "2 3 true 37.50 0.75 joão large 2024-02-29 2024-02-29T14:00:00.5Z 4h30m0s "
        "00000000-0000-0000-0000-000000000002 00ff [2,null,3] map[status:SENT]"
    )
    assert run(program, service.pg_url, RUNAWAY, secure, PGPASSWORD="IX\u00e9-pencil").stdout.splitlines() == [
        *[
            f"{mode}: {row}"
            for mode in ["cache statement", "cache describe", "describe exec", "exec", "simple protocol"]
        ],
        "batch: [1 3] 3",
        "write: 25006",
        "cancel: 57014",
        "tls: viewkeeper",
    ]
