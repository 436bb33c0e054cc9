"""The service against a broker, and the demo."""

import re
import signal
from collections.abc import Callable
from pathlib import Path

from harness import TOPIC, Broker, Service, capture, dumped_ids, event, eventually, snapshot, viewkeeper

Start = Callable[..., Service]


def test_until_caught_up_reads_every_partition_and_resumes(broker: Broker, run_command: list[str], store: str) -> None:
    broker.produce(snapshot({}, {}))
    broker.produce([event(3, 20)], partition=3)
    command = [*run_command, "--store", store, "--until-caught-up"]
    assert "warning" not in viewkeeper(*command).stderr
    assert dumped_ids() == [1, 2, 3]
    broker.produce([event(3, 20), event(4, 30)], partition=3)
    assert "changes applied: 1; repeats dropped: 1" in viewkeeper(*command).stderr
    assert dumped_ids() == [1, 2, 3, 4]


def test_until_caught_up_fails_on_a_missing_topic_or_bad_record(broker: Broker, run_command: list[str]) -> None:
    command = [*run_command, "--until-caught-up"]
    assert "topic typo does not exist" in viewkeeper(*command, "--topics", "typo", status=1).stderr
    broker.produce([event(1, 20), "not JSON", event(2, 30)])
    assert f"topic {TOPIC} partition 0 offset 1" in viewkeeper(*command, status=1).stderr
    assert dumped_ids() == [1]


def test_a_topic_with_another_history_is_refused(broker: Broker, run_command: list[str]) -> None:
    viewkeeper("replay", "--schema", "schema.sql", "--data", "data", "-", stdin=capture(snapshot({}, {})))
    broker.produce([event(order, 20 + order) for order in (7, 8, 9)])
    assert "re-created" in viewkeeper(*run_command, "--until-caught-up", status=1).stderr
    assert dumped_ids() == [1, 2]


def test_ready_only_after_a_finished_snapshot(broker: Broker, run_command: list[str], start: Start) -> None:
    first, last = snapshot({}, {})
    broker.produce([first])
    service = start(*run_command)
    service.wait_for("not ready")
    assert service.get("/readyz").status == 503
    assert service.get("/healthz").status == 200
    assert service.get("/v1/views/order_list/rows/1").status == 200
    assert service.metrics()["store_complete"] == 0
    broker.produce([last], partition=1)
    service.wait_for_ok("/readyz")


def test_reads_go_on_with_kafka_down_and_after_a_restart(
    broker: Broker, run_command: list[str], start: Start, store: str
) -> None:
    broker.produce(snapshot({}, {}))
    service = start(*run_command, "--store", store)
    service.wait_for_ok("/readyz")
    broker.produce([event(3, 20)])
    service.wait_for_ok("/v1/views/order_list/rows/3")
    broker.stop(signal.SIGKILL)
    for number in (signal.SIGTERM, signal.SIGINT):
        service.wait_for("still trying")
        assert service.get("/readyz").status == 200
        assert service.get("/v1/views/order_list/rows/3").json()["id"] == 3
        assert broker.address in service.get("/v1/views").json()["kafka_outage"]["cause"]
        assert service.metrics()["kafka_up"] == 0
        assert service.stop(number) == 0
        assert service.log().count("still trying") == 1
        service = start(*run_command, "--store", store)


def test_secrets_reach_no_log_or_page(run_command: list[str], start: Start) -> None:
    sasl = ["security.protocol=SASL_PLAINTEXT", "sasl.mechanism=PLAIN", "sasl.username=u", "sasl.password=hunter2"]
    service = start(*run_command, "--log-level", "debug", *(f"--kafka={pair}" for pair in [*sasl, "debug=all"]))
    service.wait_for("still trying")
    pages = [service.get(path).text for path in ("/readyz", "/v1/views", "/metrics")]
    assert "from Kafka" in pages[0]
    assert "hunter2" not in service.log() + "".join(pages)


def test_an_undecodable_record_stops_applying_but_not_reading(
    broker: Broker, run_command: list[str], start: Start
) -> None:
    broker.produce(snapshot({}, {}))
    service = start(*run_command)
    service.wait_for_ok("/readyz")
    broker.produce([event(3, 20), "{", event(4, 30)])
    place = f"topic {TOPIC} partition 0 offset 3"
    service.wait_for(place)
    ready = service.get("/readyz")
    assert (ready.status, ready.json()["place"]) == (503, place)
    assert service.get("/v1/views").json()["stopped"]["place"] == place
    assert [value for name, value in service.metrics().items() if place in name] == [1]
    assert [row["id"] for row in service.get("/v1/views/order_list/rows").json()] == [1, 2, 3]
    eventually(lambda: service.metrics()[f'offset_lag{{topic="{TOPIC}",partition="0"}}'] == 2)
    assert service.stop() == 0


def test_a_port_in_use_is_refused(run_command: list[str], start: Start) -> None:
    address = start(*run_command).url.removeprefix("http://")
    errors = viewkeeper(*run_command, "--data", "second", "--listen", address, status=1).stderr
    assert f"cannot listen on {address}" in errors


def test_the_demo_answers_the_lines_that_it_prints(start: Start, store: str) -> None:
    demo = start("demo", "--store", store)
    demo.wait_for_ok("/readyz")
    targets = re.findall(rf"curl '?{demo.url}([^'\s]+)", demo.log())
    assert len(targets) >= 5
    for target in targets:
        response = demo.get(target)
        assert response.status == 200 and len(response.text) > 50, target
    applied = demo.metrics()["events_applied_total"]
    eventually(lambda: demo.metrics()["events_applied_total"] > applied)
    assert demo.get("/v1/views").json()["freshness_lag_seconds"] is not None
    folder = Path(demo.wait_for(r"/\S*viewkeeper-demo-\w+"))
    assert demo.stop(signal.SIGINT) == 0
    assert not folder.exists()


def test_the_demo_leaves_a_real_store_alone() -> None:
    viewkeeper("replay", "--schema", "schema.sql", "--data", "data", "-", stdin=event(1, 20))
    assert "empty folder" in viewkeeper("demo", "--data", "data", status=2).stderr
    assert dumped_ids() == [1]
