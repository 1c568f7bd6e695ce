"""An aggregated API without a backend breaks discovery of its own group only."""

from tests.lab.process import wait_until
from tests.support import objects


def test_rollout_succeeds_beside_a_broken_aggregated_api(fleet, run_rollout):
    spec = {"group": "metrics.k8s.io", "version": "v1beta1", "groupPriorityMinimum": 100, "versionPriority": 100}
    spec |= {"service": {"namespace": "kube-system", "name": "absent"}, "insecureSkipTLSVerify": True}
    service = objects.build_resource("apiregistration.k8s.io/v1", "APIService", "v1beta1.metrics.k8s.io", spec=spec)
    fleet.apply(service)
    wait_until(lambda: "ServiceNotFound" in str(fleet.get(service)), "the APIService's condition")
    run = run_rollout({"lyon": {}})
    assert (run.rc, run.verdicts) == (0, {"lyon": "ready"}), run.output
    assert run.deployments == {"lyon": "installed"}
