"""A clone of HEAD is built, installed, packaged and removed. What it left is then used from another folder."""

import json
import os
import re
import shutil
import subprocess

import pytest
from harness import ENVIRONMENT, SCHEMA, capture, eventually, snapshot
from local_stack import ROOT, http
from tools import background, run

BUILD_SECONDS = 3600  # Without a warm ccache.


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """Holds the package, and the prefixes `cmake` and `deb/usr`."""
    folder = tmp_path_factory.mktemp("made")
    clone = folder / "clone"
    run("git", "clone", "--quiet", "--depth=1", ROOT.as_uri(), clone)
    run(clone / "deploy/build", "-DVIEWKEEPER_TESTS=OFF", patience=BUILD_SECONDS)
    run("cmake", "--install", clone / "build", "--prefix", folder / "cmake")
    run("cpack", "-G", "DEB", cwd=clone / "build")
    (package,) = (clone / "build").glob("*.deb")
    run("dpkg-deb", "--extract", shutil.move(package, folder), folder / "deb")
    shutil.rmtree(clone)
    return folder


@pytest.fixture(scope="module")
def package(made):
    return next(made.glob("*.deb"))


@pytest.fixture(params=["cmake", "deb/usr"])
def prefix(request, made):
    return made / request.param


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "schema.sql").write_text(SCHEMA)


def replay(program, *flags):
    events = capture(snapshot({"client": "ann"}, {"client": "bob"}))
    run(program, "replay", "--schema", "schema.sql", "--data", "data", *flags, "-", stdin=events)


def test_demo(prefix, tmp_path):
    command = [prefix / "bin/viewkeeper", "demo", "--data", "data", "--listen", "127.0.0.1:0"]
    with background(tmp_path / "log", *command) as demo:
        url = demo.wait_for(r"http://\S+/order_summary/rows/1")
        eventually(lambda: http("GET", url)[0] == 200)
        assert json.loads(http("GET", url)[1])["id"] == 1


def test_replay(prefix):
    program = prefix / "bin/viewkeeper"
    replay(program)
    rows = run(program, "dump", "--data", "data", "order_list").splitlines()
    assert [json.loads(row)["client"] for row in rows] == ["ann", "bob"]
    assert "order_summary" in run(program, "check", "--schema", prefix / "share/doc/viewkeeper/schemas/logistics")


def test_the_man_page_has_every_flag_of_the_help(prefix):
    page = run("man", "viewkeeper", MANPATH=str(prefix / "share/man"), MANWIDTH="200")
    help_text = run(prefix / "bin/viewkeeper", "run", "--help")
    assert set(re.findall(r"--[a-z-]+", help_text)) <= set(re.findall(r"--[a-z-]+", page))
    assert r"--topics '^shop\.'" in page
    assert "VIEWKEEPER_TIME_ZONE" in page


COMPLETIONS = [
    ("dum", "dump"),
    ("source doc", "doctor"),
    ("run --unt", "--until-caught-up"),
    ("source sql --data x --rem", "--remove"),
    ("check --schema sch", "schema.sql"),
]


def typed(shell, set_up, lines):
    """Presses Tab after each line in an interactive shell, and returns the last word of what then ran."""
    keys = [set_up, 'viewkeeper() { echo "ran:${@: -1}"; }', *(f"viewkeeper {line}\t" for line in lines), "exit\n"]
    screen = run("script", "--quiet", "--command", shell, "/dev/null", stdin="\n".join(keys), HOME=".", TERM="xterm")
    return re.findall(r"ran:([\w.-]+)", screen)


def test_completion(prefix):
    lines, words = map(list, zip(*COMPLETIONS, strict=True))
    assert typed("bash --norc", f"source {prefix}/share/bash-completion/completions/viewkeeper", lines) == words
    assert typed("zsh -f", f"fpath+=({prefix}/share/zsh/*); autoload compinit; compinit -uD", lines) == words


def test_the_example_reads_both_stores_in_process(made, tmp_path):
    prefix = made / "cmake"
    example = prefix / "share/doc/viewkeeper/examples/read_view"
    run("cmake", "-S", example, "-B", "build", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", "build")
    for store in ("rocksdb", "sqlite"):
        replay(prefix / "bin/viewkeeper", "--store", store)
        row = run("build/read_view", "data", "client_totals", "bob", "NEW")
        assert json.loads(row) == {"client": "bob", "status": "NEW", "orders": 1}
        shutil.rmtree(tmp_path / "data")


def test_the_package_is_named_for_its_version(made, package):
    version = run(made / "deb/usr/bin/viewkeeper", "--version").split()[1]
    assert package.name == f"viewkeeper_{version}_{run('dpkg', '--print-architecture').strip()}.deb"


def test_lintian(package):
    run("lintian", "--allow-root", "--fail-on=error,warning", package)


def test_the_unit_is_valid_and_hardened(prefix, tmp_path):
    # systemd looks for the program in /usr/bin and /usr/local/bin.
    unit = tmp_path / "viewkeeper.service"
    text = (prefix / "lib/systemd/system" / unit.name).read_text()
    unit.write_text(text.replace("ExecStart=", f"ExecStart={prefix}/bin/"))
    assert run("sh", "-c", f"systemd-analyze verify {unit} 2>&1", MANPATH=str(prefix / "share/man")) == ""
    run("systemd-analyze", "security", "--offline=true", "--threshold=15", unit)


def test_the_sample_settings_lack_only_the_brokers(made):
    folder = shutil.copytree(made / "deb/etc/viewkeeper", "etc")
    shutil.move("schema.sql", folder)
    command = [made / "deb/usr/bin/viewkeeper", "run", "--config", "etc/viewkeeper.toml"]
    done = subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr.splitlines()[0]) == (2, "viewkeeper: --brokers is needed")


# The machine's own folders lie under throwaway layers, and its systemd is out of sight.
LIFE_OF_THE_PACKAGE = """
mount --types tmpfs tmpfs /run
for folder in etc usr var; do
  mkdir /run/$folder /run/$folder-work
  mount --types overlay overlay --options lowerdir=/$folder,upperdir=/run/$folder,workdir=/run/$folder-work /$folder
done
dpkg --install "$0"
cp schema.sql /etc/viewkeeper/
runuser --user viewkeeper -- /usr/bin/viewkeeper replay --config /etc/viewkeeper/viewkeeper.toml -
echo '# Edited' >>/etc/viewkeeper/viewkeeper.toml
dpkg --install "$0"
grep Edited /etc/viewkeeper/viewkeeper.toml
/usr/bin/viewkeeper dump --data /var/lib/viewkeeper/data order_list
dpkg --purge viewkeeper
test ! -e /usr/bin/viewkeeper -a ! -e /etc/viewkeeper/viewkeeper.toml -a -d /var/lib/viewkeeper/data
"""


@pytest.mark.skipif(os.geteuid() != 0, reason="dpkg needs root")
def test_dpkg_installs_upgrades_and_purges_it(package):
    output = run("unshare", "--mount", "sh", "-ec", LIFE_OF_THE_PACKAGE, package, stdin=capture(snapshot({}, {})))
    assert '{"id":2,"client":"ann","status":"NEW"}' in output
