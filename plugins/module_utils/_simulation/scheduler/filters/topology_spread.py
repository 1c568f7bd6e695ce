"""The scheduler's PodTopologySpread filter."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from ...._common.schema import Json
from ...._kubernetes.selectors import matches_label_selector, merge_label_keys
from ...._model.records import NodeRecord, PodRecord
from ...admission.pod import AdmittedPod
from ..cluster import ClusterState, is_nominated
from .base import Filter, Refusal
from .node_affinity import find_affinity_mismatch
from .taints import find_untolerated_taint


class _SpreadConstraint:
    """One constraint's count of pods in each domain."""

    def __init__(self, constraint: Json, pod: AdmittedPod, labelled_nodes: list[NodeRecord]) -> None:
        self.constraint = constraint
        self.key: str = constraint["topologyKey"]
        self.namespace = pod.namespace
        labels = pod.record["labels"]
        self.selector = merge_label_keys(constraint.get("labelSelector"), constraint.get("matchLabelKeys", ()), labels)
        # An empty selector matches the pod itself, and counts no others but the nominated ones.
        self._has_nonempty_selector = any((self.selector or {}).values())
        self._matches_own_pod = matches_label_selector(self.selector, labels)
        honors_affinity = constraint.get("nodeAffinityPolicy") != "Ignore"
        honors_taints = constraint.get("nodeTaintsPolicy") == "Honor"
        self._domains_by_node = {
            node["name"]: node["labels"][self.key]
            for node in labelled_nodes
            if not (honors_affinity and find_affinity_mismatch(pod, node))
            and not (honors_taints and find_untolerated_taint(pod, node))
        }
        self.pod_counts = dict.fromkeys(self._domains_by_node.values(), 0)
        # The number of domains with each pod count, so that the minimum is found without scanning the domains.
        self._count_histogram = Counter(self.pod_counts.values())

    def counts_pod(self, other: PodRecord) -> bool:
        return (
            other["namespace"] == self.namespace
            and "terminating" not in other
            and (self._has_nonempty_selector or is_nominated(other))
            and matches_label_selector(self.selector, other["labels"])
        )

    def update_counts(self, other: PodRecord, node: NodeRecord, delta: int) -> None:
        domain = self._domains_by_node.get(node["name"])
        if domain is not None and self.counts_pod(other):
            previous_count = self.pod_counts[domain]
            self.pod_counts[domain] += delta
            self._count_histogram[previous_count + delta] += 1
            self._count_histogram[previous_count] -= 1
            if not self._count_histogram[previous_count]:
                del self._count_histogram[previous_count]

    def count_slots(self, node_slots: Iterable[tuple[NodeRecord, int]]) -> int:
        """Return how many replicas fit. The domain with the lowest maximum bounds the others, through maxSkew."""
        max_counts = dict(self.pod_counts)
        for node, slot_count in node_slots:
            if node["name"] in self._domains_by_node:
                max_counts[self._domains_by_node[node["name"]]] += slot_count
        max_allowed_count: int = self._get_global_minimum(max_counts.values()) + self.constraint["maxSkew"]
        return sum(
            max(min(max_counts[domain], max_allowed_count) - pods, 0) for domain, pods in self.pod_counts.items()
        )

    def _get_global_minimum(self, counts: Iterable[int]) -> int:
        return min(counts) if len(self.pod_counts) >= self.constraint.get("minDomains", 1) else 0

    def is_exceeded(self, domain: str) -> bool:
        global_minimum = self._get_global_minimum(self._count_histogram)
        return bool(
            self.pod_counts.get(domain, 0) + self._matches_own_pod - global_minimum > self.constraint["maxSkew"]
        )


class TopologySpread(Filter):
    name = "topology_spread"
    remedy = "Make room in the other domains, raise maxSkew, or use whenUnsatisfiable: ScheduleAnyway."

    def __init__(self, pod: AdmittedPod, cluster: ClusterState) -> None:
        super().__init__(pod, cluster)
        constraints = [
            constraint
            for constraint in pod.spec.get("topologySpreadConstraints", ())
            if constraint["whenUnsatisfiable"] == "DoNotSchedule"
        ]
        labelled_nodes = (
            [
                node
                for node in cluster.nodes
                if all(constraint["topologyKey"] in node["labels"] for constraint in constraints)
            ]
            if constraints
            else []
        )
        self.spreads = [_SpreadConstraint(constraint, pod, labelled_nodes) for constraint in constraints]
        for spread in self.spreads:
            cluster.add_watcher("labels", spread.update_counts, cluster.find_selector_candidates(spread.selector))

    def is_applicable(self) -> bool:
        return bool(self.spreads)

    def filter_node(self, node: NodeRecord) -> Refusal | None:
        for spread in self.spreads:
            domain = node["labels"].get(spread.key)
            if domain is None:
                return self.build_refusal(f"without the label {spread.key} that the pod spreads over")
            if spread.is_exceeded(domain):
                return self.build_refusal(f"over the pod's maxSkew for {spread.key}")
        return None

    def depends_on_pod(self, other: PodRecord) -> bool:
        return any(spread.counts_pod(other) for spread in self.spreads)

    def is_affected_by_replicas(self) -> bool:
        return self.depends_on_pod(self.pod.record)

    def count_slots(self, node_slots: Iterable[tuple[NodeRecord, int]]) -> int | None:
        return self.spreads[0].count_slots(node_slots) if len(self.spreads) == 1 else None

    def order_nodes(self, nodes: list[NodeRecord]) -> list[NodeRecord]:
        """Return `nodes` round-robin over the domains of the constraint that has the fewest."""
        key = min(self.spreads, key=lambda spread: len(spread.pod_counts)).key
        domains: dict[str | None, list[NodeRecord]] = {}
        for node in nodes:
            domains.setdefault(node["labels"].get(key), []).append(node)
        indexed_nodes = ((index, node) for domain in domains.values() for index, node in enumerate(domain))
        return [node for _, node in sorted(indexed_nodes, key=lambda pair: pair[0])]

    can_depend_on_order = is_applicable
