"""Runs the scenarios in extensions/molecule against the lab."""

import json
import sys

import pytest

from tests.lab import helm, install
from tests.lab.fake_kubelet import run_fake_kubelets
from tests.lab.playbook import build_local_inventory, run_tool
from tests.support import objects
from tests.support.documentation import extract_code_blocks


@pytest.fixture
def molecule(tmp_path):
    def run(scenario, hosts, **variables):
        inventory = tmp_path / "hosts.json"
        shared = {"preflight_verify_registry": False, "ansible_pipelining": True, **variables}
        inventory.write_text(
            json.dumps({"all": {"vars": shared, "children": {"sites": {"hosts": hosts}}}}, default=str)
        )
        command = ["molecule", "--base-config=extensions/molecule/config.yml", "test", "-s", scenario]
        return run_tool(tmp_path, command, cwd=install.ROOT, env={"LAB_INVENTORY": str(inventory)})

    return run


def prepare_ssh_site(sshd, cluster, program):
    """Give the SSH site a program, and a kubeconfig at the default path."""
    sshd.install_program(program.name, program)
    (sshd.home / ".kube").mkdir()
    (sshd.home / ".kube" / "config").write_text(json.dumps(cluster.kubeconfig()))


def test_a_healthy_fleet_over_ssh(molecule, cluster, sshd):
    cluster.apply(objects.build_node("edge-1", 8, "32Gi"))
    prepare_ssh_site(sshd, cluster, install.get_conda_program("kubernetes-1.34", "kubectl"))
    output = molecule("healthy", {"north": {}, "south": {}}, **sshd.get_host_variables())
    assert output.count("All assertions passed") == 4


def test_a_mixed_fleet(molecule, cluster, offline, tmp_path):
    cluster.apply(objects.build_node("edge-1", 8, "32Gi"))
    hosts = {
        "good": {"expected_verdict": "ready"},
        "small": {"expected_verdict": "blocked", "preflight_requests": "cpu=2,memory=64Gi"},
        "secretless": {"expected_verdict": "blocked", "preflight_pull_secrets": ["regcred"]},
        "offline": {"expected_verdict": "unverified", **offline},
    }
    fleet = {"preflight_min_ready": 25, "preflight_report_dir": tmp_path / "report"}
    output = molecule("mixed", hosts, ansible_connection="local", preflight_kubeconfig=cluster.kubeconfig(), **fleet)
    assert output.count("All assertions passed") == 4


def test_a_rollout_and_an_upgrade_over_ssh(molecule, scheduled_cluster, sshd, tmp_path):
    scheduled_cluster.apply(objects.build_node("edge-1", 8, "32Gi"))
    prepare_ssh_site(sshd, scheduled_cluster, install.get_conda_program("helm-4", "helm"))
    charts = {"first_chart": helm.CHART, "second_chart": helm.copy_chart("1.1.0", tmp_path)}
    with run_fake_kubelets(scheduled_cluster):
        output = molecule(
            "rollout", {"north": {"preflight_namespace": "north"}}, **charts, **sshd.get_host_variables(sys.executable)
        )
    assert output.count("All assertions passed") == 1


def test_the_client_and_a_job_of_the_envelopes_size_really_start(molecule, kubelet_cluster, tmp_path):
    script = "echo $TRACEBLOC_RESOURCE_REQUESTS; echo $TRACEBLOC_RESOURCE_LIMITS; exec sleep 600"
    variables = {
        "ansible_connection": "local",
        "client_chart": helm.CHART,
        "client_release": "edge",
        "client_values": {"image": kubelet_cluster.image, "script": script},
        "preflight_kubeconfig": kubelet_cluster.write_kubeconfig(),
        "preflight_report_dir": tmp_path / "report",
        "preflight_verify_registry": True,
    }
    assert (
        molecule("job-starts", {"north": {"preflight_namespace": "north"}}, **variables).count("All assertions passed")
        == 1
    )


def test_two_days_of_one_fleet(molecule, kubelet_cluster, tmp_path):
    directory, kubeconfig, image = tmp_path / "operator", kubelet_cluster.write_kubeconfig(), kubelet_cluster.image
    names = ("canary", "north", "south")
    for name in names:
        size = ["--set=env.RESOURCE_REQUESTS=cpu=1\\,memory=2Gi", "--set=env.RESOURCE_PROVENANCE=user"]
        helm.install_release(kubelet_cluster, name, f"--set=image={image}", *size)
    labels = {"tracebloc.io/workload": "training"}
    kubelet_cluster.apply(
        objects.build_pod("training", namespace="north", labels=labels, image=image, restartPolicy="Never")
    )
    (directory / "host_vars").mkdir(parents=True)
    helm.copy_chart("1.1.0", directory).rename(directory / "client")
    (directory / "host_vars/south.yml").write_text(json.dumps({"client_values": {"script": "sleep 6; exit 7"}}))
    sites = {name: {"preflight_namespace": name, "preflight_kubeconfig": str(kubeconfig)} for name in names}
    (directory / "inventory.yml").write_text(json.dumps(build_local_inventory(**sites)))
    example = {
        "example_commands": extract_code_blocks("docs/rollout.md", "bash"),
        "example_outputs": extract_code_blocks("docs/rollout.md", "text"),
    }

    output = molecule("two-days", {}, operator_directory=directory, kubeconfig=kubeconfig, **example)

    assert output.count("All assertions passed") == 2
    assert {release["chart"] for release in helm.list_releases(kubelet_cluster).values()} == {"client-1.1.0"}
