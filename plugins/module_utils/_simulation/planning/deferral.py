"""Determines whether a rollout must wait for running work to end."""

from __future__ import annotations

from ..._model.records import PodRecord
from ..._model.site import Site
from .occupancy import is_standing, list_current_pods
from .upgrade import UpgradeSimulation
from .workloads import Workload, build_quota_before_chart, count_replicas, plan_workloads


def has_capacity_now(site: Site) -> bool:
    """Return False if the rollout's pods, or their quota, fit in the steady state but not beside the current pods.

    Pods that never fit give True: waiting would not help, and node_fit reports them.
    """
    # Helm does not wait for the pods of a CronJob.
    workloads = [workload for workload in site.get_cached(plan_workloads) if workload.record["kind"] != "CronJob"]
    if not workloads:
        return True
    current_pods = [pod for pod in list_current_pods(site) if pod["node"]]
    standing_pods = [pod for pod in current_pods if is_standing(site, pod)]
    if not _fits_nodes(site, workloads, current_pods) and _fits_nodes(site, workloads, standing_pods):
        return False
    return _fits_quotas(site, workloads, now=True) or not _fits_quotas(site, workloads, now=False)


def _fits_nodes(site: Site, workloads: list[Workload], other_pods: list[PodRecord]) -> bool:
    upgrade = UpgradeSimulation(site, workloads, other_pods)
    placement = upgrade.place_demands([workload.demand for workload in workloads], [])
    return not placement.unschedulable_pod and not upgrade.find_stalled_updates()


def _fits_quotas(site: Site, workloads: list[Workload], *, now: bool) -> bool:
    namespaces = {workload.demand.pod.namespace for workload in workloads}
    quotas = {namespace: build_quota_before_chart(site, namespace, now=now) for namespace in namespaces}
    for demand in (workload.demand for workload in workloads):
        if quotas[demand.pod.namespace].reserve_quota(demand.pod.record, count_replicas(site, demand)):
            return False
    # At the end of a rolling update, one old pod runs beside all the new ones.
    return not any(
        quotas[workload.demand.pod.namespace].copy().reserve_quota(workload.old_pods[0])
        for workload in workloads
        if workload.surges
    )
