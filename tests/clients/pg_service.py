"""The built program with --pg-listen, over three orders on a broker of its own."""

import os
import re
import signal
import socket
import struct
import subprocess
from pathlib import Path

import psycopg
from harness import PATIENCE_SECONDS, TOPIC, Broker, Service, snapshot

FOLDER = Path(__file__).parent
CLIENT_ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("PG")}
ORDERS = [{"client": "ann"}, {"client": "joão", "status": "SENT", "parcels": 3}, {"client": None}]

# Far more rows than any test waits for.
MANY = "generate_series(1, 10000) a, generate_series(1, 10000) b, generate_series(1, 10000) c"
RUNAWAY = f"SELECT count(*) FROM {MANY}"
FLOOD = f"SELECT repeat('x', 1000) FROM {MANY}"


def run(*command, status=0, stdin="", patience=PATIENCE_SECONDS, **variables):
    environment = CLIENT_ENVIRONMENT | {"LC_ALL": "C.UTF-8"} | variables
    done = subprocess.run(command, input=stdin, env=environment, capture_output=True, text=True, timeout=patience)
    assert done.returncode == status, done.stdout + done.stderr
    return done


class PgService(Service):
    def __init__(self, folder, *arguments, address="127.0.0.1:0"):
        self.broker = Broker(folder / "broker.log")
        self.broker.produce(snapshot(*ORDERS))
        source = ["--schema", str(FOLDER / "schema.sql"), "--brokers", self.broker.address, "--topics", TOPIC]
        command = ["run", *source, "--data", str(folder / "data"), "--pg-listen", address, *map(str, arguments)]
        super().__init__(command, folder / "service.log")
        self.pg_url = self.wait_for(r"postgresql://\S+/viewkeeper")
        self.port = int(psycopg.conninfo.conninfo_to_dict(self.pg_url)["port"])

    def close(self):
        self.stop(signal.SIGKILL)
        self.broker.stop(signal.SIGKILL)

    def peak_megabytes(self):
        return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{self.popen.pid}/status").read_text())[1]) / 1024

    def session(self, autocommit=True, **options):
        return psycopg.connect(self.pg_url, autocommit=autocommit, **options)

    def psql(self, *commands, status=0):
        arguments = [f"--command={command}" for command in commands]
        return run(
            "psql", self.pg_url, "--no-psqlrc", "--no-align", "--set=VERBOSITY=verbose", *arguments, status=status
        )

    def ask_and_read_nothing(self, sql):
        """Returns the socket."""
        client = socket.create_connection(("127.0.0.1", self.port), PATIENCE_SECONDS)
        startup = b"\0\3\0\0user\0ann\0database\0viewkeeper\0statement_timeout\x000\0\0"
        query = sql.encode() + b"\0"
        client.sendall(struct.pack("!i", 4 + len(startup)) + startup + struct.pack("!ci", b"Q", 4 + len(query)) + query)
        return client
