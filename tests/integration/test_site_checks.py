"""cluster_health, host, egress and machine_capacity through the playbook: a real kubelet, SSH, Python 3.9, kubectl."""

import json
from contextlib import contextmanager
from pathlib import Path

from tests.lab import install, isolation
from tests.lab.kubelet import NODE_NAME
from tests.lab.playbook import build_local_inventory
from tests.lab.ports import reserve_port
from tests.lab.process import wait_until
from tests.lab.web import Reply, WebServer
from tests.support.evaluation import get_status_and_reason
from tests.support.objects import build_client, build_container, build_namespace, build_node, build_pod
from tests.support.scheduling import build_volume

SITE_CHECKS = ("cluster_health", "host", "egress", "machine_capacity")
MI = 2**20


@contextmanager
def mount_small_disk(directory):
    Path(directory).mkdir(exist_ok=True)
    isolation.run_command("mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", directory)
    try:
        yield
    finally:
        isolation.run_command("umount", directory)


def build_ssh_site(cluster, sshd, **environment):
    sshd.install_program("kubectl", install.get_conda_program("kubernetes-1.34", "kubectl"))
    host = sshd.get_host_variables(sshd.wrap_python(**environment))
    return {**host, "preflight_kubeconfig": cluster.kubeconfig(certificate=True)}


def get_site_reasons(run, name):
    assert run.report, run.output
    return {check: get_status_and_reason(run.report["sites"][name]["checks"][check]) for check in SITE_CHECKS}


def test_a_healthy_node(kubelet_cluster, sshd, run_playbook, tmp_path):
    dns_pod = build_pod("coredns", namespace="kube-system", labels={"k8s-app": "kube-dns"}, image=kubelet_cluster.image)
    kubelet_cluster.apply(build_namespace("kube-system"), dns_pod)
    kubelet_cluster.wait_for_pod_phase(dns_pod, "Running")
    lease_path = f"/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/{NODE_NAME}"
    wait_until(lambda: kubelet_cluster.exists(lease_path), "the node's lease", interval=0.2)
    image = kubelet_cluster.registry.push("app", "1", ["linux/amd64", "linux/arm64"], layer=b"x" * MI)
    with WebServer(lambda _: Reply(404)) as proxy:
        site = build_ssh_site(kubelet_cluster, sshd, http_proxy=f"http://user:hunter2@{proxy.host}")
        variables = {
            "preflight_endpoints": ["http://u:hunter2@backend.invalid/?k=hunter2"],
            "preflight_images": [image],
        }
        variables |= {"preflight_snapshot_dir": tmp_path / "snapshots", "preflight_requests": "cpu=100m,memory=64Mi"}
        run = run_playbook(build_local_inventory(node=site), variables, args=["-vvv"])
    assert get_site_reasons(run, "node") == {
        "cluster_health": ("pass", "healthy"),
        "host": ("pass", "sound"),
        "egress": ("pass", "reached"),
        "machine_capacity": ("pass", "matches"),
    }
    assert [request.path for request in proxy.requests] == ["http://backend.invalid/"]
    snapshot_text = (tmp_path / "snapshots" / "node.json").read_text()
    snapshot = json.loads(snapshot_text)
    assert "hunter2" not in run.all_text + snapshot_text
    assert (snapshot["source"], snapshot["errors"], list(snapshot["leases"])) == ("kubectl", {}, [NODE_NAME])
    assert (sorted(snapshot["certificates"]), abs(snapshot["server_clock_offset"]) < 60) == (["client", "server"], True)
    assert list(snapshot[f"images/default//{image}"]["layers"].values()) == [MI]


