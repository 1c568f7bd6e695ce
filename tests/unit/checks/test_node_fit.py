"""Node fit's verdicts on one job."""

import pytest

from tests.support.evaluation import build_read_error, get_status_and_reason
from tests.support.objects import build_client, build_node, build_pod, build_quota, build_resource, build_taint
from tests.support.scheduling import GPU, JOB, build_priority_class, build_runtime_class, run_node_fit

param = pytest.param
PASS, BUSY, TOO_SMALL, CLOSED = ("pass", "fits"), ("warn", "busy"), ("fail", "too_small"), ("fail", "no_open_node")
SIZE = "cpu=2,memory=8Gi"
POOL = {"name": "big", "allocatable": "cpu=16,memory=64Gi"}


def get_fit_result(finding):
    return get_status_and_reason(finding), finding["fits"], finding["fits_now"], finding["slots"]


def build_node_with_pod(cpu, **fields):
    return [build_node("a", 4), build_pod("other", cpu, node="a", **fields)]


@pytest.mark.parametrize(
    ("objects", "expected"),
    [
        param([build_node("a", 2, "8Gi")], (PASS, True, True, 1), id="exact-fit"),
        param([build_node("a", "1999m", "8Gi")], (TOO_SMALL, False, False, 0), id="one-millicore-short"),
        param([build_node("a", 2, 8 * 2**30 - 1)], (TOO_SMALL, False, False, 0), id="one-byte-short"),
        param(
            [build_node("a", 8, "4Gi"), build_node("b", 1, "32Gi")],
            (TOO_SMALL, False, False, 0),
            id="nodes-do-not-pool",
        ),
        param([build_node("a", 7, "32Gi"), build_node("b", 8, "17Gi")], (PASS, True, True, 5), id="slots-add-up"),
        param([build_node("a", pods=3)], (PASS, True, True, 3), id="pod-count-bounds-slots"),
        param([], (("fail", "no_nodes"), False, False, 0), id="no-nodes"),
        param([build_node("a", unschedulable=True)], (CLOSED, False, False, 0), id="cordoned"),
        param([build_node("a", unschedulable=False)], (PASS, True, True, 4), id="explicit-false-is-no-cordon"),
        param(
            [build_node("a", unschedulable=True), build_node("b", 2)], (PASS, True, True, 1), id="cordoned-has-no-slots"
        ),
        param([build_node("a", ready=False)], (CLOSED, False, True, 0), id="scheduler-ignores-not-ready"),
        param(build_node_with_pod(2), (PASS, True, True, 1), id="just-beside-a-standing-pod"),
        param(build_node_with_pod("2001m"), (TOO_SMALL, False, False, 0), id="standing-pod-in-the-way"),
        param(build_node_with_pod(3, owner=JOB), (BUSY, True, False, 0), id="job-ends"),
        param(build_node_with_pod(3, restartPolicy="Never"), (BUSY, True, False, 0), id="never-restarts"),
        param(build_node_with_pod(3, restartPolicy="OnFailure"), (BUSY, True, False, 0), id="restarts-on-failure"),
        param(build_node_with_pod(3, terminating=True), (BUSY, True, False, 0), id="terminating"),
        param(build_node_with_pod(3, priority=-1), (BUSY, True, False, 0), id="can-be-preempted"),
        param(build_node_with_pod(3, phase="Pending"), (TOO_SMALL, False, False, 0), id="bound-but-not-started"),
        param(build_node_with_pod(3, phase="Succeeded"), (PASS, True, True, 2), id="succeeded"),
        param(build_node_with_pod(3, phase="Failed"), (PASS, True, True, 2), id="failed"),
        param([build_node("a", 4), build_pod("waiting", 3)], (PASS, True, True, 2), id="unbound-pod-holds-nothing"),
        param(
            [build_node("a", 4), build_pod("stray", 3, node="gone")], (PASS, True, True, 2), id="pod-of-a-deleted-node"
        ),
    ],
)
def test_verdict(objects, expected):
    finding = run_node_fit(*objects, requests=SIZE)
    assert get_fit_result(finding) == expected
    assert bool(finding["remedy"]) == (finding["status"] != "pass")


def test_a_toleration_opens_a_cordoned_node_but_does_not_pass():
    job = build_pod("job", 1, tolerations=[{"operator": "Exists"}])
    assert get_fit_result(run_node_fit(build_node("a", unschedulable=True), pod=job)) == (CLOSED, False, True, 0)


@pytest.mark.parametrize(("policy", "expected"), [("PreemptLowerPriority", BUSY), ("Never", TOO_SMALL)])
def test_only_a_job_that_may_preempt_ignores_lower_priority_pods(policy, expected):
    urgent = build_priority_class("urgent", 10, preemptionPolicy=policy)
    assert (
        get_status_and_reason(
            run_node_fit(*build_node_with_pod(3), urgent, pod=build_pod("job", 2, priorityClassName="urgent"))
        )
        == expected
    )


