"""Whether a site offers the job's GPUs, and the diagnosis where it does not."""

import pytest

from tests.support.evaluation import build_read_error, evaluate_objects, get_status_and_reason, run_checks_on_objects
from tests.support.objects import build_client, build_node, build_pod, build_pod_spec, build_resource, build_taint

GPU, AMD, INTEL = "nvidia.com/gpu", "amd.com/gpu", "gpu.intel.com/i915"
NFD = "feature.node.kubernetes.io"
TAINTS = [build_taint("line", value="packing")]


def build_gpu_node(extra=None, name="cam-1", **fields):
    return build_node(name, extra=extra, **fields)


def build_resource_slice(driver="gpu.nvidia.com", count=1, generation=1):
    spec = {"driver": driver, "nodeName": "cam-1", "pool": {"name": "cam-1", "generation": generation}}
    spec["devices"] = [{"name": f"gpu-{number}"} for number in range(count)]
    return build_resource("resource.k8s.io/v1", "ResourceSlice", f"slice-{generation}", spec=spec)


def run_gpu_exposure(*objects, requested=f"{GPU}=1", **variables):
    return run_checks_on_objects(*objects, gpu_requests=requested, **variables)["gpu_exposure"]


@pytest.mark.parametrize(
    ("fallback", "status", "verdict"), [(False, "fail", "blocked"), (True, "warn", "ready")], ids=["hard", "soft"]
)
@pytest.mark.parametrize(
    ("objects", "count", "reason", "words"),
    [
        pytest.param([build_gpu_node({GPU: 1})], 2, "too_few", "cam-1, has 1 nvidia.com/gpu", id="one-short"),
        pytest.param(
            [build_gpu_node({GPU: 1}), build_gpu_node({GPU: 1}, "cam-2")],
            2,
            "too_few",
            "one node",
            id="nodes-do-not-pool",
        ),
        pytest.param([build_gpu_node({GPU: 0}, capacity={GPU: 1})], 1, "unhealthy", "only 0", id="unhealthy"),
        pytest.param(
            [build_gpu_node({GPU: 1}, capacity={GPU: 2})], 2, "unhealthy", "only 1", id="one-of-two-unhealthy"
        ),
        pytest.param(
            [build_gpu_node({GPU: 1}, "b", unschedulable=True), build_gpu_node()],
            1,
            "unavailable",
            "cordoned",
            id="cordoned",
        ),
        pytest.param(
            [build_gpu_node({GPU: 1}, "b", ready=False), build_gpu_node()],
            1,
            "unavailable",
            "not Ready",
            id="not-ready",
        ),
        pytest.param(
            [build_gpu_node({GPU: 1}, "b", taints=TAINTS), build_gpu_node()],
            1,
            "unavailable",
            "line=packing",
            id="tainted",
        ),
        pytest.param([build_gpu_node(labels={f"{GPU}.present": "true"})], 1, "plugin_missing", "cam-1", id="labelled"),
        pytest.param([build_gpu_node({GPU: 0})], 1, "plugin_missing", "cam-1", id="plugin-stopped"),
        pytest.param([build_gpu_node({AMD: 1})], 1, "other_resource", AMD, id="another-vendor"),
        pytest.param(
            [build_gpu_node({GPU: 0, "nvidia.com/mig-1g.5gb": 7})], 1, "other_resource", "mig-1g.5gb", id="mig"
        ),
        pytest.param(
            [build_gpu_node({f"{GPU}.shared": 4})], 1, "other_resource", "gpu.shared", id="renamed-time-slices"
        ),
        pytest.param([build_gpu_node(), build_resource_slice()], 1, "dynamic_only", "gpu.nvidia.com", id="dynamic"),
        pytest.param([build_gpu_node()], 1, "absent", "no node shows", id="absent"),
    ],
)
def test_a_missing_gpu(objects, count, reason, words, fallback, status, verdict):
    result = evaluate_objects(*objects, gpu_requests=f"{GPU}={count}", gpu_fallback=fallback)
    finding = result["checks"]["gpu_exposure"]
    assert (get_status_and_reason(finding), result["verdict"]) == ((status, reason), verdict)
    assert words in finding["summary"]
    assert finding["remedy"]


