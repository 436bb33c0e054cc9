"""What only a real broker does to a log. After each, the store equals the model at its own offsets."""

import itertools
import signal
import subprocess
import time

import pytest
from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource, NewPartitions, NewTopic
from harness import SCHEMA, Service, eventually, viewkeeper
from order_log import OrderLog

numbers = itertools.count()
stores = itertools.cycle(["rocksdb", "sqlite"])


class Topic:
    def __init__(self, stack, partitions=1, config=None, transactional=False):
        self.stack, self.admin = stack, stack.kafka_admin()
        self.name, self.store = f"log{next(numbers)}.public.orders", next(stores)
        self.data = self.name.partition(".")[0]
        self.shape = (partitions, config or {}, {"transactional.id": self.name} if transactional else {})
        self.log = self.create(seed=1)
        self.command = self.log.command(self.store, self.data)

    def create(self, seed):
        partitions, config, producer = self.shape
        self.admin.create_topics([NewTopic(self.name, partitions, config=config)])[self.name].result(60)
        return OrderLog(self.stack.brokers, self.name, partitions, seed, **producer).begin()

    def recreate(self):
        self.admin.delete_topics([self.name])[self.name].result(60)
        eventually(lambda: self.name not in self.admin.list_topics(timeout=60).topics)
        return self.create(seed=2)

    def apply(self, *flags):
        return viewkeeper(*self.command, "--until-caught-up", *flags)

    def offsets(self):
        command = ["kcat", "-C", "-e", "-q", "-b", self.stack.brokers, "-t", self.name, "-f", "%o "]
        return [
            int(word) for word in subprocess.run(command, capture_output=True, timeout=60, check=True).stdout.split()
        ]


def write(log, count, commit=True):
    log.open_transaction()
    log.write(count)
    log.end_transaction(commit)


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "schema.sql").write_text(SCHEMA)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def start(tmp_path):
    services = []

    def start_service(topic):
        services.append(Service(topic.command, tmp_path / f"service-{len(services)}.log"))
        return services[-1]

    yield start_service
    for service in services:
        service.stop(signal.SIGKILL)


@pytest.mark.parametrize("transactional", [False, True])
@pytest.mark.parametrize("records", [5, 20, 60], ids=["shorter", "same_offsets", "longer"])
def test_a_topic_made_anew_while_stopped(stack, start, records, transactional):
    topic = Topic(stack, transactional=transactional)
    write(topic.log, 20)
    topic.apply()
    write(topic.recreate(), records)
    topic.log.assert_stopped(start(topic), "re-created", topic.data)


def test_topics_made_anew_while_the_process_is_frozen(stack, start):
    topics = {records: Topic(stack) for records in (5, 20, 60)}
    services = {}
    for records, topic in topics.items():
        write(topic.log, 20)
        services[records] = start(topic)
    for records, topic in topics.items():
        topic.log.assert_caught_up(services[records], topic.data)
        services[records].popen.send_signal(signal.SIGSTOP)
    thaw = time.monotonic() + 5.2
    for records, topic in topics.items():
        write(topic.recreate(), records)
    time.sleep(max(thaw - time.monotonic(), 0))
    for service in services.values():
        service.popen.send_signal(signal.SIGCONT)
    for records, topic in topics.items():
        assert topic.log.assert_stopped(services[records], "re-created", topic.data) == topic.log.ends()


def test_a_topic_made_anew_while_running(stack, start):
    topic = Topic(stack)
    write(topic.log, 20)
    service = start(topic)
    topic.log.assert_caught_up(service, topic.data)
    topic.recreate()
    topic.log.assert_stopped(service, "re-created", topic.data)


def test_aborted_and_open_transactions_never_show(stack, start):
    topic = Topic(stack, partitions=2, transactional=True)
    for commit in (True, False, True, False):
        write(topic.log, 20, commit)
    topic.apply()
    topic.log.assert_matches(committed := topic.log.ends(), topic.data)

    topic.log.open_transaction()
    topic.log.write(20)
    topic.apply()
    topic.log.assert_matches(committed, topic.data)
    service = start(topic)
    topic.log.end_transaction(commit=True)
    topic.log.assert_caught_up(service, topic.data)
    for commit in (False, True, False):
        write(topic.log, 20, commit)
    topic.log.assert_caught_up(service, topic.data)
    eventually(lambda: not any(it["offset_lag"] for it in service.get("/v1/views").json()["partitions"]))


def test_gaps_that_compaction_leaves_are_read_over(stack, start):
    cleaning = {"cleanup.policy": "compact", "segment.ms": "50", "min.cleanable.dirty.ratio": "0"}
    topic = Topic(stack, config=cleaning)
    haste = ConfigEntry("log.cleaner.backoff.ms", "200", incremental_operation=AlterConfigOpType.SET)
    for change in topic.admin.incremental_alter_configs(
        [ConfigResource("broker", "1", incremental_configs=[haste])]
    ).values():
        change.result(60)
    write(topic.log, 21)  # The last changes an order that is changed again.
    topic.apply()
    last_applied = topic.log.ends()[0] - 1

    def has_lost_it():
        write(topic.log, 20)
        return last_applied not in topic.offsets()

    eventually(has_lost_it)
    service = start(topic)
    topic.log.assert_caught_up(service, topic.data)
    service.wait_for(r"\[compaction\] the topic \S+ is compacted")


def test_a_compacted_topic_is_not_resumed_after_its_deletes_may_be_gone(stack, start):
    topic = Topic(stack, config={"cleanup.policy": "compact", "delete.retention.ms": "1"})
    write(topic.log, 20)
    topic.apply()
    topic.apply()  # Nothing has been written since, so nothing can have vanished.
    write(topic.log, 20)
    service = start(topic)
    topic.log.assert_stopped(service, "deletes may have vanished", topic.data)
    assert service.stop() == 0
    topic.apply("--assume-complete")
    topic.log.assert_matches(topic.log.ends(), topic.data)


def test_trimming_stops_only_a_store_that_needs_the_records(stack, start):
    topic = Topic(stack)
    write(topic.log, 20)
    topic.apply()
    stack.trim(topic.name, topic.log.ends()[0])
    write(topic.log, 20)
    service = start(topic)
    topic.log.assert_caught_up(service, topic.data)
    service.wait_for(r"\[retention\] the topic \S+ will drop records")
    assert service.stop() == 0
    applied = topic.log.ends()
    write(topic.log, 20)
    stack.trim(topic.name, applied[0] + 1)
    assert topic.log.assert_stopped(start(topic), "Kafka no longer has this offset", topic.data) == applied


def test_a_new_store_on_a_trimmed_log_says_so(stack, start):
    topic = Topic(stack)
    write(topic.log, 20)
    stack.trim(topic.name, 1)
    topic.command += ["--topics", "absent"]
    service = start(topic)
    service.wait_for(r"warning.*\[retention\] .* no longer has its records below offset 1")
    service.wait_for(r"warning.*\[topics\] Kafka has no topic absent")
    assert service.get("/readyz").status == 503


def test_added_partitions_are_followed(stack, start):
    topic = Topic(stack)
    write(topic.log, 40)
    service = start(topic)
    topic.log.assert_caught_up(service, topic.data)
    topic.admin.create_partitions([NewPartitions(topic.name, 3)])[topic.name].result(60)
    topic.log.widen(3)
    write(topic.log, 60)
    topic.log.assert_caught_up(service, topic.data)
