"""The scheduler's NodeUnschedulable filter."""

from __future__ import annotations

from ...._kubernetes.selectors import tolerates_taint
from ...._model.records import NodeRecord
from .base import Filter, Refusal

CORDON_TAINT = {"key": "node.kubernetes.io/unschedulable", "value": "", "effect": "NoSchedule"}


class Cordon(Filter):
    name = "cordon"
    remedy = "Uncordon a node with `kubectl uncordon {node}`."

    def is_applicable(self) -> bool:
        return not tolerates_taint(self.pod.tolerations, CORDON_TAINT)

    def filter_node(self, node: NodeRecord) -> Refusal | None:
        return self.build_refusal("cordoned") if node["cordoned"] else None
