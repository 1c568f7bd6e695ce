"""The volume filter: the nodes on which a pod's claims can be mounted."""

import pytest

from plugins.module_utils._simulation.admission.claims import find_unmatched_claim
from tests.support.evaluation import build_read_error, get_status_and_reason
from tests.support.objects import build_node, build_pod
from tests.support.scheduling import (
    HOSTNAME,
    build_claim,
    build_claim_volumes,
    build_storage_class,
    build_volume,
    get_refusing_filters,
    run_node_fit,
)

param = pytest.param
ZONE = "topology.kubernetes.io/zone"
NODES = [build_node("a", labels={ZONE: "east"}), build_node("b", labels={ZONE: "west"})]
LOCAL = build_storage_class("local", "kubernetes.io/no-provisioner", default=True)
DATA, BOUND = build_claim("data"), build_claim("data", bound_to="v")
EXCLUSIVE_CLAIM = build_claim("data", bound_to="v", accessModes=["ReadWriteOncePod"])
ONLY_B = [{"matchLabelExpressions": [{"key": HOSTNAME, "values": ["b"]}]}]


def build_local_volume(name="v", on="a", size="10Gi", **spec):
    return build_volume(name, on, size, storageClassName="local", **spec)


def build_claim_reference(name):
    return {"namespace": "default", "name": name}


def run_node_fit_with_claims(*objects, claims=("data",), **variables):
    return run_node_fit(*NODES, *objects, pod=build_pod("job", 1, volumes=build_claim_volumes(*claims)), **variables)


@pytest.mark.parametrize(
    ("objects", "expected"),
    [
        param([], "", id="missing-claim"),
        param([BOUND, build_volume("v")], "ab", id="bound"),
        param([BOUND, build_volume("v", "b")], "b", id="node-affinity"),
        param([BOUND, build_volume("v", labels={ZONE: "east"})], "a", id="zone-label"),
        param([BOUND, build_volume("v", labels={ZONE: "east__west"})], "ab", id="two-zones"),
        param([BOUND], "", id="missing-volume"),
        param([{**BOUND, "status": {"phase": "Lost"}}, build_volume("v")], "", id="lost"),
        param([build_claim("data", volumeName="v"), build_volume("v")], "", id="binding-not-complete"),
        param([EXCLUSIVE_CLAIM, build_volume("v")], "ab", id="sole-user"),
        param(
            [EXCLUSIVE_CLAIM, build_volume("v"), build_pod("user", node="a", volumes=build_claim_volumes("data"))],
            "",
            id="second-user",
        ),
        param([DATA, build_storage_class("fast", default=True)], "ab", id="will-be-provisioned"),
        param(
            [DATA, build_storage_class("fast", default=True, allowedTopologies=ONLY_B)], "b", id="allowed-topologies"
        ),
        param([DATA, build_storage_class("fast", default=True, waits=False)], "", id="should-have-been-bound"),
        param([DATA, build_storage_class("fast")], "", id="no-default-class"),
        param([DATA, LOCAL, build_local_volume()], "a", id="free-volume"),
        param([DATA, LOCAL, build_local_volume(size="1023Mi")], "", id="too-small"),
        param([DATA, LOCAL, build_local_volume(accessModes=["ReadOnlyMany"])], "", id="other-access-mode"),
        param([DATA, LOCAL, build_local_volume(volumeMode="Block")], "", id="other-volume-mode"),
        param([DATA, LOCAL, build_volume("v", "a")], "", id="other-class"),
        param(
            [build_claim("data", selector={"matchLabels": {"a": "b"}}), LOCAL, build_local_volume()],
            "",
            id="not-selected",
        ),
        param(
            [DATA, LOCAL, build_local_volume(claimRef=build_claim_reference("other"))], "", id="reserved-for-another"
        ),
        param(
            [DATA, LOCAL, build_local_volume(), build_local_volume("w", "b", claimRef=build_claim_reference("data"))],
            "b",
            id="reserved-for-it",
        ),
        param(
            [DATA, LOCAL, build_local_volume(claimRef=build_claim_reference("data"), accessModes=["ReadOnlyMany"])],
            "a",
            id="whatever-its-mode",
        ),
        param(
            [DATA, LOCAL, build_local_volume(claimRef=build_claim_reference("data"), phase="Released")],
            "",
            id="released-by-a-namesake",
        ),
    ],
)
def test_feasible_nodes(objects, expected):
    finding = run_node_fit_with_claims(*objects)
    assert get_refusing_filters(finding) == {name: "volumes" for name in "ab" if name not in expected}
    assert finding["fits_now"] is bool(expected)


@pytest.mark.parametrize(("second_on", "bound"), [("a", True), ("b", False)])
def test_two_claims_need_two_volumes_on_one_node(second_on, bound):
    finding = run_node_fit_with_claims(
        DATA,
        build_claim("logs"),
        LOCAL,
        build_local_volume(),
        build_local_volume("w", second_on),
        claims=("data", "logs"),
    )
    assert finding["fits_now"] is bound


def test_a_second_claim_can_be_provisioned_only_where_its_class_allows():
    storage = [build_storage_class("local", default=True, allowedTopologies=ONLY_B), build_local_volume(on=None)]
    assert get_refusing_filters(
        run_node_fit_with_claims(DATA, build_claim("logs"), *storage, claims=("data", "logs"))
    ) == {"a": "volumes"}


@pytest.mark.parametrize(("minor", "patch", "bound"), [(26, 0, True), (28, 15, False), (30, 6, False), (30, 7, True)])
def test_some_schedulers_take_a_volumes_hostname_for_the_nodes_name(minor, patch, bound):
    renamed = build_node("c", labels={HOSTNAME: "host"})
    finding = run_node_fit_with_claims(
        renamed, BOUND, build_volume("v", "host"), recorded={"version": minor, "patch_version": patch}
    )
    assert finding["fits_now"] is bound


def test_replicas_share_a_claims_volume_and_node():
    assert run_node_fit_with_claims(DATA, LOCAL, build_local_volume(), build_local_volume("w", "b"))["slots"] == 8


def test_each_replica_needs_its_own_ephemeral_volume():
    scratch = {"name": "scratch", "ephemeral": {"volumeClaimTemplate": {"spec": DATA["spec"]}}}
    assert (
        run_node_fit(
            *NODES,
            LOCAL,
            build_local_volume(),
            build_local_volume("w", "b"),
            pod=build_pod("job", 1, volumes=[scratch]),
        )["slots"]
        == 2
    )


def test_unread_claims_do_not_pass():
    assert get_status_and_reason(
        run_node_fit_with_claims(recorded=build_read_error("persistentvolumeclaims/default"))
    ) == (
        "unknown",
        "forbidden",
    )


@pytest.mark.parametrize(
    ("candidates", "unmatched_claim"),
    [
        param({1: "xy", 2: "x"}, None, id="one-moves"),
        param({1: "xy", 2: "yz", 3: "x"}, None, id="two-move"),
        param({1: "xy", 2: "xy", 3: "xy", 4: "z"}, 3, id="three-want-two"),
    ],
)
def test_claims_are_matched_to_distinct_volumes(candidates, unmatched_claim):
    assert find_unmatched_claim(candidates) == unmatched_claim
