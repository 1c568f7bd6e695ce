"""The cluster as the filters see it: nodes, the pods on them, and the pods that a simulation adds and removes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Callable

from ..._common.schema import Json
from ..._kubernetes.quantity import Amounts
from ..._kubernetes.selectors import find_required_label
from ..._model.machine import Machine
from ..._model.records import Labels, NodeRecord, PodRecord
from ..._model.site import Site

# Called with a pod, its node, and 1 if the pod was added or -1 if it was removed.
Watcher = Callable[[PodRecord, NodeRecord, int], None]


class ClusterState:
    def __init__(
        self, site: Site, nodes: list[NodeRecord], pods: Iterable[PodRecord], machine: Machine | None = None
    ) -> None:
        self.has_behavior = site.has_behavior
        # Raises MissingDataError if the namespaces were not read.
        self.get_namespaces = site.get_namespaces
        self.nodes = nodes
        self.machine = machine
        self.nodes_by_name = {node["name"]: node for node in nodes}
        self.pods_by_node: dict[str, list[PodRecord]] = {name: [] for name in self.nodes_by_name}
        self.nominated_pods_by_node: dict[str, list[PodRecord]] = {}
        # These can't be removed, unlike the pods that `add_pod` adds.
        self.initial_pods: list[PodRecord] = []
        for pod in pods:
            if pod["node"] in self.pods_by_node:
                self.pods_by_node[pod["node"]].append(pod)
                self.initial_pods.append(pod)
            elif is_nominated(pod):
                self.nominated_pods_by_node.setdefault(pod["nominated"], []).append(pod)
        # The sum of the requests on each node, by node name.
        self.used = {name: _sum_requests(node_pods) for name, node_pods in self.pods_by_node.items()}
        self._total_used_memory = sum(used.get("memory", 0) for used in self.used.values())
        self._added_pods: list[tuple[PodRecord, NodeRecord]] = []
        self._watchers: dict[str, list[Watcher]] = {}
        self._label_indexes: dict[str, dict[str, list[PodRecord]]] = {}

    def add_pod(self, pod: PodRecord, node: NodeRecord) -> None:
        self.pods_by_node[node["name"]].append(pod)
        self._added_pods.append((pod, node))
        self._apply_change(pod, node, 1)

    def remove_pod(self, pod: PodRecord) -> None:
        """Remove the replica of `pod` that was added last."""
        index = len(self._added_pods) - 1
        while self._added_pods[index][0] is not pod:
            index -= 1
        node = self._added_pods.pop(index)[1]
        node_pods = self.pods_by_node[node["name"]]
        index = len(node_pods) - 1
        while node_pods[index] is not pod:
            index -= 1
        del node_pods[index]
        self._apply_change(pod, node, -1)

    def _apply_change(self, pod: PodRecord, node: NodeRecord, delta: int) -> None:
        used, requests = self.used[node["name"]], pod["requests"]
        for resource, units in requests.items():
            used[resource] = used.get(resource, 0) + units * delta
        used["pods"] += delta
        self._total_used_memory += requests.get("memory", 0) * delta
        for record_key, watchers in self._watchers.items():
            if record_key in pod:
                for watcher in watchers:
                    watcher(pod, node, delta)

    def add_watcher(self, record_key: str, watcher: Watcher, initial_pods: Iterable[PodRecord]) -> None:
        """Call `watcher` for the pods whose record has `record_key`: `initial_pods`, and each one added or removed."""
        for pod in initial_pods:
            if record_key in pod:
                watcher(pod, self.nodes_by_name[pod["node"]], 1)
        for pod, node in self._added_pods:
            if record_key in pod:
                watcher(pod, node, 1)
        self._watchers.setdefault(record_key, []).append(watcher)

    @contextmanager
    def use_temporary_watchers(self) -> Iterator[None]:
        """Remove, at the end of the block, the watchers that are added in it."""
        previous_watchers = {record_key: list(watchers) for record_key, watchers in self._watchers.items()}
        try:
            yield
        finally:
            self._watchers = previous_watchers

    def find_selector_candidates(self, selector: Json | None) -> list[PodRecord]:
        """Return a superset of the initial pods that `selector` matches."""
        required_label = find_required_label(selector)
        if required_label is None:
            return self.initial_pods
        key, values = required_label
        if key not in self._label_indexes:
            index = self._label_indexes[key] = {}
            for pod in self.initial_pods:
                if key in pod["labels"]:
                    index.setdefault(pod["labels"][key], []).append(pod)
        return [pod for value in values for pod in self._label_indexes[key].get(value, ())]

    def find_anti_affinity_candidates(self, labels: Labels) -> Iterable[PodRecord]:
        """Return a superset of the initial pods whose anti-affinity selects `labels`."""
        index = self._anti_affinity_index
        return {id(pod): pod for label in (None, *labels.items()) for pod in index.get(label, ())}.values()

    @cached_property
    def _anti_affinity_index(self) -> dict[tuple[str, str] | None, list[PodRecord]]:
        """The initial pods by each label that a term of theirs requires. None is for a term that requires no label."""
        index: dict[tuple[str, str] | None, list[PodRecord]] = {}
        for pod in self.initial_pods:
            for term in pod.get("anti_affinity", ()):
                required = find_required_label(term.get("labelSelector"))
                for label in [(required[0], value) for value in required[1]] if required else [None]:
                    index.setdefault(label, []).append(pod)
        return index

    def get_free_capacity(self, node: NodeRecord, resource: str) -> int:
        """Return allocatable minus requested, as the scheduler does. It is negative on an overcommitted node."""
        return node["allocatable"].get(resource, 0) - self.used[node["name"]].get(resource, 0)

    def get_effective_free_capacity(self, node: NodeRecord, resource: str) -> int:
        """Return `get_free_capacity`, with memory capped by the limits of the node's container and VM."""
        free_capacity = self.get_free_capacity(node, resource)
        if resource == "memory" and self.machine and node["name"] in self.machine.memory_of:
            free_in_container = self.machine.memory_of[node["name"]] - self.used[node["name"]].get("memory", 0)
            return min(free_capacity, free_in_container, self.machine.memory - self._total_used_memory)
        return free_capacity


def is_nominated(pod: PodRecord) -> bool:
    """Return whether `pod` is pending until a preemption on its nominated node completes."""
    return not pod["node"] and "nominated" in pod


def _sum_requests(pods: list[PodRecord]) -> Amounts:
    total: Amounts = {}
    for pod in pods:
        for resource, units in pod["requests"].items():
            total[resource] = total.get(resource, 0) + units
    return {**total, "pods": len(pods)}
