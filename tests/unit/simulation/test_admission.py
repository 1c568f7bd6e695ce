"""What the API server does to a pod before the scheduler sees it."""

import pytest

from tests.support.evaluation import get_status_and_reason
from tests.support.objects import (
    build_container,
    build_limit_range,
    build_node,
    build_pod,
    build_quota,
    build_service_account,
    build_taint,
)
from tests.support.scheduling import (
    GPU,
    build_affinity_term,
    build_pod_anti_affinity,
    build_priority_class,
    build_runtime_class,
    run_node_fit,
)

param = pytest.param
NODE = build_node("a", extra={GPU: 4})
SANDBOX = build_runtime_class("sandbox", overhead={"podFixed": {"cpu": "250m"}})
PINNED = build_runtime_class("pinned", scheduling={"nodeSelector": {"pool": "x"}, "tolerations": [{"key": "x"}]})
DEFAULTS = build_limit_range({"default": {"cpu": "2"}, "defaultRequest": {"cpu": "500m"}})
URGENT = build_priority_class("urgent", 10)


def build_job(requests=None, limits=None, container_count=1, **spec):
    return build_pod(
        "job", containers=[build_container(f"c{n}", requests, limits) for n in range(container_count)], **spec
    )


def build_cpu_job(request=None, limit=None, **spec):
    return build_job(request and {"cpu": request}, limit and {"cpu": limit}, **spec)


@pytest.mark.parametrize(
    ("rules", "submitted", "size"),
    [
        param([], build_cpu_job(limit="3"), "cpu=3", id="a-limit-is-the-default-request"),
        param([], build_cpu_job("0", "3"), "", id="an-explicit-zero-stays"),
        param([DEFAULTS], build_cpu_job(), "cpu=500m", id="default-request"),
        param([DEFAULTS], build_cpu_job(limit="1"), "cpu=1", id="own-limit-beats-it"),
        param(
            [DEFAULTS],
            build_cpu_job("100m", initContainers=[build_container("i")]),
            "cpu=500m",
            id="init-containers-too",
        ),
        param(
            [build_limit_range({"max": {"cpu": "4"}})], build_cpu_job(), "cpu=4", id="the-maximum-is-the-last-default"
        ),
        param(
            [build_limit_range({"default": {"cpu": "2"}}, namespace="other")],
            build_cpu_job(),
            "",
            id="another-namespaces",
        ),
        param([SANDBOX], build_cpu_job("1", runtimeClassName="sandbox"), "cpu=1250m", id="overhead"),
        param([], build_cpu_job(resources={"limits": {"cpu": "4"}}), "cpu=4", id="pod-level-limit"),
        param([], build_cpu_job("1", resources={"limits": {"cpu": "4"}}), "cpu=1", id="containers-total-beats-it"),
    ],
)
def test_defaults(rules, submitted, size):
    finding = run_node_fit(NODE, *rules, pod=submitted)
    assert (finding["status"], finding["measured"]["job"]) == ("pass", size)


@pytest.mark.parametrize(("version", "size"), [(34, "cpu=4"), (33, "cpu=2"), (28, "cpu=1")])
def test_an_older_server_drops_the_fields_that_it_lacks(version, size):
    sidecar = build_container("side", {"cpu": "1"}, restartPolicy="Always")
    submitted = build_cpu_job("1", initContainers=[sidecar], resources={"requests": {"cpu": "4"}})
    assert run_node_fit(NODE, pod=submitted, recorded={"version": version})["measured"]["job"] == size


