"""A fleet whose sites are the namespaces of one control plane that schedules pods."""

import pytest

from tests.lab import helm
from tests.lab.fake_kubelet import run_fake_kubelets
from tests.lab.playbook import build_local_inventory
from tests.support import objects


@pytest.fixture
def pod_start_pause(scheduled_cluster):
    """An event. While it is set, no pod starts, so Helm keeps waiting."""
    scheduled_cluster.apply(objects.build_node("edge-1", 8, "32Gi"))
    with run_fake_kubelets(scheduled_cluster) as is_paused:
        yield is_paused


@pytest.fixture
def fleet(scheduled_cluster, pod_start_pause):
    return scheduled_cluster


@pytest.fixture
def run_rollout(run_playbook, fleet):
    """`sites` maps each host to its variables. Its namespace is its own name, and the chart is APP_CHART by default."""

    def run(sites, variables=None, *, groups=None, **options):
        defaults = {"client_chart": helm.APP_CHART, "client_release": "edge", "preflight_verify_registry": False}
        inventory = build_local_inventory(**{name: {"preflight_namespace": name, **sites[name]} for name in sites})
        inventory["all"]["vars"].update(defaults, preflight_kubeconfig=str(fleet.write_kubeconfig()))
        inventory["all"]["children"] = {name: {"hosts": dict.fromkeys(hosts)} for name, hosts in (groups or {}).items()}
        return run_playbook(inventory, variables, **{"playbook": "edge.preflight.rollout", **options})

    return run
