"""Rejects cordoned and NotReady nodes even if the pod tolerates them. The scheduler has no such filter."""

from __future__ import annotations

from ...._model.records import NodeRecord
from .base import Filter, Refusal


def get_unusable_reason(node: NodeRecord) -> str | None:
    return "cordoned" if node["cordoned"] else None if node["ready"] else "not Ready"


class Usable(Filter):
    name = "usable"
    remedy = "Bring a node back: see `kubectl describe node {node}`, and `kubectl uncordon {node}` if it is cordoned."
    kubelet_enforces = True

    def filter_node(self, node: NodeRecord) -> Refusal | None:
        reason = get_unusable_reason(node)
        return self.build_refusal(reason) if reason else None
