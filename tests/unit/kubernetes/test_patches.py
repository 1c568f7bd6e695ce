"""The patches of Helm's client-side apply."""

import pytest

from plugins.module_utils._kubernetes.patches import JSON_MERGE, STRATEGIC_MERGE, build_patch

TCP, UDP = ({"port": 53, "protocol": protocol} for protocol in ("TCP", "UDP"))


def build_document(spec, kind="Deployment", api_version="apps/v1"):
    return {"apiVersion": api_version, "kind": kind, "spec": spec}


@pytest.mark.parametrize(
    ("kind", "stored", "modified", "live", "expected_spec"),
    [
        pytest.param("Deployment", {"a": 1}, {"a": 1}, {"a": 1, "default": 2}, None, id="defaults-stay"),
        pytest.param("Deployment", {"a": 1}, {"a": 1}, {"a": 2}, {"a": 1}, id="edit-is-undone"),
        pytest.param("Deployment", {"a": 1}, {}, {"a": 1, "b": 2}, {"a": None}, id="only-stored-fields-are-deleted"),
        pytest.param(
            "Deployment",
            {"env": [{"name": "A"}, {"name": "B", "value": "1"}]},
            {"env": [{"name": "B", "valueFrom": {}}]},
            {"env": [{"name": "A"}, {"name": "B", "value": "1"}, {"name": "INJECTED"}]},
            {"env": [{"$patch": "delete", "name": "A"}, {"name": "B", "value": None, "valueFrom": {}}]},
            id="list-is-merged-by-key",
        ),
        pytest.param(
            "Deployment",
            {},
            {"strategy": {"type": "Recreate"}},
            {"strategy": {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 1}}},
            {"strategy": {"type": "Recreate", "$retainKeys": ["type"]}},
            id="strategy-clears-defaults",
        ),
        pytest.param("Service", *[{"ports": [TCP, UDP]}] * 3, None, id="repeated-key"),
    ],
)
def test_strategic_patch(kind, stored, modified, live, expected_spec):
    documents = (build_document(spec, kind) for spec in (stored, modified, live))
    assert build_patch(*documents) == ({"spec": expected_spec} if expected_spec else {}, STRATEGIC_MERGE)


def test_a_custom_resource_ignores_its_live_state_and_replaces_lists():
    specs = {"size": 1, "env": [{"name": "A"}]}, {"size": 1, "env": [{"name": "B"}]}, {"size": 2}
    documents = (build_document(spec, "Gateway", "gateway.networking.k8s.io/v1") for spec in specs)
    assert build_patch(*documents) == ({"spec": {"env": [{"name": "B"}]}}, JSON_MERGE)
