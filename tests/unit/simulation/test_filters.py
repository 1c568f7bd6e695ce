"""Each of the scheduler's filters, by the nodes that pass it. Volumes have a file of their own."""

import pytest

from tests.support.evaluation import build_read_error, get_status_and_reason
from tests.support.objects import build_container, build_namespace, build_node, build_pod, build_taint
from tests.support.scheduling import (
    GPU,
    REQUIRED,
    build_affinity_term,
    build_expression,
    build_host_ports,
    build_node_terms,
    build_pod_affinity,
    build_pod_anti_affinity,
    build_spread_constraints,
    get_refusing_filters,
    run_node_fit,
)

param = pytest.param
ZONES = [
    build_node("a", labels={"zone": "east", "generation": "2"}),
    build_node("b", labels={"zone": "east", "generation": "10"}),
    build_node("c", labels={"zone": "west", "generation": "new"}),
    build_node("d"),
]


def find_feasible_nodes(job, *objects):
    return "".join(sorted({"a", "b", "c", "d"} - set(get_refusing_filters(run_node_fit(*ZONES, *objects, pod=job)))))


def build_running_pod(app, on, **fields):
    return build_pod(f"{app}-{on}", node=on, **{"labels": {"app": app}, **fields})


@pytest.mark.parametrize(
    ("tolerations", "bound"),
    [
        param([], False, id="cordon"),
        param([{"key": "node.kubernetes.io/unschedulable", "operator": "Exists"}], True, id="tolerated"),
        param([{"operator": "Exists", "effect": "NoExecute"}], False, id="other-effect"),
    ],
)
def test_cordon(tolerations, bound):
    assert (
        run_node_fit(build_node("a", unschedulable=True), pod=build_pod("job", tolerations=tolerations))["fits_now"]
        is bound
    )


@pytest.mark.parametrize(
    ("named", "bound"),
    [
        param(build_node("a"), True, id="exists"),
        param(build_node("z"), False, id="missing"),
        param(build_node("a", 1), False, id="kubelet-counts-resources"),
        param(build_node("a", unschedulable=True, taints=[build_taint("x")]), True, id="kubelet-ignores-no-schedule"),
        param(build_node("a", taints=[build_taint("x", "NoExecute")]), False, id="but-not-no-execute"),
    ],
)
def test_node_name(named, bound):
    assert run_node_fit(named, build_node("b"), pod=build_pod("job", 2, nodeName="a"))["fits_now"] is bound


@pytest.mark.parametrize(
    ("taint", "toleration", "bound"),
    [
        param(build_taint("x"), None, False, id="no-schedule"),
        param(build_taint("x", "NoExecute"), None, False, id="no-execute"),
        param(build_taint("x", "PreferNoSchedule"), None, True, id="only-a-preference"),
        param(build_taint("x", value="1"), {"key": "x", "value": "1"}, True, id="equal"),
        param(build_taint("x", value="1"), {"key": "x", "value": "2"}, False, id="other-value"),
        param(build_taint("x", value="1"), {"key": "x"}, False, id="no-value"),
        param(build_taint("x", value="1"), {"key": "x", "operator": "Exists"}, True, id="exists"),
        param(build_taint("x"), {"key": "y", "operator": "Exists"}, False, id="other-key"),
        param(build_taint("x"), {"operator": "Exists"}, True, id="any-key"),
        param(build_taint("x"), {"key": "x", "effect": "NoExecute"}, False, id="other-effect"),
        param(build_taint("node.kubernetes.io/not-ready", "NoExecute"), None, True, id="default-toleration"),
        param(
            build_taint("node.kubernetes.io/not-ready", "NoExecute"),
            {"key": "node.kubernetes.io/not-ready", "value": "other"},
            False,
            id="own-toleration-keeps-the-default-out",
        ),
        param(build_taint("node.kubernetes.io/not-ready"), None, False, id="default-is-for-no-execute"),
    ],
)
def test_taints(taint, toleration, bound):
    job = build_pod("job", tolerations=toleration and [toleration])
    assert run_node_fit(build_node("a", taints=[taint]), pod=job)["fits_now"] is bound


EAST, WEST = build_expression("zone", "In", "east"), build_expression("zone", "In", "west")


