"""The scheduler's NodeAffinity filter: the node selector, and required node affinity."""

from __future__ import annotations

from ...._common.schema import get_nested_value
from ...._kubernetes.selectors import REQUIRED_AFFINITY, matches_node_selector
from ...._model.records import NodeRecord
from ...admission.pod import AdmittedPod
from .base import Filter, Refusal


def find_affinity_mismatch(pod: AdmittedPod, node: NodeRecord) -> str | None:
    for key, value in pod.spec.get("nodeSelector", {}).items():
        if node["labels"].get(key) != value:
            return f"not labelled {key}={value}"
    required = get_nested_value(pod.spec, "affinity", "nodeAffinity", REQUIRED_AFFINITY)
    if required and not matches_node_selector(required, node["labels"], node["name"]):
        return "outside the pod's node affinity"
    return None


class NodeAffinity(Filter):
    name = "node_affinity"
    remedy = (
        "Label a node to match, with `kubectl label node {node} KEY=VALUE`, or loosen the pod's selector or affinity."
    )
    kubelet_enforces = True

    def is_applicable(self) -> bool:
        return bool(self.pod.spec.get("nodeSelector") or self.pod.spec.get("affinity"))

    def filter_node(self, node: NodeRecord) -> Refusal | None:
        reason = find_affinity_mismatch(self.pod, node)
        return self.build_refusal(reason) if reason else None