@pytest.mark.parametrize(
    ("rules", "admitted", "refused", "expected_text"),
    [
        param(
            [build_limit_range({"min": {"cpu": "1"}})],
            build_cpu_job("1"),
            build_cpu_job("999m"),
            "at least cpu=1",
            id="minimum",
        ),
        param(
            [build_limit_range({"max": {"cpu": "2"}})],
            build_cpu_job("1", "2"),
            build_cpu_job("1", "2001m"),
            "at most cpu=2",
            id="maximum",
        ),
        param(
            [build_limit_range({"type": "Pod", "max": {"cpu": "2"}})],
            build_cpu_job("1", "1", container_count=2),
            build_cpu_job("1", "1", container_count=3),
            "each pod to at most",
            id="pod-maximum",
        ),
        param(
            [build_limit_range({"type": "Pod", "max": {"cpu": "2"}})],
            build_cpu_job("1", "1"),
            build_cpu_job("1"),
            "limit none",
            id="needs-limit",
        ),
        param(
            [build_limit_range({"maxLimitRequestRatio": {"cpu": "1.5"}})],
            build_cpu_job("2", "3"),
            build_cpu_job("2", "3001m"),
            "1.5 times its request",
            id="ratio",
        ),
        param(
            [DEFAULTS],
            build_cpu_job("2"),
            build_cpu_job("2001m"),
            "over its limit of 2",
            id="default-limit-under-the-request",
        ),
        param(
            [], build_job(limits={GPU: "1"}), build_job({GPU: "1"}), "needs a limit of the same amount", id="gpu-limit"
        ),
        param(
            [],
            build_cpu_job("2", resources={"requests": {"cpu": "2"}}),
            build_cpu_job("3", resources={"requests": {"cpu": "2"}}),
            "more cpu than the pod as a whole",
            id="pod-level",
        ),
        param(
            [build_quota({"cpu": "4"})],
            build_cpu_job("1"),
            build_cpu_job(),
            "needs requests.cpu on every container",
            id="quota-request",
        ),
        param(
            [build_quota({"limits.cpu": "4"})],
            build_cpu_job("1", "1"),
            build_cpu_job("1"),
            "needs limits.cpu",
            id="quota-limit",
        ),
        param(
            [SANDBOX],
            build_cpu_job(runtimeClassName="sandbox"),
            build_cpu_job(runtimeClassName="kata"),
            "RuntimeClass kata does not exist",
            id="runtime-class",
        ),
        param(
            [SANDBOX],
            build_cpu_job(runtimeClassName="sandbox", overhead={"cpu": "0.25"}),
            build_cpu_job(overhead={"cpu": "250m"}),
            "overhead is not that of its RuntimeClass",
            id="overhead",
        ),
        param(
            [PINNED],
            build_cpu_job(runtimeClassName="pinned", nodeSelector={"pool": "x"}),
            build_cpu_job(runtimeClassName="pinned", nodeSelector={"pool": "y"}),
            "conflicts with RuntimeClass pinned",
            id="selector-conflict",
        ),
        param(
            [],
            build_cpu_job(priorityClassName="system-node-critical"),
            build_cpu_job(priorityClassName="urgent"),
            "PriorityClass urgent does not exist",
            id="priority-class",
        ),
        param(
            [build_priority_class("usual", 5, globalDefault=True)],
            build_cpu_job(priority=5),
            build_cpu_job(priority=0),
            "its PriorityClass gives 5",
            id="default-priority",
        ),
        param(
            [build_service_account("runner")],
            build_cpu_job(serviceAccountName="runner"),
            build_cpu_job(serviceAccountName="walker"),
            "service account walker does not exist",
            id="service-account",
        ),
    ],
)
def test_refusals(rules, admitted, refused, expected_text):
    assert run_node_fit(NODE, *rules, pod=admitted)["measured"]["admitted"]
    finding = run_node_fit(NODE, *rules, pod=refused)
    assert (get_status_and_reason(finding), finding["fits"], finding["fits_now"]) == (
        ("fail", "admission_refused"),
        False,
        False,
    )
    assert expected_text in finding["summary"]


