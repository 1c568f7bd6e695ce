"""Node fit on a rendered chart: its pods together, its claims and its kinds."""

import pytest

from plugins.module_utils._simulation.scheduler import placement
from tests.support.evaluation import build_read_error, get_status_and_reason
from tests.support.objects import (
    build_deployment,
    build_limit_range,
    build_node,
    build_pod,
    build_quota,
    build_resource,
    build_service_account,
    build_taint,
)
from tests.support.scheduling import (
    JOB,
    build_affinity_term,
    build_claim,
    build_claim_volumes,
    build_pod_affinity,
    build_pod_anti_affinity,
    build_priority_class,
    build_spread_constraints,
    build_storage_class,
    build_volume,
    build_workload,
    run_node_fit,
)

param = pytest.param
PASS, NO_CAPACITY, UNDECIDED = ("pass", "fits"), ("fail", "workloads_do_not_fit"), ("unknown", "placement_undecided")
BAD_CLAIM = ("fail", "claim_unusable")
KINDS = ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Job", "CronJob")
ALL_WORKLOAD_KINDS = [*(build_workload(kind, kind.lower(), 1) for kind in KINDS), build_pod("bare", 1)]
TWO_NODES = [build_node("a", 10), build_node("b", 10)]
LOCAL = build_storage_class("local", "kubernetes.io/no-provisioner", default=True)


def evaluate_manifests(objects, *manifests, requests="memory=1Mi", **variables):
    return run_node_fit(*objects, manifests=list(manifests), requests=requests, **variables)


def build_sized_deployments(*cpus):
    return [build_deployment(f"d{number}", cpu) for number, cpu in enumerate(cpus)]


@pytest.mark.parametrize(
    ("cpu", "expected"),
    [
        param(8, PASS, id="exact"),
        param("7999m", ("fail", "too_small"), id="no-capacity-for-the-job-on-top"),
        param("6999m", NO_CAPACITY, id="no-capacity-for-the-chart"),
    ],
)
def test_every_kind_of_workload_uses_capacity(cpu, expected):
    finding = evaluate_manifests([build_node("a", cpu)], *ALL_WORKLOAD_KINDS, requests="cpu=1")
    assert (get_status_and_reason(finding), finding["fits"]) == (expected, expected == PASS)


@pytest.mark.parametrize(
    ("manifests", "expected"),
    [
        param(build_sized_deployments(6, 6), PASS, id="one-on-each"),
        param(build_sized_deployments(6, 6, 6), NO_CAPACITY, id="enough-in-sum-only"),
        param(build_sized_deployments(5, 4, 4, 3, 2, 2), PASS, id="first-fit-would-fail"),
        param([build_deployment("web", 11, replicas=0)], PASS, id="scaled-to-zero"),
        param([build_workload("Job", "j", 11, fields={"suspend": True})], PASS, id="suspended"),
        param([build_workload("Job", "j", 10, replicas=3)], NO_CAPACITY, id="parallel-job"),
        param([build_workload("Job", "j", 10, replicas=3, fields={"completions": 2})], PASS, id="fewer-completions"),
        param(
            [build_workload("DaemonSet", "agent", 3), *build_sized_deployments(8)],
            NO_CAPACITY,
            id="a-daemon-is-on-every-node",
        ),
        param(
            [build_deployment("web", replicas=2, affinity=build_pod_anti_affinity(build_affinity_term("web")))],
            PASS,
            id="two-apart",
        ),
        param(
            [build_deployment("web", replicas=3, affinity=build_pod_anti_affinity(build_affinity_term("web")))],
            NO_CAPACITY,
            id="three-apart",
        ),
        param(
            [
                build_deployment("web", 6, affinity=build_pod_affinity(build_affinity_term("d0"))),
                *build_sized_deployments(4),
            ],
            PASS,
            id="together",
        ),
        param(
            [
                build_deployment("web", 6, affinity=build_pod_affinity(build_affinity_term("d0"))),
                *build_sized_deployments(5),
            ],
            NO_CAPACITY,
            id="too-big-together",
        ),
        param(
            [
                build_deployment(app, affinity=build_pod_affinity(build_affinity_term(requested)))
                for app, requested in ("xy", "yx")
            ],
            UNDECIDED,
            id="each-waits-for-the-other",
        ),
        param(
            [
                build_deployment(app, affinity=build_pod_affinity(build_affinity_term(requested)))
                for app, requested in (("x", "y"), ("y", "d0"))
            ]
            + build_sized_deployments(1),
            PASS,
            id="a-chain-of-affinities",
        ),
        param(
            [build_deployment("web", 6, replicas=3, topologySpreadConstraints=build_spread_constraints("web"))],
            NO_CAPACITY,
            id="spread",
        ),
    ],
)
def test_pods_are_placed_together(manifests, expected):
    assert get_status_and_reason(evaluate_manifests(TWO_NODES, *manifests)) == expected


