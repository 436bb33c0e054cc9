"""Keeps the benchmark working. Its parts check their own results; no timing is asserted."""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from local_stack import ROOT

BENCH = ROOT / "tests/bench"


def test_every_part_runs_and_fills_the_page(tmp_path):
    results, page = tmp_path / "results.json", tmp_path / "speed.md"
    # Not pytest's folder, which the user postgres may not enter.
    with tempfile.TemporaryDirectory() as work:
        Path(work).chmod(0o755)
        options = ["--size=tiny", "--programs=sqlite,ceiling", f"--work={work}", f"--results={results}"]
        subprocess.run([BENCH / "run", *options], check=True, timeout=900)
    assert all(json.loads(results.read_text())["parts"].values())

    manual = (ROOT / "docs/speed.md").read_text()
    page.write_text(re.sub(r"(<!-- (?!end)\w+ -->\n).*?(<!-- end -->)", r"\1EMPTY\2", manual, flags=re.DOTALL))
    subprocess.run([sys.executable, BENCH / "report.py", results, "--page", page], check=True)
    assert "EMPTY" not in page.read_text()
    assert "viewkeeper, SQLite" in page.with_suffix(".svg").read_text()
