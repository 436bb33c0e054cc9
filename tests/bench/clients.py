"""Load generators. Each repeats one request, in which KEY is a random number from 1 to `keys`."""

import re
from dataclasses import dataclass
from pathlib import Path

from rig import HERE, output_of, percentile, require


def percentiles(delays_ms: list[float]) -> dict[str, float]:
    return {"p50_ms": percentile(delays_ms, 50), "p99_ms": percentile(delays_ms, 99)} if delays_ms else {}


@dataclass
class Clients:
    connections: int
    threads: int

    def pgbench(self, url: str, query: str, keys: int, seconds: int, logs: Path) -> dict[str, float]:
        command = ["pgbench", "--no-vacuum", "--protocol=prepared", "--file=-", f"--time={seconds}"]
        command += [f"--client={self.connections}", f"--jobs={self.threads}", "--log", "--sampling-rate=0.05"]
        script = f"\\set key random(1, {keys})\n{query.replace('KEY', ':key')}\n"
        output = output_of(*command, f"--log-prefix={logs}/latency", url, script=script).decode()
        require("failed transactions: 0 " in output, output)
        delays = [int(line.split()[2]) / 1000 for log in logs.iterdir() for line in log.read_text().splitlines()]
        return {"rate": float(re.findall(r"tps = (\S+)", output)[0])} | percentiles(delays)

    def wrk(self, address: str, path: str, keys: int, seconds: int) -> dict[str, float]:
        command = [
            "wrk",
            f"-c{self.connections}",
            f"-t{self.threads}",
            f"-d{seconds}",
            "--timeout=60s",
            "-s",
            HERE / "requests.lua",
        ]
        output = output_of(*command, f"http://{address}", "--", path, keys).decode()
        rate, p50_us, p99_us, failures = map(float, output.split("result ")[1].split())
        require(failures == 0, output)
        return {"rate": rate, "p50_ms": p50_us / 1000, "p99_ms": p99_us / 1000}
