"""What node fit says of a rolling update, against the real Deployment controller and scheduler."""

import pytest

from tests.lab.fake_kubelet import run_fake_kubelets
from tests.lab.process import wait_until
from tests.support.evaluation import get_status_and_reason, run_checks_on_cluster
from tests.support.objects import build_deployment, build_node


def apply_and_wait(cluster, manifest):
    """Waits until the update ends, or until it waits for a pod that the scheduler refuses."""
    cluster.apply(manifest)

    def get_result():
        pods = cluster.get("/api/v1/namespaces/default/pods")["items"]
        waiting = any(
            state.get("reason") == "Unschedulable" for pod in pods for state in pod["status"].get("conditions", ())
        )
        stored = cluster.get(manifest)
        status, replica_count = stored["status"], manifest["spec"]["replicas"]
        if status.get("observedGeneration") != stored["metadata"]["generation"]:
            return None
        if len(pods) == status.get("updatedReplicas") == status.get("availableReplicas") == replica_count:
            return "done"
        # With one replica, the controller's only move is to end the old pod, which it does before it starts a new one.
        old_one_stays = status.get("availableReplicas") == status.get("updatedReplicas") == 1
        return "stalled" if waiting and old_one_stays and manifest["spec"].get("strategy") is None else None

    with run_fake_kubelets(cluster):
        return wait_until(get_result, "the rollout")


@pytest.mark.parametrize(
    ("cpu", "strategy", "expected", "ending"),
    [
        pytest.param("3", None, ("pass", "fits"), "done", id="room-for-both"),
        pytest.param("3001m", None, ("fail", "surge_does_not_fit"), "stalled", id="one-millicore-short"),
        pytest.param("3001m", {"rollingUpdate": {"maxUnavailable": 1}}, ("pass", "fits"), "done", id="the-remedy"),
    ],
)
def test_an_update_stalls_exactly_when_node_fit_says_so(scheduled_cluster, cpu, strategy, expected, ending):
    scheduled_cluster.apply(build_node("a", 8))
    assert apply_and_wait(scheduled_cluster, build_deployment("web", 5)) == "done"
    update = build_deployment("web", cpu, strategy=strategy)

    finding = run_checks_on_cluster(scheduled_cluster.kubeconfig(), manifests=[update], requests="cpu=1")["node_fit"]

    assert get_status_and_reason(finding) == expected
    assert apply_and_wait(scheduled_cluster, update) == ending
