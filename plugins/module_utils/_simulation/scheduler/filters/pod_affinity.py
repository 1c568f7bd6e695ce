"""The scheduler's InterPodAffinity filter: the pod's affinity and anti-affinity, and existing pods' anti-affinity."""

from __future__ import annotations

from collections import Counter, defaultdict
from functools import cached_property, partial

from ...._common.schema import Json
from ...._kubernetes.selectors import matches_label_selector
from ...._kubernetes.versions import NAMESPACE_SELECTOR_BUG
from ...._model.pod_record import get_affinity_terms
from ...._model.records import Labels, NamespaceRecord, NodeRecord, PodRecord
from ...._model.snapshot import MissingDataError
from ...admission.pod import AdmittedPod
from ..cluster import ClusterState, is_nominated
from .base import Filter, Refusal

# Topology key -> domain -> count of matching pods.
DomainCounts = defaultdict[str, Counter[str]]


class PodAffinity(Filter):
    name = "pod_affinity"
    remedy = "Relax the pod affinity or anti-affinity rule, or add a node that satisfies it."

    def __init__(self, pod: AdmittedPod, cluster: ClusterState) -> None:
        super().__init__(pod, cluster)
        self._affinity_terms = get_affinity_terms(pod.spec, "podAffinity")
        self._anti_affinity_terms = get_affinity_terms(pod.spec, "podAntiAffinity")
        self._affinity_counts: DomainCounts = defaultdict(Counter)
        self._anti_affinity_counts: DomainCounts = defaultdict(Counter)
        self._existing_anti_affinity_counts: DomainCounts = defaultdict(Counter)
        self._affinity_total = 0
        self._existing_anti_affinity_total = 0
        self._has_self_affinity = self.depends_on_pod(pod.record)
        if self._affinity_terms:
            cluster.add_watcher(
                "labels",
                self._update_affinity_counts,
                cluster.find_selector_candidates(self._affinity_terms[0].get("labelSelector")),
            )
        for term in self._anti_affinity_terms:
            candidates = cluster.find_selector_candidates(term.get("labelSelector"))
            cluster.add_watcher("labels", partial(self._update_anti_affinity_counts, term), candidates)
        cluster.add_watcher(
            "anti_affinity",
            self._update_existing_anti_affinity_counts,
            cluster.find_anti_affinity_candidates(pod.record["labels"]),
        )

    def filter_node(self, node: NodeRecord) -> Refusal | None:
        labels = node["labels"]
        if self._affinity_terms:
            keys = [term["topologyKey"] for term in self._affinity_terms]
            # The first of a group of pods with affinity to each other may be placed in any domain.
            is_first = not self._affinity_total and self._has_self_affinity
            if not all(key in labels and (is_first or self._affinity_counts[key][labels[key]]) for key in keys):
                return self.build_refusal("in a topology domain without the pods that the pod's affinity requires")
        if self._anti_affinity_counts and _has_pods_in_domain(self._anti_affinity_counts, labels):
            return self.build_refusal("in the topology domain of a pod that the pod's anti-affinity selects")
        if self._existing_anti_affinity_counts and _has_pods_in_domain(self._existing_anti_affinity_counts, labels):
            return self.build_refusal("excluded by another pod's anti-affinity")
        return None

    def can_depend_on_order(self) -> bool:
        return bool(self._affinity_terms)

    def depends_on_pod(self, other: PodRecord) -> bool:
        return bool(self._affinity_terms) and all(self._matches_term(term, other) for term in self._affinity_terms)

    def is_affected_by_replicas(self) -> bool:
        return self._has_self_affinity or bool(self.list_exclusive_topology_keys())

    def is_best_placed_last(self) -> bool:
        return not self._has_self_affinity

    def list_exclusive_topology_keys(self) -> list[str]:
        return [term["topologyKey"] for term in self._anti_affinity_terms if self._matches_term(term, self.pod.record)]

    def _update_affinity_counts(self, other: PodRecord, node: NodeRecord, delta: int) -> None:
        if self.depends_on_pod(other):
            self._affinity_total += _update_counts(self._affinity_counts, self._affinity_terms, node, delta)

    def _update_anti_affinity_counts(self, term: Json, other: PodRecord, node: NodeRecord, delta: int) -> None:
        if self._matches_term(term, other):
            _update_counts(self._anti_affinity_counts, [term], node, delta)

    def _update_existing_anti_affinity_counts(self, other: PodRecord, node: NodeRecord, delta: int) -> None:
        terms = [term for term in other["anti_affinity"] if self._matches_term(term, self.pod.record, other)]
        if not is_nominated(other):
            self._existing_anti_affinity_total += _update_counts(
                self._existing_anti_affinity_counts, terms, node, delta
            )
        elif self._affinity_terms or self._anti_affinity_terms or self._existing_anti_affinity_total:
            # Otherwise the scheduler skips this filter before it looks at nominated pods.
            _update_counts(self._existing_anti_affinity_counts, terms, node, delta)

    def _matches_term(self, term: Json, target: PodRecord, owner: PodRecord | None = None) -> bool:
        """Return whether `term` selects `target`. `owner` is the existing pod that has `term`, if this pod does not."""
        if not matches_label_selector(term.get("labelSelector"), target["labels"]):
            return False
        namespace, namespaces, selector = target["namespace"], term.get("namespaces"), term.get("namespaceSelector")
        if selector is None:
            return namespace in (namespaces or [(owner or self.pod.record)["namespace"]])
        if namespace in (namespaces or ()) or not any(selector.values()):
            return True
        if not owner and self.cluster.has_behavior(NAMESPACE_SELECTOR_BUG) and matches_label_selector(selector, {}):
            return True
        labels = self._namespaces[namespace]["labels"] if namespace in self._namespaces else {}
        return matches_label_selector(selector, {"kubernetes.io/metadata.name": namespace, **labels})

    @cached_property
    def _namespaces(self) -> dict[str, NamespaceRecord]:
        try:
            return self.cluster.get_namespaces()
        except MissingDataError as error:
            self.pod.warnings.append(error.to_outcome())
            return {}


def _update_counts(domains: DomainCounts, terms: list[Json], node: NodeRecord, delta: int) -> int:
    keys = [term["topologyKey"] for term in terms if term["topologyKey"] in node["labels"]]
    for key in keys:
        domains[key][node["labels"][key]] += delta
    return delta * len(keys)


def _has_pods_in_domain(domains: DomainCounts, labels: Labels) -> bool:
    return any(key in labels and pods[labels[key]] for key, pods in domains.items())
