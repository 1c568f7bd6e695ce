"""The lab's kubelet runs pods, and is confined to private namespaces."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.lab import install, isolation
from tests.lab.kubelet import NODE_NAME
from tests.lab.playbook import build_local_inventory
from tests.support.objects import build_container, build_pod


def test_pod_runs_and_kubelet_serves_logs_and_statistics(kubelet_cluster):
    container = build_container(image=kubelet_cluster.image, command=["sh", "-c", "echo $((6 * 7))"])
    pod = build_pod("job", containers=[container], restartPolicy="Never")
    kubelet_cluster.apply(pod)
    kubelet_cluster.wait_for_pod_phase(pod, "Succeeded")
    assert kubelet_cluster.get(f"{kubelet_cluster.path(pod)}/log") == "42\n"
    assert kubelet_cluster.get(f"/api/v1/nodes/{NODE_NAME}/proxy/stats/summary")["node"]["fs"]["availableBytes"] > 0
    boot_id = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    assert kubelet_cluster.get_node()["status"]["nodeInfo"]["bootID"] == boot_id
    assert "default" not in isolation.run_command("ip", "route")


def test_reset_removes_containers_and_images(kubelet_cluster):
    pod = build_pod("web", image=kubelet_cluster.image)
    kubelet_cluster.apply(pod)
    kubelet_cluster.wait_for_pod_phase(pod, "Running")
    kubelet_cluster.reset()
    assert [kubelet_cluster.run_ctr(kind, "list", "--quiet") for kind in ("tasks", "images")] == ["", ""]


def test_playbook_reaches_the_node_over_ssh(kubelet_cluster, sshd, run_playbook):
    sshd.install_program("kubectl", install.get_conda_program("kubernetes-1.34", "kubectl"))
    command = f"kubectl --kubeconfig {kubelet_cluster.write_kubeconfig()} get node {NODE_NAME}"
    plays = [{"hosts": "all", "gather_facts": False, "tasks": [{"command": command}]}]
    run = run_playbook(build_local_inventory(site=sshd.get_host_variables()), playbook=plays)
    assert run.rc == 0, run.output


def test_failed_command_leaves_no_cgroup_or_file():
    script = "mkdir /sys/fs/cgroup/pids/child /var/lib/lab-marker; sleep 600 & exit 3"
    process = subprocess.Popen([sys.executable, "-m", isolation.__name__, "sh", "-c", script], cwd=install.ROOT)
    if process.wait() == isolation.UNAVAILABLE_STATUS:
        pytest.skip("the machine denies private namespaces or cgroups")
    assert process.returncode == 3
    assert list(Path("/sys/fs/cgroup").rglob(f"lab-{process.pid}")) == []
    assert not Path("/var/lib/lab-marker").exists()
