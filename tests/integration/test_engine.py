"""Machine capacity against a real Docker engine, through the docker package and the docker program."""

import socket
import subprocess
import tempfile
from dataclasses import replace

import psutil
import pytest

from plugins.module_utils._checks.table import run_checks
from plugins.module_utils._collectors import docker_engine
from plugins.module_utils._collectors import engine_socket as engine_socket_module
from plugins.module_utils._collectors.context import ReadContext
from plugins.module_utils._collectors.table import COLLECTORS
from plugins.module_utils._common.errors import ReadError
from tests.lab import install
from tests.lab.engine import build_k3d_labels
from tests.support.evaluation import get_status_and_reason, read_live_site
from tests.support.objects import build_node

MI = 2**20
LOCAL = "https://127.0.0.1:6443"


@pytest.fixture(params=["package", "program", "socket"])
def engine_client(request, monkeypatch):
    monkeypatch.setattr(docker_engine, "is_package_installed", lambda _: request.param == "package")
    monkeypatch.setattr(
        docker_engine,
        "find_program",
        lambda _: request.param == "program" and str(install.get_debian_program("docker")),
    )


def read_engine(host, server=LOCAL):
    with ReadContext(60) as context:
        return docker_engine.read_engine(host, server, context)


def build_kind_labels(role):
    return {"io.x-k8s.kind.cluster": "dev", "io.x-k8s.kind.role": role}


def build_minikube_labels(name):
    return {"name.minikube.sigs.k8s.io": name}


def test_the_record_has_the_nodes_and_no_other_label(engine, engine_client):
    engine.run("k3d-edge-server-0", build_k3d_labels("edge", "server"), memory=512 * MI, cpus=0.5)
    engine.run("dev-worker", build_kind_labels("worker")).update(cpu_quota=25_000, cpu_period=100_000)
    for name, labels in {
        "k3d-edge-serverlb": build_k3d_labels("edge", "loadbalancer"),
        "dev-external-load-balancer": build_kind_labels("external-load-balancer"),
        "mini-m02": build_minikube_labels("mini-m02"),
        "postgres": {},
    }.items():
        engine.create(name, labels)
    machine = psutil.virtual_memory().total
    assert read_engine(engine.host) == {
        "memory": engine.info()["MemTotal"],
        "cpu": engine.info()["NCPU"] * 1000,
        "host_memory": machine,
        "serves_cluster": True,
        "containers": [
            {"name": "dev-worker", "tool": "kind", "cluster": "dev", "running": True, "memory": 0, "cpu": 250},
            {
                "name": "k3d-edge-server-0",
                "tool": "k3d",
                "cluster": "edge",
                "running": True,
                "memory": 536870912,
                "cpu": 500,
            },
            {"name": "mini-m02", "tool": "minikube", "cluster": "mini", "running": False, "memory": 0, "cpu": 0},
        ],
    }


AGENT = build_k3d_labels("edge", "agent")


@pytest.mark.parametrize(
    ("containers", "claims", "expected", "expected_text"),
    [
        pytest.param([(AGENT, None)] * 2, ["vm", "vm"], ("warn", "overclaimed"), "2.00×", id="k3d-uncapped"),
        pytest.param([(AGENT, 512 * MI)] * 2, ["536870Ki"] * 2, ("pass", "matches"), "claim 1.02Gi", id="k3d-capped"),
        pytest.param(
            [(build_kind_labels("control-plane"), None)], ["vm"], ("pass", "matches"), "unrequested", id="kind-alone"
        ),
        pytest.param(
            [(build_minikube_labels("n0"), 512 * MI)], ["vm"], ("warn", "over_container_limit"), "512Mi", id="minikube"
        ),
        pytest.param([(AGENT, None), ({}, None)], ["vm", "vm"], ("unknown", "mixed_cluster"), "n1", id="mixed"),
        pytest.param(
            [(AGENT, None), (build_kind_labels("worker"), None)],
            ["vm"],
            ("warn", "shared_engine"),
            "kind cluster dev",
            id="shared",
        ),
    ],
)
def test_a_cluster_of_containers(engine, cluster, containers, claims, expected, expected_text):
    for index, (labels, memory) in enumerate(containers):
        engine.run(f"n{index}", labels, memory=memory)
    vm = engine.info()["MemTotal"]
    cluster.apply(
        *(build_node(f"n{index}", memory=vm if claim == "vm" else claim) for index, claim in enumerate(claims))
    )
    finding = run_checks(read_live_site(cluster.kubeconfig(), docker_host=engine.host))["machine_capacity"]
    assert get_status_and_reason(finding) == expected
    assert expected_text in finding["summary"]


