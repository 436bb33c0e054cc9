"""The viewkeeper under test, as a command and as a service."""

import json
import os
import re
import subprocess
import time

from free_ports import free_ports
from local_stack import ROOT, http, wait_until

BINARY = os.path.abspath(os.environ.get("VIEWKEEPER", ROOT / "build" / "viewkeeper"))
STORES = ["rocksdb", "sqlite"]


def command(*arguments):
    return [BINARY, *map(str, arguments)]


def viewkeeper(*arguments, status=0):
    done = subprocess.run(command(*arguments), capture_output=True, text=True, timeout=600, check=False)
    assert status is None or done.returncode == status, done.stdout + done.stderr
    return done


def bootstrap_flags(stack):
    """For loading a database that no connector follows."""
    stack.run("start", "kafka")
    return ["--brokers", stack.brokers, "--topics", "none"]


def canonical(json_lines):
    """Sorted rows in which numbers differ if their scales do."""
    return sorted(json.dumps(json.loads(line, parse_float="number {}".format), sort_keys=True) for line in json_lines)


def assert_views_equal(database, data):
    """Requires: the database has the same materialized views, each created after those it reads."""
    views = database.rows("SELECT relname FROM pg_class WHERE relkind = 'm' ORDER BY oid")
    assert views
    for (view,) in views:
        database.execute(f"REFRESH MATERIALIZED VIEW {view}")
        expected = canonical(row for (row,) in database.rows(f"SELECT to_jsonb(v)::text FROM {view} v"))
        assert expected, f"{view} is empty, which would prove nothing"
        assert canonical(viewkeeper("dump", "--data", data, view).stdout.splitlines()) == expected, view


class Service:
    """`viewkeeper run` in the background."""

    def __init__(self, data, *flags):
        self.data = data
        self.log = data.with_suffix(".log")
        self.address = f"127.0.0.1:{free_ports(1)}"
        self.command = command("run", "--data", data, "--listen", self.address, *flags)
        self.start()

    def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(self.command, stdout=log, stderr=log)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def get(self, path):
        assert self.process.poll() is None, self.log.read_text()
        return http("GET", f"http://{self.address}{path}")

    def metric(self, name):
        """The sum over its labels, or None if it is absent."""
        values = re.findall(rf"^{name}(?:\{{.*\}})? (\S+)$", self.get("/metrics")[1], re.MULTILINE)
        return sum(map(float, values)) if values else None

    def catch_up(self):
        """Returns once the service claims to be ready and to have all that was committed before this call."""
        called = time.time()

        def claims_it():
            assert "applying has stopped" not in self.log.read_text(), self.log.read_text()
            asked = time.time()
            lag = self.metric("viewkeeper_freshness_lag_seconds")
            return lag is not None and asked - lag > called and self.get("/readyz")[0] == 200

        wait_until(claims_it, f"the service has caught up; see {self.log}")
