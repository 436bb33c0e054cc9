"""The change feed over HTTP, history, and publishing to a topic."""

import json
import signal
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pytest
from harness import PATIENCE_SECONDS, TOPIC, Broker, Service, capture, event, eventually, snapshot, viewkeeper

Start = Callable[..., Service]
CHANGES = "/v1/views/order_list/changes"


@dataclass
class Event:
    name: str | None
    id: str
    data: Any


class Stream:
    def __init__(self, service: Service, target: str, **headers: str) -> None:
        self._connection = service.connect()
        self._connection.request("GET", target, headers=headers)
        self._response = self._connection.getresponse()
        assert (self._response.status, self._response.headers["Content-Type"]) == (200, "text/event-stream")

    def __enter__(self) -> "Stream":
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()

    def line(self) -> str:
        line = self._response.readline().decode()
        assert line, "the stream has ended"
        return line.removesuffix("\n")

    def next(self) -> Event:
        fields: dict[str, str] = {}
        while (line := self.line()) or "data" not in fields:
            name, _, value = line.partition(": ")
            fields[name] = value
        return Event(fields.get("event"), fields.get("id", ""), json.loads(fields["data"]))


def order(number: int, status: str = "NEW", client: str = "ann") -> dict[str, Any]:
    return {"id": number, "client": client, "status": status}


def deletion(number: int, lsn: int) -> str:
    change = json.loads(event(number, lsn, op="d"))
    return json.dumps({**change, "before": change["after"], "after": None})


def test_a_stream_starts_from_a_snapshot_and_resumes_after_a_crash(
    broker: Broker, run_command: list[str], start: Start, store: str
) -> None:
    awkward = 'a\n\ndata: "b"'
    broker.produce(snapshot({}, {"client": awkward}))
    service = start(*run_command, "--store", store)
    with Stream(service, CHANGES) as stream:
        assert stream.next().name == "snapshot"
        assert stream.next() == Event(None, "", {"key": {"id": 1}, "before": None, "after": order(1)})
        assert stream.next().data["after"] == order(2, client=awkward)
        assert stream.next().name == "live"
        broker.produce([event(1, 20, op="u", parcels=9), event(1, 30, op="u", status="PAID")])
        paid = stream.next()
        assert paid.data == {"key": {"id": 1}, "before": order(1), "after": order(1, "PAID")}
    service.stop(signal.SIGKILL)
    broker.produce([deletion(1, 40)])
    service = start(*run_command, "--store", store)
    for target, headers in [(f"{CHANGES}?from=now", {"Last-Event-ID": paid.id}), (f"{CHANGES}?from={paid.id}", {})]:
        with Stream(service, target, **headers) as stream:
            assert stream.next() == Event("live", paid.id, {"id": paid.id})
            assert stream.next().data == {"key": {"id": 1}, "before": order(1, "PAID"), "after": None}
    with Stream(service, CHANGES):
        assert service.stop() == 0


def test_ids_that_cannot_be_honoured_are_refused(broker: Broker, run_command: list[str], start: Start) -> None:
    broker.produce(snapshot({}, {}))
    service = start(*run_command, "--feed-time", "100ms")
    with Stream(service, "/v1/views/shares/changes?from=now") as stream:
        live = stream.next()
        assert live.name == "live"
        broker.produce([event(1, 20, op="u", parcels=0)])
        assert stream.next().data == {"key": {"id": 1}, "before": {"id": 1, "share": 100}, "after": None, "error": True}
    foreign = service.get(f"{CHANGES}?from={live.id}")
    assert foreign.status == 410
    assert "another view" in foreign.text
    target = f"/v1/views/shares/changes?from={live.id}"
    eventually(lambda: service.get(target, "HEAD").status == 410)
    assert "has expired" in service.get(target).text
    assert [service.get(CHANGES + query).status for query in ("?from=7", "?since=now")] == [400, 400]
    assert service.get("/v1/views/typo/changes").status == 404


def test_a_client_that_reads_nothing_holds_nothing_back(broker: Broker, run_command: list[str], start: Start) -> None:
    broker.produce(snapshot({}, {}))
    service = start(*run_command, "--feed-size", "1MiB")
    with Stream(service, f"{CHANGES}?from=now") as stream:
        assert stream.next().name == "live"
        for number in range(3, 33):
            broker.produce([event(number, 20 + number, client="x" * 900_000)])
            service.wait_for_ok(f"/v1/views/shares/rows/{number}")
        seen = []
        while (change := stream.next()).name is None:
            seen.append(change.data["key"]["id"])
        assert seen == list(range(3, 3 + len(seen)))
        assert change.name == "failure"
        assert "has expired" in json.dumps(change.data)


