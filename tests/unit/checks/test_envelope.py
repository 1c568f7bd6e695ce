"""The envelope that is computed for a site."""

import pytest

from tests.support.evaluation import build_read_error, get_status_and_reason
from tests.support.objects import (
    build_client,
    build_deployment,
    build_limit_range,
    build_node,
    build_pod,
    build_quota,
    build_taint,
)
from tests.support.scheduling import GPU, JOB, build_workload, run_envelope, run_node_fit

param = pytest.param
DEFAULT = "cpu=2,memory=8Gi"
COMPUTED, BELOW_FLOOR, TOO_SMALL = ("pass", "computed"), ("warn", "below_floor"), ("fail", "too_small")
UNMEASURED = ("unknown", "no_usable_node")
BIG, SMALL = ("big", 16, "64Gi"), ("small", 4, "16Gi")


def build_node_with_pod(cpu, memory, **fields):
    return [build_node("a", 8, "16Gi"), build_pod("other", cpu, memory, node="a", **fields)]


@pytest.mark.parametrize(
    ("objects", "size", "expected"),
    [
        param([build_node("a", 8, "32Gi")], "cpu=7,memory=29Gi", COMPUTED, id="fixed-reserve"),
        param([build_node("a", "15500m", "63928Mi")], "cpu=14,memory=59Gi", COMPUTED, id="rounds-down"),
        param([build_node("a", 4, "8120000Ki")], "cpu=3,memory=4Gi", COMPUTED, id="nominal-8Gi"),
        param(build_node_with_pod("1100m", "3276Mi"), "cpu=6,memory=12Gi", COMPUTED, id="measured-reserve"),
        param(build_node_with_pod(1, "3Gi"), "cpu=7,memory=13Gi", COMPUTED, id="pods-fill-the-fixed-reserve"),
        param(build_node_with_pod("100m", "3073Mi"), "cpu=7,memory=12Gi", COMPUTED, id="reserve-is-per-resource"),
        param(build_node_with_pod(4, "8Gi", owner=JOB), "cpu=7,memory=13Gi", COMPUTED, id="jobs-do-not-count"),
        param(
            build_node_with_pod(4, "8Gi", terminating=True), "cpu=7,memory=13Gi", COMPUTED, id="nor-terminating-pods"
        ),
        param(build_node_with_pod(4, "8Gi", priority=-1), "cpu=7,memory=13Gi", COMPUTED, id="nor-preemptible-pods"),
        param(
            [build_node(*BIG, unschedulable=True), build_node(*SMALL)],
            "cpu=3,memory=13Gi",
            COMPUTED,
            id="largest-cordoned",
        ),
        param(
            [build_node(*BIG), build_node(*SMALL, unschedulable=True)],
            "cpu=15,memory=61Gi",
            COMPUTED,
            id="smaller-cordoned",
        ),
        param(
            [build_node(*BIG, unschedulable=False), build_node(*SMALL)],
            "cpu=15,memory=61Gi",
            COMPUTED,
            id="explicit-false",
        ),
        param(
            [build_node(*BIG, ready=False), build_node(*SMALL)], "cpu=3,memory=13Gi", COMPUTED, id="largest-not-ready"
        ),
        param(
            [build_node(*BIG, taints=[build_taint("x")]), build_node(*SMALL)],
            "cpu=3,memory=13Gi",
            COMPUTED,
            id="largest-tainted",
        ),
        param([build_node(*BIG, pods=0), build_node(*SMALL)], "cpu=3,memory=13Gi", COMPUTED, id="largest-takes-no-pod"),
        param(
            [build_node("a", 16, "3Gi"), build_node(*SMALL)], "cpu=3,memory=13Gi", COMPUTED, id="largest-leaves-nothing"
        ),
        param([build_node("a", 2, "5Gi")], "cpu=1,memory=2Gi", COMPUTED, id="on-the-floor"),
        param([build_node("a", 2, "5119Mi")], "cpu=1,memory=1Gi", BELOW_FLOOR, id="just-under-the-floor"),
        param([build_node("a", 2, "4Gi")], "cpu=1,memory=1Gi", BELOW_FLOOR, id="the-least"),
        param([build_node("a", 2, "4095Mi")], DEFAULT, TOO_SMALL, id="under-the-least-memory"),
        param([build_node("a", "1999m")], DEFAULT, TOO_SMALL, id="under-the-least-cpu"),
        param([build_node("a", unschedulable=True)], DEFAULT, UNMEASURED, id="all-cordoned"),
        param([], DEFAULT, UNMEASURED, id="no-nodes"),
    ],
)
def test_size(objects, size, expected):
    finding = run_envelope(*objects)
    assert (finding["size"], finding["limits"], finding["provenance"]) == (size, size, "installer")
    assert get_status_and_reason(finding) == expected
    assert bool(finding["remedy"]) == (expected != COMPUTED)
    if expected in (COMPUTED, BELOW_FLOOR):
        assert run_node_fit(*objects)["fits"]


