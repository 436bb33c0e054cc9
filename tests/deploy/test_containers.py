"""The Compose file and the Kubernetes manifests, as far as their tools go without a container engine."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
import yaml
from free_ports import free_ports
from harness import PROGRAM, eventually
from local_stack import http
from tools import DEPLOY, background, run

pytestmark = pytest.mark.skipif(not shutil.which("micromamba"), reason="the tools come from conda-forge")

MANIFESTS = sorted(path.name for path in (DEPLOY / "kubernetes").iterdir())
SECRETS = {"VIEWKEEPER_TOKEN", "VIEWKEEPER_PG_PASSWORD"}


@pytest.fixture(scope="module")
def tools():
    prefix = Path(os.getenv("XDG_CACHE_HOME") or Path.home() / ".cache") / "viewkeeper/containers"
    packages = ["docker-compose=5", "etcd", "kubernetes-client=1.34", "kubernetes-server=1.34"]
    if not (prefix / "bin/kube-apiserver").exists():
        run("micromamba", "create", "--quiet", "--yes", "--prefix", prefix, "--channel", "conda-forge", *packages)
    return prefix / "bin"


def assert_run_takes(variables):
    """The program passes over a variable that it does not know, so a misspelling would go unseen."""
    flags = re.findall(r"--([a-z-]+)", run(PROGRAM, "run", "--help"))
    known = SECRETS | {"VIEWKEEPER_" + flag.upper().replace("-", "_") for flag in flags}
    given = {name for name in variables if name.startswith("VIEWKEEPER_")}
    assert given
    assert given - known == set()


def test_compose(tools):
    command = [tools / "docker-compose", "--file", DEPLOY / "compose/compose.yaml", "config", "--format=json"]
    services = json.loads(run(*command, PASSWORD="a-password-for-trials"))["services"]
    assert_run_takes(services["viewkeeper"]["environment"])
    for service in services.values():
        assert all(Path(mount["source"]).exists() for mount in service.get("volumes", []) if mount["type"] == "bind")
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", []))


@pytest.fixture(scope="module")
def kubectl(tools, tmp_path_factory):
    """Talks to a real API server, which has no nodes."""
    folder = tmp_path_factory.mktemp("kubernetes")
    port, token, key = free_ports(3), os.urandom(16).hex(), folder / "key.pem"
    clients, peers = (f"http://127.0.0.1:{port + n}" for n in (1, 2))
    (folder / "tokens").write_text(f"{token},admin,1,system:masters\n")
    run("openssl", "genrsa", "-out", key)
    etcd = [tools / "etcd", f"--data-dir={folder}/etcd", f"--listen-peer-urls={peers}"]
    etcd += [f"--initial-advertise-peer-urls={peers}", f"--initial-cluster=default={peers}"]
    etcd += [f"--listen-client-urls={clients}", f"--advertise-client-urls={clients}"]
    server = [tools / "kube-apiserver", f"--etcd-servers={clients}", f"--cert-dir={folder}", f"--secure-port={port}"]
    server += ["--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none"]
    server += [f"--token-auth-file={folder}/tokens", "--anonymous-auth=false", "--service-account-issuer=test"]
    server += [f"--service-account-key-file={key}", f"--service-account-signing-key-file={key}"]
    client = [tools / "kubectl", f"--server=https://127.0.0.1:{port}", f"--token={token}", f"--cache-dir={folder}"]
    client += [f"--certificate-authority={folder}/apiserver.crt", "--kubeconfig=/dev/null", "--warnings-as-errors"]

    with background(folder / "etcd.log", *etcd):
        eventually(lambda: http("GET", f"{clients}/health")[0] == 200)
        with background(folder / "server.log", *server) as started:
            started.wait_for("Serving securely")
            eventually(lambda: run("sh", "-c", '"$@" get --raw=/readyz || true', "sh", *client) == "ok")
            run(*client, "create", "namespace", "strict")
            run(*client, "label", "namespace", "strict", "pod-security.kubernetes.io/warn=restricted")
            yield lambda *arguments: run(*client, "--namespace=strict", *arguments)


@pytest.mark.parametrize("name", MANIFESTS)
def test_kubernetes_takes_it_under_the_restricted_policy(kubectl, name):
    made = kubectl("apply", "--dry-run=server", "--validate=strict", "-o", "yaml", "-k", DEPLOY / "kubernetes" / name)
    made = yaml.safe_load(made)
    (pod,) = (item["spec"]["template"]["spec"] for item in made.get("items", [made]) if "template" in item["spec"])
    (ours,) = (it for it in pod["containers"] + pod.get("initContainers", []) if it["name"] == "viewkeeper")
    assert_run_takes(variable["name"] for variable in ours["env"])
