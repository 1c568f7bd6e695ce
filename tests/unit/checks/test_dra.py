"""GPUs that DRA serves, in node fit, the envelope and GPU exposure."""

import pytest

from plugins.module_utils._kubernetes.device_selectors import matches_device
from tests.support.devices import DRIVER, GPU, build_device, build_device_claim, build_device_class, build_device_slice
from tests.support.evaluation import build_read_error, evaluate_objects, get_status_and_reason
from tests.support.objects import build_node, build_pod
from tests.support.scheduling import build_priority_class

SLICE = build_device_slice("gpu", build_device("gpu-0"))


def evaluate_gpu_job(*objects, recorded=None, **variables):
    variables = {"requests": "cpu=1,memory=2Gi", "gpu_requests": f"{GPU}=1", "gpu_fallback": False, **variables}
    nodes = build_node("gpu", cpu="4"), build_node("large", cpu="32")
    return evaluate_objects(*nodes, *objects, recorded={"version": 36, **(recorded or {})}, **variables)


def test_served_gpu_is_exposed_and_anchors_the_envelope():
    result = evaluate_gpu_job(build_device_class(), SLICE, requests=None)
    assert result["verdict"] == "ready"
    assert result["checks"]["gpu_exposure"]["measured"]["nodes"] == {"gpu": {GPU: {"capacity": 1, "allocatable": 1}}}
    assert result["checks"]["envelope"]["size"].startswith("cpu=3,")


@pytest.mark.parametrize(
    ("pod_fields", "expected"),
    [({"restartPolicy": "Never"}, ("warn", "busy")), ({}, ("fail", "too_small"))],
    ids=["job", "standing"],
)
def test_claim_holds_its_device_as_long_as_its_pod_runs(pod_fields, expected):
    holder = build_pod("holder", node="gpu", **pod_fields), build_device_claim("held", "gpu", "gpu-0", pod="holder")
    # The job has a higher priority, but preemption does not release a device.
    default_class = build_priority_class("high", 1000, globalDefault=True)
    checks = evaluate_gpu_job(build_device_class(), SLICE, default_class, *holder)["checks"]
    assert (get_status_and_reason(checks["node_fit"]), checks["gpu_exposure"]["status"]) == (expected, "pass")


def test_allocated_partition_blocks_the_whole_gpu():
    counters = {"consumesCounters": [{"counterSet": "gpu-0"}]}
    devices = build_device_slice("gpu", build_device("gpu-0", **counters), build_device("mig-0", "mig", **counters))
    assert evaluate_gpu_job(build_device_class(), devices)["verdict"] == "ready"
    assert (
        evaluate_gpu_job(build_device_class(), devices, build_device_claim("a", "gpu", "mig-0"))["verdict"] == "blocked"
    )


def test_incomplete_pool_has_no_devices():
    devices = build_device_slice("gpu", build_device("gpu-0"), slice_count=2)
    assert evaluate_gpu_job(build_device_class(), devices)["verdict"] == "blocked"


def test_newest_class_serves_the_resource():
    newer_class = build_device_class("mig", "device.driver == 'other'")
    newer_class["metadata"]["creationTimestamp"] = "2027-01-01T00:00:00Z"
    assert evaluate_gpu_job(build_device_class(), newer_class, SLICE)["verdict"] == "blocked"


@pytest.mark.parametrize(("minor", "expected_verdict"), [(35, "blocked"), (36, "ready")])
def test_class_has_an_implicit_resource_name(minor, expected_verdict):
    variables = {"gpu_requests": "", "requests": f"cpu=1,deviceclass.resource.kubernetes.io/{DRIVER}=1"}
    result = evaluate_gpu_job(build_device_class(resource=None), SLICE, recorded={"version": minor}, **variables)
    assert result["verdict"] == expected_verdict


@pytest.mark.parametrize(
    ("device_class", "recorded", "expected_reason"),
    [
        (build_device_class(selector="device.capacity['a'].memory.isGreaterThan(x)"), {}, "devices_not_modelled"),
        (build_device_class(), build_read_error("deviceclasses"), "forbidden"),
        (build_device_class(), build_read_error("resourceclaims"), "forbidden"),
    ],
)
def test_uncounted_devices_are_unknown(device_class, recorded, expected_reason):
    result = evaluate_gpu_job(device_class, SLICE, recorded=recorded)
    assert result["verdict"] == "unverified"
    assert get_status_and_reason(result["checks"]["node_fit"]) == ("unknown", expected_reason)


def test_denied_classes_do_not_matter_beside_a_device_plugin():
    result = evaluate_gpu_job(build_node("plugin", extra={GPU: 1}), SLICE, recorded=build_read_error("deviceclasses"))
    assert result["verdict"] == "ready"


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ('device.driver == "a" && device.attributes["a"]["index"] != 1', True),
        ("device.attributes['b'].healthy == true", False),
        ("device.driver == 'b' && device.attributes['b'].size() > 0", False),
        ("device.driver == 'a' && device.attributes['a'].absent == 1", None),
        ("device.driver == 'b' && true || true", None),
    ],
)
def test_selector(expression, expected):
    assert matches_device([expression], "a", {"index": 0, "b/healthy": False}) is expected