def test_dead_dns_a_crash_loop_a_full_disk_and_a_closed_port(kubelet_cluster, sshd, run_playbook):
    containers = [build_container(image=kubelet_cluster.image, command=["sh", "-c", "exit 1"])]
    dns_pod = build_pod("coredns", namespace="kube-system", labels={"k8s-app": "kube-dns"}, containers=containers)
    volume = build_volume(
        "mysql", hostPath={"path": "/var/lib/data/mysql"}, claimRef={"namespace": "tracebloc", "name": "mysql-pvc"}
    )
    kubelet_cluster.apply(build_namespace("kube-system"), dns_pod, volume, build_client(containers=containers))

    def have_pods_restarted():
        pods = kubelet_cluster.get("/api/v1/pods")["items"]
        statuses = [status for pod in pods for status in pod["status"].get("containerStatuses", ())]
        return sum(status["restartCount"] > 0 and not status["ready"] for status in statuses) == 2

    wait_until(have_pods_restarted, "both pods to restart", interval=0.2)
    with reserve_port() as port, mount_small_disk("/var/lib/data"):
        variables = {"preflight_endpoints": [f"https://127.0.0.1:{port}"], "preflight_verify_registry": False}
        run = run_playbook(build_local_inventory(node=build_ssh_site(kubelet_cluster, sshd)), variables)
    site = run.report["sites"]["node"]
    assert {(cause["reason"], cause["effect"]) for cause in site["causes"] if cause["check"] in SITE_CHECKS} == {
        ("dns_down", "blocked"),
        ("client_crash_looping", None),
        ("disk_full", "blocked"),
        ("connection_refused", "blocked"),
    }
    assert (
        site["checks"]["host"]["summary"] == f"{NODE_NAME} has 1Mi free on /var/lib/data/mysql, and 10Gi is required."
    )


def test_the_modules_read_the_kubelet_from_a_host_that_is_not_the_node(kubelet_cluster, sshd, run_playbook, tmp_path):
    boot_id_file = tmp_path / "boot_id"
    boot_id_file.write_text("another-machine\n")
    site = build_ssh_site(kubelet_cluster, sshd)
    # The module's Python sees another boot ID, in a mount namespace of its own.
    wrapper = tmp_path / "python"
    script = (
        f'mount --bind {boot_id_file} /proc/sys/kernel/random/boot_id && exec {site["ansible_python_interpreter"]} "$@"'
    )
    wrapper.write_text(f"#!/bin/sh\nexec unshare --mount sh -c '{script}' sh \"$@\"\n")
    wrapper.chmod(0o755)
    wait_until(lambda: kubelet_cluster.get(f"/api/v1/nodes/{NODE_NAME}/proxy/stats/summary"), "the kubelet's summary")
    with WebServer(lambda _: Reply(200)) as endpoint:
        arguments = {"kubeconfig": site["preflight_kubeconfig"], "endpoints": [endpoint.url], "min_free_disk": "1Ti"}
        tasks = [{f"edge.preflight.{name}_info": arguments, "register": name} for name in SITE_CHECKS]
        reasons = ", ".join(f"{name}.finding.reason" for name in SITE_CHECKS)
        tasks.append({"debug": {"msg": f"{{{{ [{reasons}] | join(' ') }}}}"}})
        inventory = build_local_inventory(bastion={**site, "ansible_python_interpreter": str(wrapper)})
        run = run_playbook(inventory, playbook=[{"hosts": "all", "gather_facts": False, "tasks": tasks}])
    assert "healthy disk_full not_at_site no_engine" in run.output, run.output
    assert endpoint.requests == []


def test_the_controller_is_not_measured_for_a_remote_cluster(cluster, run_playbook):
    cluster.apply(build_node("a"))
    with WebServer(lambda _: Reply(200)) as endpoint:
        site = {"preflight_kubeconfig": cluster.kubeconfig()}
        run = run_playbook(
            build_local_inventory(remote=site),
            {"preflight_endpoints": [endpoint.url], "preflight_min_free_disk": "1Pi"},
        )
    reasons = get_site_reasons(run, "remote")
    assert (reasons["host"], reasons["egress"]) == (("unknown", "not_a_node"), ("unknown", "not_at_site"))
    assert (run.verdicts, endpoint.requests) == ({"remote": "ready"}, [])
