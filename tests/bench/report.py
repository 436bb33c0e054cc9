#!/usr/bin/env python3
"""Writes the results of tests/bench/run into docs/speed.md, between its markers, and draws docs/speed.svg."""

import argparse
import itertools
import json
import math
import re
from html import escape
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
Result = dict[str, Any]

HEADINGS = {
    "seconds": "Seconds",
    "rate": "Events/s",
    "cpu_us": "CPU µs each",
    "rss_mib": "RSS, MiB",
    "times_streams": "Times Kafka Streams",
    "p50_ms": "p50, ms",
    "p99_ms": "p99, ms",
    "due_p50_ms": "From due: p50",
    "due_p99_ms": "p99",
    "cpu_percent": "CPU, % of a core",
    "applied": "Events applied/s",
    "count": "Rows",
    "ready_seconds": "Ready after a stop, s",
    "killed_seconds": "After a kill, s",
    "compacting_seconds": "Compacting, s",
    "idle_percent": "Idle CPU, % of a core",
}
# For each table: its figures, what its rate counts, and whether the programs stand side by side.
TABLES = {
    "race": ("rate times_streams cpu_us rss_mib", "Events/s", False),
    "width": ("rate cpu_us rss_mib", "Events/s", True),
    "latency": ("p50_ms p99_ms due_p50_ms due_p99_ms cpu_percent rss_mib", "", False),
    "restart": ("count ready_seconds killed_seconds compacting_seconds idle_percent", "", False),
    "reads": ("rate p50_ms p99_ms applied cpu_us rss_mib", "Reads/s", False),
    "ranges": ("rate p50_ms p99_ms cpu_us rss_mib", "Reads/s", False),
    "scans": ("rate cpu_us", "Rows/s", False),
    "tools": ("rate cpu_us rss_mib", "Rows/s", False),
}
# All of these can be read on a white page and on a black one.
INK, OURS, THEIRS = "#768390", "#2f81f7", "#8c959f"


def number(value: float | None) -> str:
    """To three digits, which is more than runs agree on."""
    if not value:
        return "" if value is None else "0"
    places = 2 - math.floor(math.log10(abs(value)))
    return f"{round(value, places):,.{min(max(places, 0), 2)}f}"


def line(result: Result) -> str:
    figures = " ".join(f"{name}={number(value)}" for name, value in result["figures"].items())
    return f"{'; '.join(filter(None, [result['case'], result['program']]))}: {figures}"


def by_case(results: list[Result]) -> dict[str, dict[str, dict[str, float]]]:
    cases: dict[str, dict[str, dict[str, float]]] = {}
    for result in results:
        cases.setdefault(result["case"], {})[result["program"]] = result["figures"]
    for programs in cases.values():
        for figures in programs.values() if "Kafka Streams" in programs else []:
            figures["times_streams"] = figures["rate"] / programs["Kafka Streams"]["rate"]
    return cases


def table(name: str, results: list[Result]) -> str:
    names, rate, side_by_side = TABLES[name]
    keys, cases = names.split(), by_case(results)
    headings = [rate if key == "rate" else HEADINGS[key] for key in keys]

    def cells(figures: dict[str, float]) -> list[str]:
        return [number(figures.get(key)) for key in keys]

    if side_by_side:
        programs = list(dict.fromkeys(result["program"] for result in results))
        head = ["", *itertools.chain(*([f"{program}: {rate.lower()}", *headings[1:]] for program in programs))]
        rows = [[case, *itertools.chain(*(cells(found.get(p, {})) for p in programs))] for case, found in cases.items()]
    else:
        head = ["", "", *headings]
        rows = [
            ["" if index else case, program, *cells(figures)]
            for case, found in cases.items()
            for index, (program, figures) in enumerate(found.items())
        ]
        if not any(cases):
            head, rows = head[1:], [row[1:] for row in rows]
    rule = ["--:" if heading else "---" for heading in head]
    return "".join(f"| {' | '.join(row)} |\n" for row in (head, rule, *rows))


def chart(races: list[Result]) -> str:
    width, left, room, step = 760, 190, 480, 22
    fastest, y, shapes = max(result["figures"]["rate"] for result in races), 18, []

    def text(x: float, content: str, style: str = "") -> None:
        shapes.append(f'<text x="{x:.0f}" y="{y}"{style}>{escape(content)}</text>')

    text(0, "Events a second while catching up", ' font-size="16" font-weight="600"')
    for case, programs in by_case(races).items():
        y += step + 10
        text(0, case, ' font-weight="600"')
        for program, figures in programs.items():
            y += step
            length, colour = room * figures["rate"] / fastest, OURS if program.startswith("viewkeeper") else THEIRS
            text(left - 8, program, ' text-anchor="end"')
            shapes.append(f'<rect x="{left}" y="{y - 13}" width="{length:.0f}" height="16" rx="2" fill="{colour}"/>')
            text(left + length + 6, number(figures["rate"]))
    start = f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{y + 12}" viewBox="0 0 {width} {y + 12}"'
    return "\n".join([f'{start} font-family="sans-serif" font-size="13" fill="{INK}">', *shapes, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, nargs="?", default=ROOT / "build/bench.json")
    parser.add_argument("--page", type=Path, default=ROOT / "docs/speed.md", help="the chart is written beside it")
    options = parser.parse_args()
    saved, page = json.loads(options.results.read_text()), options.page.read_text()
    results = {name: [r for r in itertools.chain(*saved["parts"].values()) if r["table"] == name] for name in TABLES}
    sections = {name: table(name, found) for name, found in results.items() if found}
    sections["conditions"] = "Measured on {cores} cores ({processor}) with `--size {size:g} --seed {seed}`.\n".format(
        **saved["conditions"]
    )
    for name, content in sections.items():
        start, end = re.search(rf"<!-- {name} -->\n(.*?)<!-- end -->", page, re.DOTALL).span(1)
        page = f"{page[:start]}\n{content}\n{page[end:]}"
    options.page.write_text(page)
    if results["race"]:
        options.page.with_suffix(".svg").write_text(chart(results["race"]))


if __name__ == "__main__":
    main()
