"""Runs the filters for one pod, in the scheduler's order."""

from __future__ import annotations

from collections.abc import Iterable
from copy import copy

from ..._model.records import NodeRecord, PodRecord
from ..admission.pod import AdmittedPod
from .cluster import ClusterState
from .filters.base import Filter, Refusal
from .filters.cordon import Cordon
from .filters.declared_features import DeclaredFeatures
from .filters.host_ports import HostPorts
from .filters.node_affinity import NodeAffinity
from .filters.node_name import NodeName
from .filters.pod_affinity import PodAffinity
from .filters.resources import EffectiveResources, Resources
from .filters.taints import Taints
from .filters.topology_spread import TopologySpread
from .filters.usable import Usable
from .filters.volumes import Volumes

FilterTypes = tuple[type[Filter], ...]

_PLACEMENT_FILTERS: FilterTypes = (NodeName, Taints, NodeAffinity, DeclaredFeatures)
_TOPOLOGY_FILTERS: FilterTypes = (Volumes, TopologySpread, PodAffinity)
SCHEDULER_FILTERS: FilterTypes = (Cordon, *_PLACEMENT_FILTERS, HostPorts, Resources, *_TOPOLOGY_FILTERS)
# The scheduler's filters plus two constraints: the node is Ready and uncordoned, and memory is capped by the container
# and VM limits.
STRICT_FILTERS: FilterTypes = (Usable, *_PLACEMENT_FILTERS, HostPorts, EffectiveResources, *_TOPOLOGY_FILTERS)
# The filters that do not depend on other pods.
STATIC_FILTERS: FilterTypes = (Usable, *_PLACEMENT_FILTERS)
# By filter name, in the order in which the filters run.
REMEDIES = {Cordon.name: Cordon.remedy, **{filter_type.name: filter_type.remedy for filter_type in STRICT_FILTERS}}


def find_eligible_nodes(pod: AdmittedPod, cluster: ClusterState) -> list[NodeRecord]:
    """Return the usable nodes that `pod` may run on, regardless of their free capacity."""
    return FilterChain(pod, cluster, STATIC_FILTERS).find_feasible_nodes()


class FilterChain:
    def __init__(self, pod: AdmittedPod, cluster: ClusterState, filter_types: FilterTypes = STRICT_FILTERS) -> None:
        self.pod = pod
        self.cluster = cluster
        if pod.spec.get("nodeName"):  # It bypasses the scheduler.
            filter_types = tuple(filter_type for filter_type in filter_types if filter_type.kubelet_enforces)
        node_filters = (filter_type(pod, cluster) for filter_type in filter_types)
        self.filters = [node_filter for node_filter in node_filters if node_filter.is_applicable()]

    def filter_node(self, node: NodeRecord) -> Refusal | None:
        """Return the first refusal. The pod must pass both with and without the pods nominated for `node`."""
        if nominated_pods := self.cluster.nominated_pods_by_node.get(node["name"]):
            preceding_pods = [pod for pod in nominated_pods if pod["priority"] >= self.pod.record["priority"]]
            for pod in preceding_pods:
                self.cluster.add_pod(pod, node)
            refusal = self._run_filters(node)
            for pod in reversed(preceding_pods):
                self.cluster.remove_pod(pod)
            if refusal:
                return refusal
        return self._run_filters(node)

    def _run_filters(self, node: NodeRecord) -> Refusal | None:
        for node_filter in self.filters:
            if refusal := node_filter.filter_node(node):
                return refusal
        return None

    def find_feasible_nodes(self) -> list[NodeRecord]:
        return [node for node in self.cluster.nodes if not self.filter_node(node)]

    def find_refusals(self, nodes: list[NodeRecord] | None = None) -> dict[str, Refusal]:
        """Return the refusal of each infeasible node among `nodes` (default: all), by node name."""
        return {node["name"]: refusal for node in nodes or self.cluster.nodes if (refusal := self.filter_node(node))}

    def find_order_dependent_filters(self, other_pods: Iterable[PodRecord]) -> list[Filter]:
        """Return the filters whose refusal can become a pass once one of `other_pods` is placed."""
        candidates = [node_filter for node_filter in self.filters if node_filter.can_depend_on_order()]
        pods = list(other_pods) if candidates else []
        return [node_filter for node_filter in candidates if any(map(node_filter.depends_on_pod, pods))]

    def exclude_filters(self, filters: list[Filter]) -> FilterChain:
        """Return a copy of this chain without `filters`."""
        chain = copy(self)
        chain.filters = [node_filter for node_filter in self.filters if node_filter not in filters]
        return chain

    def order_nodes(self, nodes: list[NodeRecord]) -> list[NodeRecord]:
        for node_filter in self.filters:
            nodes = node_filter.order_nodes(nodes)
        return nodes

    def count_node_slots(self, node: NodeRecord) -> int:
        """Return how many replicas the resources and host ports of a feasible `node` allow."""
        requests = {**self.pod.requests, "pods": 1}
        slot_count = min(
            self.cluster.get_effective_free_capacity(node, name) // units for name, units in requests.items() if units
        )
        is_one_per_node = any(node_filter.allows_one_replica_per_node for node_filter in self.filters)
        return min(slot_count, 1) if is_one_per_node else slot_count

    def compute_replica_bound(self, nodes: list[NodeRecord]) -> int:
        """Return an upper bound on the replicas that fit on the feasible `nodes`."""
        bounds = [sum(map(self.count_node_slots, nodes))]
        for key in (key for node_filter in self.filters for key in node_filter.list_exclusive_topology_keys()):
            domains = {node["labels"][key] for node in nodes if key in node["labels"]}
            bounds.append(
                len(domains) + sum(self.count_node_slots(node) for node in nodes if key not in node["labels"])
            )
        return min(bounds)

    def count_slots(self) -> int:
        """Return how many replicas fit at once: by a formula where there is one, otherwise by simulation."""
        interacting = [node_filter for node_filter in self.filters if node_filter.is_affected_by_replicas()]
        if self.cluster.machine or self.cluster.nominated_pods_by_node or len(interacting) > 1:
            return self.count_slots_by_simulation()
        node_slots = (
            (node, self.count_node_slots(node)) for node in self.exclude_filters(interacting).find_feasible_nodes()
        )
        slot_count = interacting[0].count_slots(node_slots) if interacting else sum(count for _, count in node_slots)
        return self.count_slots_by_simulation() if slot_count is None else slot_count

    def count_slots_by_simulation(self) -> int:
        record, placed_count = self.pod.record, 0
        candidates = self.order_nodes(self.cluster.nodes)
        # One replica can make a node feasible for the next, so a node that these filters refuse is tried again.
        order_dependent_filters = {node_filter.name for node_filter in self.find_order_dependent_filters([record])}
        while candidates:
            previous_count, next_candidates = placed_count, []
            for node in candidates:
                refusal = self.filter_node(node)
                if not refusal:
                    self.cluster.add_pod(record, node)
                    placed_count += 1
                if not refusal or refusal.filter in order_dependent_filters:
                    next_candidates.append(node)
            candidates = next_candidates if placed_count > previous_count else []
        for _ in range(placed_count):
            self.cluster.remove_pod(record)
        return placed_count