@pytest.mark.parametrize(
    ("objects", "requested", "reason"),
    [
        pytest.param([build_gpu_node()], "", "not_requested", id="none"),
        pytest.param([build_gpu_node()], f"{GPU}=0", "not_requested", id="zero"),
        pytest.param([build_gpu_node({GPU: 2})], f"{GPU}=2", "exposed", id="exact-count"),
        pytest.param([build_gpu_node({AMD: 1})], f"{AMD}=1", "exposed", id="amd"),
        pytest.param([build_gpu_node({INTEL: 1})], f"{INTEL}=1", "exposed", id="intel"),
        pytest.param(
            [build_gpu_node({GPU: 1}), build_pod("p", node="cam-1", extra={GPU: 1})],
            f"{GPU}=1",
            "exposed",
            id="all-in-use",
        ),
        pytest.param(
            [build_gpu_node({GPU: 1}, "b", ready=False), build_gpu_node({GPU: 1})],
            f"{GPU}=1",
            "exposed",
            id="one-good-node",
        ),
    ],
)
def test_an_exposed_or_unrequested_gpu(objects, requested, reason):
    assert get_status_and_reason(run_gpu_exposure(*objects, requested=requested, gpu_fallback=False)) == (
        "pass",
        reason,
    )


@pytest.mark.parametrize(
    ("objects", "requested", "reason"),
    [
        pytest.param(
            [build_gpu_node(labels={f"{NFD}/pci-10de.present": "true"})], GPU, "plugin_missing", id="operator-label"
        ),
        pytest.param(
            [build_gpu_node(labels={f"{NFD}/pci-0302_10de.present": "true"})], GPU, "plugin_missing", id="stock-label"
        ),
        pytest.param(
            [build_gpu_node(labels={"cloud.google.com/gke-accelerator": "nvidia-l4"})], GPU, "plugin_missing", id="gke"
        ),
        pytest.param([build_gpu_node(labels={f"{GPU}.present": "false"})], GPU, "absent", id="label-says-no"),
        pytest.param(
            [build_gpu_node(labels={f"{NFD}/pci-0300_1002.present": "true"})], GPU, "absent", id="other-hardware"
        ),
        pytest.param(
            [build_gpu_node(labels={f"{NFD}/pci-0200_8086.present": "true"})], INTEL, "absent", id="network-card"
        ),
        pytest.param([build_gpu_node({f"{INTEL}_monitoring": 1})], GPU, "absent", id="monitoring-is-no-gpu"),
        pytest.param(
            [build_gpu_node({INTEL: 1}, labels={f"{GPU}.count": "1"})], GPU, "plugin_missing", id="beside-built-in"
        ),
        pytest.param(
            [build_gpu_node(labels={f"{GPU}.count": "1"}), build_resource_slice("gpu.intel.com")],
            GPU,
            "plugin_missing",
            id="other-driver",
        ),
        pytest.param(
            [build_gpu_node(labels={f"{GPU}.count": "1"}), build_resource_slice()], GPU, "dynamic_only", id="own-driver"
        ),
        pytest.param([build_gpu_node(), build_resource_slice("dra.net")], GPU, "absent", id="driver-of-no-gpu"),
        pytest.param(
            [build_gpu_node(), build_resource_slice(), build_resource_slice(count=0, generation=2)],
            GPU,
            "absent",
            id="outdated-slice",
        ),
    ],
)
def test_hardware_detection(objects, requested, reason):
    assert run_gpu_exposure(*objects, requested=f"{requested}=1")["reason"] == reason


@pytest.mark.parametrize(
    ("name", "pci", "plugin", "command"),
    [
        pytest.param(GPU, "10de", "NVIDIA driver", "nvidia-smi", id="nvidia"),
        pytest.param(AMD, "1002", "AMD's device plugin", "amd-smi", id="amd"),
        pytest.param(INTEL, "8086", "Intel's GPU device plugin", "/dev/dri", id="intel"),
    ],
)
def test_each_vendor_has_its_own_remedies(name, pci, plugin, command):
    labelled = run_gpu_exposure(build_gpu_node(labels={f"{NFD}/pci-0300_{pci}.present": "true"}), requested=f"{name}=1")
    assert labelled["reason"] == "plugin_missing"
    assert plugin in labelled["remedy"]
    assert command in run_gpu_exposure(build_gpu_node({name: 0}, capacity={name: 1}), requested=f"{name}=1")["remedy"]


@pytest.mark.parametrize(("name", "undo"), [("nvidia.com/mig-1g.5gb", "MIG off"), (f"{GPU}.shared", "renameByDefault")])
def test_another_name_can_be_requested_or_disabled(name, undo):
    remedy = run_gpu_exposure(build_gpu_node({name: 4}))["remedy"]
    assert f"{name}=1" in remedy
    assert undo in remedy


