"""The servers, the program under test, and how a command is measured."""

import contextlib
import fcntl
import http.client
import os
import re
import shlex
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import program
from confluent_kafka import Producer
from confluent_kafka.admin import NewTopic
from free_ports import free_ports
from local_stack import Stack, wait_until
from wire import PARTITIONS, ROOT_TOPIC, Record

HERE = Path(__file__).resolve().parent
STORES = {"rocksdb": "RocksDB", "sqlite": "SQLite"}
PATIENCE_SECONDS = 3600
# The stack's own options favour a quick start, which would slow the peers that write to Kafka.
BROKER_JVM = "-Xmx1g -XX:+UseParallelGC"
# Full batches of a size that a busy connector would be given.
BULK = {"batch.size": 131_072, "linger.ms": 1000, "queue.buffering.max.kbytes": 262_144}


class Failed(Exception):
    """A program failed, or gave a wrong result."""


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise Failed(complaint)


def percentile(values: Iterable[float], percent: int) -> float:
    ordered = sorted(values)
    return ordered[len(ordered) * percent // 100]


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def output_of(*command: object, script: str = "") -> bytes:
    """The process group lets a stuck command be ended together with its children."""
    words, pipe = [str(word) for word in command], subprocess.PIPE
    with subprocess.Popen(words, stdin=pipe, stdout=pipe, stderr=pipe, process_group=0) as process:
        try:
            output, errors = process.communicate(script.encode(), PATIENCE_SECONDS)
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
    require(
        process.returncode == 0, f"{shlex.join(words)}\n{(output[-1000:] + errors[-3000:]).decode(errors='replace')}"
    )
    return output


@dataclass
class Usage:
    output: bytes
    seconds: float
    cpu_seconds: float
    rss_mib: float

    def figures(self, count: int) -> dict[str, float]:
        """For a command that handled `count` events or rows."""
        cpu_us = self.cpu_seconds / count * 1e6
        rate = count / self.seconds
        return {"count": count, "seconds": self.seconds, "rate": rate, "cpu_us": cpu_us, "rss_mib": self.rss_mib}


class Rig(Stack):
    """A PostgreSQL and a Kafka that keep their data in `work`, and a scratch folder that lasts for one run."""

    def __init__(self, work: Path) -> None:
        work.mkdir(parents=True, exist_ok=True)
        self.lock = (work / "lock").open("w")
        fcntl.flock(self.lock, fcntl.LOCK_EX)  # A second run waits for the first.
        super().__init__(work / "stack")
        self.scratch = work / "scratch"
        self.socket_folder = work / "stack/postgres"

    def __enter__(self) -> "Rig":
        os.environ["STACK_JVM_OPTIONS"] = BROKER_JVM
        super().__enter__()
        self.administer("ALTER SYSTEM SET shared_buffers = '1GB'")
        self.administer(f"ALTER SYSTEM SET unix_socket_directories = '{self.socket_folder}'")
        self.run("stop", "postgres")
        self.run("start", "postgres")
        self.admin = self.kafka_admin()
        self.clear_scratch()
        return self

    def __exit__(self, *_: object) -> None:
        del self.admin  # Or it would log each attempt to reconnect.
        self.run("stop")
        shutil.rmtree(self.scratch, ignore_errors=True)

    def clear_scratch(self) -> None:
        shutil.rmtree(self.scratch, ignore_errors=True)
        self.scratch.mkdir()
        self.delete_topics("scratch-")

    def new_folder(self) -> Path:
        folder = self.scratch / str(next(self.numbers))
        folder.mkdir()
        return folder

    def delete_topics(self, start: str) -> None:
        if names := [name for name in self.admin.list_topics(timeout=60).topics if name.startswith(start)]:
            for deletion in self.admin.delete_topics(names).values():
                deletion.result(60)

    def measure(self, *command: object) -> Usage:
        os.sync()  # Nobody pays for another's writes.
        # GNU time, because a child forked from here would inherit this process's peak RSS.
        usage, printed = self.scratch / "usage", self.scratch / "printed"
        start = time.monotonic()
        output_of("sh", "-c", 'exec "$@" >"$0"', printed, "time", "--format=%U %S %M", f"--output={usage}", *command)
        seconds = time.monotonic() - start
        user, system, kib = map(float, usage.read_text().split())
        return Usage(printed.read_bytes(), seconds, user + system, kib / 1024)


class Topics:
    """Writes records to the topics that start with `prefix`, and creates each when it is first needed."""

    def __init__(self, rig: Rig, prefix: str | None = None, settings: dict[str, object] = BULK) -> None:
        self.rig, self.prefix = rig, prefix or f"scratch-{time.time_ns()}"
        self.names: dict[str, str] = {}
        self.errors: list[object] = []
        self.producer = Producer(
            {"bootstrap.servers": rig.brokers, "compression.type": "lz4", "partitioner": "murmur2", "log_level": 3}
            | {"enable.idempotence": True, "socket.nagle.disable": True, "delivery.report.only.error": True}
            | {"on_delivery": lambda error, _: error and self.errors.append(error)}
            | settings
        )

    def create(self, topic: str) -> str:
        name = self.names[topic] = f"{self.prefix}.{topic}"
        config = {"retention.ms": "-1", "message.timestamp.type": "LogAppendTime"}
        partitions = PARTITIONS if topic == ROOT_TOPIC else 1
        self.rig.admin.create_topics([NewTopic(name, partitions, config=config)])[name].result(60)
        wait_until(lambda: self.producer.list_topics(name, 60).topics[name].partitions, f"{name} exists")
        return name

    def send(self, records: Iterable[Record]) -> int:
        count = 0
        for topic, key, payload, headers in records:
            name = self.names.get(topic) or self.create(topic)
            try:
                self.producer.produce(name, payload, key, headers=headers)
            except BufferError:
                self.flush()
                self.producer.produce(name, payload, key, headers=headers)
            count += 1
        return count

    def flush(self) -> None:
        require(not self.producer.flush(PATIENCE_SECONDS) and not self.errors, f"cannot write: {self.errors[:1]}")


def kafka_flags(rig: Rig, *prefixes: str) -> list[str]:
    return ["--brokers", rig.brokers, "--topics", rf"^({'|'.join(prefixes)})\."]


def schema_flags(files: Iterable[Path]) -> list[str]:
    return [f"--schema={path}" for path in files]


class Service(program.Service):
    """`viewkeeper run` with both listeners, as a context."""

    def __init__(self, data: Path, *flags: object, sql_host: object = "127.0.0.1") -> None:
        port = free_ports(1)
        self.sql_url = f"postgresql://viewkeeper@/viewkeeper?host={sql_host}&port={port}"
        super().__init__(data, "--pg-listen", f"{sql_host}:{port}", *flags)

    def __enter__(self) -> "Service":
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def start(self) -> None:
        self.started = time.monotonic()
        super().start()

    def stop(self) -> None:
        self.process.terminate()
        require(self.process.wait(PATIENCE_SECONDS) == 0, self.log.read_text())

    def connect(self) -> contextlib.closing[http.client.HTTPConnection]:
        return contextlib.closing(http.client.HTTPConnection(self.address, timeout=PATIENCE_SECONDS))

    def read(self, path: str, **headers: str) -> bytes:
        with self.connect() as connection:
            connection.request("GET", path, headers=headers)
            response = connection.getresponse()
            body = response.read()
        require(response.status == 200, f"{path}: {response.status} {body[:500]!r}")
        return body

    def seconds_until(self, path: str) -> float:
        """From the start of the process until the path first gives 200."""
        while True:
            require(self.process.poll() is None and time.monotonic() < self.started + 300, self.log.read_text())
            with contextlib.suppress(ConnectionRefusedError, Failed):
                self.read(path)
                return time.monotonic() - self.started
            time.sleep(0.005)

    def wait_for_events(self, count: int) -> None:
        """Until this process has applied that many."""
        wait_until(lambda: self.metric("viewkeeper_events_applied_total") == count, f"{count} events are applied", 600)

    def with_cost(self, load: Callable[..., dict[str, float]], *arguments: object) -> dict[str, float]:
        """The figures of a load that gives its `rate`, with what it cost this process."""
        with stopwatch(self.process.pid) as spent:
            figures = load(*arguments)
        return figures | {"cpu_us": spent["cpu_percent"] * 1e4 / figures["rate"], "rss_mib": self.rss_mib()}

    def rss_mib(self) -> float:
        return int(re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{self.process.pid}/status").read_text())[0]) / 1024


@contextlib.contextmanager
def stopwatch(pid: int) -> Iterator[dict[str, float]]:
    """Fills in `seconds`, and the process's `cpu_seconds` and `cpu_percent`, at the end."""
    spent: dict[str, float] = {}
    start, cpu = time.monotonic(), cpu_seconds(pid)
    yield spent
    spent.update(seconds=time.monotonic() - start, cpu_seconds=cpu_seconds(pid) - cpu)
    spent["cpu_percent"] = 100 * spent["cpu_seconds"] / spent["seconds"]