def test_runtime_class_adds_its_selector_and_tolerations():
    nodes = [build_node("a"), build_node("b", 2, labels={"pool": "x"}, taints=[build_taint("x")])]
    assert run_node_fit(*nodes, PINNED, pod=build_cpu_job("1", runtimeClassName="pinned"))["slots"] == 2


def build_scoped_quota(**scope):
    return build_quota({"pods": "0"}, **scope)


def build_priority_quota(operator, *values):
    expression = {"scopeName": "PriorityClass", "operator": operator, "values": list(values)}
    return build_scoped_quota(scopeSelector={"matchExpressions": [expression]})


ENDING, HURRIED = build_cpu_job("1", activeDeadlineSeconds=60), build_cpu_job(priorityClassName="urgent")
CROSS_NAMESPACE_TERM = build_affinity_term("db", namespaces=["other"])
PREFERRED_AFFINITY = {
    "podAffinity": {
        "preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 1, "podAffinityTerm": CROSS_NAMESPACE_TERM}]
    }
}
CROSS_NAMESPACE_QUOTA = build_scoped_quota(scopes=["CrossNamespacePodAffinity"])


@pytest.mark.parametrize(
    ("rule", "admitted", "refused"),
    [
        param(
            build_quota({"cpu": "4"}, {"cpu": "3"}), build_cpu_job("1"), build_cpu_job("1001m"), id="used-plus-the-pod"
        ),
        param(build_quota({"limits.cpu": "4"}), build_cpu_job("1", "4"), build_cpu_job("1", "5"), id="limits"),
        param(
            build_quota({"cpu": "1"}),
            build_cpu_job("1"),
            build_cpu_job("1", runtimeClassName="sandbox"),
            id="overhead-is-charged",
        ),
        param(
            build_quota({f"requests.{GPU}": "1", GPU: "0"}),
            build_job(limits={GPU: "1"}),
            build_job(limits={GPU: "2"}),
            id="gpus",
        ),
        param(build_scoped_quota(scopes=["Terminating"]), build_cpu_job(), ENDING, id="terminating"),
        param(build_scoped_quota(scopes=["NotTerminating"]), ENDING, build_cpu_job(), id="not-terminating"),
        param(build_scoped_quota(scopes=["BestEffort"]), build_cpu_job("1"), build_cpu_job(), id="best-effort"),
        param(
            build_scoped_quota(scopes=["NotBestEffort", "Terminating"]),
            build_cpu_job("1"),
            ENDING,
            id="all-scopes-must-match",
        ),
        param(build_priority_quota("In", "urgent"), build_cpu_job(), HURRIED, id="priority-in"),
        param(build_priority_quota("DoesNotExist"), HURRIED, build_cpu_job(), id="no-priority"),
        param(
            CROSS_NAMESPACE_QUOTA,
            build_cpu_job(affinity=build_pod_anti_affinity(build_affinity_term("db"))),
            build_cpu_job(affinity=build_pod_anti_affinity(CROSS_NAMESPACE_TERM)),
            id="cross-namespace",
        ),
        param(
            CROSS_NAMESPACE_QUOTA,
            build_cpu_job(),
            build_cpu_job(affinity=PREFERRED_AFFINITY),
            id="even-as-a-preference",
        ),
    ],
)
def test_quotas(rule, admitted, refused):
    site = [NODE, SANDBOX, URGENT, rule]
    assert run_node_fit(*site, pod=admitted)["status"] == "pass"
    finding = run_node_fit(*site, pod=refused)
    assert (get_status_and_reason(finding), finding["fits_now"]) == (("fail", "quota_exceeded"), False)


def test_an_exceeded_quota_is_named_with_its_figures():
    finding = run_node_fit(
        NODE, build_quota({"requests.memory": "8Gi"}, {"requests.memory": "7Gi"}), requests="memory=2Gi"
    )
    assert finding["summary"] == (
        "Namespace default would refuse the job: "
        "ResourceQuota quota has 1Gi of requests.memory left, and 2Gi is needed."
    )