@pytest.mark.parametrize("key", ["nodes", "pods", "deployments"])
def test_a_read_error_gives_unknown(key):
    finding = run_envelope(build_node("a"), recorded=build_read_error(key))
    assert (get_status_and_reason(finding), finding["size"]) == (("unknown", "forbidden"), DEFAULT)


@pytest.mark.parametrize(
    ("nodes", "largest", "every"),
    [
        param([("a", 8, "16Gi"), ("b", 4, "32Gi")], "cpu=7,memory=13Gi", "cpu=3,memory=13Gi", id="cpu-comes-first"),
        param([("a", 8, "16Gi"), ("b", 8, "32Gi")], "cpu=7,memory=29Gi", "cpu=7,memory=13Gi", id="then-memory"),
        param([BIG, ("tiny", 1, "2Gi")], "cpu=15,memory=61Gi", DEFAULT, id="one-node-leaves-nothing"),
    ],
)
def test_anchors(nodes, largest, every):
    for anchor, size in (("largest", largest), ("every", every)):
        finding = run_envelope(*(build_node(*node_arguments) for node_arguments in nodes), anchor=anchor)
        assert (finding["size"], finding["contract_size"]) == (size, size)


@pytest.mark.parametrize(
    ("objects", "size"),
    [
        param(build_node_with_pod(4, "8Gi"), "cpu=7,memory=13Gi", id="ignores-pods"),
        param([build_node(*BIG, ready=False), build_node(*SMALL)], "cpu=15,memory=61Gi", id="ignores-readiness"),
        param(
            [build_node(*BIG, taints=[build_taint("x")]), build_node(*SMALL)], "cpu=15,memory=61Gi", id="ignores-taints"
        ),
        param([build_node(*BIG, unschedulable=True), build_node(*SMALL)], "cpu=3,memory=13Gi", id="skips-cordons"),
    ],
)
def test_contract_size_is_the_installers(objects, size):
    assert run_envelope(*objects)["contract_size"] == size


@pytest.mark.parametrize(
    ("memory", "gpus", "size"),
    [
        param("5Gi", f"{GPU}=1", "cpu=3,memory=2Gi", id="gpu-node-first"),
        param("5119Mi", f"{GPU}=1", "cpu=15,memory=61Gi", id="unless-it-is-under-the-floor"),
        param("5Gi", f"{GPU}=2", "cpu=15,memory=61Gi", id="or-has-too-few"),
        param("5Gi", "", "cpu=15,memory=61Gi", id="or-none-is-requested"),
    ],
)
def test_gpu_nodes(memory, gpus, size):
    assert (
        run_envelope(build_node(*BIG), build_node("gpu", 4, memory, extra={GPU: 1}), gpu_requests=gpus)["size"] == size
    )


@pytest.mark.parametrize(
    ("rule", "size", "expected"),
    [
        param(build_limit_range({"max": {"cpu": "2500m"}}), "cpu=2,memory=29Gi", COMPUTED, id="container-maximum"),
        param(
            build_limit_range({"type": "Pod", "max": {"memory": "6Gi"}}), "cpu=7,memory=6Gi", COMPUTED, id="pod-maximum"
        ),
        param(
            build_quota({"limits.memory": "9Gi"}, {"limits.memory": "4Gi"}), "cpu=7,memory=5Gi", COMPUTED, id="quota"
        ),
        param(
            build_quota({"cpu": "1"}, scopes=["Terminating"]), "cpu=7,memory=29Gi", COMPUTED, id="quota-out-of-scope"
        ),
        param(build_quota({"cpu": "999m"}), DEFAULT, TOO_SMALL, id="quota-leaves-too-little"),
        param(build_quota({"pods": "0"}), "cpu=7,memory=29Gi", ("fail", "quota_exceeded"), id="quota-allows-no-pod"),
        param(
            build_limit_range({"min": {"cpu": "8"}}), "cpu=7,memory=29Gi", ("fail", "admission_refused"), id="minimum"
        ),
    ],
)
def test_the_namespaces_bounds(rule, size, expected):
    finding = run_envelope(build_node("a"), rule)
    assert (finding["size"], get_status_and_reason(finding)) == (size, expected)