@pytest.mark.parametrize(("replicas", "expected"), [(40, PASS), (41, NO_CAPACITY)])
def test_more_anti_affine_pods_than_nodes_need_no_search(replicas, expected):
    nodes = [build_node(f"n{number}") for number in range(40)]
    assert (
        get_status_and_reason(
            evaluate_manifests(
                nodes,
                build_deployment(
                    "web", replicas=replicas, affinity=build_pod_anti_affinity(build_affinity_term("web"))
                ),
            )
        )
        == expected
    )


@pytest.mark.parametrize(("replicas", "expected"), [(1, PASS), (2, NO_CAPACITY)])
def test_a_cordoned_zone_constrains_topology_spread(replicas, expected):
    nodes = [build_node("a", labels={"zone": "east"}), build_node("b", labels={"zone": "west"}, unschedulable=True)]
    web = build_deployment("web", replicas=replicas, topologySpreadConstraints=build_spread_constraints("web"))
    assert get_status_and_reason(evaluate_manifests(nodes, web)) == expected


def test_chart_pods_are_placed_so_that_the_job_fits():
    finding = evaluate_manifests(
        [build_node("a", 8), build_node("b", 4)], *build_sized_deployments(4), requests="cpu=8"
    )
    assert finding["summary"] == "The job (8 CPU) fits now beside the manifests' pods, with 1 slot."


def test_a_daemon_runs_only_on_eligible_nodes():
    nodes = [
        build_node("a"),
        build_node("b"),
        build_node("c", 1, taints=[build_taint("x")]),
        build_node("d", 1, ready=False),
    ]
    finding = evaluate_manifests(nodes, build_workload("DaemonSet", "agent", 2))
    assert finding["measured"]["placement"] == {"DaemonSet agent": {"a": 1, "b": 1}}


def test_a_daemon_that_one_node_cannot_hold_names_that_node():
    finding = evaluate_manifests([build_node("a"), build_node("b", 1)], build_workload("DaemonSet", "agent", 2))
    assert finding["summary"] == (
        "The manifests' pods can't all be placed, and no node is left for a pod of DaemonSet agent (2 CPU): "
        "b has 1 CPU free."
    )


def test_a_chart_that_must_wait_for_running_jobs():
    finding = evaluate_manifests(
        [build_node("a"), build_pod("train", 7, node="a", owner=JOB)], *build_sized_deployments(2)
    )
    assert get_status_and_reason(finding) == ("warn", "busy")
    assert finding["summary"].endswith("fits once other work ends: the manifests' pods need capacity first.")


def test_a_search_that_reaches_its_limit_is_undecided(monkeypatch):
    monkeypatch.setattr(placement, "MAX_ATTEMPTS", 3)
    finding = evaluate_manifests(TWO_NODES, *build_sized_deployments(5, 4, 4, 3, 2, 2))
    assert (get_status_and_reason(finding), finding["fits"]) == (UNDECIDED, None)


def test_a_chart_of_which_only_a_part_may_preempt_is_not_rejected():
    site = [build_node("a"), build_pod("other", 6, node="a"), build_priority_class("urgent", 10)]
    assert (
        get_status_and_reason(
            evaluate_manifests(
                site, build_deployment("first", 4, priorityClassName="urgent"), *build_sized_deployments(1)
            )
        )
        == UNDECIDED
    )


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet", "DaemonSet"])
@pytest.mark.parametrize(("owner", "expected"), [("db", PASS), ("db-proxy", NO_CAPACITY)])
def test_an_upgrade_frees_the_capacity_of_its_own_pods(kind, owner, expected):
    reference = ("ReplicaSet", f"{owner}-5d4") if kind == "Deployment" else (kind, owner)
    old = build_pod("old", 6, node="a", labels={"app": "db"}, owner=reference)
    new = build_workload(kind, "db", 6, strategy={"type": "Recreate"} if kind == "Deployment" else None)
    assert get_status_and_reason(evaluate_manifests([build_node("a"), old], new)) == expected


def test_without_replicas_the_present_count_stays():
    old = [build_pod(f"old{number}", node="a", labels={"app": "web"}) for number in range(4)]
    finding = evaluate_manifests([build_node("a"), *old], build_deployment("web", 1, replicas=None))
    assert finding["measured"]["placement"] == {"Deployment web": {"a": 4}}


