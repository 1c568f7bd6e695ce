"""Each reason of cluster_health, at its threshold."""

from datetime import UTC, datetime, timedelta

import pytest

from plugins.module_utils._collectors.kubernetes.webhooks import build_webhook_records
from plugins.module_utils._model.clock import record_reader_clock
from tests.support.evaluation import build_read_error, build_site, evaluate_objects, get_status_and_reason, run_check
from tests.support.objects import build_client, build_deployment, build_node, build_pod
from tests.support.webhooks import build_webhook_configuration

NOW, DAY = datetime(2020, 6, 1, tzinfo=UTC), 86400
HEALTHY = ("pass", "healthy")
READS = {
    "taken_at": NOW.isoformat(),
    "version": 34,
    "webhooks/mutating": [],
    "webhooks/validating": [],
    "namespace/tracebloc": [{"name": "tracebloc", "labels": {"team": "ml"}}],
    "unboundclaims/tracebloc": [],
    "leases": {},
    "apiservices": [],
    "certificates": {},
}


def format_past_time(seconds):
    return (NOW - timedelta(seconds=seconds)).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def run_health(*objects, recorded=None, **variables):
    site = build_site(build_node("a"), build_client(), *objects, recorded={**READS, **(recorded or {})}, **variables)
    return run_check("cluster_health", site)


def build_client_pod(age=0, phase="Running", **container_status):
    status = {"containerStatuses": [{"name": "main", **container_status}]}
    pod = build_pod("manager", node="a", namespace="tracebloc", labels={"app": "manager"}, phase=phase, status=status)
    pod["metadata"]["creationTimestamp"] = format_past_time(age)
    return pod


def build_restarted_pod(count, age, last_restart_age=60):
    last_state = {"terminated": {"finishedAt": format_past_time(last_restart_age)}}
    return build_client_pod(age, ready=True, restartCount=count, lastState=last_state)


@pytest.mark.parametrize(
    ("readiness", "expected"), [([], HEALTHY), ([False, True], HEALTHY), ([False], ("fail", "dns_down"))]
)
def test_dns_needs_one_ready_pod(readiness, expected):
    pods = [
        build_pod(
            f"coredns-{index}",
            node="a",
            namespace="kube-system",
            labels={"k8s-app": "kube-dns"},
            status={"conditions": [{"type": "Ready", "status": str(is_ready)}]},
        )
        for index, is_ready in enumerate(readiness)
    ]
    assert get_status_and_reason(run_health(*pods)) == expected


@pytest.mark.parametrize(
    ("fields", "rule", "status"),
    [
        ({}, {}, "fail"),
        ({}, {"resources": ["*"], "operations": ["*"], "apiGroups": ["*"]}, "fail"),
        ({"namespaceSelector": {"matchLabels": {"team": "ml"}}}, {}, "fail"),
        ({"objectSelector": {"matchLabels": {"app": "manager"}}}, {}, "fail"),
        ({"matchConditions": [{"name": "a", "expression": "true"}]}, {}, "warn"),
        ({"failurePolicy": "Ignore"}, {}, "pass"),
        ({"namespaceSelector": {"matchLabels": {"team": "web"}}}, {}, "pass"),
        ({"objectSelector": {"matchLabels": {"app": "other"}}}, {}, "pass"),
        ({"clientConfig": {"url": "https://127.0.0.1"}}, {}, "pass"),
        ({}, {"resources": ["pods/exec"]}, "pass"),
        ({}, {"operations": ["DELETE"]}, "pass"),
        ({}, {"scope": "Cluster"}, "pass"),
    ],
)
def test_a_webhook_without_a_backend(fields, rule, status):
    webhooks = {"webhooks/validating": build_webhook_records([build_webhook_configuration(rule=rule, **fields)])}
    finding = run_health(build_client_pod(), recorded={**webhooks, "endpoints/policy/hook": False})
    assert get_status_and_reason(finding) == (status, "healthy" if status == "pass" else "webhook_down")
    assert run_health(build_client_pod(), recorded={**webhooks, "endpoints/policy/hook": True})["status"] == "pass"


@pytest.mark.parametrize(
    ("pod", "reason"),
    [
        (build_client_pod(state={"waiting": {"reason": "CrashLoopBackOff"}}), "client_crash_looping"),
        (build_client_pod(restartCount=1, state={"terminated": {"exitCode": 1}}), "client_crash_looping"),
        (build_client_pod(restartCount=1, state={"terminated": {"exitCode": 0}}), "healthy"),
        (build_client_pod(300, "Pending"), "healthy"),
        (build_client_pod(301, "Pending"), "client_pending"),
        (build_restarted_pod(2, 3600), "healthy"),
        (build_restarted_pod(3, DAY), "client_restarting"),
        (build_restarted_pod(5, 90 * DAY), "healthy"),
        (build_restarted_pod(900, 90 * DAY), "client_restarting"),
        (build_restarted_pod(900, 90 * DAY, 2 * DAY), "healthy"),
    ],
)
def test_client_pods_only_warn(pod, reason):
    assert get_status_and_reason(run_health(pod)) == ("pass" if reason == "healthy" else "warn", reason)


