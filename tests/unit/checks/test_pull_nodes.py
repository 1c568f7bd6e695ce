"""The pull secret check evaluates each image on the nodes where its pod can run."""

import pytest

from tests.support.evaluation import get_status_and_reason, run_checks_on_objects
from tests.support.objects import (
    build_client,
    build_container,
    build_deployment,
    build_node,
    build_pod,
    build_pull_secret,
    build_resource,
    build_taint,
)

HOST = "images.example"
IMAGE = f"{HOST}/team/app:1"
AMD64_ONLY = {"result": "found", "platforms": ["linux/amd64"]}
ARM_NODE = {"kubernetes.io/arch": "arm64"}
ARM_TERM = {"matchExpressions": [{"key": "kubernetes.io/arch", "operator": "In", "values": ["arm64"]}]}
ARM_AFFINITY = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [ARM_TERM]}}}
TAINTED = {"taints": [build_taint("dedicated")]}
INCONCLUSIVE_RESULTS = ["no_route", "no_answer", "rate_limited", "tls", "login_needed"]


def check_workload(objects, probe, kind="Deployment", image=IMAGE, version=34, **spec):
    probe = {"result": probe, "detail": "HTTP 000"} if isinstance(probe, str) else probe
    workload = {**build_deployment("app", image=image, **spec), "kind": kind}
    recorded = {f"images/default/{','.join(spec.get('pull_secrets', ()))}/{image}": probe or ..., "version": version}
    findings = run_checks_on_objects(*objects, manifests=[workload], verify_registry=True, recorded=recorded)
    return findings["pull_secret"]


@pytest.mark.parametrize(
    ("kind", "spec", "arm_node_options", "expected_status"),
    [
        pytest.param("DaemonSet", {}, {}, "fail", id="daemon-set"),
        pytest.param("DaemonSet", {}, {"unschedulable": True}, "fail", id="daemon-set-ignores-cordon"),
        pytest.param("DaemonSet", {}, TAINTED, "pass", id="daemon-set-and-taint"),
        pytest.param("DaemonSet", {"tolerations": [{"operator": "Exists"}]}, TAINTED, "fail", id="tolerated-taint"),
        pytest.param("DaemonSet", {"nodeSelector": {"kubernetes.io/arch": "amd64"}}, {}, "pass", id="selects-amd64"),
        pytest.param("Deployment", {}, {}, "warn", id="either-node"),
        pytest.param("Deployment", {}, {"unschedulable": True}, "pass", id="cordon"),
        pytest.param("Deployment", {"nodeSelector": ARM_NODE}, {}, "fail", id="selects-arm64"),
        pytest.param("Deployment", {"affinity": ARM_AFFINITY}, {}, "fail", id="affinity"),
        pytest.param("Deployment", {"nodeName": "arm"}, TAINTED, "fail", id="node-name"),
        pytest.param("Deployment", {"runtimeClassName": "arm"}, {}, "fail", id="runtime-class"),
        pytest.param(
            "Deployment", {"extra": {"nvidia.com/gpu": 1}}, {"extra": {"nvidia.com/gpu": 1}}, "fail", id="gpu"
        ),
    ],
)
def test_amd64_image_in_mixed_cluster(kind, spec, arm_node_options, expected_status):
    runtime_class = build_resource("node.k8s.io/v1", "RuntimeClass", "arm", scheduling={"nodeSelector": ARM_NODE})
    objects = [build_node("intel"), build_node("arm", arch="arm64", **arm_node_options), runtime_class]
    finding = check_workload(objects, AMD64_ONLY, kind, **spec)
    assert finding["status"] == expected_status
    assert ("linux/arm64 (arm)" in finding["summary"]) is (expected_status != "pass")


def test_installed_deployment_keeps_its_placement():
    objects = build_node("intel"), build_node("arm", arch="arm64"), build_client(image=IMAGE, nodeSelector=ARM_NODE)
    findings = run_checks_on_objects(
        *objects, verify_registry=True, recorded={f"images/tracebloc//{IMAGE}": AMD64_ONLY}
    )
    assert get_status_and_reason(findings["pull_secret"]) == ("fail", "wrong_architecture")


