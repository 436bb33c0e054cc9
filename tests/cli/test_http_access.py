"""Who may read over HTTP, and what one client can cost the others."""

import contextlib
import http.client
import json
import socket
import ssl
import subprocess
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from harness import PATIENCE_SECONDS, TOPIC, Broker, Service, capture, event, eventually, snapshot, viewkeeper

ROWS = "/v1/views/order_list/rows"
TOKEN = "correct-horse-battery-staple"
LINES = {"Accept": "application/x-ndjson"}


def load(*rows: dict[str, object]) -> None:
    records = capture(snapshot(*rows)).replace(TOPIC, "elsewhere")
    viewkeeper("replay", "--schema", "schema.sql", "--data", "data", "-", stdin=records)


def make_certificate(name: str) -> None:
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj /CN=localhost"
    command += f" -addext subjectAltName=IP:127.0.0.1 -keyout {name}.key -out {name}.pem"
    subprocess.run(command.split(), check=True, capture_output=True)


def connect(service: Service) -> socket.socket:
    return socket.create_connection(("127.0.0.1", urlsplit(service.url).port), PATIENCE_SECONDS)


def exchange(service: Service, request: str) -> str:
    with connect(service) as client:
        client.sendall(request.encode())
        return client.makefile("rb").read().decode()


def test_a_token_guards_all_but_the_probes(run_command: list[str], start: Callable[..., Service]) -> None:
    Path("token").write_bytes(f"\ufeff{TOKEN}\r\n".encode())
    service = start(*run_command, "--token-file", "token", "--log-level", "debug")
    for target in (ROWS, f"{ROWS}/1", "/v1/views", "/v1/openapi.json", "/metrics", "/nothing"):
        for wrong in ("", "Bearer", f"Bearer {TOKEN[:-1]}", f"Bearer {TOKEN}x", f"Basic {TOKEN}", TOKEN):
            response = service.get(target, Authorization=wrong)
            assert (response.status, response.headers["WWW-Authenticate"]) == (401, "Bearer"), (target, wrong)
        response = service.get(target, Authorization=f"bearer {TOKEN}")
        assert response.status in (200, 404) and TOKEN not in response.text, target
    assert service.get("/healthz").status == 200
    assert service.get("/readyz").json()["cause"] == "not ready"
    assert service.get("/readyz", Authorization=f"Bearer {TOKEN}").json()["cause"] != "not ready"
    assert TOKEN not in service.log()


def test_unsafe_settings_are_refused_before_anything_is_made(run_command: list[str]) -> None:
    make_certificate("one")
    make_certificate("other")
    Path("empty").write_text("\n")
    for flags, variables, text in [
        (["--listen", "0.0.0.0:0"], {}, "VIEWKEEPER_TOKEN"),
        (["--token-file", TOKEN], {}, "cannot be read"),
        (["--token-file", "empty"], {}, "empty"),
        ([], {"VIEWKEEPER_TOKEN": "short"}, "VIEWKEEPER_TOKEN: a token has 16"),
        (["--tls-cert-file", "one.pem"], {}, "--tls-key-file"),
        (["--tls-cert-file", "one.key", "--tls-key-file", "one.key"], {}, "certificate cannot be used"),
        (["--tls-cert-file", "one.pem"], {"VIEWKEEPER_TLS_KEY": Path("other.key").read_text()}, "key cannot be used"),
    ]:
        complaint = viewkeeper(*run_command, *flags, status=2, **variables).stderr
        assert text in complaint and TOKEN not in complaint and "PRIVATE" not in complaint
    assert not Path("data").exists()


