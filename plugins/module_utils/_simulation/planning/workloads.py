"""The pods that the manifests' workloads will submit to the scheduler."""

from __future__ import annotations

from fractions import Fraction
from typing import NamedTuple

from ..._model.records import PodRecord, WorkloadRecord
from ..._model.site import Site
from ..admission.admit import admit_pod
from ..admission.pod import AdmittedPod
from ..admission.quota import QuotaTracker
from ..scheduler.fit import find_eligible_nodes
from ..scheduler.placement import Demand
from .occupancy import build_cluster_state, find_running_pods, is_replaced, is_standing, is_unaffected_by_upgrade

# The DaemonSet controller adds these to its pods.
_DAEMON_TOLERATIONS = [
    {"key": f"node.kubernetes.io/{condition}", "operator": "Exists", "effect": "NoSchedule"}
    for condition in ("disk-pressure", "memory-pressure", "pid-pressure", "unschedulable")
]


class Workload(NamedTuple):
    demand: Demand
    # The running pods of the installed revision.
    old_pods: list[PodRecord]
    # Whether an old pod must keep running until a new one is ready.
    surges: bool
    record: WorkloadRecord


def plan_workloads(site: Site) -> list[Workload]:
    """Return the workloads for which applying the manifests creates pods."""
    return [
        plan_workload(site, record)
        for record in site.chart["workloads"]
        if not record.get("removed") and record["replicas"] != 0 and not is_unaffected_by_upgrade(site, record)
    ]


def plan_workload(site: Site, record: WorkloadRecord) -> Workload:
    kind = record["kind"]
    pod = admit_pod(site, record["template"], site.get_namespace(record), f"{kind} {record['name']}")
    old_pods = find_running_pods(site, record)
    # Without `replicas`, an upgrade keeps the count that an autoscaler set.
    replicas = record["replicas"] or len(old_pods) or 1
    if kind == "DaemonSet":
        pod.spec["tolerations"] += _DAEMON_TOLERATIONS
    scales_down = kind == "Deployment" and len(old_pods) > replicas
    is_rolled = kind in ("Deployment", "DaemonSet") and bool(old_pods) and not record.get("unchanged")
    surges = is_rolled and not scales_down and _requires_surge(record, replicas)
    return Workload(Demand(pod, None if kind == "DaemonSet" else replicas), old_pods, surges, record)


def is_transient(record: WorkloadRecord) -> bool:
    return record["kind"] in ("Job", "CronJob") or record["template"]["spec"].get("restartPolicy", "Always") != "Always"


def list_chart_demands(site: Site) -> list[Demand]:
    return [workload.demand for workload in site.get_cached(plan_workloads)]


def list_demands_beside_job(site: Site) -> list[Demand]:
    """Return the demands that must fit together with the job. Two-pass sizing lets transient pods wait for it."""
    includes_transient = site.profile.sizing.footprint is None
    workloads = site.get_cached(plan_workloads)
    return [workload.demand for workload in workloads if includes_transient or not is_transient(workload.record)]


def count_replicas(site: Site, demand: Demand) -> int:
    if demand.replicas is None:
        return len(find_eligible_nodes(demand.pod, build_cluster_state(site, [])))
    return demand.replicas


def build_quota_before_chart(site: Site, namespace: str, *, now: bool) -> QuotaTracker:
    """Return the remaining quota without the replaced pods and, unless `now`, without the transient pods."""
    return QuotaTracker(site, namespace, lambda pod: is_replaced(site, pod) if now else not is_standing(site, pod))


def build_quota_for_job(site: Site, job: AdmittedPod, *, now: bool) -> QuotaTracker:
    """Return the quota that remains for `job` after the manifests' pods are admitted."""
    quota = build_quota_before_chart(site, job.namespace, now=now)
    for demand in list_chart_demands(site) if quota.remaining else ():
        if demand.pod.namespace == job.namespace:
            quota.reserve_quota(demand.pod.record, count_replicas(site, demand))
    return quota


def _requires_surge(record: WorkloadRecord, replicas: int) -> bool:
    """Return whether the update strategy allows no unavailable pod."""
    strategy = record["strategy"]
    if strategy.get("type", "RollingUpdate") != "RollingUpdate":
        return False
    rolling_update = strategy.get("rollingUpdate", {})
    if record["kind"] == "DaemonSet":
        return _resolve_percentage(rolling_update.get("maxUnavailable", 1), 100) == 0
    # If both resolve to zero, the controller allows one unavailable pod.
    max_unavailable, max_surge = (
        _resolve_percentage(rolling_update.get(field, "25%"), replicas) for field in ("maxUnavailable", "maxSurge")
    )
    return max_unavailable < 1 and max_surge > 0


def _resolve_percentage(count_or_percentage: int | str, total: int) -> Fraction:
    text = str(count_or_percentage)
    return Fraction(int(text[:-1]) * total, 100) if text.endswith("%") else Fraction(int(text))
