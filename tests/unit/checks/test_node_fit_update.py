"""Whether a rolling update has capacity for a new pod beside the old."""

import pytest

from tests.support.evaluation import build_site, get_status_and_reason, run_check
from tests.support.objects import build_deployment, build_node, build_pod, build_quota
from tests.support.scheduling import SERVED, build_affinity_term, build_pod_anti_affinity, build_workload, run_node_fit

param = pytest.param
PASS, STALLED, UNDECIDED = ("pass", "fits"), ("fail", "surge_does_not_fit"), ("unknown", "placement_undecided")


def build_old_pods(app, cpu, nodes="a"):
    owner = ("ReplicaSet", f"{app}-5d4")
    return [build_pod(f"{app}{n}", cpu, node=on, labels={"app": app}, owner=owner) for n, on in enumerate(nodes)]


def build_rolling_strategy(**settings):
    return {"type": "RollingUpdate", "rollingUpdate": settings}


def evaluate_upgrade(objects, *manifests, **variables):
    return run_node_fit(*objects, manifests=list(manifests), requests="memory=1Mi", **variables)


@pytest.mark.parametrize(
    ("running", "new", "expected"),
    [
        param(build_old_pods("web", 4), build_deployment("web", 4), PASS, id="capacity-for-both"),
        param(build_old_pods("web", 4), build_deployment("web", "4001m"), STALLED, id="one-millicore-short"),
        param([], build_deployment("web", 8), PASS, id="first-install"),
        param(build_old_pods("web", 5), build_deployment("web", 5, strategy={"type": "Recreate"}), PASS, id="recreate"),
        param(
            build_old_pods("web", 5),
            build_deployment("web", 5, strategy=build_rolling_strategy(maxUnavailable=1)),
            PASS,
            id="allows-an-unavailable-pod",
        ),
        param(
            build_old_pods("web", 5),
            build_deployment("web", 5, strategy=build_rolling_strategy(maxUnavailable="99%")),
            STALLED,
            id="rounds-down",
        ),
        param(
            build_old_pods("web", 5),
            build_deployment("web", 5, strategy=build_rolling_strategy(maxSurge=0)),
            PASS,
            id="zero-surge-allows-an-unavailable-pod",
        ),
        param(
            build_old_pods("web", "2500m", "aaa"),
            build_deployment("web", "2500m", replicas=3),
            STALLED,
            id="a-quarter-of-three",
        ),
        param(build_old_pods("web", 2, "aaaa"), build_deployment("web", 2, replicas=4), PASS, id="a-quarter-of-four"),
        param(build_old_pods("web", 4, "aa"), build_deployment("web", 4), PASS, id="scaling-down-frees-capacity"),
        param(
            build_old_pods("web", 3),
            build_deployment("web", 3, replicas=2),
            STALLED,
            id="scaling-up-needs-the-last-step",
        ),
        param(build_old_pods("web", 1, "aa"), build_deployment("web", 4, replicas=2), STALLED, id="so-does-growing"),
        param(
            build_old_pods("web", 1),
            build_deployment("web", 1, affinity=build_pod_anti_affinity(build_affinity_term("web"))),
            STALLED,
            id="avoids-its-old-pod",
        ),
    ],
)
def test_one_deployment(running, new, expected):
    assert get_status_and_reason(evaluate_upgrade([build_node("a", 8), *running], new)) == expected


def test_a_stalled_update_reports_free_capacity_and_a_remedy():
    finding = evaluate_upgrade([build_node("a", 8), *build_old_pods("web", 5)], build_deployment("web", 5))
    assert finding["summary"] == (
        "The rolling update of Deployment web needs capacity for a new pod beside the old: a has 3 CPU free."
    )
    assert "Recreate" in finding["remedy"]


@pytest.mark.parametrize(
    ("strategy", "expected"), [({}, PASS), (build_rolling_strategy(maxSurge=1, maxUnavailable=0), STALLED)]
)
def test_a_daemon_set_surges_only_if_configured(strategy, expected):
    running = build_pod("agent", 5, node="a", labels={"app": "agent"}, owner=("DaemonSet", "agent"))
    new = build_workload("DaemonSet", "agent", 5, fields={"updateStrategy": strategy})
    assert get_status_and_reason(evaluate_upgrade([build_node("a", 8), running], new)) == expected


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        param({"x": 3, "y": 3}, {"x": 3, "y": 3}, PASS, id="one-at-a-time"),
        param({"x": 3, "y": 6}, {"x": 3, "y": 1}, PASS, id="one-makes-capacity-for-the-other"),
        param({"x": 4, "y": 4}, {"x": 3, "y": 3}, UNDECIDED, id="each-waits-for-the-other"),
        param({"x": 4, "y": 4}, {"x": 4, "y": 4}, STALLED, id="no-order-helps"),
        param({"x": 4}, {"x": 4, "y": 4}, UNDECIDED, id="a-race-with-a-new-workload"),
    ],
)
def test_two_deployments(before, after, expected):
    running = [item for app, cpu in before.items() for item in build_old_pods(app, cpu)]
    assert (
        get_status_and_reason(
            evaluate_upgrade([build_node("a", 10), *running], *(build_deployment(*item) for item in after.items()))
        )
        == expected
    )


@pytest.mark.parametrize(("cpu", "expected"), [(3, ("warn", "scale_up")), (2, STALLED)])
def test_only_a_pool_that_holds_the_new_pod_helps(cpu, expected):
    pools = [{"name": "spare", "allocatable": {"cpu": cpu, "memory": "8Gi"}}]
    assert (
        get_status_and_reason(
            evaluate_upgrade(
                [build_node("a", 8), *build_old_pods("web", 6)], build_deployment("web", 3), node_pools=pools
            )
        )
        == expected
    )


def test_a_quota_that_has_no_capacity_for_the_surge():
    site = [build_node("a"), *build_old_pods("web", 2), build_quota({"cpu": "3"}, {"cpu": "2"})]
    finding = run_node_fit(*site, manifests=[build_deployment("web", 2)], requests="cpu=1,memory=1Gi")
    assert get_status_and_reason(finding) == ("warn", "surge_over_quota")


@pytest.mark.parametrize(
    ("mark", "expected"),
    [
        param("unchanged", ("fail", "too_small"), id="an-unchanged-pod-stays-on-its-node"),
        param("removed", PASS, id="a-removed-one-frees-it"),
        param("changed", PASS, id="a-changed-one-can-move"),
    ],
)
def test_unchanged_and_removed_workloads(mark, expected):
    objects = [build_node("a", 8), build_node("b", 4), *build_old_pods("web", 4)]
    site = build_site(*objects, manifests=[build_deployment("web", 4)], requests="cpu=8", recorded=SERVED)
    site.chart["workloads"][0][mark] = True
    assert get_status_and_reason(run_check("node_fit", site)) == expected
