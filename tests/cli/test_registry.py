"""Avro, with its schemas in a folder or behind a stand-in for a registry."""

import base64
import json
import ssl
import subprocess
import threading
from collections.abc import Callable, Iterator
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

import pytest
from harness import TOPIC, Broker, Service, dumped_ids, eventually, viewkeeper

PASSWORD = "p@ss:word"
REPLAY = ["replay", "--schema", "schema.sql", "--data", "data"]


def record(name: str, /, **fields: Any) -> dict[str, Any]:
    return {"type": "record", "name": name, "fields": [{"name": key, "type": it} for key, it in fields.items()]}


ROW = record("shop.Value", id="int", client="string", status="string", parcels="int")
SOURCE = record(
    "io.Source", **dict.fromkeys(["connector", "name", "schema", "table"], "string"), ts_ms="int", txId="int", lsn="int"
)
ENVELOPE = json.dumps(record("shop.Envelope", after="Value", source="io.Source", op="string"))


def avro(schema_id: int, order: int) -> bytes:
    """Its numbers are small enough for one byte each."""
    values = [order, "ann", "NEW", 1, "postgresql", "shop", "public", "orders", order, order, order, "c"]
    encoded = (bytes([2 * it]) if isinstance(it, int) else bytes([2 * len(it)]) + it.encode() for it in values)
    return b"\0" + schema_id.to_bytes(4, "big") + b"".join(encoded)


def capture(*schema_ids: int) -> str:
    """An order for each, numbered from 1."""
    payloads = (base64.b64encode(avro(schema_id, n)).decode() for n, schema_id in enumerate(schema_ids, 1))
    lines = ({"topic": TOPIC, "partition": 0, "offset": n, "payload_base64": it} for n, it in enumerate(payloads))
    return "".join(json.dumps(line) + "\n" for line in lines)


class Registry(HTTPServer):
    """Has the schemas 1 and 2, which refer to two others."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.address = f"127.0.0.1:{self.server_port}"
        self.is_down = False
        self.login = ""


class Handler(BaseHTTPRequestHandler):
    server: Registry

    def do_GET(self) -> None:
        references = [{"subject": "shop/value", "version": 1}, {"subject": "source", "version": 3}]
        found = {
            "/schemas/ids/1": {"schema": ENVELOPE, "references": references},
            "/schemas/ids/2": {"schema": ENVELOPE, "references": references},
            "/subjects/shop%2Fvalue/versions/1": {"schema": json.dumps(ROW)},
            "/subjects/source/versions/3": {"schema": json.dumps(SOURCE)},
        }.get(self.path)
        login = base64.b64decode(self.headers.get("Authorization", "").removeprefix("Basic ")).decode()
        status = 503 if self.server.is_down else 401 if login != self.server.login else 200 if found else 404
        body = json.dumps(found if status == 200 else {"error_code": 40403, "message": login}).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: Any) -> None:
        pass


@pytest.fixture
def registry() -> Iterator[Registry]:
    with Registry() as server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        yield server
        server.shutdown()


def test_a_folder_holds_schemas_and_the_types_that_they_name() -> None:
    Path("avro").mkdir()
    Path("avro/1.avsc").write_text("\ufeff" + ENVELOPE + "\r\n")
    Path("avro/row.avsc").write_text(json.dumps(ROW))
    Path("avro/source.avsc").write_text(json.dumps(SOURCE))
    assert "pass --registry" in viewkeeper(*REPLAY, "-", stdin=capture(1), status=1).stderr
    error = viewkeeper(*REPLAY, "--registry", "avro", "-", stdin=capture(1, 1, 7), status=1).stderr
    assert "offset 2" in error and "avro/7.avsc" in error
    assert dumped_ids() == [1, 2]


def test_a_login_over_tls_shows_no_password(registry: Registry) -> None:
    certificate = (
        "-x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj /CN=registry -keyout key.pem -out ca.pem"
    )
    command = ["openssl", "req", *certificate.split(), "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(command, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("ca.pem", "key.pem")
    context.load_verify_locations("ca.pem")
    context.verify_mode = ssl.CERT_REQUIRED
    registry.socket = context.wrap_socket(registry.socket, server_side=True)
    registry.login = f"ann:{PASSWORD}"
    tls = ["--registry-ca-file", "ca.pem", "--registry-cert-file", "ca.pem", "--registry-key-file", "key.pem", "-"]

    refused = viewkeeper(
        *REPLAY, "--registry", f"https://ann:secret@{registry.address}", *tls, stdin=capture(1), status=1
    )
    assert "HTTP status 401" in refused.stderr and "secret" not in refused.stderr
    viewkeeper(*REPLAY, "--registry", f"https://ann:p%40ss:word@{registry.address}/", *tls, stdin=capture(1))
    Path("viewkeeper.toml").write_text(f'registry = "https://{registry.address}"\nregistry-user = "ann"')
    flags = ["--config", "./viewkeeper.toml", *tls]
    missing = viewkeeper(*REPLAY, *flags, stdin=capture(1, 2, 3), status=1, VIEWKEEPER_REGISTRY_PASSWORD=PASSWORD)
    assert "has no /schemas/ids/3" in missing.stderr and PASSWORD not in missing.stderr
    assert dumped_ids() == [1, 2]


def test_the_cache_outlives_the_process_and_is_mended(registry: Registry) -> None:
    flags = [*REPLAY, "--registry", f"http://{registry.address}", "-"]
    viewkeeper(*flags, stdin=capture(1))
    (cached,) = Path("data/avro-schemas").glob("*/1.json")
    cached.write_text(cached.read_text()[:50])
    viewkeeper(*flags, stdin=capture(1, 1))
    registry.is_down = True
    viewkeeper(*flags, stdin=capture(1, 1, 1))
    assert dumped_ids() == [1, 2, 3]


def test_applying_waits_out_an_outage(
    registry: Registry, broker: Broker, run_command: list[str], start: Callable[..., Service]
) -> None:
    def produce(schema_id: int, order: int) -> None:
        Path("record").write_bytes(avro(schema_id, order))
        subprocess.run(["kcat", "-P", "-b", broker.address, "-t", TOPIC, "-p", "0", "record"], check=True, timeout=60)

    def wait_for_outage(service: Service) -> None:
        service.wait_for("applying waits, and reads go on: .*HTTP status 503")
        eventually(lambda: "registry_down" in service.get("/v1/views").text)
        assert service.get("/v1/views/order_list/rows/1").status == 200

    command = [*run_command, "--registry", f"http://{registry.address}", "--assume-complete"]
    service = start(*command)
    produce(1, 1)
    service.wait_for_ok("/v1/views/order_list/rows/1")
    registry.is_down = True
    produce(2, 2)
    wait_for_outage(service)
    assert service.stop() == 0

    service = start(*command)
    wait_for_outage(service)
    registry.is_down = False
    service.wait_for_ok("/v1/views/order_list/rows/2")
    assert "registry_down" not in service.get("/v1/views").text
