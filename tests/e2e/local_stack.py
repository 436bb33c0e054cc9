"""deploy/stack, and the databases on it."""

import contextlib
import itertools
import shlex
import shutil
import subprocess
import tempfile
import time
import urllib.error
import urllib.request
from pathlib import Path

import psycopg
from confluent_kafka import TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic
from free_ports import free_ports

ROOT = Path(__file__).resolve().parents[2]
LOGISTICS = ROOT / "schemas" / "logistics"


def wait_until(condition, what, seconds=120):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.1)
    return outcome


def wait_for_idle_slots(database):
    """A database cannot be dropped before that."""
    active = "SELECT FROM pg_replication_slots WHERE active AND database = current_database()"
    wait_until(lambda: not database.rows(active), "the replication slots are idle")


def http(method, url, body=None):
    """Returns the status and the body; no status if nothing listens."""
    request = urllib.request.Request(url, body, {"Content-Type": "application/json"}, method=method)
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=90) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()
    except urllib.error.URLError:
        return None, ""


class Database:
    def __init__(self, url):
        self.url = url
        self.session = self.connect()

    def connect(self):
        return psycopg.connect(self.url, autocommit=True, prepare_threshold=None)

    def execute(self, sql):
        self.session.execute(sql)

    def rows(self, sql):
        return self.session.execute(sql).fetchall()

    def value(self, sql):
        return self.rows(sql)[0][0]

    def psql(self, script, check=True):
        command = ["psql", "--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1", self.url]
        done = subprocess.run(command, input=script, capture_output=True, text=True, timeout=300, check=False)
        assert not check or done.returncode == 0, done.stderr
        return done


class Stack:
    def __init__(self, folder=None):
        # Not pytest's folder, which the user postgres may not enter.
        self.folder = folder or Path(tempfile.mkdtemp(prefix="viewkeeper-stack-"))
        self.numbers = itertools.count()

    def __enter__(self):
        self.run("--port", free_ports(), "start", "postgres")
        self.env = dict(shlex.split(line)[1].split("=", 1) for line in self.run("env").splitlines())
        self.brokers = self.env["STACK_BROKERS"]
        return self

    def __exit__(self, *_):
        self.run("stop")
        shutil.rmtree(self.folder)

    def run(self, *arguments):
        command = [ROOT / "deploy" / "stack", "--dir", self.folder, *map(str, arguments)]
        return subprocess.run(command, stdout=subprocess.PIPE, text=True, timeout=900, check=True).stdout

    @contextlib.contextmanager
    def database(self):
        name = f"test_{next(self.numbers)}"
        self.administer(f"CREATE DATABASE {name}")
        database = Database(self.url_of(name))
        with database.session:
            yield database
        # Its files are far quicker to remove before the kernel has written them out.
        self.administer(f"DROP DATABASE {name} WITH (FORCE)")

    def url_of(self, database):
        return self.env["STACK_POSTGRES"].rpartition("/")[0] + "/" + database

    def administer(self, sql):
        with psycopg.connect(self.env["STACK_POSTGRES"], autocommit=True) as session:
            session.execute(sql)

    def kafka_admin(self):
        self.run("start", "kafka")
        return AdminClient({"bootstrap.servers": self.brokers})

    def create_topic(self, name, config=None):
        """With one partition of two records. Returns viewkeeper's flags for it."""
        admin = self.kafka_admin()
        admin.create_topics([NewTopic(name, 1, config=config or {})])[name].result(60)
        self.produce(name)
        return ["--brokers", self.brokers, "--topics", name]

    def produce(self, topic):
        subprocess.run(
            ["kcat", "-P", "-K:", "-b", self.brokers, "-t", topic], input=b"k:1\nk:2\n", timeout=60, check=True
        )

    def trim(self, topic, offset):
        admin = self.kafka_admin()
        for deletion in admin.delete_records([TopicPartition(topic, 0, offset)]).values():
            deletion.result(60)
