"""Extended resources that DRA serves, against kube-scheduler 1.34 with the feature gate on."""

import pytest

from tests.differential.reference_cluster import ReferenceCluster
from tests.support.devices import GPU, build_device, build_device_claim, build_device_class, build_device_slice
from tests.support.evaluation import read_live_site, run_check
from tests.support.objects import build_container, build_node, build_pod

GATES = "--feature-gates=DRAExtendedResource=true,DRADeviceTaints=true"
GPUS = [build_device(f"gpu-{index}") for index in range(4)]
TAINTED_GPU = build_device("gpu-9", taints=[{"key": "lab.invalid/broken", "effect": "NoSchedule"}])
# Each case is its objects, the GPUs per pod, and the number of pods that fit.
CASES = {
    "one-each": ([build_device_slice("a", *GPUS)], 1, 4),
    "per-node": ([build_device_slice("a", *GPUS[:3]), build_device_slice("b", GPUS[0])], 2, 1),
    "other-type": ([build_device_slice("a", GPUS[0], build_device("mig-0", "mig"))], 1, 1),
    "other-driver": ([build_device_slice("a", *GPUS, driver="gpu.lab.invalid")], 1, 0),
    "tainted": ([build_device_slice("a", GPUS[0], TAINTED_GPU)], 1, 1),
    "claimed": ([build_device_slice("a", *GPUS), build_device_claim("held", "a", "gpu-0", "gpu-2")], 1, 2),
    "outdated": ([build_device_slice("a", *GPUS), build_device_slice("a", GPUS[0], generation=2)], 1, 1),
    "beside-plugin": (
        [build_node("c", extra={GPU: 1}), build_device_slice("c", *GPUS), build_device_slice("a", GPUS[0])],
        1,
        2,
    ),
}


class DraCluster(ReferenceCluster):
    def _get_extra_api_server_flags(self):
        # With DRADeviceTaints, the scheduler waits until it can list DeviceTaintRules.
        return [GATES, "--runtime-config=resource.k8s.io/v1alpha3=true"]

    def start_scheduler(self, *arguments):
        return super().start_scheduler(GATES, *arguments)


def build_gpu_pod(name, gpu_count):
    return build_pod(name, containers=[build_container(requests={GPU: gpu_count}, limits={GPU: gpu_count})])


@pytest.mark.parametrize("case", CASES)
def test_slots_match_scheduler(service, case):
    cluster = service(DraCluster)
    api_objects, gpu_count, expected_count = CASES[case]
    cluster.load_objects([build_node("a"), build_node("b"), build_device_class(), *api_objects])
    # Each pod that the scheduler binds gets a real claim, which the next read must count exactly once.
    for bound_count in range(expected_count + 1):
        pod = build_gpu_pod(f"job-{bound_count}", gpu_count)
        finding = run_check("node_fit", read_live_site(cluster.kubeconfig(), pod=pod))
        cluster.create(pod)
        is_bound = bool(cluster._wait_for_result(pod).node)
        assert finding["fits_now"] == is_bound == (bound_count < expected_count)
        assert finding["slots"] == expected_count - bound_count


def test_claims_are_read_only_where_a_class_serves_a_resource(service):
    cluster = service(DraCluster)

    def list_read_kinds(**variables):
        snapshot = read_live_site(cluster.kubeconfig(), profile="generic", **variables).snapshot
        return [key for key in ("resourceslices", "deviceclasses", "resourceclaims") if key in snapshot]

    job = build_gpu_pod("job", 1)
    cluster.apply(build_node("a"))
    assert list_read_kinds(pod=job) == ["resourceslices"]
    cluster.apply(build_device_slice("a", *GPUS), build_device_class(resource=None))
    assert list_read_kinds(pod=job) == ["resourceslices", "deviceclasses"]
    cluster.apply(build_device_class())
    assert list_read_kinds(pod=job) == ["resourceslices", "deviceclasses", "resourceclaims"]
    assert list_read_kinds() == []
