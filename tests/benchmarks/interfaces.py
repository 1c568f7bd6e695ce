"""Each way of using the collection, on 20 small sites."""

from pathlib import Path

from tests.benchmarks.measure import build_fleet, time_playbook
from tests.benchmarks.sites import PopulatedCluster
from tests.lab.install import ROOT
from tests.support import objects
from tests.support.recorded_sites import build_recorded_site

MODULE_NAMES = sorted(path.stem for path in (ROOT / "plugins/modules").glob("*_info.py"))


def measure_interfaces(directory: Path) -> None:
    """20 small sites through each interface."""
    with PopulatedCluster(directory, 2, 40) as cluster:
        site = {"preflight_kubeconfig": cluster.write_kubeconfig()}
        tasks = {"ansible.builtin.debug": {}, "ansible.builtin.import_role": {"name": "edge.preflight.preflight"}}
        tasks.update({f"edge.preflight.{name}": {"kubeconfig": site["preflight_kubeconfig"]} for name in MODULE_NAMES})
        for name, arguments in tasks.items():
            play = {"hosts": "all", "gather_facts": False, "tasks": [{name: arguments}]}
            print(f"{name}: {time_playbook(build_fleet(20, **site), playbook=[play])}")
        chart = [objects.build_deployment(f"part-{index}", "100m", "128Mi", env={"A": "b"}) for index in range(20)]
        print(f"check: {time_playbook(build_fleet(20, **site))}")
        print(f"check with 20 manifests: {time_playbook(build_fleet(20, **site), {'preflight_manifests': chart})}")
        print(f"check of saved snapshots: {time_playbook(build_fleet(20, **build_recorded_site()))}")
        rule = {"name": "recent", "that": "site.kubernetes_version is version('1.32', '>=')"}
        print(f"check with a rule: {time_playbook(build_fleet(20, **site), {'preflight_rules': [rule]})}")
