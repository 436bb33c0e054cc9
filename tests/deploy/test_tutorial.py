"""Follows docs/tutorial.md, with only its ports changed."""

import re
import shlex
import shutil
import tempfile
from pathlib import Path

from free_ports import free_ports
from harness import PROGRAM
from local_stack import ROOT
from tools import DEPLOY, run

BLOCK = re.compile(r"(?:Save this as `([^`]+)`:\n\n)?^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
PATIENCE_SECONDS = 900


def as_script(page):
    """Commands run, and files are saved. Text must be in what the commands before it printed."""
    script = ["set -exo pipefail", "exec >>$TMPDIR/output"]
    for name, language, text in BLOCK.findall(page):
        if name:
            script.append(f"printf %s {shlex.quote(text)} | install -D /dev/stdin {name}")
        elif language == "sh":
            script += [": >$TMPDIR/output", text]
        else:
            assert language == "text"
            script.append(f"grep -F {shlex.quote(text.strip())} $TMPDIR/output >&2")
    return "\n".join(script)


def test_tutorial():
    # Not pytest's folder, which the user postgres may not enter.
    folder = Path(tempfile.mkdtemp(prefix="viewkeeper-tutorial-"))
    folder.chmod(0o755)
    (folder / "deploy").symlink_to(DEPLOY)
    (folder / "build").symlink_to(PROGRAM.parent)
    port = free_ports(9)
    page = (ROOT / "docs/tutorial.md").read_text()
    for old, new in {"8080": port + 7, "5433": port + 8}.items():
        page = page.replace(f"127.0.0.1:{old}", f"127.0.0.1:{new}")
    assert all(f"{language}: 3.250 kg" in page for language in ("Python", "Go", "Java"))
    stop_jobs = "trap 'cat $TMPDIR/output >&2; jobs -p | xargs --no-run-if-empty kill' EXIT\n"
    try:
        # The stack remembers its ports.
        run(DEPLOY / "stack", "--port", str(port), "start", "postgres", TMPDIR=str(folder))
        command = ["timeout", str(PATIENCE_SECONDS), "bash", "-c", stop_jobs + as_script(page)]
        run(*command, cwd=folder, patience=None, TMPDIR=str(folder))
    finally:
        run(DEPLOY / "stack", "stop", TMPDIR=str(folder))
        shutil.rmtree(folder)