@pytest.mark.parametrize(
    ("installed", "variables", "source", "size"),
    [
        param("cpu=3,memory=3Gi", {"pod": build_pod("job", 1), "requests": SIZE}, "pod", "cpu=1", id="pod-first"),
        param("cpu=3,memory=3Gi", {"requests": SIZE}, "requests", SIZE, id="then-requests"),
        param("cpu=3,memory=3Gi", {}, "client", "cpu=3,memory=3Gi", id="then-the-client"),
        param(None, {}, "envelope", "cpu=7,memory=29Gi", id="then-the-envelope"),
    ],
)
def test_job_size_sources(installed, variables, source, size):
    clients = [build_client(env={"RESOURCE_REQUESTS": installed})] if installed else []
    measured = run_node_fit(build_node("a"), *clients, **variables)["measured"]
    assert (measured["job_from"], measured["job"]) == (source, size)


@pytest.mark.parametrize("env", [param({}, id="missing"), param({"RESOURCE_REQUESTS": "lots"}, id="unreadable")])
@pytest.mark.parametrize(("memory", "status"), [("8Gi", "warn"), ("7Gi", "unknown")])
def test_the_charts_default_is_only_assumed(env, memory, status):
    finding = run_node_fit(build_node("a", 2, memory), build_client(env=env))
    assert get_status_and_reason(finding) == (status, "size_assumed")
    assert finding["measured"]["job"] == SIZE


@pytest.mark.parametrize("key", ["nodes", "pods", "deployments"])
def test_a_read_error_gives_unknown(key):
    finding = run_node_fit(build_node("a"), requests=SIZE, recorded=build_read_error(key))
    assert get_fit_result(finding) == (("unknown", "forbidden"), None, None, None)


@pytest.mark.parametrize(("kind", "status"), [("forbidden", "unknown"), ("timeout", "unknown")])
@pytest.mark.parametrize("key", ["limitranges/default", "resourcequotas/default"])
def test_unreadable_admission_rules_do_not_pass(key, kind, status):
    assert get_status_and_reason(
        run_node_fit(build_node("a"), requests=SIZE, recorded=build_read_error(key, kind))
    ) == (status, kind)


def test_several_clients_give_unknown():
    assert get_status_and_reason(run_node_fit(build_node("a"), build_client("one"), build_client("two"))) == (
        "unknown",
        "several_clients",
    )


@pytest.mark.parametrize(
    "spec",
    [{"schedulerName": "volcano"}, {"schedulingGates": [{"name": "wait"}]}, {"resourceClaims": [{"name": "gpu"}]}],
    ids=lambda spec: next(iter(spec)),
)
def test_unmodelled_features_give_null_fields(spec):
    assert get_fit_result(run_node_fit(build_node("a"), pod=build_pod("job", 1, **spec))) == (
        ("warn", "not_modelled"),
        True,
        None,
        None,
    )


def test_memory_without_a_unit_warns():
    finding = run_node_fit(build_node("a"), pod=build_pod("job", 1, "512m"))
    assert get_status_and_reason(finding) == ("warn", "likely_slip")
    assert "Did you mean 512Mi?" in finding["summary"]


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        param({"node_pools": [POOL]}, ("warn", "scale_up"), id="pool-holds-it"),
        param({"node_pools": [{**POOL, "allocatable": "cpu=1,memory=64Gi"}]}, TOO_SMALL, id="pool-too-small"),
        param({"recorded": {"autoscaler": ["workers"]}}, ("unknown", "autoscaler_unknown"), id="unknown-shapes"),
    ],
)
def test_a_site_that_can_grow(variables, expected):
    assert get_fit_result(run_node_fit(build_node("a", 1), requests=SIZE, **variables)) == (expected, False, False, 0)


@pytest.mark.parametrize(
    ("residents", "used", "expected"),
    [
        param([], "0", (PASS, True, True, 2), id="quota-bounds-slots"),
        param(
            [build_pod("p", 4, node="a", owner=JOB)], "4", (("warn", "quota_full"), True, False, 0), id="a-job-holds-it"
        ),
        param([build_pod("p", 4, node="a")], "4", (("fail", "quota_exceeded"), False, False, 0), id="held-permanently"),
    ],
)
def test_quota(residents, used, expected):
    assert (
        get_fit_result(
            run_node_fit(build_node("a"), *residents, build_quota({"cpu": "5"}, {"cpu": used}), requests=SIZE)
        )
        == expected
    )


