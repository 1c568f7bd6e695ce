"""A pool at zero is no reason to reject a site: declared pools, cluster-autoscaler's and Karpenter's."""

import pytest

from plugins.module_utils._collectors.kubernetes.autoscaler import find_scalable_groups
from tests.support.evaluation import build_read_error, evaluate_objects, get_status_and_reason, run_checks_on_objects
from tests.support.objects import build_node, build_pod, build_pod_spec, build_resource, build_taint

GPU = "nvidia.com/gpu"
AWS = "karpenter.k8s.aws/instance"
GPU_POOL = {"name": "gpus", "allocatable": f"cpu=8,memory=32Gi,{GPU}=2"}
SCALES = ("pass", "scale_up"), ("warn", "scale_up"), "ready"
UNKNOWN = ("unknown", "autoscaler_unknown"), ("unknown", "autoscaler_unknown"), "unverified"
REJECTED = ("fail", "absent"), ("fail", "too_small"), "blocked"

YAML_STATUS = """time: 2026-03-01 10:00:00 +0000 UTC
autoscalerStatus: Running
clusterWide:
  health:
    status: Healthy
nodeGroups:
- name: system
  health:
    nodeCounts:
      registered:
        total: 2
    cloudProviderTarget: 2
    minSize: 2
    maxSize: 2
- name: gpus
  health:
    cloudProviderTarget: {target}
    minSize: 0
    maxSize: 3
"""
TEXT_STATUS = """Cluster-autoscaler status at 2024-03-01 10:00:00 +0000 UTC:
Cluster-wide:
  Health:      Healthy (ready=2 unready=0 registered=2)

NodeGroups:
  Name:        system
  Health:      Healthy (ready=2 unready=0 registered=2 cloudProviderTarget=2 (minSize=2, maxSize=2))
               LastProbeTime:      2024-03-01 10:00:00 +0000 UTC

  Name:        gpus
  Health:      Healthy (ready=0 unready=0 registered=0 cloudProviderTarget={target} (minSize=0, maxSize=3))
"""


def build_autoscaler_status(status):
    return build_resource("v1", "ConfigMap", "cluster-autoscaler-status", "kube-system", data={"status": status})


def build_requirement(key, operator, *values):
    return {"key": key, "operator": operator, "values": list(values)}


def build_karpenter_pool(*requirements, taints=None, limits=None, used=None, replicas=None, ready="True"):
    template = {"spec": {"requirements": list(requirements), "taints": taints}}
    spec = {"template": template, "limits": limits, "replicas": replicas}
    status = {"resources": used, "conditions": [{"type": "Ready", "status": ready}]}
    return build_resource("karpenter.sh/v1", "NodePool", "burst", spec=spec, status=status)


def evaluate_gpu_job(*objects, count=1, **variables):
    variables = {"requests": "cpu=2,memory=8Gi", "gpu_requests": f"{GPU}={count}", "gpu_fallback": False, **variables}
    result = evaluate_objects(build_node("small"), *objects, **variables)
    assert result["checks"]["envelope"]["status"] != "fail"
    return (
        get_status_and_reason(result["checks"]["gpu_exposure"]),
        get_status_and_reason(result["checks"]["node_fit"]),
        result["verdict"],
    )


@pytest.mark.parametrize("status", [YAML_STATUS, TEXT_STATUS], ids=["yaml", "text"])
@pytest.mark.parametrize(("target", "growing"), [(0, ["gpus"]), (2, ["gpus"]), (3, [])])
def test_groups_below_their_maximum_can_grow(status, target, growing):
    assert find_scalable_groups(status.format(target=target)) == growing


@pytest.mark.parametrize(
    ("status", "growing"),
    [
        pytest.param("autoscalerStatus: Initializing\n", ["node groups"], id="starting"),
        pytest.param("nodeGroups: []\n", [], id="no-groups"),
        pytest.param("nodeGroups:\n- health:\n    maxSize: 1\n  name: 'a'\n", ["a"], id="sorted-keys"),
        pytest.param("nodeGroups:\n  - name: a\n    health:\n      maxSize: 1\n", ["a"], id="indented"),
    ],
)
def test_other_forms_of_the_status(status, growing):
    assert find_scalable_groups(status) == growing