@pytest.mark.parametrize(("host", "serves"), [("0.0.0.0", True), ("dev-control-plane", True), ("192.0.2.1", False)])
def test_a_remote_cluster_is_not_tied_to_containers_of_the_same_name(engine, host, serves):
    engine.create("dev-control-plane", build_kind_labels("control-plane"))
    # The address is only compared with this machine's own. Nothing is sent to it.
    assert read_engine(engine.host, f"https://{host}:6443")["serves_cluster"] is serves


def test_docker_contexts(engine, engine_client, tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    monkeypatch.setattr(docker_engine, "find_default_socket", lambda: f"{tmp_path}/default.sock")
    for name in ("DOCKER_HOST", "DOCKER_CONTEXT"):
        monkeypatch.delenv(name, raising=False)

    def run_docker_context(*arguments):
        subprocess.run([install.get_debian_program("docker"), "context", *arguments], check=True, capture_output=True)

    run_docker_context("create", "colima", f"--docker=host={engine.host}")
    assert read_engine(None) is None
    run_docker_context("use", "colima")
    assert read_engine(None)["memory"] == engine.info()["MemTotal"]
    monkeypatch.setenv("DOCKER_CONTEXT", "gone")
    with pytest.raises(ReadError, match="context 'gone' does not exist"):
        read_engine(None)
    monkeypatch.setenv("DOCKER_HOST", engine.host)
    assert read_engine(None)["memory"] == engine.info()["MemTotal"]


@pytest.mark.parametrize(
    ("listens", "expected_text"), [(True, "timed out after 0.5 s"), (False, "failed")], ids=["unresponsive", "stopped"]
)
def test_broken_engine_affects_only_machine_capacity(cluster, engine_client, monkeypatch, listens, expected_text):
    if listens:
        monkeypatch.setitem(COLLECTORS, "engine", replace(COLLECTORS["engine"], timeout=0.5))
    cluster.apply(build_node("a"))
    with socket.socket(socket.AF_UNIX) as engine_socket, tempfile.TemporaryDirectory() as directory:
        engine_socket.bind(f"{directory}/docker.sock")
        if listens:
            engine_socket.listen()
        checks = run_checks(read_live_site(cluster.kubeconfig(), docker_host=f"unix://{directory}/docker.sock"))
        assert not [child for child in psutil.Process().children() if child.name() == "docker"]
    finding = checks.pop("machine_capacity")
    assert get_status_and_reason(finding) == ("unknown", "engine_unreachable")
    assert expected_text in finding["summary"]
    assert "engine_unreachable" not in {other["reason"] for other in checks.values()}
    assert {checks[name]["status"] for name in ("node_fit", "envelope", "pull_secret", "gpu_exposure")} == {"pass"}


@pytest.mark.parametrize("name", ["docker.sock", "podman/podman.sock"])
def test_rootless_socket_is_found(engine, tmp_path, monkeypatch, name):
    (tmp_path / "podman").mkdir()
    (tmp_path / name).symlink_to(engine.host.removeprefix("unix://"))
    monkeypatch.setattr(engine_socket_module, "_SYSTEM_SOCKET", str(tmp_path / "absent.sock"))
    monkeypatch.delenv("DOCKER_HOST", raising=False)
    for variable in ("XDG_RUNTIME_DIR", "DOCKER_CONFIG"):
        monkeypatch.setenv(variable, str(tmp_path))
    assert read_engine(None)["memory"] > 0
