"""A site with stock Python 3.9 and its programs, over SSH, answers as the packages do, and no secret gets out."""

import json
import re
import sys
import zlib
from contextlib import suppress
from types import SimpleNamespace

import pytest

from plugins.module_utils._collectors.context import find_program
from plugins.module_utils._common.serialization import unpack_document
from tests.lab import install
from tests.lab.cluster import Cluster
from tests.lab.engine import K3D_TOKEN, Engine, build_k3d_labels
from tests.lab.faults import FAKE_TOKEN, PRINT_TOKEN_SCRIPT, KubeconfigFactory
from tests.lab.playbook import build_local_inventory, run_playbook
from tests.lab.registry import Registry
from tests.lab.sshd import Sshd
from tests.support import objects

ENV_VALUE, CHART_PASSWORD = "made-up-env-value", "made-up-chart-password"
NODES = ("k3d-edge-server-0", "k3d-edge-agent-0")
HEALTHY = (
    "local",
    "local-key",
    "local-module",
    "ssh",
    "ssh-key",
    "ssh-plugin",
    "ssh-pipelined",
    "ssh-package",
    "ssh-package-key",
)


def populate_site(cluster, engine, registry):
    for name in NODES:
        engine.run(name, build_k3d_labels("edge", name.split("-")[2]))
    env = {"RESOURCE_REQUESTS": "cpu=1,memory=512Mi", "DB_PASSWORD": ENV_VALUE}
    image = registry.push("team/app", "1", ["linux/amd64", "linux/arm64"])
    cluster.apply(
        *(objects.build_node(name, memory=engine.info()["MemTotal"]) for name in NODES),
        objects.build_pod("web", memory="256Mi", node=NODES[0], env=env),
        objects.build_client(env=env, image=image, pull_secrets=["regcred"]),
        objects.build_pull_secret("regcred", registry.host, namespace="tracebloc"),
    )
    return {
        "preflight_docker_host": engine.host,
        "preflight_registry_ca": str(registry.ca_file),
        "preflight_manifests": [
            objects.build_pull_secret("new", registry.host, password=CHART_PASSWORD, namespace="tracebloc"),
            objects.build_deployment(
                "side", namespace="tracebloc", image=image, env=env, pull_secrets=["new", "regcred"]
            ),
        ],
    }


@pytest.fixture(scope="module")
def fleet(_shared_service, tmp_path_factory):
    services = [*map(_shared_service, (Cluster, Engine, Sshd)), _shared_service(Registry, "token", tls=True)]
    cluster, engine, sshd, registry = services
    directory = tmp_path_factory.mktemp("stock")
    variables = populate_site(cluster, engine, registry)
    sshd.install_program("kubectl", install.get_conda_program("kubernetes-1.34", "kubectl"))
    factory = KubeconfigFactory(cluster, directory)
    token, key, wrong = (
        factory.build_kubeconfig(),
        cluster.kubeconfig(certificate=True),
        factory.build_kubeconfig({"token": FAKE_TOKEN}),
    )
    ssh = sshd.get_host_variables()
    sites = {
        "local": ({}, token),
        "local-key": ({}, key),
        "local-module": ({"ansible_python_interpreter": install.get_conda_program("python-3.9", "python")}, token),
        "local-401": ({}, wrong),
        "ssh": (ssh, token),
        "ssh-key": (ssh, key),
        "ssh-plugin": (ssh, factory.build_plugin_kubeconfig(PRINT_TOKEN_SCRIPT, cluster.tokens["admin"])),
        "ssh-pipelined": ({**ssh, "ansible_pipelining": True}, token),
        "ssh-401": (ssh, wrong),
        "ssh-package": (sshd.get_host_variables(sys.executable), token),
        "ssh-package-key": (sshd.get_host_variables(sys.executable), key),
    }
    inventory = build_local_inventory(
        **{name: {**host, "preflight_kubeconfig": each} for name, (host, each) in sites.items()}
    )
    written = directory / "written"
    variables.update(preflight_report_dir=written / "report", preflight_snapshot_dir=written / "snapshots")
    written.mkdir()
    env = {
        "ANSIBLE_CACHE_PLUGIN": "jsonfile",
        "ANSIBLE_CACHE_PLUGIN_CONNECTION": str(written / "facts"),
        "ANSIBLE_LOG_PATH": str(written / "ansible.log"),
    }
    run = run_playbook(directory, inventory, variables, args=["-vvvv"], env=env)
    assert run.report, run.output
    secrets = {
        "token": cluster.tokens["admin"],
        "wrong token": FAKE_TOKEN,
        "client key": key["users"][0]["user"]["client-key-data"][60:100],
        "registry password": registry.password,
        "registry login": objects.encode_base64(f"{registry.username}:{registry.password}")[:24],
        "chart password": CHART_PASSWORD,
        "env value": ENV_VALUE,
        "k3d token": K3D_TOKEN,
    }
    yield SimpleNamespace(run=run, written=written, secrets=secrets, vm=engine.info()["MemTotal"])
    for each in services:
        each.reset()


