"""Pods that the API server and the scheduler accept, and that never work; and remedies that name the real cause."""

import pytest

from tests.support.evaluation import evaluate_objects, get_status_and_reason, run_checks_on_objects
from tests.support.objects import (
    build_client,
    build_container,
    build_deployment,
    build_node,
    build_pod,
    build_pod_spec,
    build_resource,
    build_taint,
)
from tests.support.scheduling import (
    GPU,
    build_claim,
    build_host_ports,
    build_runtime_class,
    build_storage_class,
    build_volume,
    run_node_fit,
)

LOCAL_PATH, EBS = "rancher.io/local-path", "kubernetes.io/aws-ebs"
FITS, UNUSABLE = ("pass", "fits"), ("fail", "claim_unusable")
SHARED = {"accessModes": ["ReadWriteMany"]}
PROVISIONER_PODS = [build_pod(name, node="a") for name in ("local-path-provisioner-1", "ebs-csi-controller-1")]


def evaluate_claim(provisioner, claim_spec, *objects):
    storage_class = build_storage_class("standard", provisioner, default=True)
    return run_node_fit(build_node("a"), storage_class, *objects, manifests=[build_claim("data", **claim_spec)])


@pytest.mark.parametrize(
    ("provisioner", "claim_spec", "volumes", "expected"),
    [
        (LOCAL_PATH, {}, [], FITS),
        (LOCAL_PATH, SHARED, [], UNUSABLE),
        (LOCAL_PATH, {"volumeMode": "Block"}, [], UNUSABLE),
        (LOCAL_PATH, {"selector": {"matchLabels": {"a": "b"}}}, [], UNUSABLE),
        (LOCAL_PATH, SHARED, [build_volume("static", storageClassName="standard", **SHARED)], FITS),
        (LOCAL_PATH, SHARED, [build_volume("pvc-1", storageClassName="standard", phase="Released", **SHARED)], FITS),
        (EBS, SHARED, [], UNUSABLE),
        (EBS, {**SHARED, "volumeMode": "Block"}, [], FITS),
        ("nfs.csi.k8s.io", SHARED, [], FITS),
    ],
)
def test_a_claim_that_its_provisioner_refuses(provisioner, claim_spec, volumes, expected):
    assert get_status_and_reason(evaluate_claim(provisioner, claim_spec, *volumes, *PROVISIONER_PODS)) == expected


def test_a_provisioner_that_is_absent_warns_and_one_that_is_down_fails():
    assert get_status_and_reason(evaluate_claim(EBS, {})) == ("warn", "provisioner_missing")
    assert (
        get_status_and_reason(evaluate_claim(EBS, {}, build_pod("ebs-csi-controller-1", phase="Pending"))) == UNUSABLE
    )


def build_gpu_node(name="a", handlers=None, **labels):
    node = build_node(name, extra={GPU: 4}, labels=labels)
    if handlers:
        node["status"]["runtimeHandlers"] = [{"name": handler} for handler in handlers]
    return node


@pytest.mark.parametrize(
    ("labels", "runtime_class", "expected"),
    [
        ({}, None, ("warn", "runtime_class_unused")),
        ({}, "nvidia", ("pass", "exposed")),
        ({"nvidia.com/gpu.deploy.container-toolkit": "true"}, None, ("pass", "exposed")),
    ],
)
def test_the_device_plugin_needs_a_runtime_class(labels, runtime_class, expected):
    plugin = build_pod("nvidia-device-plugin-x", node="a", runtimeClassName="nvidia")
    job = build_pod_spec(1, extra={GPU: 1}, runtimeClassName=runtime_class)
    finding = run_checks_on_objects(build_gpu_node(**labels), build_runtime_class("nvidia"), plugin, pod=job)[
        "gpu_exposure"
    ]
    assert get_status_and_reason(finding) == expected
    assert ("RuntimeClass nvidia" in finding["summary"]) == (expected[0] == "warn")