@pytest.mark.parametrize(
    ("pool", "count", "expected"),
    [
        pytest.param(GPU_POOL, 2, SCALES, id="exact-count"),
        pytest.param(GPU_POOL, 3, REJECTED, id="one-short"),
        pytest.param({**GPU_POOL, "taints": ["team=a:NoSchedule"]}, 1, REJECTED, id="tainted"),
        pytest.param({"name": "cpus", "allocatable": "cpu=8,memory=32Gi"}, 1, REJECTED, id="no-gpus"),
    ],
)
def test_a_declared_pool(pool, count, expected):
    assert evaluate_gpu_job(count=count, node_pools=[pool]) == expected


@pytest.mark.parametrize(
    ("target", "pools", "expected"),
    [
        pytest.param(0, [], UNKNOWN, id="shapes-not-known"),
        pytest.param(0, [GPU_POOL], SCALES, id="shapes-declared"),
        pytest.param(3, [], REJECTED, id="at-its-maximum"),
    ],
)
@pytest.mark.parametrize("status", [YAML_STATUS, TEXT_STATUS], ids=["yaml", "text"])
def test_cluster_autoscaler(status, target, pools, expected):
    assert evaluate_gpu_job(build_autoscaler_status(status.format(target=target)), node_pools=pools) == expected


@pytest.mark.parametrize(
    ("pool", "count", "expected"),
    [
        pytest.param(
            build_karpenter_pool(build_requirement(f"{AWS}-gpu-manufacturer", "In", "nvidia")), 1, SCALES, id="maker"
        ),
        pytest.param(
            build_karpenter_pool(build_requirement(f"{AWS}-gpu-manufacturer", "In", "amd")),
            1,
            REJECTED,
            id="other-maker",
        ),
        pytest.param(
            build_karpenter_pool(build_requirement(f"{AWS}-family", "In", "g5", "p4d")), 1, SCALES, id="gpu-family"
        ),
        pytest.param(
            build_karpenter_pool(build_requirement(f"{AWS}-family", "In", "g4ad")), 1, REJECTED, id="amd-family"
        ),
        pytest.param(
            build_karpenter_pool(build_requirement("karpenter.azure.com/sku-family", "In", "N")), 1, SCALES, id="azure"
        ),
        pytest.param(
            build_karpenter_pool(build_requirement(f"{AWS}-category", "In", "c", "m")), 1, REJECTED, id="cpu-families"
        ),
        pytest.param(build_karpenter_pool(), 1, UNKNOWN, id="any-instance"),
        pytest.param(build_karpenter_pool(taints=[build_taint("team")]), 1, REJECTED, id="tainted"),
        pytest.param(
            build_karpenter_pool(build_requirement(f"{AWS}-gpu-count", "In", "1", "4")), 4, SCALES, id="count-stated"
        ),
        pytest.param(
            build_karpenter_pool(build_requirement(f"{AWS}-gpu-count", "In", "1", "4")), 5, REJECTED, id="count-too-low"
        ),
        pytest.param(
            build_karpenter_pool(build_requirement(f"{AWS}-family", "In", "g5")), 2, UNKNOWN, id="count-not-stated"
        ),
        pytest.param(build_karpenter_pool(limits={GPU: "4"}, used={GPU: "3"}), 1, SCALES, id="under-its-limit"),
        pytest.param(build_karpenter_pool(limits={GPU: "4"}, used={GPU: "4"}), 1, REJECTED, id="at-its-limit"),
        pytest.param(build_karpenter_pool(limits={GPU: "0"}), 1, REJECTED, id="limit-of-zero"),
    ],
)
def test_karpenter(pool, count, expected):
    assert evaluate_gpu_job(pool, count=count) == expected