@pytest.mark.parametrize("probe", [*INCONCLUSIVE_RESULTS, None])
@pytest.mark.parametrize(("node_name", "expected_status"), [("cached", "warn"), ("empty", "unknown")])
def test_cache_counts_only_on_eligible_nodes(probe, node_name, expected_status):
    nodes = [build_node("cached", images=[IMAGE]), build_node("empty")]
    assert check_workload(nodes, probe, nodeSelector={"kubernetes.io/hostname": node_name})["status"] == expected_status


@pytest.mark.parametrize(
    ("probe", "image", "pod_options", "expected_status"),
    [
        *((result, IMAGE, {"image": f"{HOST}/other/db:1"}, "warn") for result in INCONCLUSIVE_RESULTS),
        ("missing", IMAGE, {"image": IMAGE}, "fail"),
        ("no_route", IMAGE, {"image": "other.example/team/db:1"}, "unknown"),
        ("no_route", IMAGE, {"image": IMAGE, "pull_secrets": ["login"]}, "unknown"),
        ("no_route", IMAGE, {"image": IMAGE, "phase": "Pending"}, "unknown"),
        (
            "no_route",
            IMAGE,
            {"image": IMAGE, "status": {"containerStatuses": [{"name": "main", "imageID": "sha256:1"}]}},
            "unknown",
        ),
        ("no_route", "team/app:1", {"image": "rancher/coredns:1"}, "warn"),
        ("login_needed", "team/app:1", {"image": "rancher/coredns:1"}, "unknown"),
        ("login_needed", "team/app:1", {"image": "team/db:1"}, "warn"),
    ],
)
def test_running_pod_without_secrets_shows_registry_access(probe, image, pod_options, expected_status):
    objects = [build_node("a"), build_pod("other", node="a", **pod_options)]
    assert check_workload(objects, probe, image=image)["status"] == expected_status


@pytest.mark.parametrize(
    ("version", "probe", "secrets", "installed_secrets", "expected_status"),
    [
        pytest.param(34, "refused", ["login"], None, "warn", id="1.34"),
        pytest.param(35, "refused", ["login"], None, "unknown", id="new-secret"),
        pytest.param(35, "refused", ["login"], ["login"], "warn", id="secret-that-pulled-it"),
        pytest.param(35, "login_needed", [], None, "unknown", id="private-without-secret"),
        pytest.param(35, "no_route", [], None, "warn", id="preloaded"),
    ],
)
def test_cached_image_is_verified_from_1_35(version, probe, secrets, installed_secrets, expected_status):
    objects = [build_node("a", images=[IMAGE]), build_pull_secret("login", HOST)]
    if installed_secrets:
        objects.append(build_client(namespace="default", image=IMAGE, pull_secrets=installed_secrets))
    assert check_workload(objects, probe, version=version, pull_secrets=secrets)["status"] == expected_status


@pytest.mark.parametrize(("version", "expected_status"), [(34, "pass"), (35, "fail")])
def test_image_volume_is_pulled_from_1_35(version, expected_status):
    spec = {"containers": [build_container(image="local:1", imagePullPolicy="Never")]}
    spec["volumes"] = [{"name": "model", "image": {"reference": IMAGE}}]
    nodes = [build_node("a", images=["local:1"])]
    assert check_workload(nodes, "missing", version=version, **spec)["status"] == expected_status


@pytest.mark.parametrize(
    ("kind", "images_by_node", "expected_status"),
    [
        pytest.param("Deployment", [[IMAGE]], "pass", id="cached"),
        pytest.param("Deployment", [["pause:1"]], "fail", id="absent"),
        pytest.param("Deployment", [[f"other:{index}" for index in range(50)]], "unknown", id="list-is-truncated"),
        pytest.param("Deployment", [[IMAGE], ["pause:1"]], "warn", id="on-one-node"),
        pytest.param("DaemonSet", [[IMAGE], ["pause:1"]], "fail", id="daemon-set"),
    ],
)
def test_never_policy_requires_cached_image(kind, images_by_node, expected_status):
    nodes = [build_node(f"node-{index}", images=images) for index, images in enumerate(images_by_node)]
    containers = [build_container(image=IMAGE, imagePullPolicy="Never")]
    assert check_workload(nodes, None, kind, containers=containers)["status"] == expected_status
