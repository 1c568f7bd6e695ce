"""Behavior on each side of the Kubernetes version that changes it."""

import pytest

from plugins.module_utils._kubernetes import versions
from plugins.module_utils._model.pod_record import build_pod_record
from tests.support.objects import build_container, build_limit_range, build_node, build_pod, build_quota
from tests.support.scheduling import build_host_ports, run_node_fit


def run_on_version(version, job, *objects, node=None):
    minor, patch = versions.parse_version(version)
    return run_node_fit(node or build_node("a"), *objects, pod=job, recorded={"version": minor, "patch_version": patch})


@pytest.mark.parametrize(
    ("affected", "unaffected"),
    [
        ("1.34.0", "1.33.13"),
        ("1.34.12", "1.34.13"),
        ("1.35.9", "1.35.10"),
        ("1.36.5", "1.36.6"),
        ("1.34", "1.37.0"),
        ("1.35", "1.39.0"),
    ],
)
def test_range_of_the_namespace_selector_bug(affected, unaffected):
    assert versions.NAMESPACE_SELECTOR_BUG.applies_to(versions.parse_version(affected))
    assert not versions.NAMESPACE_SELECTOR_BUG.applies_to(versions.parse_version(unaffected))


SIDECAR = {**build_container("proxy"), "restartPolicy": "Always", "ports": build_host_ports(80)}
RESTARTING = {**build_container(), "restartPolicy": "Never", "restartPolicyRules": [{"action": "RestartAllContainers"}]}
LIMITED = build_container(requests={"cpu": "1"}, limits={"cpu": "4"})


@pytest.mark.parametrize(
    ("fits_on", "refused_on", "fields", "objects"),
    [
        pytest.param(
            "1.33.5",
            "1.33.6",
            {"initContainers": [SIDECAR]},
            [build_pod("web", node="a", initContainers=[SIDECAR])],
            id="sidecar-port",
        ),
        pytest.param("1.35.0", "1.36.0", {"containers": [RESTARTING]}, [], id="undeclared-feature"),
        pytest.param(
            "1.37.0",
            "1.36.0",
            {"resources": {"limits": {"cpu": "16"}}},
            [build_limit_range({"defaultRequest": {"cpu": "1"}})],
            id="request-from-limit-range",
        ),
        pytest.param(
            "1.36.0",
            "1.37.0",
            {"resources": {"requests": {"cpu": "6"}}, "containers": [LIMITED]},
            [build_quota({"limits.cpu": "5"})],
            id="limit-from-request",
        ),
        pytest.param(
            "1.37.0",
            "1.38.0",
            {"resources": {"requests": {"cpu": "1"}}},
            [build_quota({"requests.memory": "1Gi"})],
            id="quota-field",
        ),
        pytest.param(
            "1.37.0",
            "1.38.0",
            {"resources": {"limits": {"cpu": "2"}}, "initContainers": [LIMITED]},
            [],
            id="init-container-limit",
        ),
    ],
)
def test_fit_changes_with_the_version(fits_on, refused_on, fields, objects):
    job = build_pod("job", **fields)
    assert run_on_version(fits_on, job, *objects)["fits_now"] is True
    assert run_on_version(refused_on, job, *objects)["fits_now"] is False


def test_declared_feature_fits():
    node = build_node("a")
    node["status"]["declaredFeatures"] = ["RestartAllContainersOnContainerExits"]
    assert run_on_version("1.36.0", build_pod("job", containers=[RESTARTING]), node=node)["fits_now"] is True


@pytest.mark.parametrize("version", ["1.30.0", "1.38.0", "1.39.0"])
def test_comparison_toleration_is_refused(version):
    job = build_pod("job", tolerations=[{"key": "tier", "operator": "Gt", "value": "4"}])
    assert run_on_version(version, job)["reason"] == "admission_refused"


def test_newer_cluster_is_evaluated_as_the_newest_known():
    finding = run_on_version("1.41.0", build_pod("job", "1"))
    assert (finding["status"], finding["also"]) == ("pass", [])
    assert "Kubernetes 1.41 was evaluated as 1.38" in finding["summary"]
    assert "evaluated as" not in run_on_version("1.38.2", build_pod("job", "1"))["summary"]


POD_LEVEL = {"resources": {"requests": {"cpu": "2"}}}
INFEASIBLE = [{"type": "PodResizePending", "status": "True", "reason": "Infeasible"}]


@pytest.mark.parametrize(
    ("spec", "status", "expected_millicores"),
    [
        pytest.param(POD_LEVEL, {"resources": {"requests": {"cpu": "3"}}}, 3000, id="shrinking"),
        pytest.param(POD_LEVEL, {"allocatedResources": {"cpu": "1"}}, 2000, id="growing"),
        pytest.param(POD_LEVEL, {"allocatedResources": {"cpu": "1"}, "conditions": INFEASIBLE}, 1000, id="infeasible"),
        pytest.param(
            {**POD_LEVEL, "overhead": {"cpu": "1"}}, {"allocatedResources": {"cpu": "3"}}, 3000, id="overhead"
        ),
        pytest.param(
            {}, {"extraNodeAllocatableResources": [{"containerName": "", "requests": {"cpu": "4"}}]}, 4500, id="extra"
        ),
    ],
)
def test_pod_level_status_counts(spec, status, expected_millicores):
    pod = {**build_pod("web", "500m", **spec), "status": status}
    assert build_pod_record(pod)["requests"]["cpu"] == expected_millicores