@pytest.mark.parametrize(
    ("selector", "required", "expected"),
    [
        param({"zone": "east"}, None, "ab", id="selector"),
        param({"zone": "east", "generation": "2"}, None, "a", id="all-of-the-selector"),
        param({"zone": ""}, None, "", id="empty-is-not-absent"),
        param(None, build_node_terms(WEST), "c", id="in"),
        param(None, build_node_terms(build_expression("zone", "NotIn", "east")), "cd", id="not-in-matches-absent"),
        param(None, build_node_terms(build_expression("zone", "Exists")), "abc", id="exists"),
        param(None, build_node_terms(build_expression("zone", "DoesNotExist")), "d", id="does-not-exist"),
        param(None, build_node_terms(build_expression("generation", "Gt", "2")), "b", id="greater-as-integers"),
        param(None, build_node_terms(build_expression("generation", "Lt", "10")), "a", id="less"),
        param(None, build_node_terms(EAST, WEST), "", id="a-term-needs-all-its-parts"),
        param(None, {"nodeSelectorTerms": [{"matchExpressions": [item]} for item in (EAST, WEST)]}, "abc", id="any"),
        param(None, build_node_terms(), "", id="empty-term"),
        param(
            None, build_node_terms(build_expression("metadata.name", "In", "d"), field="matchFields"), "d", id="by-name"
        ),
        param({"zone": "east"}, build_node_terms(WEST), "", id="selector-and-affinity"),
    ],
)
def test_node_affinity(selector, required, expected):
    affinity = required and {"nodeAffinity": {REQUIRED: required}}
    assert find_feasible_nodes(build_pod("job", nodeSelector=selector, affinity=affinity)) == expected


def build_port_spec(ports, **fields):
    return {"containers": [build_container(ports=ports)], **fields}


SIDECAR = {"initContainers": [build_container("side", ports=build_host_ports(80), restartPolicy="Always")]}


@pytest.mark.parametrize(
    ("requested", "version", "bound"),
    [
        param(build_port_spec(build_host_ports(80)), 34, False, id="any-address"),
        param(build_port_spec(build_host_ports(81)), 34, True, id="other-port"),
        param(build_port_spec(build_host_ports(80, protocol="UDP")), 34, True, id="other-protocol"),
        param(build_port_spec(build_host_ports(80, hostIP="127.0.0.1")), 34, False, id="same-address"),
        param(build_port_spec(build_host_ports(80, hostIP="127.0.0.2")), 34, True, id="other-address"),
        param(build_port_spec([{"containerPort": 80}]), 34, True, id="container-port-only"),
        param(build_port_spec([{"containerPort": 80}], hostNetwork=True), 34, False, id="host-network"),
        param({"initContainers": [build_container("init", ports=build_host_ports(80))]}, 34, True, id="init-container"),
        param(SIDECAR, 34, False, id="sidecar"),
        param(SIDECAR, 30, True, id="older-schedulers-overlook-sidecars"),
    ],
)
def test_host_ports(requested, version, bound):
    port_owner = build_pod("holder", node="a", **build_port_spec(build_host_ports(80, hostIP="127.0.0.1")))
    assert (
        run_node_fit(build_node("a"), port_owner, pod=build_pod("job", **requested), recorded={"version": version})[
            "fits_now"
        ]
        is bound
    )


@pytest.mark.parametrize("name", ["ephemeral-storage", "hugepages-2Mi", GPU, "example.com/dongle"])
@pytest.mark.parametrize(("offered", "bound"), [(3, True), (2, False), (None, False)])
def test_other_resources(name, offered, bound):
    site = [build_node("a", extra=offered and {name: offered}), build_pod("other", node="a", extra={name: 1})]
    assert run_node_fit(*site, pod=build_pod("job", 1, extra={name: 2}))["fits_now"] is bound


@pytest.mark.parametrize(("cpu", "bound"), [("0", True), ("1m", False)])
def test_a_request_of_zero_passes_an_overcommitted_node(cpu, bound):
    assert (
        run_node_fit(build_node("a", 1), build_pod("other", 2, node="a"), pod=build_pod("job", cpu))["fits_now"]
        is bound
    )


def test_even_a_pod_without_requests_takes_a_pod_slot():
    finding = run_node_fit(build_node("a", pods=1), build_pod("other", node="a"), pod=build_pod("job"))
    assert finding["summary"] == "No node can hold the job (no resources): a has 0 pod slots free."


@pytest.mark.parametrize(("priority", "bound"), [(0, False), (-1, True)])
def test_nominated_pod_of_no_lower_priority_reserves_capacity(priority, bound):
    nominee = build_pod("nominee", 7, priority=priority, status={"nominatedNodeName": "a"})
    assert run_node_fit(build_node("a"), nominee, pod=build_pod("job", 2))["fits_now"] is bound


DB = build_running_pod("db", "a")
FAR_DB = build_running_pod("db", "a", namespace="far")
FAR = build_namespace("far", {"team": "x"})


