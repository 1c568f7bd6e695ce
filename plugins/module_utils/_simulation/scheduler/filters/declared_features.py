"""The scheduler's NodeDeclaredFeatures filter."""

from __future__ import annotations

from ...._common.schema import Json
from ...._kubernetes.pod_resources import list_containers
from ...._kubernetes.versions import NODE_DECLARED_FEATURES
from ...._model.records import NodeRecord
from ...admission.pod import AdmittedPod
from ..cluster import ClusterState
from .base import Filter, Refusal


def _list_required_features(spec: Json) -> list[str]:
    rules = [rule for container in list_containers(spec) for rule in container.get("restartPolicyRules", ())]
    is_required = {
        "RestartAllContainersOnContainerExits": any(rule.get("action") == "RestartAllContainers" for rule in rules),
        "UserNamespacesHostNetworkSupport": spec.get("hostNetwork") and spec.get("hostUsers") is False,
    }
    return [name for name in is_required if is_required[name]]


class DeclaredFeatures(Filter):
    name = "declared_features"
    remedy = "Upgrade the kubelet on {node}, or turn that feature gate on there."
    kubelet_enforces = True

    def __init__(self, pod: AdmittedPod, cluster: ClusterState) -> None:
        super().__init__(pod, cluster)
        self._features = _list_required_features(pod.spec) if cluster.has_behavior(NODE_DECLARED_FEATURES) else []

    def is_applicable(self) -> bool:
        return bool(self._features)

    def filter_node(self, node: NodeRecord) -> Refusal | None:
        # The features of a simulated node, or of one in a snapshot of 0.1.0, are not known.
        missing_features = [name for name in self._features if name not in node.get("declared_features", [name])]
        return self.build_refusal(f"without the kubelet feature {missing_features[0]}") if missing_features else None
