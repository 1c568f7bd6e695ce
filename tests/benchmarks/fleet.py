"""Whole fleets beside the fastest alternative: bare reads, a kubectl loop, and an unchecked Helm playbook."""

import json
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import urllib3

from tests.benchmarks.measure import build_fleet, time_call, time_playbook
from tests.benchmarks.sites import PopulatedCluster
from tests.lab import install
from tests.lab.link import ROUND_TRIP, Link
from tests.lab.playbook import build_local_inventory
from tests.support import objects
from tests.support.evaluation import read_live_site

CONNECT_TIMEOUT = 10
KUBECTL_KINDS = "nodes,pods,deployments,serviceaccounts,limitranges,resourcequotas"


def list_read_paths(cluster: PopulatedCluster) -> list[str]:
    """Return the requests of one site's read, from the audit log."""
    start = len(cluster.read_audit_events())
    read_live_site(cluster.kubeconfig())
    time.sleep(0.5)
    return [event["requestURI"] for event in cluster.read_audit_events()[start:]]


def time_bare_reads(cluster: PopulatedCluster, urls: list[str], paths: list[str]) -> float:
    """One thread for each site sends the same GETs on one connection, and discards the responses."""
    headers = {"Authorization": f"Bearer {cluster.tokens['admin']}", "Accept-Encoding": "gzip"}

    def read_paths(url: str) -> None:
        pool = urllib3.PoolManager(ca_certs=str(cluster.ca_file), timeout=CONNECT_TIMEOUT, retries=False)
        with pool, suppress(urllib3.exceptions.HTTPError):
            for path in paths:
                pool.request("GET", url + path, headers=headers)

    with ThreadPoolExecutor(min(len(urls), 100)) as executor:
        return time_call(lambda: list(executor.map(read_paths, urls)), runs=1)


def measure_slow_fleet(directory: Path) -> None:
    """100 sites behind a 300 ms round trip, 10 of them silent, with default settings."""
    with PopulatedCluster(directory, 2, 40) as cluster, socket.create_server(("127.0.0.1", 0), backlog=4096) as silent:
        live_url, silent_url = Link(cluster, ROUND_TRIP).url, f"https://127.0.0.1:{silent.getsockname()[1]}"
        urls = [silent_url if index % 10 == 9 else live_url for index in range(100)]
        sites = {
            f"site-{index}": {
                "preflight_kubeconfig": json.loads(json.dumps(cluster.kubeconfig()).replace(cluster.url, url))
            }
            for index, url in enumerate(urls)
        }
        paths = list_read_paths(cluster)
        floor = time_bare_reads(cluster, urls, paths)
        timing = time_playbook(build_local_inventory(**sites), {"preflight_min_ready": 90}, forks=5)
        print(f"bare reads of {len(paths)} paths: {floor:.1f} s; check: {timing}; ratio {timing.seconds / floor:.2f}")


def measure_kubectl_loop(directory: Path) -> None:
    """200 sites on loopback, beside `xargs -P4 kubectl get`."""
    with PopulatedCluster(directory, 2, 40) as cluster:
        kubeconfig, kubectl = cluster.write_kubeconfig(), install.get_conda_program("kubernetes-1.34", "kubectl")
        command = f"seq 200 | xargs -P4 -I@ {kubectl} --kubeconfig={kubeconfig} get {KUBECTL_KINDS} -A -o json"
        environment = {"HOME": str(directory), "PATH": "/usr/bin:/bin"}
        loop = time_call(
            lambda: subprocess.run(command, shell=True, check=True, stdout=subprocess.DEVNULL, env=environment), runs=1
        )
        floor = time_bare_reads(cluster, [cluster.url] * 200, list_read_paths(cluster))
        timing = time_playbook(build_fleet(200, preflight_kubeconfig=kubeconfig), forks=5)
        print(f"loop: {loop:.1f} s; bare reads: {floor:.1f} s; check: {timing}; {loop / timing.seconds:.1f}x")


def write_chart(directory: Path, documents: list[objects.Object]) -> Path:
    (directory / "templates").mkdir(parents=True)
    (directory / "Chart.yaml").write_text("apiVersion: v2\nname: sample\nversion: 1.0.0\n")
    (directory / "templates/objects.yaml").write_text("\n---\n".join(map(json.dumps, documents)))
    return directory


def measure_rollout(directory: Path) -> None:
    """A one-object chart to 20 sites, beside one kubernetes.core.helm task without checks."""
    chart = write_chart(directory / "chart", [objects.build_deployment("web", "10m", "16Mi", namespace=None)])
    with PopulatedCluster(directory / "cluster", 2, 40) as cluster:
        kubeconfig = cluster.write_kubeconfig()
        arguments = {"name": "edge", "chart_ref": str(chart), "namespace": "{{ inventory_hostname }}"}
        task = {"kubernetes.core.helm": {**arguments, "create_namespace": True, "kubeconfig": str(kubeconfig)}}
        unchecked = {"playbook": [{"hosts": "all", "gather_facts": False, "tasks": [task]}], "runs": 1}
        variables = {
            "client_chart": chart,
            "client_release": "edge",
            "client_wait": False,
            "preflight_kubeconfig": kubeconfig,
        }
        variables["preflight_namespace"] = "{{ inventory_hostname }}"
        for name in ("first", "unchanged"):
            baseline = time_playbook(build_local_inventory(**{f"a-{index}": {} for index in range(20)}), **unchecked)
            inventory = build_local_inventory(**{f"b-{index}": {} for index in range(20)})
            timing = time_playbook(inventory, variables, playbook="edge.preflight.rollout", runs=1)
            print(f"{name}: unchecked {baseline}; rollout {timing}; {baseline.seconds / timing.seconds:.1f}x faster")


def measure_dry_run(directory: Path) -> None:
    """`rollout --check` of a 70-object chart at one site, on loopback and behind a 300 ms round trip."""
    builders = [
        lambda name: objects.build_deployment(name, "10m", "16Mi", namespace=None),
        lambda name: objects.build_resource("v1", "Service", name, spec={"ports": [{"port": 80}]}),
        lambda name: objects.build_resource("v1", "ConfigMap", name, data={"key": "value"}),
        lambda name: objects.build_secret(name, {"key": "value"}, namespace=None),
        lambda name: objects.build_service_account(name, namespace=None),
    ]
    chart = write_chart(directory / "chart", [build(f"part-{index}") for index in range(14) for build in builders])
    with PopulatedCluster(directory / "cluster", 2, 40) as cluster:
        for round_trip in (0, ROUND_TRIP):
            variables = {"client_chart": chart, "client_release": "edge", "preflight_namespace": "edge"}
            inventory = build_fleet(1, preflight_kubeconfig=Link(cluster, round_trip).kubeconfig)
            timing = time_playbook(inventory, variables, playbook="edge.preflight.rollout", args=["--check"], runs=1)
            print(f"round trip {round_trip} s: {timing}")
