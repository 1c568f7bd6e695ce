"""Simulates rolling updates, in which a new pod must fit while the old pods still run."""

from __future__ import annotations

from dataclasses import replace

from ..._model.records import PodRecord
from ..._model.site import Site
from ..admission.pod import AdmittedPod
from ..scheduler.placement import Demand, Placement, place_pods
from .occupancy import build_cluster_state
from .workloads import Workload


class UpgradeSimulation:
    def __init__(self, site: Site, workloads: list[Workload], other_pods: list[PodRecord]) -> None:
        """`other_pods` occupy capacity during the whole upgrade, except those that every new pod could preempt."""
        self.site = site
        self.workloads = workloads
        min_priority = min(workload.demand.pod.preemption_threshold for workload in workloads)
        self._other_pods = [pod for pod in other_pods if pod["priority"] >= min_priority]

    def place_demands(self, demands: list[Demand], old_pods: list[PodRecord]) -> Placement:
        return place_pods(demands, build_cluster_state(self.site, self._other_pods + old_pods))

    def find_stalled_updates(self) -> list[Workload]:
        """Return the workloads whose rolling update can't complete. The final pods of all workloads must fit."""
        pending = [workload for workload in self.workloads if workload.surges]
        all_demands = [workload.demand for workload in self.workloads]
        if not pending or not self.place_demands(all_demands, _list_old_pods(pending)).unschedulable_pod:
            return []
        completed = [workload for workload in self.workloads if not workload.surges]
        # A completed update can free capacity for another.
        while workload := next(
            (item for item in pending if not self.simulate_update(item, completed).unschedulable_pod), None
        ):
            pending.remove(workload)
            completed.append(workload)
        return pending

    def simulate_update(
        self, workload: Workload, completed: list[Workload], new_pod: AdmittedPod | None = None
    ) -> Placement:
        """Place the first and last steps of an update. `completed` run their new pods, and all others their old."""
        pod, replicas, old_pods = new_pod or workload.demand.pod, workload.demand.replicas, workload.old_pods
        updated = [other.demand for other in completed]
        not_updated = _list_old_pods(
            [other for other in self.workloads if other is not workload and other not in completed]
        )
        first_step = self.place_demands([*updated, Demand(pod, replicas and 1)], not_updated + old_pods)
        if first_step.unschedulable_pod or replicas in (None, 1):
            return first_step
        # In the last step one old pod runs beside all the new ones. Which one is not known.
        last_step = self.place_demands([*updated, Demand(pod, replicas)], not_updated + old_pods[:1])
        is_certain = not last_step.unschedulable_pod or len({old_pod["node"] for old_pod in old_pods}) == 1
        return last_step if is_certain else replace(last_step, result="undecided")


def _list_old_pods(workloads: list[Workload]) -> list[PodRecord]:
    # Each replica of a StatefulSet with claims is a separate workload, and they all have the same old pods.
    return list({id(pod): pod for workload in workloads for pod in workload.old_pods}.values())