def test_history_has_each_transaction_though_partitions_lag(
    broker: Broker, run_command: list[str], start: Start, store: str
) -> None:
    broker.produce([event(3, 30), deletion(3, 50)], partition=0)
    broker.produce([event(4, 40), event(4, 40), event(4, 60, op="u", parcels=2)], partition=1)
    broker.produce(snapshot({}, {}), partition=2)
    service = start(*run_command, "--store", store, "--history", "client_totals=30d")
    service.wait_for_ok("/readyz")
    target = "/v1/views/client_totals/history/ann/NEW"
    versions = service.get(target).json()
    assert [(v["cause"], v["transaction"], v["after"]["orders"]) for v in versions] == [
        ("snapshot", None, 2),
        ("transaction", 30, 3),
        ("transaction", 40, 4),
        ("transaction", 50, 3),
    ]
    assert (versions[1]["time"], versions[1]["before"]) == ("2023-11-14T22:13:20.00003+00:00", versions[0]["after"])

    broker.produce([event(5, 70), event(6, 80)], partition=1)
    versions = eventually(lambda: found if len(found := service.get(target).json()) == 6 else None)
    page = service.get(f"{target}?order=desc&limit=4")
    rest = service.get(page.headers["Link"][1:].split(">")[0])
    assert page.json() + rest.json() == versions[::-1]
    assert "Link" not in rest.headers
    assert service.get("/v1/views/client_totals/history/bob/NEW").json() == []
    assert service.get("/v1/views/client_totals/history/ann").status == 400
    assert "--history order_list=" in service.get("/v1/views/order_list/history/1").text


def test_replay_orders_a_capture_for_history(run_command: list[str], start: Start) -> None:
    lines = [{**json.loads(line), "topic": "late"} for line in capture([event(1, 30, op="u", status="B")]).splitlines()]
    lines += [{**json.loads(line), "topic": "early"} for line in capture([event(1, 20, status="A")]).splitlines()]
    history = ["--history", "order_list=1h"]
    text = "".join(json.dumps(line) + "\n" for line in lines)
    viewkeeper("replay", "--schema", "schema.sql", "--data", "data", *history, "-", stdin=text)
    versions = start(*run_command, *history).get("/v1/views/order_list/history/1").json()
    assert [version["after"]["status"] for version in versions] == ["A", "B"]


def published(broker: Broker) -> dict[int, list[str | None]]:
    """Each key's statuses, in the topic's order, with None for a tombstone. Reading creates the topic."""
    command = ["kcat", "-C", "-e", "-J", "-Xallow.auto.create.topics=true", "-b", broker.address, "-t", "out"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True, timeout=PATIENCE_SECONDS).stdout
    statuses: dict[int, list[str | None]] = {}
    for record in map(json.loads, lines.splitlines()):
        status = record["payload"] and json.loads(record["payload"])["status"]
        statuses.setdefault(json.loads(record["key"])["id"], []).append(status)
    return statuses


def test_publishing_resumes_and_starts_over_with_tombstones(
    broker: Broker, run_command: list[str], start: Start, store: str
) -> None:
    broker.produce(snapshot({}, {}, {}))
    command = [*run_command, "--store", store, "--publish", "order_list=out"]
    assert "topic out does not exist" in viewkeeper(*command, "--until-caught-up", status=1).stderr
    assert published(broker) == {}
    service = start(*command)
    eventually(lambda: len(published(broker)) == 3)
    broker.produce([event(1, 20, op="u", status="PAID")])
    eventually(lambda: published(broker)[1] == ["NEW", "PAID"])
    assert service.stop() == 0

    broker.produce([deletion(2, 30)])
    viewkeeper(*command, "--until-caught-up")
    assert published(broker) == {1: ["NEW", "PAID"], 2: ["NEW", None], 3: ["NEW"]}

    broker.produce([deletion(3, 40)])
    viewkeeper(*command, "--until-caught-up", "--data", "rebuilt")
    assert published(broker) == {1: ["NEW", "PAID", "PAID"], 2: ["NEW", None], 3: ["NEW", None]}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--history", "typo=1d"], "there is no view named typo"),
        (["--history", "shares=soon"], "not a length of time"),
        (["--publish", f"shares={TOPIC}"], "is among --topics"),
        (["--publish", "shares=a", "--publish", "order_list=a"], "is also another view's"),
        (["--publish", "shares=a", "--feed-time", "0"], "publishing needs the change feed"),
    ],
)
def test_settings_that_cannot_work_are_refused(run_command: list[str], arguments: list[str], message: str) -> None:
    assert message in viewkeeper(*run_command, "--until-caught-up", *arguments, status=2).stderr


def test_a_follower_can_ask_where_commits_end(broker: Broker, run_command: list[str], start: Start) -> None:
    broker.produce(snapshot({}, {}))
    service = start(*run_command)
    service.wait_for_ok("/readyz")
    with Stream(service, f"{CHANGES}?from=now&commits=true") as stream:
        assert stream.next().name == "live"
        broker.produce([event(3, 20)])
        assert [stream.next().name for _ in range(2)] == [None, "commit"]