def test_time_slices_under_the_standard_name_are_reported():
    assert (
        "time slices"
        in run_gpu_exposure(build_gpu_node({GPU: 4}, labels={f"{GPU}.sharing-strategy": "time-slicing"}))["summary"]
    )


def test_several_kinds_give_one_result_in_any_order():
    nodes = build_gpu_node({GPU: 1}), build_gpu_node({AMD: 1}, "cam-2")
    first, second = (run_gpu_exposure(*nodes, requested=item) for item in (f"{GPU}=1,{AMD}=1", f"{AMD}=1,{GPU}=1"))
    assert first == second
    assert first["reason"] == "too_few"


@pytest.mark.parametrize(
    ("env", "variables", "expected"),
    [
        pytest.param({}, {}, ("pass", "not_requested"), id="no-setting"),
        pytest.param({"GPU_REQUESTS": f"{GPU}=1"}, {}, ("warn", "absent"), id="client-requests"),
        pytest.param({"GPU_REQUESTS": f"{GPU}=1", "SINGLE_NODE": "false"}, {}, ("fail", "absent"), id="no-fallback"),
        pytest.param(
            {"GPU_REQUESTS": f"{GPU}=1", "SINGLE_NODE": "false"},
            {"gpu_fallback": True},
            ("warn", "absent"),
            id="operator-allows-fallback",
        ),
        pytest.param({"GPU_REQUESTS": f"{GPU}=1"}, {"gpu_requests": ""}, ("pass", "not_requested"), id="turned-off"),
        pytest.param({}, {"requests": f"cpu=1,memory=1Gi,{GPU}=1"}, ("warn", "absent"), id="among-the-requests"),
        pytest.param(
            {}, {"pod": build_pod_spec(extra={GPU: 1}), "gpu_fallback": True}, ("fail", "absent"), id="pod-is-hard"
        ),
        pytest.param({"GPU_REQUESTS": "one"}, {}, ("unknown", "bad_client_setting"), id="unreadable-setting"),
    ],
)
def test_gpu_requirement_sources(env, variables, expected):
    assert (
        get_status_and_reason(
            run_checks_on_objects(build_gpu_node(), build_client(env=env), **variables)["gpu_exposure"]
        )
        == expected
    )


def test_a_toleration_opens_a_tainted_node():
    job = build_pod_spec(extra={GPU: 1}, tolerations=[{"key": "line", "operator": "Exists"}])
    assert get_status_and_reason(
        run_checks_on_objects(build_gpu_node({GPU: 1}, taints=TAINTS), pod=job)["gpu_exposure"]
    ) == (
        "pass",
        "exposed",
    )


@pytest.mark.parametrize(
    ("classes", "expected"),
    [
        pytest.param([], ("fail", "runtime_class_missing"), id="missing"),
        pytest.param([build_resource("node.k8s.io/v1", "RuntimeClass", "nvidia")], ("pass", "exposed"), id="present"),
    ],
)
def test_the_runtime_class(classes, expected):
    installed = build_client(env={"RUNTIME_CLASS_NAME": "nvidia"})
    assert (
        get_status_and_reason(run_gpu_exposure(build_gpu_node({GPU: 1}), installed, *classes, gpu_fallback=False))
        == expected
    )


def test_the_old_release_holds_the_gpu():
    env = {"RESOURCE_REQUESTS": "cpu=1,memory=2Gi", "GPU_REQUESTS": f"{GPU}=1", "SINGLE_NODE": "false"}
    holder = build_pod("old", node="cam-1", namespace="tracebloc", labels={"app": "manager"}, extra={GPU: 1})
    result = evaluate_objects(build_gpu_node({GPU: 1}), build_client(env=env), holder)
    assert get_status_and_reason(result["checks"]["gpu_exposure"]) == ("pass", "exposed")
    assert (get_status_and_reason(result["checks"]["node_fit"]), result["verdict"]) == (("warn", "busy"), "ready")
    assert f"0 {GPU}" in result["checks"]["node_fit"]["summary"]


def test_unreadable_nodes_are_not_an_absent_gpu():
    assert get_status_and_reason(run_gpu_exposure(recorded=build_read_error("nodes"))) == ("unknown", "forbidden")


@pytest.mark.parametrize(("extra", "reason"), [({}, "forbidden"), ({GPU: 1}, "exposed")], ids=["needed", "not-needed"])
def test_denied_resource_slices_matter_only_where_they_could_change_the_diagnosis(extra, reason):
    finding = run_gpu_exposure(build_gpu_node(extra), recorded=build_read_error("resourceslices"))
    assert finding["reason"] == reason