def test_tls(run_command: list[str], start: Callable[..., Service]) -> None:
    make_certificate("server")
    load(*[{"client": f"{n}{'x' * 500}"} for n in range(1000)])
    service = start(*run_command, "--tls-cert-file", "server.pem", "--tls-key-file", "server.key")
    assert service.url.startswith("https://")
    with pytest.raises((http.client.HTTPException, ConnectionError)):
        service.get(f"{ROWS}/1")
    trust = ssl.create_default_context(cafile="server.pem")
    with contextlib.closing(http.client.HTTPSConnection(urlsplit(service.url).netloc, context=trust)) as connection:
        connection.request("GET", ROWS, headers=LINES)
        assert len(connection.getresponse().read().splitlines()) == 1000
        connection.request("GET", f"{ROWS}/2", headers={"Connection": "close"})
        assert json.load(connection.getresponse())["id"] == 2


def test_slow_readers_keep_their_snapshot_and_hold_back_nobody(
    broker: Broker, run_command: list[str], start: Callable[..., Service]
) -> None:
    load(*[{"client": "x" * 10_000}] * 2000)
    service = start(*run_command)
    with contextlib.ExitStack() as stack:

        def start_reading() -> http.client.HTTPResponse:
            connection = stack.enter_context(contextlib.closing(service.connect()))
            connection.request("GET", ROWS, headers=LINES)
            return stack.enter_context(connection.getresponse())

        readers = [start_reading() for _ in range(65)]
        assert [reader.status for reader in readers] == [200] * 64 + [503]
        broker.produce([event(2000, 20, op="u", status="LATE")])
        eventually(lambda: service.get(f"{ROWS}/2000").json()["status"] == "LATE")
        eventually(lambda: service.get(f"{ROWS}?status=eq.LATE").status == 200)
        rows = [json.loads(line) for line in readers[0]]
        assert [(row["id"], row["status"]) for row in rows] == [(n, "NEW") for n in range(1, 2001)]
        for reader in readers:
            reader.close()
        stack.close()
        eventually(lambda: start_reading().status == 200 and start_reading().status == 200)
        assert service.stop() == 0


def test_a_stream_that_meets_an_error_says_so_and_is_cut(run_command: list[str], start: Callable[..., Service]) -> None:
    load(*[{}] * 9000, {"parcels": 0})
    connection = start(*run_command).connect()
    connection.request("GET", "/v1/views/shares/rows", headers=LINES)
    with pytest.raises(http.client.IncompleteRead) as cut:
        connection.getresponse().read()
    *rows, last = map(json.loads, cut.value.partial.splitlines())
    assert (len(rows), last["@error"]["code"]) == (9000, "22012")
    connection.close()


def test_requests_as_other_clients_send_them(run_command: list[str], start: Callable[..., Service]) -> None:
    load(*[{}] * 5000)
    service = start(*run_command)
    targets = [f"{ROWS}?id=eq.11", f"{ROWS}/12", f"{ROWS}?id=eq.13"]
    pipelined = "".join(f"GET {target} HTTP/1.1\r\n\r\n" for target in targets) + f"GET {ROWS}/14 HTTP/1.0\r\n\r\n"
    assert [part[:2] for part in exchange(service, pipelined).split('{"id":')[1:]] == ["11", "12", "13", "14"]
    body = exchange(service, f"GET {ROWS} HTTP/1.0\r\nAccept: application/jsonl\r\n\r\n").partition("\r\n\r\n")[2]
    assert [json.loads(line)["id"] for line in body.splitlines()] == list(range(1, 5001))
    assert service.get(ROWS, Accept="application/x-ndjson;q=0.5, application/json").json()


def test_connections_are_limited(run_command: list[str], start: Callable[..., Service]) -> None:
    service = start(*run_command)
    with contextlib.ExitStack() as stack:
        for _ in range(512):
            stack.enter_context(connect(service))
        response = service.get("/healthz")
        assert (response.status, response.json()["code"]) == (503, "53300")
    eventually(lambda: probe_or_none(service) == 200)


def probe_or_none(service: Service) -> int | None:
    with contextlib.suppress(ConnectionError):
        return service.get("/healthz").status
    return None