@pytest.mark.parametrize(
    ("handlers", "status"),
    [([["runc"]], "fail"), ([["runc"], ["runc", "nvidia"]], "warn"), ([["nvidia"]], "pass"), ([None], "pass")],
)
def test_a_runtime_class_without_its_handler(handlers, status):
    objects = [
        build_runtime_class("nvidia"),
        *(build_gpu_node(f"n{index}", names) for index, names in enumerate(handlers)),
    ]
    findings = run_checks_on_objects(*objects, pod=build_pod_spec(1, extra={GPU: 1}, runtimeClassName="nvidia"))
    chart_finding = run_node_fit(*objects, manifests=[build_deployment("web", runtimeClassName="nvidia")])
    for finding in (findings["gpu_exposure"], findings["node_fit"], chart_finding):
        assert (finding["status"], finding["reason"] == "runtime_handler_missing") == (status, status != "pass")


@pytest.mark.parametrize(
    ("strategy", "count", "fallback", "expected"),
    [
        ("mps", 2, False, ("fail", "shared_by_mps")),
        ("mps", 2, True, ("warn", "shared_by_mps")),
        ("mps", 1, False, ("pass", "exposed")),
        ("time-slicing", 2, False, ("pass", "exposed")),
    ],
)
def test_mps_gives_a_pod_one_share(strategy, count, fallback, expected):
    node = build_gpu_node(**{"nvidia.com/gpu.sharing-strategy": strategy})
    findings = run_checks_on_objects(node, gpu_requests=f"{GPU}={count}", gpu_fallback=fallback)
    assert get_status_and_reason(findings["gpu_exposure"]) == expected


def test_a_multi_node_client_without_any_gpu_is_blocked():
    client = build_client(env={"TRACEBLOC_SINGLE_NODE": "false", "TRACEBLOC_GPU_LIMITS": f"{GPU}=1"})
    assert evaluate_objects(build_node("a"), client)["verdict"] == "blocked"


@pytest.mark.parametrize(
    ("name", "spec", "reason"),
    [
        ("web", {"ports": [{"port": 80}]}, "load_balancer_port_taken"),
        ("web", {"ports": [{"port": 8080}, {"port": 80, "protocol": "UDP"}]}, "fits"),
        ("web", {"ports": [{"port": 80}], "loadBalancerClass": "example.com/lb"}, "fits"),
        ("traefik", {"ports": [{"port": 80}]}, "fits"),
    ],
)
def test_a_load_balancer_port_that_servicelb_holds(name, spec, reason):
    labels = {"svccontroller.k3s.cattle.io/svcname": "traefik", "svccontroller.k3s.cattle.io/svcnamespace": "default"}
    holder = build_pod(
        "svclb-traefik-1", node="a", labels=labels, containers=[build_container(ports=build_host_ports(80))]
    )
    service = build_resource("v1", "Service", name, spec={"type": "LoadBalancer", **spec})
    assert (
        run_node_fit(build_node("a"), holder, manifests=[service], recorded={"apis/v1": ["Service"]})["reason"]
        == reason
    )


def test_disk_pressure_is_not_to_be_tolerated():
    node = build_node("a", extra={GPU: 1}, taints=[build_taint("node.kubernetes.io/disk-pressure")])
    findings = run_checks_on_objects(node, pod=build_pod_spec(1, extra={GPU: 1}))
    for name in ("node_fit", "gpu_exposure"):
        assert findings[name]["remedy"].startswith("Free disk space on a.")


def test_a_jetson_without_the_device_plugin():
    node = build_node("a", arch="arm64")
    node["status"]["nodeInfo"]["kernelVersion"] = "5.15.148-tegra"
    findings = run_checks_on_objects(node, pod=build_pod_spec(1, extra={GPU: 1}))
    assert findings["gpu_exposure"]["reason"] == "plugin_missing"
    assert findings["node_fit"]["remedy"].startswith(f"Install or repair the device plugin that advertises {GPU} on a")
