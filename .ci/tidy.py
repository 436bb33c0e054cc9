#!/usr/bin/env python3
"""Runs clang-tidy on sources, several to a run. Usage: .ci/tidy.py CLANG_TIDY FILE...

Most of a run goes on the headers that neighbouring sources share, so these are joined into one text. The sources that
a joined run objects to, be it only that their names collide, are tried again apart. Only a run on one real file fails.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

BUILD = Path("build").resolve()
JOINED_MAX = 40
PRIVATE_PART = re.compile(r"^namespace \{$.*?^\}  // namespace$", re.MULTILINE | re.DOTALL)
DECLARATION = re.compile(r"^(?:(?:class|struct|enum class) (\w+)|(?!template)\w.*?(\w+)(?:\(| =|\[|\{))", re.MULTILINE)
ONCE_ONLY = re.compile(r"#include |using enum ")


@dataclass(frozen=True)
class Source:
    path: Path
    flags: tuple[str, ...]
    private_names: frozenset[str]


def read_source(path: Path, command: str) -> Source:
    words = shlex.split(command)
    private = "".join(PRIVATE_PART.findall(path.read_text()))
    names = frozenset(kind or other for kind, other in DECLARATION.findall(private))
    return Source(path, tuple(words[1 : words.index("-o")]), names)


def make_groups(sources: list[Source]) -> list[list[Source]]:
    """Of sources that are compiled alike and declare no private name twice, the largest first."""
    by_flags: dict[tuple[str, ...], list[list[Source]]] = defaultdict(list)
    for source in sources:
        groups = by_flags[source.flags]
        for group in groups:
            if len(group) < JOINED_MAX and all(source.private_names.isdisjoint(s.private_names) for s in group):
                group.append(source)
                break
        else:
            groups.append([source])
    return sorted((group for groups in by_flags.values() for group in groups), key=len, reverse=True)


def join(group: list[Source]) -> list[tuple[str, Source]]:
    """Each line with its source. What one source repeats stays in, since that is a finding."""
    lines: list[tuple[str, Source]] = []
    for source in group:
        seen = {line for line, _ in lines if ONCE_ONLY.match(line)}
        lines += [(line, source) for line in source.path.read_text().split("\n") if line not in seen]
    return lines


def run(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run([sys.argv[1], "--quiet", *arguments], capture_output=True, text=True)


def check(group: list[Source]) -> bool:
    if len(group) == 1:
        done = run("-p", BUILD, group[0].path)
        if done.returncode != 0:
            print(done.stdout + done.stderr, end="", flush=True)
        return done.returncode == 0

    lines = join(group)
    with tempfile.NamedTemporaryFile("w", suffix=".cc", dir=BUILD) as joined:
        print(*(line for line, _ in lines), sep="\n", file=joined, flush=True)
        done = run("--config-file=.clang-tidy", joined.name, "--", *group[0].flags, "-ferror-limit=0")
    if done.returncode == 0:
        return True
    blamed = {
        lines[int(n) - 1][1] for n in re.findall(rf"^{re.escape(joined.name)}:(\d+):\d+: error", done.stdout, re.M)
    }
    if len(blamed) in (0, len(group)):
        blamed = set(group[::2])
    outcomes = [check([source for source in group if (source in blamed) == side]) for side in (False, True)]
    return all(outcomes)


def main() -> int:
    commands = {Path(it["file"]): it["command"] for it in json.loads((BUILD / "compile_commands.json").read_text())}
    paths = [Path(name).resolve() for name in sys.argv[2:]]
    groups = make_groups([read_source(path, commands[path]) for path in paths])
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        outcomes = list(pool.map(check, groups))
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