@pytest.mark.parametrize(
    ("objects", "extra", "expected"),
    [
        param([], [], ("fail", "admission_refused"), id="account-missing"),
        param([build_service_account("runner")], [], PASS, id="account-exists"),
        param([], [build_service_account("runner")], PASS, id="chart-creates-it"),
        param(
            [build_service_account("runner")],
            [build_limit_range({"max": {"cpu": "1"}})],
            ("fail", "admission_refused"),
            id="own-limits",
        ),
        param([build_service_account("runner"), build_quota({"pods": "3"})], [], PASS, id="quota-holds-chart-and-job"),
        param(
            [build_service_account("runner"), build_quota({"pods": "2"})],
            [],
            ("fail", "quota_exceeded"),
            id="but-not-the-job",
        ),
        param(
            [build_service_account("runner"), build_quota({"pods": "1"})],
            [],
            ("fail", "quota_exceeded"),
            id="nor-the-chart",
        ),
    ],
)
def test_admission(objects, extra, expected):
    web = build_deployment("web", 2, replicas=2, serviceAccountName="runner")
    assert get_status_and_reason(evaluate_manifests([build_node("a"), *objects], web, *extra)) == expected


@pytest.mark.parametrize(
    ("objects", "spec", "fault"),
    [
        param([build_storage_class("fast", default=True, waits=False)], {}, None, id="default-class"),
        param([build_storage_class("fast")], {"storageClassName": "fast"}, None, id="named-class"),
        param(
            [build_storage_class("fast")],
            {},
            "names no StorageClass, and the cluster has no default one",
            id="no-default",
        ),
        param(
            [], {"storageClassName": "fast"}, "has no free volume, and StorageClass fast does not exist", id="missing"
        ),
        param([LOCAL], {}, "has no free volume, and StorageClass local has no provisioner", id="no-provisioner"),
        param([LOCAL], {"storageClassName": ""}, "has no free volume, and requests no StorageClass", id="empty-class"),
        param([build_volume("v")], {"storageClassName": ""}, None, id="classless-volume"),
        param([build_volume("v")], {"volumeName": "v"}, None, id="named-volume"),
        param(
            [build_volume("v", phase="Released")],
            {"volumeName": "v"},
            "names the volume v, which is not available to it",
            id="released",
        ),
        param(
            [build_claim("data", bound_to="v"), build_volume("v")],
            {"storageClassName": "gone"},
            None,
            id="already-bound",
        ),
    ],
)
def test_claims(objects, spec, fault):
    finding = evaluate_manifests(
        [build_node("a"), *objects],
        build_claim("data", **spec),
        build_deployment("db", volumes=build_claim_volumes("data")),
    )
    assert get_status_and_reason(finding) == (BAD_CLAIM if fault else PASS)
    assert not fault or finding["summary"] == f"Claim default/data {fault}."


def test_a_chart_may_define_its_own_class_and_volume():
    own = [
        LOCAL,
        build_volume("v", storageClassName="local"),
        build_claim("data"),
        build_deployment("db", volumes=build_claim_volumes("data")),
    ]
    assert get_status_and_reason(evaluate_manifests([build_node("a")], *own)) == PASS


@pytest.mark.parametrize(
    ("places", "expected"),
    [
        param("ab", PASS, id="one-each"),
        param("a", BAD_CLAIM, id="one-for-two"),
        param("aa", NO_CAPACITY, id="both-on-a-node-that-holds-one-pod"),
    ],
)
def test_each_replica_of_a_stateful_set_needs_its_own_volume(places, expected):
    volumes = [build_volume(f"v{number}", on, storageClassName="local") for number, on in enumerate(places)]
    database = build_workload(
        "StatefulSet", "db", 6, replicas=2, fields={"volumeClaimTemplates": [build_claim("data")]}
    )
    assert get_status_and_reason(evaluate_manifests([*TWO_NODES, LOCAL, *volumes], database)) == expected


MONITOR = build_resource("monitoring.coreos.com/v1", "ServiceMonitor", "web")
DEFINITION = build_resource(
    "apiextensions.k8s.io/v1",
    "CustomResourceDefinition",
    "servicemonitors.monitoring.coreos.com",
    spec={"group": "monitoring.coreos.com", "names": {"kind": "ServiceMonitor"}, "versions": [{"name": "v1"}]},
)
MONITORING = "apis/monitoring.coreos.com/v1"


@pytest.mark.parametrize(
    ("manifests", "recorded", "expected"),
    [
        param([MONITOR], {MONITORING: ["ServiceMonitor"]}, PASS, id="served"),
        param([MONITOR], {MONITORING: ["PodMonitor"]}, ("fail", "kind_not_served"), id="not-served"),
        param([MONITOR, DEFINITION], {MONITORING: []}, PASS, id="defined-by-the-chart"),
        param([MONITOR], build_read_error(MONITORING), ("unknown", "forbidden"), id="unread"),
    ],
)
def test_kinds(manifests, recorded, expected):
    recorded = {"apis/apiextensions.k8s.io/v1": ["CustomResourceDefinition"], **recorded}
    assert get_status_and_reason(evaluate_manifests([build_node("a")], *manifests, recorded=recorded)) == expected
