"""The interface of a filter: a predicate of one pod, evaluated for each node."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from ...._kubernetes.quantity import Amounts
from ...._model.records import NodeRecord, PodRecord
from ...admission.pod import AdmittedPod
from ..cluster import ClusterState


@dataclass(frozen=True)
class Refusal:
    filter: str
    # Completes "NODE is ...". It names no node, so that nodes can be grouped by it.
    reason: str
    shortfall: Amounts | None = None
    # Replaces the filter's remedy. `{node}` stands for the node's name.
    remedy: str = ""


class Filter:
    name = ""
    remedy = ""
    # Whether the kubelet repeats the filter, so that it also applies to a pod with a nodeName.
    kubelet_enforces = False
    # Whether two replicas of a pod to which the filter applies always conflict on a node.
    allows_one_replica_per_node = False

    def __init__(self, pod: AdmittedPod, cluster: ClusterState) -> None:
        self.pod = pod
        self.cluster = cluster

    def is_applicable(self) -> bool:
        return True

    def filter_node(self, node: NodeRecord) -> Refusal | None:
        raise NotImplementedError

    def is_affected_by_replicas(self) -> bool:
        """Return whether a replica of the pod can change the result other than by using resources or host ports."""
        return False

    def count_slots(self, node_slots: Iterable[tuple[NodeRecord, int]]) -> int | None:
        """Return how many replicas fit, given each node's slots under the other filters. None without a formula."""
        return None

    def can_depend_on_order(self) -> bool:
        """Return whether `depends_on_pod` can be true for any pod."""
        return False

    def depends_on_pod(self, other: PodRecord) -> bool:
        """Return whether placing `other` can turn a refusal into a pass, so that the order of placement matters."""
        return False

    def is_best_placed_last(self) -> bool:
        """Return whether placing the pod after all pods that it depends on is optimal."""
        return False

    def list_exclusive_topology_keys(self) -> list[str]:
        """Return the topology keys whose domains each allow only one replica of the pod."""
        return []

    def order_nodes(self, nodes: list[NodeRecord]) -> list[NodeRecord]:
        """Return `nodes` in the order in which consecutive replicas get the fewest refusals."""
        return nodes

    def build_refusal(self, reason: str, shortfall: Amounts | None = None, remedy: str = "") -> Refusal:
        return Refusal(self.name, reason, shortfall, remedy)