@pytest.mark.parametrize(
    ("affinity", "objects", "expected"),
    [
        param(build_pod_affinity(build_affinity_term("db")), [DB], "a", id="same-node"),
        param(build_pod_affinity(build_affinity_term("db", "zone")), [DB], "ab", id="same-zone"),
        param(build_pod_affinity(build_affinity_term("db")), [], "", id="nobody-to-join"),
        param(build_pod_affinity(build_affinity_term("job", "zone")), [], "abc", id="first-of-its-group"),
        param(
            build_pod_affinity(build_affinity_term("job", "zone")),
            [build_running_pod("job", "c")],
            "c",
            id="second-of-its-group",
        ),
        param(
            build_pod_affinity(build_affinity_term("db"), build_affinity_term("web")),
            [DB, build_running_pod("web", "a")],
            "",
            id="one-pod-must-match-all-terms",
        ),
        param(build_pod_affinity(build_affinity_term("db")), [FAR_DB], "", id="own-namespace-only"),
        param(build_pod_affinity(build_affinity_term("db", namespaces=["far"])), [FAR_DB], "a", id="listed-namespace"),
        param(build_pod_affinity(build_affinity_term("db", namespaceSelector={})), [FAR_DB], "a", id="all-namespaces"),
        param(
            build_pod_affinity(build_affinity_term("db", namespaceSelector={"matchLabels": {"team": "x"}})),
            [FAR, FAR_DB],
            "a",
            id="selected",
        ),
        param(
            build_pod_affinity(build_affinity_term("db", namespaceSelector={"matchLabels": {"team": "y"}})),
            [FAR, FAR_DB],
            "",
            id="unselected",
        ),
        param(build_pod_anti_affinity(build_affinity_term("db")), [DB], "bcd", id="other-node"),
        param(build_pod_anti_affinity(build_affinity_term("db", "zone")), [DB], "cd", id="other-zone-or-none"),
        param(
            build_pod_anti_affinity(build_affinity_term("db"), build_affinity_term("web")),
            [DB, build_running_pod("web", "c")],
            "bd",
            id="each-term-on-its-own",
        ),
        param(build_pod_anti_affinity(build_affinity_term("db", labelSelector=None)), [DB], "abcd", id="null-selector"),
        param(build_pod_anti_affinity(build_affinity_term("db", labelSelector={})), [DB], "bcd", id="empty-selector"),
        param(
            build_pod_anti_affinity(build_affinity_term("", labelSelector={}, matchLabelKeys=["app"])),
            [DB, build_running_pod("job", "b")],
            "acd",
            id="keys",
        ),
        param(
            None,
            [build_running_pod("db", "a", affinity=build_pod_anti_affinity(build_affinity_term("job", "zone")))],
            "cd",
            id="a-residents-rule",
        ),
        param(
            None,
            [build_running_pod("db", "a", affinity=build_pod_anti_affinity(build_affinity_term("", labelSelector={})))],
            "bcd",
            id="against-all",
        ),
        param(
            None,
            [
                build_running_pod(
                    "db", "a", namespace="far", affinity=build_pod_anti_affinity(build_affinity_term("job"))
                )
            ],
            "abcd",
            id="in-its-namespace",
        ),
    ],
)
def test_pod_affinity(affinity, objects, expected):
    assert find_feasible_nodes(build_pod("job", labels={"app": "job"}, affinity=affinity), *objects) == expected


NOMINEE = build_pod(
    "nominee",
    labels={"app": "db"},
    affinity=build_pod_anti_affinity(build_affinity_term("job")),
    status={"nominatedNodeName": "a"},
)


@pytest.mark.parametrize(
    ("spec", "objects", "expected"),
    [
        param({}, [], "abcd", id="its-rule-alone-is-skipped"),
        param(
            {"affinity": build_pod_anti_affinity(build_affinity_term("web"))},
            [],
            "bcd",
            id="but-not-for-a-pod-with-rules",
        ),
        param(
            {},
            [build_running_pod("db", "b", affinity=build_pod_anti_affinity(build_affinity_term("job")))],
            "cd",
            id="or-beside-a-residents-rule",
        ),
        param({"affinity": build_pod_affinity(build_affinity_term("db", "zone"))}, [], "", id="it-is-no-companion"),
        param(
            {"topologySpreadConstraints": build_spread_constraints("", labelSelector={})},
            [],
            "bc",
            id="an-empty-selector-counts-it",
        ),
    ],
)
def test_a_nominated_pod_in_rules_between_pods(spec, objects, expected):
    assert find_feasible_nodes(build_pod("job", labels={"app": "job"}, **spec), NOMINEE, *objects) == expected


