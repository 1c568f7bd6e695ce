"""The scheduler's NodeResourcesFit filter."""

from __future__ import annotations

from ...._kubernetes.quantity import Amounts, sort_resources
from ...._model.records import NodeRecord
from ...admission.pod import AdmittedPod
from ..cluster import ClusterState
from .base import Filter, Refusal


class Resources(Filter):
    name = "resources"
    kubelet_enforces = True

    def __init__(self, pod: AdmittedPod, cluster: ClusterState) -> None:
        super().__init__(pod, cluster)
        # A request of zero passes even on an overcommitted node.
        self._requests: Amounts = {**{name: units for name, units in sort_resources(pod.requests) if units}, "pods": 1}

    def get_free_capacity(self, node: NodeRecord, resource: str) -> int:
        return self.cluster.get_free_capacity(node, resource)

    def filter_node(self, node: NodeRecord) -> Refusal | None:
        shortfall = {
            name: units - free
            for name, units in self._requests.items()
            if units > (free := self.get_free_capacity(node, name))
        }
        if not shortfall:
            return None
        remedy = ""
        for name in shortfall:
            if "/" in name and not node["allocatable"].get(name):
                remedy = (
                    f"Install or repair the device plugin that advertises {name} on {{node}}, or add a node with it."
                )
        return self.build_refusal(f"short of {' and '.join(shortfall)}", shortfall, remedy)


class EffectiveResources(Resources):
    """The same filter, with memory capped by the limits of the node's container and VM."""

    def get_free_capacity(self, node: NodeRecord, resource: str) -> int:
        return self.cluster.get_effective_free_capacity(node, resource)