def test_only_the_releases_pods_are_evaluated():
    pod = build_client_pod(state={"waiting": {"reason": "CrashLoopBackOff"}})
    variables = {"profile": "generic", "namespace": "tracebloc"}
    assert run_health(pod, **variables)["reason"] == "healthy"
    manifest = build_deployment("manager", namespace="tracebloc")
    assert run_health(pod, manifests=[manifest], **variables)["reason"] == "client_crash_looping"


def build_certificate(age_days, remaining_days):
    validity = {"not_before": format_past_time(age_days * DAY), "not_after": format_past_time(-remaining_days * DAY)}
    return {"certificates": {"server": validity}}


@pytest.mark.parametrize(
    ("recorded", "expected"),
    [
        (
            {"namespace/tracebloc": [{"name": "tracebloc", "labels": {}, "terminating": True}]},
            ("fail", "namespace_terminating"),
        ),
        ({"namespace/tracebloc": []}, HEALTHY),
        (
            {"unboundclaims/tracebloc": [{"name": "c", "phase": "Lost", "waits_for_pod": False}]},
            ("warn", "claim_unbound"),
        ),
        ({"unboundclaims/tracebloc": [{"name": "c", "phase": "Pending", "waits_for_pod": True}]}, HEALTHY),
        ({"leases": {"a": format_past_time(60)}}, HEALTHY),
        ({"leases": {"a": format_past_time(61)}}, ("warn", "node_lease_stale")),
        ({"leases": {"a": format_past_time(200)}, "server_clock_offset": -200}, HEALTHY),
        ({"leases": {"a": format_past_time(-600)}}, ("warn", "clock_skew")),
        (
            {"apiservices": [{"name": "v1beta1.metrics.k8s.io", "reason": "MissingEndpoints"}]},
            ("warn", "api_service_down"),
        ),
        ({"server_clock_offset": -300}, HEALTHY),
        ({"server_clock_offset": -301}, ("warn", "clock_skew")),
        ({"server_clock_offset": 0, "reader_clock_offset": 900}, ("warn", "clock_skew")),
        ({"server_clock_offset": -900, "reader_clock_offset": 900}, HEALTHY),
        (build_certificate(334, 31), HEALTHY),
        (build_certificate(335, 30), ("warn", "certificate_expiring")),
        (build_certificate(1, 1), HEALTHY),
    ],
)
def test_recorded_faults(recorded, expected):
    assert get_status_and_reason(run_health(recorded=recorded)) == expected


def test_node_pressure():
    node = build_node("b")
    node["status"]["conditions"].append({"type": "DiskPressure", "status": "True"})
    assert (run_health(node)["reason"], run_health(node)["remedy"]) == ("node_pressure", "Free disk space on b.")


@pytest.mark.parametrize(("start", "end", "offset"), [(-5, 50, 0), (600, 650, -600), (-650, -600, 600)])
def test_the_duration_of_a_read_is_not_clock_skew(start, end, offset):
    snapshot = {"taken_at": NOW.isoformat()}
    record_reader_clock(snapshot, NOW.timestamp() + start, NOW.timestamp() + end)
    assert snapshot["reader_clock_offset"] == offset


@pytest.mark.parametrize("kind", ["forbidden", "timeout", "server_error"])
@pytest.mark.parametrize("key", sorted(READS.keys() - {"taken_at", "version"}))
def test_a_failed_read_affects_only_this_check(key, kind):
    objects, recorded = (build_node("a"), build_client()), {**READS, **build_read_error(key, kind)}
    result = evaluate_objects(*objects, recorded=recorded)
    assert (result["verdict"], get_status_and_reason(result["checks"]["cluster_health"])) == (
        "ready",
        ("unknown", kind),
    )
    assert evaluate_objects(*objects, recorded=recorded, required=["cluster_health"])["verdict"] == "unverified"


def test_unrecorded_reads_are_unknown_and_no_cause():
    result = evaluate_objects(build_node("a"), fail_on="warn")
    assert (result["verdict"], result["causes"]) == ("ready", [])
    for name in ("cluster_health", "host"):
        assert get_status_and_reason(result["checks"][name]) == ("unknown", "not_recorded")