@pytest.mark.parametrize(
    ("nodes", "fallback", "expected"),
    [
        param([build_node("a", extra={GPU: 1})], False, (PASS, True, True, 1), id="present"),
        param([build_node("a")], True, (("warn", "gpu_fallback"), False, False, 0), id="soft"),
        param([build_node("a")], False, (TOO_SMALL, False, False, 0), id="hard"),
        param([build_node("a", 1)], True, (TOO_SMALL, False, False, 0), id="more-than-the-gpu-is-missing"),
        param(
            [build_node("a"), build_node("b", 1, extra={GPU: 1})],
            False,
            (TOO_SMALL, False, False, 0),
            id="gpu-elsewhere",
        ),
    ],
)
def test_gpu(nodes, fallback, expected):
    assert (
        get_fit_result(run_node_fit(*nodes, requests=SIZE, gpu_requests=f"{GPU}=1", gpu_fallback=fallback)) == expected
    )


@pytest.mark.parametrize(("single_node", "expected"), [("true", ("warn", "gpu_fallback")), ("false", TOO_SMALL)])
def test_the_client_says_whether_the_gpu_is_optional(single_node, expected):
    env = {"RESOURCE_REQUESTS": SIZE, "GPU_REQUESTS": f"{GPU}=1", "SINGLE_NODE": single_node}
    assert get_status_and_reason(run_node_fit(build_node("a"), build_client(env=env))) == expected


def test_the_gpus_of_a_pod_are_required():
    assert (
        get_status_and_reason(run_node_fit(build_node("a"), pod=build_pod("job", 1, extra={GPU: 1}), gpu_fallback=True))
        == TOO_SMALL
    )


def test_the_clients_runtime_class_goes_with_its_gpus():
    env = {"RESOURCE_REQUESTS": SIZE, "GPU_REQUESTS": f"{GPU}=1", "RUNTIME_CLASS_NAME": "nvidia"}
    site = [build_node("a", extra={GPU: 1}), build_client(env=env)]
    assert get_status_and_reason(run_node_fit(*site, build_runtime_class("nvidia"))) == PASS
    without = run_node_fit(*site)
    assert get_status_and_reason(without) == ("warn", "gpu_fallback")
    assert "RuntimeClass nvidia does not exist" in without["measured"]["with_gpus"]


def test_several_kinds_of_gpu_are_all_needed_in_any_order():
    nodes = [build_node("a", extra={GPU: 1}), build_node("b", extra={"amd.com/gpu": 1})]
    first, second = (
        run_node_fit(*order, requests=SIZE, gpu_requests=gpus, gpu_fallback=False)
        for order, gpus in ((nodes, f"{GPU}=1,amd.com/gpu=1"), (nodes[::-1], f"amd.com/gpu=1,{GPU}=1"))
    )
    assert get_status_and_reason(first) == TOO_SMALL
    assert first == second


def test_refusals_are_grouped_with_the_nearest_node_and_the_largest_job():
    finding = run_node_fit(
        build_node("closed", 1, unschedulable=True),
        *(build_node(name, taints=[build_taint("line", value="packing")]) for name in ("t1", "t2")),
        build_node("far", 1, "2Gi"),
        build_node("near", 4, "7Gi"),
        requests=SIZE,
    )
    assert finding["summary"] == (
        "No node can hold the job (2 CPU / 8Gi memory): the nearest of 2 nodes, near, has 7Gi memory free; "
        "2 nodes are tainted line=packing:NoSchedule; closed is cordoned."
    )
    assert finding["remedy"] == "Free 1Gi memory on near, add a larger node, or ask for less."
    assert finding["measured"]["nearest"] == {"node": "near", "shortfall": {"memory": "1Gi"}}
    assert finding["measured"]["largest_job"] == "cpu=4,memory=7Gi"
    assert {name: short for item in finding["measured"]["refusals"] for name, short in item["nodes"].items()} == {
        "far": {"cpu": "1", "memory": "6Gi"},
        "near": {"memory": "1Gi"},
        **{name: {} for name in ("t1", "t2", "closed")},
    }


def test_a_namespace_that_does_not_exist_yet_is_not_an_error():
    assert (
        get_status_and_reason(
            run_node_fit(build_node("a"), build_resource("v1", "Namespace", "default"), namespace="new")
        )
        == PASS
    )


@pytest.mark.parametrize(
    ("cordoned_cpu", "expected", "remedy"),
    [
        param(16, CLOSED, "kubectl uncordon shut", id="it-has-capacity"),
        param(6, TOO_SMALL, "Free 4 CPU on open", id="it-has-not"),
    ],
)
def test_the_remedy_is_to_uncordon_only_a_node_that_would_hold_the_job(cordoned_cpu, expected, remedy):
    finding = run_node_fit(
        build_node("open", 4), build_node("shut", cordoned_cpu, unschedulable=True), requests="cpu=8"
    )
    assert get_status_and_reason(finding) == expected
    assert remedy in finding["remedy"]
