"""A cluster whose real kube-scheduler gives the expected results."""

from collections.abc import Iterable
from typing import NamedTuple

from tests.differential import random_cluster
from tests.lab.cluster import Cluster
from tests.lab.process import Process, wait_until
from tests.support.objects import Object

_SELECTED_NODE = "volume.kubernetes.io/selected-node"


class SchedulingResult(NamedTuple):
    node: str | None
    message: str = ""


class ReferenceCluster(Cluster):
    _scheduler: Process | None = None

    def _start(self) -> None:
        super()._start()
        self.apply(*random_cluster.build_shared_objects())
        self._etcd.save_state()

    def reset(self) -> None:
        self._stop_scheduler()
        super().reset()

    def load_objects(self, api_objects: Iterable[Object]) -> None:
        """Replace the cluster's contents with `api_objects`."""
        self.reset()
        stored = [self.create(api_object) for api_object in api_objects]
        self.restart_scheduler()
        for api_object in stored:
            if api_object["kind"] == "Pod":
                self._wait_for_result(api_object)

    def _stop_scheduler(self) -> None:
        if self._scheduler:
            self._scheduler.stop()

    def restart_scheduler(self) -> None:
        """Restart kube-scheduler. It lists all objects before its first decision, so its cache is current."""
        self._stop_scheduler()
        self._scheduler = self.start_scheduler()

    def schedule_pod(self, pod: Object, *, restart_scheduler: bool = False) -> SchedulingResult:
        """Create `pod`, return its result and delete it. `restart_scheduler` drops deleted pods from the cache."""
        if restart_scheduler:
            self.restart_scheduler()
        self.create(pod)
        result = self._wait_for_result(pod)
        self.delete(pod)
        return result

    def schedule_until_full(self, pod: Object, *, restart_scheduler: bool = False) -> list[str]:
        """Create copies of `pod` until one is unschedulable, and return the nodes of the bound copies."""
        if restart_scheduler:
            self.restart_scheduler()
        copies, nodes = [], []
        while len(copies) == len(nodes):
            name = f"{pod['metadata']['name']}-{len(copies)}"
            copies.append({**pod, "metadata": {**pod["metadata"], "name": name}})
            self.create(copies[-1])
            nodes += filter(None, [self._wait_for_result(copies[-1]).node])
        for copy in reversed(copies):
            self.delete(copy)
        return nodes

    def schedule_with_storage(self, pod: Object, storage: list[Object]) -> bool:
        """Return whether the scheduler selects a node. It then updates a claim or volume, which nothing binds."""

        def has_selected_node() -> bool:
            stored_objects = (self.get(api_object) for api_object in storage)
            return any(
                _SELECTED_NODE in str(stored) or "uid" in stored["spec"].get("claimRef", ())
                for stored in stored_objects
            )

        self.create(pod)
        wait_until(
            lambda: self._get_result(pod) or has_selected_node(), "the scheduler's choice of volumes", interval=0.004
        )
        return has_selected_node()

    def _wait_for_result(self, pod: Object) -> SchedulingResult:
        description = f"the scheduling result of {pod['metadata']['name']}"
        return wait_until(lambda: self._get_result(pod), description, interval=0.004)

    def _get_result(self, pod: Object) -> SchedulingResult | None:
        stored = self.get(pod)
        if node := stored["spec"].get("nodeName"):
            return SchedulingResult(node)
        for condition in stored["status"].get("conditions", []):
            if condition["type"] == "PodScheduled" and condition.get("reason") == "Unschedulable":
                return SchedulingResult(None, condition["message"].partition(" preemption:")[0])
        return None
