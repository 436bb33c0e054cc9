import re
from collections.abc import Callable
from pathlib import Path

import pytest
from harness import TOPIC, Broker, Service, capture, event, eventually, snapshot, viewkeeper

ROWS = "/v1/views/order_list/rows"


@pytest.fixture
def service(broker: Broker, run_command: list[str], start: Callable[..., Service], store: str) -> Service:
    late = {"status": "LATE"}
    broker.produce(snapshot({"client": "São/Paulo +1"}, late, {"client": None}, late, {**late, "parcels": 0}, {}))
    service = start(*run_command, "--store", store)
    service.wait_for_ok("/readyz")
    return service


def pages(service: Service, target: str) -> list[list[int]]:
    response = service.get(target)
    assert response.status == 200, response.text
    link = re.fullmatch(r'<(.+)>; rel="next"', response.headers.get("Link", ""))
    return [[row["id"] for row in response.json()], *(pages(service, link[1]) if link else [])]


def test_status(service: Service) -> None:
    status = service.get("/v1/views").json()
    assert (status["ready"], status["not_ready"], status["stopped"]) == (True, None, None)
    assert status["freshness_lag_seconds"] > 0
    assert (TOPIC, 0, 6, 0) in [
        (p["topic"], p["partition"], p["end_offset"], p["offset_lag"]) for p in status["partitions"]
    ]
    views = {view["name"]: view for view in status["views"]}
    assert views["order_list"]["columns"][0] == {"name": "id", "type": "integer"}
    assert (views["order_list"]["key"], views["order_list"]["indexes"]) == (["id"], [["status"]])
    assert (views["shares"]["rows"], views["shares"]["errors"]) == (5, 1)


def test_rows_by_key(service: Service) -> None:
    assert service.get(f"{ROWS}/2").json() == {"id": 2, "client": "ann", "status": "LATE"}
    totals = "/v1/views/client_totals/rows"
    assert service.get(f"{totals}/ann/LATE").json()["orders"] == 3
    assert service.get(f"{totals}/S%C3%A3o%2FPaulo%20+1/NEW").json()["client"] == "São/Paulo +1"
    assert service.get(f"{totals}/@null/NEW").json()["client"] is None
    assert service.get(f"{totals}/%40null/NEW").status == 404


def test_filters_order_and_pages(service: Service) -> None:
    assert pages(service, ROWS) == [[1, 2, 3, 4, 5, 6]]
    assert pages(service, f"{ROWS}?status=eq.LATE&order=id.desc&limit=2") == [[5, 4], [2]]
    assert pages(service, f"{ROWS}?id=gt.1&id=lte.4&limit=2") == [[2, 3], [4]]
    assert pages(service, f"{ROWS}?client=is.null") == [[3]]
    assert pages(service, f"{ROWS}?status=eq.LOST") == [[]]


def test_a_page_of_large_rows_ends_early_and_loses_none(run_command: list[str], start: Callable[..., Service]) -> None:
    rows = capture(snapshot(*[{"client": "x" * (1 << 20)}] * 20)).replace(TOPIC, "elsewhere")
    Path("schema.sql").write_text(Path("schema.sql").read_text().split("CREATE UNIQUE")[0])
    viewkeeper("replay", "--schema", "schema.sql", "--data", "data", "-", stdin=rows)
    assert pages(start(*run_command), ROWS) == [list(range(n, n + 4)) for n in range(1, 21, 4)]


def test_a_tag_lasts_until_its_rows_change(service: Service, broker: Broker) -> None:
    tags = {target: service.get(target).headers["ETag"] for target in (f"{ROWS}/1", f"{ROWS}/2", ROWS)}

    def statuses() -> list[int]:
        return [service.get(target, **{"If-None-Match": f'"other", W/{tag}'}).status for target, tag in tags.items()]

    assert statuses() == [304, 304, 304]
    broker.produce([event(2, 20, op="u", status="DONE")])
    eventually(lambda: statuses() == [304, 200, 200])


def test_a_read_says_how_fresh_it_is_and_may_insist(service: Service) -> None:
    for target, status in ((f"{ROWS}/1", 200), (f"{ROWS}/99", 404), (ROWS, 200)):
        assert service.get(f"{target}?max_staleness=20000d").status == status
        stale = service.get(f"{target}?max_staleness=1h")
        assert (stale.status, stale.json()["code"]) == (503, "72000")
        for response in (service.get(target), stale):
            assert float(re.findall(r"^lag=([\d.]+),", response.headers["Viewkeeper-Freshness"])[0]) > 3600


def test_errors_are_json(service: Service) -> None:
    for target, status, text in [
        (f"{ROWS}/99", 404, "no row"),
        ("/v1/views/orders/rows", 404, "order_list"),
        ("/v2", 404, "/v1/views"),
        (f"{ROWS}/abc", 400, "integer"),
        (f"{ROWS}/1/2", 400, "one segment for each"),
        (f"{ROWS}/%FF", 400, "UTF-8"),
        (f"{ROWS}?staus=eq.NEW", 400, "did you mean status?"),
        (f"{ROWS}?order=client", 400, "index"),
        (f"{ROWS}?limit=1000000", 400, "Link"),
        (f"{ROWS}?{'x' * 70000}", 431, "exceed"),
        ("/v1/views/shares/rows/5", 500, "division by zero"),
        ("/v1/views/shares/rows", 500, "division by zero"),
    ]:
        response = service.get(target)
        assert response.status == status, target
        assert text in "{cause} {hint}".format(**response.json()), target
    assert service.get("/v1/views/shares/rows/4").status == 200


def test_only_local_reads_are_served(service: Service) -> None:
    assert service.get(ROWS, Host="views.example").status == 403
    assert service.get(ROWS, Host="LocalHost:8080").status == 200
    assert "Access-Control-Allow-Origin" not in service.get(ROWS, Origin="http://views.example").headers
    assert service.get(ROWS, "DELETE").status == 405


def test_one_connection_serves_many_requests(service: Service) -> None:
    connection = service.connect()
    for method in ("GET", "HEAD", "GET"):
        connection.request(method, f"{ROWS}/1")
        response = connection.getresponse()
        assert (response.status, response.will_close, bool(response.read())) == (200, False, method == "GET")
    assert service.stop() == 0
    connection.close()


def test_metrics_are_those_in_the_manual(service: Service, run_command: list[str], start) -> None:
    eventually(lambda: service.metrics()["events_applied_total"] == 6)
    metrics = service.metrics()
    assert (metrics["ready"], metrics["kafka_up"], metrics["applying_stopped"]) == (1, 1, 0)
    assert (metrics['view_rows{view="order_list"}'], metrics['view_errors{view="shares"}']) == (6, 1)
    assert metrics["store_size_bytes"] > 0 and metrics["commit_duration_seconds_count"] > 0
    manual = (Path(__file__).parents[2] / "docs/metrics.md").read_text().partition("## Sharded mode")[0]
    publisher = start(*run_command, "--data", "publisher", "--publish", "order_list=out")
    publisher.wait_for_ok("/readyz")
    served = re.findall(r"^# TYPE (\w+)", publisher.get("/metrics").text, re.MULTILINE)
    assert set(served) == set(re.findall(r"^\| `(viewkeeper_\w+)`", manual, re.MULTILINE))