@pytest.mark.parametrize(
    ("objects", "manifests", "size"),
    [
        param(
            [build_node("a")], [build_deployment("db", 2, "4Gi", replicas=2)], "cpu=4,memory=24Gi", id="new-pods-stand"
        ),
        param(
            [build_node("a"), build_pod("old", 5, "9Gi", node="a", labels={"app": "db"})],
            [build_deployment("db", 2, "4Gi")],
            "cpu=6,memory=28Gi",
            id="replaced-pods-do-not",
        ),
        param(
            [build_node(*SMALL), build_node(*BIG)],
            [build_deployment("db", 2, "4Gi")],
            "cpu=14,memory=60Gi",
            id="on-the-largest",
        ),
        param([build_node("a")], [build_workload("DaemonSet", "agent", 2)], "cpu=6,memory=29Gi", id="daemons"),
    ],
)
def test_the_manifests_pods_count_as_standing(objects, manifests, size):
    assert run_envelope(*objects, manifests=manifests)["size"] == size
    assert run_node_fit(*objects, manifests=manifests)["fits"]


def test_a_node_is_limited_to_its_containers_memory():
    container = {"name": "a", "memory": 8 * 2**30, "cpu": 0, "running": True}
    engine = {"serves_cluster": True, "memory": 32 * 2**30, "cpu": 4000, "containers": [container]}
    finding = run_envelope(build_node("a", 8, "32Gi"), recorded={"engine": engine})
    assert (finding["size"], finding["contract_size"]) == ("cpu=3,memory=5Gi", "cpu=7,memory=29Gi")


def test_a_declared_pool_is_measured_if_no_node_is_large_enough():
    pools = [{"name": "workers", "allocatable": "cpu=4,memory=16Gi"}]
    assert run_envelope(build_node("a", 1), node_pools=pools)["size"] == "cpu=3,memory=13Gi"
    assert run_envelope(build_node("a", 2), node_pools=pools)["size"] == "cpu=1,memory=29Gi"


def test_an_autoscaler_of_unknown_shapes_gives_unknown():
    assert get_status_and_reason(run_envelope(build_node("a", 1), recorded={"autoscaler": ["workers"]})) == (
        "unknown",
        "autoscaler_unknown",
    )


def test_a_cordoned_node_is_named_as_left_out():
    finding = run_envelope(build_node("yard-1", 4, "12Gi"), build_node("yard-2", 12, "48Gi", unschedulable=True))
    assert finding["size"] == "cpu=3,memory=9Gi"
    assert finding["summary"] == (
        "A job may have 3 CPU / 9Gi memory: yard-1 has 4 CPU / 12Gi memory, less a reserve of 1 CPU / 3Gi memory; "
        "left out: yard-2 (cordoned)."
    )
    assert (
        run_envelope(build_node("yard-1", 4, "12Gi"), build_node("yard-2", 12, "48Gi"))["size"] == "cpu=11,memory=45Gi"
    )


def test_finished_pods_use_no_capacity():
    site = [
        build_node("yard-1", 4, "12Gi"),
        *(build_pod(phase.lower(), 2, node="yard-1", phase=phase) for phase in ("Succeeded", "Failed")),
    ]
    assert (run_envelope(*site)["size"], run_node_fit(*site)["status"]) == ("cpu=3,memory=9Gi", "pass")


@pytest.mark.parametrize(
    ("name", "memory"),
    [("tracebloc-resource-monitor", "29844Mi"), ("tracebloc-telemetry-purge", "29844Mi"), ("other", "29828Mi")],
)
def test_the_clients_daemon_sets_in_another_namespace_are_not_system_pods(name, memory):
    system_pod = build_pod("dns", "200m", "140Mi", node="a", namespace="kube-system")
    daemon_pod = build_pod(
        "agent", memory="16Mi", node="a", namespace="tracebloc-node-agents", owner=("DaemonSet", name)
    )
    client = build_client(env={"TRACEBLOC_GPU_LIMITS": ""})
    assert run_envelope(build_node("a"), client, system_pod, daemon_pod)["size"] == f"cpu=6,memory={memory}"
