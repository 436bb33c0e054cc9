"""Measures viewkeeper and its peers, checks every result, and writes the figures to a file. See docs/speed.md."""

import argparse
import gc
import json
import os
import re
import signal
import sys
import time
from dataclasses import asdict
from pathlib import Path

import catch_up
import live
import program
import reads
import report
import scans
import tools
from bench import Bench
from local_stack import ROOT
from rig import STORES, Failed, Rig, output_of

GROUPS = {
    "races": catch_up.RACES,
    "live": live.PARTS,
    "width": catch_up.VARIANTS,
    "tools": tools.PARTS,
    "reading": {"reads": reads.reads, "scans": scans.scans},
}
PARTS = {name: part for group in GROUPS.values() for name, part in group.items()}
PROGRAMS = [*STORES, "ceiling", *catch_up.JAVA_PEERS, "postgres"]
SIZES = {"tiny": 0.0005, "small": 0.2, "large": 1.0}


def size(text: str) -> float:
    if not 0 < (factor := SIZES.get(text) or float(text)) <= 100:
        raise ValueError
    return factor


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="tests/bench/run",
        description=__doc__,
        epilog="groups and their parts:\n"
        + "".join(f"  {name}: {' '.join(parts)}\n" for name, parts in GROUPS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help="parts or groups (default: all)")
    add("--size", type=size, default="large", help="tiny, small, large (the default), or a multiple of large")
    add("--seed", type=int, default=1)
    add("--seconds", type=int, metavar="N", help="length of each run that is not bounded by its input")
    add("--clients", type=int, default=8, metavar="N", help="connections that read (default: %(default)s)")
    add("--threads", type=int, default=2, metavar="N", help="threads of pgbench and wrk (default: %(default)s)")
    add("--programs", default=",".join(PROGRAMS), metavar="NAMES", help="default: %(default)s; '' only makes inputs")
    add("--work", type=Path, default=f"/var/tmp/viewkeeper-bench-{os.getuid()}", metavar="DIR",
        help="keeps the inputs between runs (default: %(default)s)")  # fmt: skip
    add("--results", type=Path, default=ROOT / "build/bench.json", metavar="FILE",
        help="default: build/bench.json. Other parts' results of the same size and seed stay in it")  # fmt: skip
    options = parser.parse_args()
    options.parts = [part for name in options.parts or GROUPS for part in GROUPS.get(name, [name])]
    options.programs, options.work = options.programs.replace(",", " ").split(), options.work.resolve()
    if unknown := (set(options.parts) - set(PARTS)) | (set(options.programs) - set(PROGRAMS)):
        parser.error(f"unknown: {', '.join(sorted(unknown))}")
    return options


def conditions(options: argparse.Namespace) -> dict[str, object]:
    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return {
        "size": options.size,
        "seed": options.seed,
        "cores": len(os.sched_getaffinity(0)),
        "processor": processor[0] if processor else os.uname().machine,
        "version": output_of(*program.command("--version")).decode().strip(),
    }


def main() -> int:
    options = parse()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # Unwinds, which stops the servers.
    gc.disable()  # Collections would triple the time to make an input, and pause the steady producer.
    saved = {"conditions": conditions(options), "parts": {}}
    if (
        options.results.exists()
        and (old := json.loads(options.results.read_text()))["conditions"] == saved["conditions"]
    ):
        saved = old
    failed = []
    with Rig(options.work) as rig:
        bench = Bench(rig, options)
        for name in options.parts:
            start, results = time.monotonic(), []
            try:
                for result in PARTS[name](bench):
                    results.append(asdict(result))
                    print(f"{name}: {report.line(results[-1])}", flush=True)
            except (Failed, AssertionError) as error:
                print(f"{name}: FAILED: {error}", file=sys.stderr)
                failed.append(name)
            saved["parts"][name] = results
            saved["parts"] = {part: saved["parts"][part] for part in PARTS if part in saved["parts"]}
            options.results.write_text(json.dumps(saved, indent=1) + "\n")
            rig.delete_topics("scratch-")
            gc.collect()
            print(f"{name} took {time.monotonic() - start:.0f} s", file=sys.stderr)
    if failed:
        print(f"Failed: {' '.join(failed)}", file=sys.stderr)
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