def test_the_verdicts(fleet):
    assert fleet.run.verdicts == {**dict.fromkeys(HEALTHY, "ready"), "local-401": "unverified", "ssh-401": "unverified"}


@pytest.mark.parametrize("site", HEALTHY[1:])
def test_every_way_of_reading_gives_the_same_findings(fleet, site):
    sites = fleet.run.report["sites"]
    assert sites[site]["source"] == ("kubernetes" if site == "local-key" or "package" in site else "kubectl")
    assert sites[site]["checks"] == sites["local"]["checks"]


def test_the_registry_was_asked_from_the_site(fleet):
    finding = fleet.run.report["sites"]["ssh"]["checks"]["pull_secret"]
    assert finding["summary"] == "Secrets tracebloc/new and tracebloc/regcred are sound, and the registry has 1 image."


def test_the_machine_chain(fleet):
    checks = fleet.run.report["sites"]["ssh"]["checks"]
    finding = checks["machine_capacity"]
    assert (finding["reason"], finding["ratio"], finding["vm_memory_bytes"]) == ("overclaimed", 2, fleet.vm)
    assert finding["unrequested_memory_bytes"] == fleet.vm - 256 * 2**20
    assert checks["node_fit"]["slots"] * 512 * 2**20 <= finding["unrequested_memory_bytes"]


@pytest.mark.parametrize("location", ["output", "ansible.log", "facts/*", "snapshots/*", "report/*"])
def test_no_secret_is_in(fleet, location):
    texts = [fleet.run.output] if location == "output" else [path.read_text() for path in fleet.written.glob(location)]
    assert any(NODES[0] in text or "ssh-pipelined" in text for text in texts)
    # What travels to a site is compressed and encoded, and so would hide a secret from a plain search.
    texts += [json.dumps(document) for text in texts for document in iter_packed_documents(text)]
    assert [name for name, secret in fleet.secrets.items() if any(secret in text for text in texts)] == []


def iter_packed_documents(text):
    for candidate in re.findall(r"eA[E-H][A-Za-z0-9+/=]{40,}", text):
        with suppress(ValueError, zlib.error):
            yield unpack_document(candidate)


def test_a_site_with_neither_the_package_nor_kubectl(sshd, run_playbook, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("PATH", str(tmp_path))
        if any(map(find_program, ("kubectl", "k3s"))):
            pytest.skip("this machine has kubectl in a directory that is searched whatever PATH says")
    host = sshd.get_host_variables(sshd.wrap_python(PATH=tmp_path))
    inventory = build_local_inventory(bare={**host, "preflight_kubeconfig": {"current-context": "unused"}})
    (cause,) = run_playbook(inventory).report["sites"]["bare"]["causes"]
    assert (cause["reason"], cause["effect"]) == ("no_client_program", "unverified")
    assert "Install kubectl" in cause["remedy"]
