"""The scheduler's NodeName filter."""

from __future__ import annotations

from ...._model.records import NodeRecord
from .base import Filter, Refusal


class NodeName(Filter):
    name = "node_name"
    remedy = "Correct or remove the pod's nodeName."
    kubelet_enforces = True

    def is_applicable(self) -> bool:
        return bool(self.pod.spec.get("nodeName"))

    def filter_node(self, node: NodeRecord) -> Refusal | None:
        node_name = self.pod.spec["nodeName"]
        return None if node["name"] == node_name else self.build_refusal(f"not the named node {node_name}")