@pytest.mark.parametrize(("version", "bound"), [(30, True), (34, False)])
def test_one_release_lets_a_negative_namespace_selector_match_all(version, bound):
    job = build_pod(
        "job",
        affinity=build_pod_anti_affinity(
            build_affinity_term(
                "db", namespaceSelector={"matchExpressions": [build_expression("team", "DoesNotExist")]}
            )
        ),
    )
    assert run_node_fit(build_node("a"), FAR, FAR_DB, pod=job, recorded={"version": version})["fits_now"] is bound


def test_unread_namespace_labels_do_not_pass():
    job = build_pod(
        "job",
        affinity=build_pod_anti_affinity(build_affinity_term("db", namespaceSelector={"matchLabels": {"team": "x"}})),
    )
    assert get_status_and_reason(run_node_fit(*ZONES, FAR_DB, pod=job, recorded=build_read_error("namespaces"))) == (
        "unknown",
        "forbidden",
    )


WEB_EAST = build_running_pod("web", "a")
WEB_BOTH = [WEB_EAST, build_running_pod("web", "c")]
TAINTED_ZONE = build_node("e", labels={"zone": "north"}, taints=[build_taint("x")])


@pytest.mark.parametrize(
    ("constraints", "objects", "expected"),
    [
        param(build_spread_constraints("web"), [], "abc", id="a-node-needs-the-key"),
        param(build_spread_constraints("web"), [WEB_EAST], "c", id="skew"),
        param(build_spread_constraints("web", maxSkew=2), [WEB_EAST], "abc", id="wider-skew"),
        param(build_spread_constraints("web"), WEB_BOTH, "abc", id="even"),
        param(build_spread_constraints("web", minDomains=2), WEB_BOTH, "abc", id="enough-domains"),
        param(build_spread_constraints("web", minDomains=3), WEB_BOTH, "", id="too-few-domains"),
        param(build_spread_constraints("web", whenUnsatisfiable="ScheduleAnyway"), [WEB_EAST], "abcd", id="soft"),
        param(build_spread_constraints("db"), [DB], "abc", id="does-not-count-itself"),
        param(
            build_spread_constraints("web"), [build_running_pod("web", "a", terminating=True)], "abc", id="terminating"
        ),
        param(
            build_spread_constraints("web"),
            [build_running_pod("web", "a", namespace="far")],
            "abc",
            id="other-namespace",
        ),
        param(build_spread_constraints("web", labelSelector={}), [WEB_EAST], "abc", id="empty-selector"),
        param(build_spread_constraints("web", matchLabelKeys=["revision"]), [WEB_EAST], "abc", id="other-revision"),
        param(build_spread_constraints("web"), [*WEB_BOTH, TAINTED_ZONE], "", id="a-closed-domain-counts"),
        param(
            build_spread_constraints("web", nodeTaintsPolicy="Honor"),
            [*WEB_BOTH, TAINTED_ZONE],
            "abc",
            id="unless-taints-are-heeded",
        ),
    ],
)
def test_topology_spread(constraints, objects, expected):
    job = build_pod("job", labels={"app": "web", "revision": "2"}, topologySpreadConstraints=constraints)
    assert find_feasible_nodes(job, *objects) == expected


@pytest.mark.parametrize(("policy", "expected"), [(None, "ab"), ("Ignore", "")])
def test_spread_honors_the_node_selector(policy, expected):
    constraints = build_spread_constraints("web", nodeAffinityPolicy=policy)
    job = build_pod("job", labels={"app": "web"}, nodeSelector={"zone": "east"}, topologySpreadConstraints=constraints)
    assert find_feasible_nodes(job, WEB_EAST) == expected


@pytest.mark.parametrize(
    ("spec", "slots"),
    [
        param({}, 16, id="no-rules"),
        param(
            {"containers": [build_container("main", {"cpu": "2"}, ports=build_host_ports(80))]}, 4, id="one-port-a-node"
        ),
        param({"affinity": build_pod_anti_affinity(build_affinity_term("job"))}, 4, id="one-a-node"),
        param(
            {"affinity": build_pod_anti_affinity(build_affinity_term("job", "zone"))},
            6,
            id="one-a-zone-and-any-outside",
        ),
        param({"affinity": build_pod_affinity(build_affinity_term("job", "zone"))}, 8, id="all-in-the-first-zone"),
        param(
            {"topologySpreadConstraints": build_spread_constraints("job")}, 9, id="the-small-zone-holds-the-large-back"
        ),
        param({"topologySpreadConstraints": build_spread_constraints("job", minDomains=3)}, 2, id="too-few-domains"),
    ],
)
def test_slots_follow_the_rules(spec, slots):
    assert run_node_fit(*ZONES, pod=build_pod("job", 2, labels={"app": "job"}, **spec))["slots"] == slots
