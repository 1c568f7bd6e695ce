"""Faults in node fit that operators have met."""

import pytest

from tests.support.evaluation import evaluate_objects, get_status_and_reason
from tests.support.objects import build_client, build_deployment, build_node, build_pod, build_taint
from tests.support.scheduling import GPU, JOB, run_node_fit


def evaluate_case(*objects, **variables):
    result = evaluate_objects(*objects, **variables)
    finding = result["checks"]["node_fit"]
    return (result["verdict"], finding["status"]), finding["summary"]


def test_capacity_is_not_allocatable():
    verdict, summary = evaluate_case(build_node("dock-1", "5800m", capacity={"cpu": 6}), requests="cpu=6")
    assert verdict == ("blocked", "fail")
    assert summary == "No node can hold the job (6 CPU): dock-1 has 5800m CPU free."


@pytest.mark.parametrize(("owner", "expected"), [("Job", ("ready", "warn")), ("DaemonSet", ("blocked", "fail"))])
def test_a_small_pod_prevents_the_fit(owner, expected):
    small = build_pod("small", "150m", node="dock-1", owner=(owner, "small"))
    assert evaluate_case(build_node("dock-1", 6), small, requests="cpu=6")[0] == expected


def test_big_enough_but_full_now():
    running = build_pod("train", memory="11Gi", node="dock-1", owner=JOB)
    verdict, summary = evaluate_case(build_node("dock-1", memory="12Gi"), running, requests="memory=3Gi")
    assert verdict == ("ready", "warn")
    assert summary == "The job (3Gi memory) fits once other work ends: dock-1 has 1Gi memory free."


def test_taints_are_not_overlooked():
    nodes = [build_node(name, taints=[build_taint("line", value="packing")]) for name in ("dock-1", "dock-2")]
    verdict, summary = evaluate_case(*nodes, pod=build_pod("job", 1))
    assert verdict == ("blocked", "fail")
    assert "line=packing:NoSchedule" in summary
    assert evaluate_case(*nodes, pod=build_pod("job", 1, tolerations=[{"key": "line", "value": "packing"}]))[0] == (
        "ready",
        "pass",
    )


@pytest.mark.parametrize(("memory", "status"), [("6Gi", "pass"), ("7Gi", "fail")])
def test_memory_in_thousandths_of_a_byte(memory, status):
    assert run_node_fit(build_node("dock-1", memory="6657199308800m"), requests=f"memory={memory}")["status"] == status


def test_a_nominal_size_that_is_just_missed_is_not_rounded_up():
    finding = run_node_fit(build_node("dock-1", 4, "8120000Ki"), requests="memory=8Gi")
    assert finding["summary"] == "No node can hold the job (8Gi memory): dock-1 has 7.74Gi memory free."


@pytest.mark.parametrize("fallback", [True, False])
def test_the_old_release_holds_the_gpu(fallback):
    holder = build_pod("old", node="cam-1", namespace="tracebloc", labels={"app": "manager"}, extra={GPU: 1})
    site = [build_node("cam-1", extra={GPU: 1}), build_client(), holder]
    verdict, summary = evaluate_case(*site, requests="cpu=1", gpu_requests=f"{GPU}=1", gpu_fallback=fallback)
    assert verdict == ("ready", "warn")
    assert summary.endswith("fits once other work ends: cam-1 has 0 nvidia.com/gpu free.")


def test_another_standing_pod_holds_the_gpu_in_the_steady_state():
    site = [build_node("cam-1", extra={GPU: 1}), build_client(), build_pod("other", node="cam-1", extra={GPU: 1})]
    assert evaluate_case(*site, requests="cpu=1", gpu_requests=f"{GPU}=1", gpu_fallback=False)[0] == ("blocked", "fail")


def test_a_rolling_update_waits_for_the_gpu_of_its_old_pod():
    old = build_pod("old", node="cam-1", labels={"app": "sorter"}, owner=("ReplicaSet", "sorter-1"), extra={GPU: 1})
    finding = run_node_fit(
        build_node("cam-1", extra={GPU: 1}), old, manifests=[build_deployment("sorter", extra={GPU: 1})]
    )
    assert get_status_and_reason(finding) == ("warn", "surge_waits_for_gpu")
    assert "cam-1 has 0 nvidia.com/gpu free" in finding["summary"]
