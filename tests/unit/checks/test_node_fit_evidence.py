"""Node fit where evidence is missing, a pod never ends, an update stalls, or the client has another name."""

from dataclasses import replace

import pytest

from plugins.module_utils._model.site import Site
from tests.support.evaluation import build_read_error, build_site, evaluate_objects, get_status_and_reason, run_check
from tests.support.objects import build_client, build_deployment, build_node, build_pod, build_quota, build_resource
from tests.support.scheduling import GPU, JOB, run_node_fit

TAKEN_AT = {"taken_at": "2027-01-01T12:00:00+00:00"}


def test_a_denied_quota_list_leaves_the_site_unverified_and_names_the_kind():
    result = evaluate_objects(build_node("a"), recorded=build_read_error("resourcequotas/default"))
    assert result["verdict"] == "unverified"
    assert "resourcequotas" in result["summary"]


@pytest.mark.parametrize(
    ("manifest", "verdict"),
    [(build_deployment("web"), "ready"), (build_resource("example.com/v1", "Widget", "w"), "unverified")],
)
def test_a_dump_lacks_evidence_only_for_kinds_that_a_cluster_may_not_serve(manifest, verdict):
    assert evaluate_objects(build_node("a"), manifests=[manifest])["verdict"] == verdict


@pytest.mark.parametrize(
    ("deleted_at", "clock_offset", "expected"),
    [
        pytest.param("11:55:00", 0, ("warn", "busy"), id="at-the-limit"),
        pytest.param("11:54:59", 0, ("fail", "too_small"), id="stuck"),
        pytest.param("11:00:00", -3600, ("warn", "busy"), id="server-clock-is-behind"),
    ],
)
def test_a_pod_that_is_stuck_terminating_is_standing(deleted_at, clock_offset, expected):
    pod = build_pod("old", 6, node="a", owner=JOB, priority=-10)
    pod["metadata"]["deletionTimestamp"] = f"2027-01-01T{deleted_at}Z"
    recorded = {**TAKEN_AT, "server_clock_offset": clock_offset}
    finding = run_node_fit(build_node("a"), pod, requests="cpu=4", recorded=recorded)
    assert get_status_and_reason(finding) == expected
    assert ("default/old" in finding["remedy"]) == (expected[0] == "fail")


def run_update(objects, manifest, *, waits):
    site = build_site(*objects, manifests=[manifest], profile="generic")
    return get_status_and_reason(
        run_check("node_fit", Site(site.snapshot, replace(site.options, waits_for_release=waits)))
    )


@pytest.mark.parametrize(("waits", "status"), [(False, "warn"), (True, "fail")])
def test_a_stalled_update_fails_a_rollout_that_waits(waits, status):
    node = build_node("a", extra={GPU: 1})
    old = build_pod("old", node="a", labels={"app": "web"}, owner=("ReplicaSet", "web-1"), extra={GPU: 1})
    assert run_update([node, old], build_deployment("web", extra={GPU: 1}), waits=waits) == (
        status,
        "surge_waits_for_gpu",
    )
    quota = build_quota({"pods": "1"}, {"pods": "1"})
    assert run_update([node, old, quota], build_deployment("web"), waits=waits) == (status, "surge_over_quota")


def test_a_quota_that_only_running_work_holds_does_not_fail_the_update():
    old = build_pod("old", node="a", labels={"app": "web"}, owner=("ReplicaSet", "web-1"))
    objects = [build_node("a"), old, build_pod("train", node="a", owner=JOB), build_quota({"pods": "2"}, {"pods": "2"})]
    assert run_update(objects, build_deployment("web"), waits=True) == ("warn", "surge_over_quota")


MANAGER_POD = build_pod("m", node="a", namespace="tracebloc", owner=("ReplicaSet", "tracebloc-jobs-manager-5d8f"))


@pytest.mark.parametrize("evidence", [build_client(), MANAGER_POD], ids=["deployment", "pod"])
@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"namespace": "tracebolc"}, ("unknown", "client_not_found")),
        ({"namespace": "tracebloc", "release": "traceblock"}, ("unknown", "client_not_found")),
        ({"namespace": "staging"}, ("warn", "client_not_found")),
        ({"namespace": "tracebloc", "release": "tracebloc"}, ("pass", "fits")),
        ({"namespace": "tracebolc", "profile": "generic"}, ("pass", "fits")),
    ],
)
def test_a_client_under_another_name(evidence, variables, expected):
    assert get_status_and_reason(run_node_fit(build_node("a"), evidence, requests="cpu=1", **variables)) == expected