@pytest.mark.parametrize(
    ("cpu", "zone", "expected"),
    [
        pytest.param(16, "a", ("warn", "scale_up"), id="fits"),
        pytest.param(17, "a", ("fail", "no_open_node"), id="too-big"),
        pytest.param(16, "c", ("fail", "no_open_node"), id="other-zone"),
    ],
)
def test_karpenter_makes_the_node_that_the_pod_selects(cpu, zone, expected):
    key = "topology.kubernetes.io/zone"
    pool = build_karpenter_pool(
        build_requirement(f"{AWS}-cpu", "Lt", "17"),
        build_requirement(f"{AWS}-memory", "In", "65536"),
        build_requirement(key, "In", "b", "a"),
    )
    job = build_pod_spec(cpu, "8Gi", nodeSelector={key: zone})
    assert get_status_and_reason(run_checks_on_objects(build_node("small"), pool, pod=job)["node_fit"]) == expected


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        pytest.param("forbidden", (("unknown", "forbidden"), ("unknown", "forbidden"), "unverified"), id="denied"),
        pytest.param("timeout", (("unknown", "timeout"), ("unknown", "timeout"), "unverified"), id="broken"),
    ],
)
@pytest.mark.parametrize("key", ["autoscaler", "nodepools"])
def test_an_autoscaler_that_can_not_be_read(key, kind, expected):
    assert evaluate_gpu_job(recorded=build_read_error(key, kind)) == expected


@pytest.mark.parametrize(("cpu", "expected"), [("15500m", ("warn", "scale_up")), ("15501m", ("fail", "too_small"))])
def test_daemon_sets_are_deducted_from_a_new_node(cpu, expected):
    daemon = build_pod("agent", "500m", node="small", owner=("DaemonSet", "agent"))
    pools = [{"name": "big", "allocatable": "cpu=16,memory=64Gi"}]
    checks = run_checks_on_objects(build_node("small"), daemon, requests=f"cpu={cpu},memory=8Gi", node_pools=pools)
    assert get_status_and_reason(checks["node_fit"]) == expected


@pytest.mark.parametrize(
    ("objects", "variables", "expected", "size"),
    [
        pytest.param([], {"node_pools": [GPU_POOL]}, ("pass", "computed"), "cpu=7,memory=29Gi", id="declared"),
        pytest.param(
            [build_karpenter_pool()], {}, ("unknown", "autoscaler_unknown"), "cpu=2,memory=8Gi", id="karpenter"
        ),
        pytest.param(
            [build_autoscaler_status(YAML_STATUS.format(target=0))],
            {},
            ("unknown", "autoscaler_unknown"),
            "cpu=2,memory=8Gi",
            id="cluster-autoscaler",
        ),
        pytest.param([], {}, ("fail", "too_small"), "cpu=2,memory=8Gi", id="no-pool"),
    ],
)
def test_the_envelope_where_the_only_node_is_tiny(objects, variables, expected, size):
    envelope = run_checks_on_objects(build_node("tiny", "1", "2Gi"), *objects, **variables)["envelope"]
    assert (get_status_and_reason(envelope), envelope["size"]) == (expected, size)


def test_the_envelope_is_sized_for_the_gpu_pool():
    checks = run_checks_on_objects(
        build_node("big", "32", "128Gi"), gpu_requests=f"{GPU}=1", gpu_fallback=False, node_pools=[GPU_POOL]
    )
    assert (checks["envelope"]["size"], get_status_and_reason(checks["node_fit"])) == (
        "cpu=7,memory=29Gi",
        ("warn", "scale_up"),
    )


@pytest.mark.parametrize(
    ("fields", "metadata", "expected"),
    [
        pytest.param({"limits": {"nodes": "3"}, "used": {"nodes": "2"}}, {}, SCALES, id="below-node-limit"),
        pytest.param({"limits": {"nodes": "3"}, "used": {"nodes": "3"}}, {}, REJECTED, id="at-node-limit"),
        pytest.param({"replicas": 0}, {}, REJECTED, id="static"),
        pytest.param({"ready": "False"}, {}, REJECTED, id="not-ready"),
        pytest.param({}, {"deletionTimestamp": "2027-01-01T00:00:00Z"}, REJECTED, id="deleted"),
    ],
)
def test_karpenter_skips_pools_that_can_not_grow(fields, metadata, expected):
    pool = build_karpenter_pool(build_requirement(f"{AWS}-gpu-count", "Gte", "1"), **fields)
    pool["metadata"].update(metadata)
    assert evaluate_gpu_job(pool) == expected


@pytest.mark.parametrize(("operator", "expected"), [("Lte", ("warn", "scale_up")), ("Lt", ("fail", "too_small"))])
def test_karpenter_inclusive_bound(operator, expected):
    pool = build_karpenter_pool(
        build_requirement(f"{AWS}-gpu-manufacturer", "In", "nvidia"),
        build_requirement(f"{AWS}-gpu-count", operator, "2"),
    )
    assert evaluate_gpu_job(pool, count=2)[1] == expected
