"""Places many pods together by a bounded backtracking search. The result is `impossible` only if that is proven."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Literal

from ..._kubernetes.quantity import Amounts, add_amounts
from ..._model.records import NodeRecord
from ..admission.pod import AdmittedPod
from .cluster import ClusterState
from .filters.base import Filter, Refusal
from .fit import FilterChain, find_eligible_nodes

# How many times a search may filter a node before it stops backtracking.
MAX_ATTEMPTS = 100_000


@dataclass(frozen=True)
class Demand:
    pod: AdmittedPod
    # None for a DaemonSet: one replica on each eligible node.
    replicas: int | None = 1


@dataclass(frozen=True)
class Placement:
    result: Literal["placed", "impossible", "undecided"]
    # By pod title, the replica count on each node.
    nodes: dict[str, Counter[str]]
    # The pod at the search's greatest depth, and each node's refusal of it.
    unschedulable_pod: AdmittedPod | None = None
    refusals: dict[str, Refusal] = field(default_factory=dict)


@dataclass(frozen=True)
class _ReplicaGroup:
    chain: FilterChain
    # `chain` without the filters whose refusal can become a pass once another of the pods is placed.
    order_independent_chain: FilterChain
    replicas: int
    candidates: list[NodeRecord]
    # Zero unless the group has order-dependent filters. Groups are placed in ascending rank.
    rank: int
    # Whether the group might fit only in an order that the search does not try.
    has_unsearched_orderings: bool
    # The only node of a DaemonSet's pod.
    pinned_node: NodeRecord | None = None

    def prune_candidates(self) -> _ReplicaGroup:
        """Return the group without the candidates that are infeasible in any order."""
        candidates = [node for node in self.candidates if not self.order_independent_chain.filter_node(node)]
        return replace(self, candidates=candidates)

    def drop_order_dependent_filters(self) -> _ReplicaGroup:
        return replace(self, chain=self.order_independent_chain, rank=0, has_unsearched_orderings=False)

    def find_refusals(self) -> dict[str, Refusal]:
        return self.chain.find_refusals([self.pinned_node] if self.pinned_node else None)


def place_pods(demands: list[Demand], cluster: ClusterState) -> Placement:
    """Fill the nodes in their order. The pods stay in `cluster` only if the result is `placed`."""
    with cluster.use_temporary_watchers():
        groups = _build_groups(demands, cluster)
        # With spare capacity, first fit succeeds without filtering most nodes.
        placement = _Search(groups, cluster).run(max_attempts=0)
        if placement.result == "placed":
            return placement
        groups = [group.prune_candidates() for group in groups]
        exceeds_capacity = _exceeds_total_capacity(groups, cluster)
        placement = _Search(groups, cluster).run(0 if exceeds_capacity else MAX_ATTEMPTS)
        if exceeds_capacity:
            return replace(placement, result="impossible")
        if placement.result != "undecided" or not any(group.rank for group in groups):
            return placement
        # What is impossible without the order-dependent filters is impossible with them too.
        relaxed_search = _Search([group.drop_order_dependent_filters() for group in groups], cluster)
        relaxed_placement = relaxed_search.run(MAX_ATTEMPTS)
        relaxed_search.remove_placed_pods()
        return relaxed_placement if relaxed_placement.result == "impossible" else placement


def _build_groups(demands: list[Demand], cluster: ClusterState) -> list[_ReplicaGroup]:
    chains = [FilterChain(demand.pod, cluster) for demand in demands]
    order_dependent_filters = {
        filter_chain: filter_chain.find_order_dependent_filters(
            other.pod.record for other in demands if other is not demand or demand.replicas != 1
        )
        for demand, filter_chain in zip(demands, chains)
    }
    ranks = _rank_chains({key: filters for key, filters in order_dependent_filters.items() if filters})
    groups = []
    for demand, (filter_chain, filters) in zip(demands, order_dependent_filters.items()):
        rank = ranks.get(filter_chain, 0)
        has_unsearched_orderings = any(
            node_filter.depends_on_pod(other.pod.record)
            and not (node_filter.is_best_placed_last() and ranks.get(other, 0) < rank)
            for node_filter in filters
            for other in chains
            if other is not filter_chain or demand.replicas is None
        )
        group = _ReplicaGroup(
            filter_chain,
            filter_chain.exclude_filters(filters),
            demand.replicas or 1,
            filter_chain.order_nodes(cluster.nodes),
            rank,
            has_unsearched_orderings,
        )
        if demand.replicas is None:
            eligible_nodes = find_eligible_nodes(demand.pod, cluster)
            groups += [replace(group, candidates=[node], pinned_node=node) for node in eligible_nodes]
        elif demand.replicas:
            groups.append(group)
    return groups


def _rank_chains(unranked: dict[FilterChain, list[Filter]]) -> dict[FilterChain, int]:
    """Sort topologically: a pod ranks after the pods that it depends on. The pods left by a cycle share a rank."""
    ranks: dict[FilterChain, int] = {}
    while unranked:
        blocked = {
            filter_chain: filters
            for filter_chain, filters in unranked.items()
            if any(
                node_filter.depends_on_pod(other.pod.record)
                for other in unranked
                if other is not filter_chain
                for node_filter in filters
            )
        }
        unblocked = [filter_chain for filter_chain in unranked if filter_chain not in blocked]
        ranks.update(dict.fromkeys(unblocked or blocked, len(ranks) + 1))
        unranked = blocked if unblocked else {}
    return ranks


def _exceeds_total_capacity(groups: list[_ReplicaGroup], cluster: ClusterState) -> bool:
    total_requests: Amounts = {}
    for group in groups:
        add_amounts(total_requests, {**group.chain.pod.requests, "pods": 1}, group.replicas)
        if group.chain.compute_replica_bound(group.candidates) < group.replicas:
            return True
    nodes = {node["name"]: node for group in groups for node in group.candidates}.values()
    return any(
        units > sum(max(cluster.get_effective_free_capacity(node, resource), 0) for node in nodes)
        for resource, units in total_requests.items()
    )


class _Search:
    def __init__(self, groups: list[_ReplicaGroup], cluster: ClusterState) -> None:
        self._groups = sorted(groups, key=_get_search_order)
        self._cluster = cluster
        self._assignments: list[tuple[AdmittedPod, NodeRecord]] = []
        self._attempt_count = 0

    def run(self, max_attempts: int) -> Placement:
        """Search depth first. Backtrack only while fewer than `max_attempts` nodes have been filtered."""
        replicas = [group for group in self._groups for _ in range(group.replicas)]
        stack: list[Iterator[int]] = []
        node_index, max_depth = 0, -1
        failure = Placement("undecided", {})
        while len(self._assignments) < len(replicas):
            depth = len(self._assignments)
            group = replicas[depth]
            if len(stack) == depth:
                start_index = node_index if depth and replicas[depth - 1] is group else 0
                stack.append(self._iterate_feasible_indexes(group, start_index))
            node_index = next(stack[-1], -1)
            if node_index >= 0:
                self._cluster.add_pod(group.chain.pod.record, group.candidates[node_index])
                self._assignments.append((group.chain.pod, group.candidates[node_index]))
                continue
            if depth > max_depth:
                max_depth, failure = depth, Placement("undecided", {}, group.chain.pod, group.find_refusals())
            if not depth or self._attempt_count >= max_attempts:
                self.remove_placed_pods()
                is_exhaustive = not depth and not any(other.has_unsearched_orderings for other in self._groups)
                return replace(failure, result="impossible") if is_exhaustive else failure
            stack.pop()
            self._cluster.remove_pod(self._assignments.pop()[0].record)
        nodes: dict[str, Counter[str]] = {}
        for pod, node in self._assignments:
            nodes.setdefault(pod.title, Counter())[node["name"]] += 1
        return Placement("placed", nodes)

    def remove_placed_pods(self) -> None:
        while self._assignments:
            self._cluster.remove_pod(self._assignments.pop()[0].record)

    def _iterate_feasible_indexes(self, group: _ReplicaGroup, start_index: int) -> Iterator[int]:
        # With competing claims, each attempt recomputes the matching of all placed pods' claims.
        cost = len(self._assignments) + 1 if "competing_claims" in group.chain.pod.record else 1
        # Replicas are interchangeable, so each starts at the previous one's node, and wraps only if order matters.
        for index in chain(range(start_index, len(group.candidates)), range(start_index if group.rank else 0)):
            self._attempt_count += cost
            if not group.chain.filter_node(group.candidates[index]):
                yield index


def _get_search_order(group: _ReplicaGroup) -> tuple[int, int, int, int]:
    """Return the sort key: by rank, then the most constrained and the largest first."""
    requests = group.chain.pod.requests
    return group.rank, len(group.candidates), -requests.get("memory", 0), -requests.get("cpu", 0)
