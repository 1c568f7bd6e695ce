"""The check playbook beside a kubernetes.core playbook, on the same API server."""

import sys
from pathlib import Path
from typing import Any

from tests.benchmarks.measure import build_fleet, time_playbook
from tests.benchmarks.sites import PopulatedCluster
from tests.lab import install
from tests.lab.link import Link
from tests.lab.sshd import Sshd

BASELINE = Path(__file__).with_name("baseline.yml")


def _compare_with_baseline(
    cluster: PopulatedCluster, count: int, site: dict[str, Any], **others: dict[str, Any]
) -> None:
    """`others` are more ways for the check playbook to reach the same sites."""
    link, baseline = Link(cluster), None
    for name, variables in {"baseline": site, "check": site, **others}.items():
        options = {"playbook": BASELINE, "runs": 1} if name == "baseline" else {}
        timing = time_playbook(
            build_fleet(count, **variables, preflight_kubeconfig=cluster.write_kubeconfig()), **options
        )
        baseline = baseline or timing
        # Traffic is counted in a run of its own, so that the relay slows neither side.
        requests, link.bytes = len(cluster.read_audit_events()), 0
        time_playbook(build_fleet(1, **variables, preflight_kubeconfig=link.kubeconfig), **{**options, "runs": 1})
        traffic = f"{len(cluster.read_audit_events()) - requests} requests and {link.bytes / 1000:.0f} kB a site"
        print(f"{name}: {timing}; {traffic}; {baseline.seconds / timing.seconds:.1f}x")


def measure_controller(directory: Path) -> None:
    """40 sites of 2 nodes and 40 pods, read from the controller."""
    with PopulatedCluster(directory, 2, 40) as cluster:
        _compare_with_baseline(cluster, 40, {})


def measure_ssh(directory: Path) -> None:
    """20 such sites over SSH."""
    with PopulatedCluster(directory, 2, 40) as cluster, Sshd(directory / "sshd") as sshd:
        sshd.install_program("kubectl", install.get_conda_program("kubernetes-1.34", "kubectl"))
        site = sshd.get_host_variables(sys.executable)
        # Ansible's default arguments, with a connection for each site, though they share an address.
        master = f"-o ControlMaster=auto -o ControlPersist=60s -o ControlPath={directory}/{{{{ inventory_hostname }}}}"
        site["ansible_ssh_args"] += f" -C {master}-{{{{ run_id }}}}"
        site["run_id"] = "{{ preflight_report_dir | hash | truncate(8, true, '') }}"
        stock_python_site = {
            **site,
            "ansible_python_interpreter": sshd.get_host_variables()["ansible_python_interpreter"],
        }
        _compare_with_baseline(cluster, 20, site, kubectl=stock_python_site)
        ping = {"hosts": "all", "gather_facts": False, "tasks": [{"ansible.builtin.ping": None}]}
        print(f"the floor, one ping task: {time_playbook(build_fleet(20, **site), playbook=[ping])}")


def measure_large(directory: Path) -> None:
    """One cluster of 500 nodes and 15,000 pods."""
    with PopulatedCluster(directory, 500, 15_000) as cluster:
        _compare_with_baseline(cluster, 1, {})
