"""Sharded instances of the example, with TLS and a token, on a connector of their own."""

import http.client
import json
import re
import ssl
from concurrent.futures import ThreadPoolExecutor

from local_stack import ROOT, wait_until
from program import Service, canonical

EXAMPLE = ROOT / "schemas" / "sharded"
PREFIX = "parts"
TOPIC = f"{PREFIX}.orders"
PARTITIONS = 6
TOKEN = "the-token-of-the-group"


class Instance(Service):
    def __init__(self, data, stack, *flags):
        token = data.with_suffix(".token")
        token.write_text(TOKEN)
        authority = stack.env["STACK_TLS_CA"]
        self.tls = ssl.create_default_context(cafile=authority)
        super().__init__(
            data,
            *("--config", EXAMPLE / "viewkeeper.toml", "--brokers", stack.brokers),
            *("--topics", rf"^{PREFIX}\.", "--shard-topic", TOPIC, "--kafka", "session.timeout.ms=10000"),
            *("--token-file", token, "--tls-cert-file", authority, "--tls-key-file", stack.folder / "key.pem"),
            *("--peer-ca-file", authority, *flags),
        )

    def ask(self, path, headers=None):
        """Returns the status, the body and the headers; no status if it does not answer."""
        connection = http.client.HTTPSConnection(self.address, timeout=60, context=self.tls)
        try:
            connection.request("GET", path, headers={"Authorization": f"Bearer {TOKEN}"} | (headers or {}))
            response = connection.getresponse()
            return response.status, response.read().decode(), response.headers
        except (OSError, http.client.HTTPException):
            return None, "", {}
        finally:
            connection.close()

    def get(self, path):
        assert self.process.poll() is None, self.log.read_text()
        return self.ask(path)[:2]

    def shards(self):
        status, body = self.get("/v1/views")
        return json.loads(body)["shards"] if status == 200 else []

    def held(self):
        return [shard["partition"] for shard in self.shards() if shard["held"]]

    def rows(self, view):
        """Those of all its partitions."""
        answers = [
            self.ask(f"/partitions/{n}/v1/views/{view}/rows", {"Accept": "application/jsonl"}) for n in self.held()
        ]
        assert all(status == 200 for status, _, _ in answers), answers
        return [line for _, body, _ in answers for line in body.splitlines()]

    def logged(self, pattern):
        return re.findall(pattern, self.log.read_text())


def wait_for_even_shares(instances):
    """Until each holds and serves as many partitions as the others, and all agree on the owners."""

    def is_even():
        seen = {f"https://{instance.address}": instance.shards() for instance in instances}
        owners = [[shard["owner"] for shard in shards] for shards in seen.values()]
        return all(
            owned == owners[0]
            and owned.count(url) == PARTITIONS // len(instances)
            and all(shard["held"] == shard["served"] == (shard["owner"] == url) for shard in shards)
            for owned, (url, shards) in zip(owners, seen.items(), strict=True)
        )

    wait_until(is_even, f"the partitions are divided; see {instances[0].log.parent}")


def assert_together_equal(instances, database):
    """Requires: nothing writes, and the shares are even."""
    called = float(database.value("SELECT extract(epoch FROM clock_timestamp())"))

    def is_fresh(instance):
        now = float(database.value("SELECT extract(epoch FROM clock_timestamp())"))
        lags = [shard.get("freshness_lag_seconds") for shard in instance.shards() if shard["held"]]
        return all(lag is not None and now - lag > called for lag in lags)

    wait_until(lambda: all(map(is_fresh, instances)), "every shard has caught up")
    for view in ("order_page", "parcel_progress"):
        database.execute(f"REFRESH MATERIALIZED VIEW {view}")
        expected = canonical(row for (row,) in database.rows(f"SELECT to_jsonb(v)::text FROM {view} v"))
        parts = [instance.rows(view) for instance in instances]
        assert canonical(line for part in parts for line in part) == expected, view
        for instance, part in zip(instances, parts, strict=True):
            assert 0.8 < len(part) * len(instances) / len(expected) < 1.2
            assert len(list(instance.data.glob("partition-*"))) == PARTITIONS // len(instances)


class Reader:
    """Reads by key through every instance for as long as its `with` block lasts. `answers` gives for a number the
    paths to read, each with what its row must hold, or None if there is no such row."""

    def __init__(self, instances, answers):
        self.instances, self.answers = instances, answers
        self.right = self.refused = 0
        self.is_stopping = False

    def __enter__(self):
        self.pool = ThreadPoolExecutor(1)
        self.work = self.pool.submit(self.read)
        return self

    def __exit__(self, *_):
        self.is_stopping = True
        self.pool.shutdown()
        self.work.result()
        assert self.right > 0

    def read(self):
        for number in range(20_000):
            for instance in self.instances:
                for path, wanted in self.answers(number):
                    self.check(path, wanted, *instance.ask(path)[:2])
            if self.is_stopping:
                return

    def check(self, path, wanted, status, body):
        if status is None or (status == 503 and json.loads(body)["code"] == "57P03"):
            self.refused += 1
            return
        assert status == (404 if wanted is None else 200), (path, body)
        assert wanted is None or wanted.items() <= json.loads(body).items(), (path, body)
        self.right += 1
