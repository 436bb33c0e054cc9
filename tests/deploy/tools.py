"""Other programs, in the foreground and in the background."""

import contextlib
import signal
import subprocess

from harness import ENVIRONMENT, Process
from local_stack import ROOT

DEPLOY = ROOT / "deploy"


def run(*command, cwd=None, stdin="", patience=300, **variables):
    """Returns the output of a command that succeeded."""
    done = subprocess.run(
        command, cwd=cwd, input=stdin, env=ENVIRONMENT | variables, capture_output=True, text=True, timeout=patience
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@contextlib.contextmanager
def background(log, *command):
    process = Process(list(map(str, command)), log)
    try:
        yield process
    finally:
        process.stop(signal.SIGKILL)
