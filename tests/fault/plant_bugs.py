#!/usr/bin/python3
"""Tests the tests: plants each bug in a scratch copy of the tree, and requires that a test of the usual run fails.

tests/fault/plant_bugs.py [NAME...]    builds and runs; without names, for every bug
tests/fault/plant_bugs.py --check      only sees that every edit still applies
"""

import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Bug:
    name: str
    file: str
    right: str
    wrong: str
    test: str
    suite: str = "fault"

    def planted_in(self, text: str) -> str:
        if text.count(self.right) != 1:
            sys.exit(f"{self.name}: {self.file} must hold exactly once: {self.right}\nAdapt the bug in {__file__}")
        return text.replace(self.right, self.wrong)


BUGS = [
    Bug(
        "offsets-apart-from-rows",
        "views/table/group_cache.cc",
        "void GroupCache::Commit() {",
        "void GroupCache::Commit() { ledger_.store.Commit().OrThrow();",
        "Faults.Kills/sqlite",
    ),
    Bug(
        "lost-retraction",
        "views/table/summary.cc",
        "if (!arguments_[call].is_null()) CountCall(",
        "if (adding && !arguments_[call].is_null()) CountCall(",
        "Simulation.OnSqlite",
        "simulation",
    ),
    Bug(
        "repeat-applied",
        "views/maintain/event_order.cc",
        "if (version.change && !IsNewerChange(event, *version.change)) return Outcome::kRepeat;",
        "",
        "Simulation.OnSqlite",
        "simulation",
    ),
    Bug(
        "iterator-status-ignored",
        "views/store/rocksdb/database.cc",
        "if (!iterator_->status().ok()) return ToError(iterator_->status(), path_);",
        "",
        "Faults.DamagedFiles/rocksdb",
    ),
    Bug(
        "rocksdb-sync-missing",
        "views/store/rocksdb/database.cc",
        "options.sync = true;",
        "options.sync = false;",
        "Faults.PowerCuts/rocksdb",
    ),
    Bug(
        "sqlite-sync-missing",
        "views/store/sqlite/connection.cc",
        "synchronous = FULL",
        "synchronous = NORMAL",
        "Faults.PowerCuts/sqlite",
    ),
    Bug(
        "unsynced-commit-served",
        "views/store/sqlite/sqlite_store.cc",
        "connection.SyncLog();",
        "",
        "Sqlite.ACommitThatIsFoundUnsyncedIsSyncedBeforeItIsServed",
    ),
    Bug(
        "undo-not-applied",
        "views/store/rocksdb/undo_log.cc",
        "Close(/*restore=*/state.is_open)",
        "Close(/*restore=*/false)",
        "Faults.Kills/rocksdb",
    ),
    Bug(
        "feed-published-before-commit",
        "views/store/rocksdb/rocksdb_store.cc",
        "std::make_unique<CachedReader>(*database_, committed_.Get(), read_cache_)",
        "std::make_unique<RocksReader>(*database_, database_->TakeSnapshot())",
        "CrashPoints.AreEachReachedAndSurvived",
    ),
    Bug(
        "failed-write-ignored",
        "views/store/sqlite/connection.cc",
        "Check(code == SQLITE_DONE ? SQLITE_OK : code);",
        "Check(code == SQLITE_DONE || code == SQLITE_FULL ? SQLITE_OK : code);",
        "Faults.FullDisk/sqlite",
    ),
    Bug(
        "damaged-log-rolls-back",
        "views/store/witness.cc",
        "if (commits < witnessed)",
        "if (commits < witnessed && false)",
        "Faults.DamagedFiles/sqlite",
    ),
]


def copy_tree(target: Path) -> None:
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in filter(None, subprocess.check_output(listing, cwd=ROOT, text=True).split("\0")):
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, target / name)


def first_failure(tree: Path, bug: Bug) -> str | None:
    """Builds the tree as it is and runs the bug's test."""
    build = subprocess.run(["ninja", "-C", "build", f"{bug.suite}_test"], cwd=tree, capture_output=True, text=True)
    if build.returncode != 0:
        sys.exit(f"{bug.name}: the build fails:\n{build.stdout}")
    command = [f"build/tests/{bug.suite}/{bug.suite}_test", f"--gtest_filter={bug.test}", "--gtest_break_on_failure"]
    usual = {name: value for name, value in os.environ.items() if not name.startswith("VIEWKEEPER_")}
    run = subprocess.run(command, cwd=tree, env=usual, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    started = f"[ RUN      ] {bug.test}\n"
    if started not in run.stdout:
        sys.exit(f"{bug.name}: there is no test {bug.test}")
    return " ".join(run.stdout.partition(started)[2].split())[:300] if run.returncode != 0 else None


def main(names: list[str]) -> None:
    for bug in BUGS:
        bug.planted_in((ROOT / bug.file).read_text())
    if names == ["--check"]:
        return
    if unknown := set(names) - {bug.name for bug in BUGS}:
        sys.exit(f"no bug is named {', '.join(unknown)}")
    bugs = [bug for bug in BUGS if bug.name in names or not names]
    survivors = []
    with tempfile.TemporaryDirectory(prefix="viewkeeper-bugs-") as folder:
        tree = Path(folder)
        copy_tree(tree)
        subprocess.run(["cmake", "-S", ".", "-B", "build", "-GNinja"], cwd=tree, check=True, stdout=subprocess.DEVNULL)
        for bug in {bug.test: bug for bug in bugs}.values():
            if failure := first_failure(tree, bug):
                sys.exit(f"{bug.test} fails with no bug planted: {failure}")
        for bug in bugs:
            source = tree / bug.file
            original = source.read_text()
            source.write_text(bug.planted_in(original))
            failure = first_failure(tree, bug)
            source.write_text(original)
            print(f"{bug.name}: {'caught by' if failure else 'SURVIVES'} {bug.test}\n  {failure or ''}", flush=True)
            if not failure:
                survivors.append(bug.name)
    if survivors:
        sys.exit(f"not caught: {', '.join(survivors)}")


if __name__ == "__main__":
    main(sys.argv[1:])
