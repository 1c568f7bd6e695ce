"""The part of node_fit that places the job: first beside the current pods, then in the steady state."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from ..._common.text import format_count, format_name_list
from ..._kubernetes.quantity import Amounts, describe_size, format_size
from ..._model.finding import Outcome, Status
from ..._model.site import Site
from ..._simulation.admission.pod import AdmittedPod
from ..._simulation.planning.job import strip_size
from ..._simulation.planning.occupancy import build_cluster_state, is_stuck_terminating, list_current_pods
from ..._simulation.planning.outcomes import build_quota_outcome, build_undecided_outcome
from ..._simulation.planning.scale_up import evaluate_scale_up
from ..._simulation.planning.workloads import build_quota_for_job
from ..._simulation.scheduler.cluster import ClusterState
from ..._simulation.scheduler.explain import explain_refusals
from ..._simulation.scheduler.filters.node_affinity import NodeAffinity
from ..._simulation.scheduler.filters.resources import EffectiveResources
from ..._simulation.scheduler.filters.usable import get_unusable_reason
from ..._simulation.scheduler.fit import FilterChain
from ..._simulation.scheduler.placement import Demand, place_pods
from .chart import place_in_steady_state
from .reasons import NodeFitReason

_REASONS_BY_FILTER = {"resources": NodeFitReason.TOO_SMALL, "no_nodes": NodeFitReason.NO_NODES}


@dataclass(frozen=True)
class JobFit:
    outcome: Outcome
    measured: dict[str, object] = field(default_factory=dict)
    fits: bool | None = False
    slots: int = 0


def evaluate_job(site: Site, job: AdmittedPod, chart_demands: list[Demand]) -> JobFit:
    """Place `job` together with `chart_demands`."""
    if job.refusals:
        return JobFit(job.refusals[0])
    if excess := build_quota_for_job(site, job, now=False).reserve_quota(job.record):
        return JobFit(build_quota_outcome(job, excess, now=False))
    size = describe_size(job.requests, needed=True)
    demands = [*chart_demands, Demand(job)]
    current_cluster = build_cluster_state(site, list_current_pods(site))
    if place_pods(demands, current_cluster).result == "placed":
        current_cluster.remove_pod(job.record)
        clause = f"The job ({size}) fits now" + (" beside the manifests' pods" if chart_demands else "")
        return _count_slots(site, job, current_cluster, clause)
    placement, steady_cluster = place_in_steady_state(site, demands)
    if placement.result == "undecided":
        summary = f"No placement of the job ({size}) beside the manifests' pods was found, nor ruled out."
        return JobFit(build_undecided_outcome(summary), fits=None)
    fits_later = placement.result == "placed"
    cluster = current_cluster if fits_later else steady_cluster
    chart_fits = not place_pods(chart_demands, cluster).unschedulable_pod
    refusals = FilterChain(job, cluster).find_refusals()
    large_nodes = (
        [] if fits_later else FilterChain(job, cluster, (NodeAffinity, EffectiveResources)).find_feasible_nodes()
    )
    explanation = explain_refusals(job, refusals, {node["name"] for node in large_nodes if get_unusable_reason(node)})
    measured = {**explanation.measured, "largest_job": _find_largest_job(job, cluster) if chart_fits else None}
    if fits_later:
        cause = explanation.cause if len(refusals) == len(cluster.nodes) else "the manifests' pods need capacity first"
        summary = f"The job ({size}) fits once other work ends: {cause}."
        remedy = "Let the running work end, or add a node."
        return JobFit(Outcome(Status.WARN, NodeFitReason.BUSY, summary, remedy), measured, fits=True)
    reason = _REASONS_BY_FILTER.get(explanation.filter, NodeFitReason.NO_OPEN_NODE)
    summary = f"No node can hold the job ({size}): {explanation.cause}."
    subject = explanation.filter if reason == NodeFitReason.NO_OPEN_NODE else ""
    remedy = explanation.remedy
    if stuck_pods := [pod for pod in cluster.initial_pods if is_stuck_terminating(site, pod)]:
        names = format_name_list(f"{pod['namespace']}/{pod['name']}" for pod in stuck_pods)
        remedy = f"Remove what is stuck terminating and still holds capacity: {names}. {remedy}"
    failure = Outcome(Status.FAIL, reason, summary, remedy, subject)
    return JobFit(evaluate_scale_up(site, demands, job, failure), measured)


def apply_gpu_fallback(site: Site, gpu_fit: JobFit, cpu_fit: JobFit, gpus: Amounts) -> JobFit:
    """Combine the result of a job that can't get `gpus` with the result of the same job on CPU."""
    if cpu_fit.outcome.status in (Status.FAIL, Status.UNKNOWN):
        return replace(cpu_fit, fits=gpu_fit.fits)
    summary = f"The job can't have {describe_size(gpus)} here, so it would run on CPU."
    remedy = f"See the gpu_exposure check, or {site.profile.disable_gpu_remedy}."
    measured = {"with_gpus": gpu_fit.outcome.summary, "on_cpu": cpu_fit.outcome.summary, "slots_on_cpu": cpu_fit.slots}
    outcome = Outcome(Status.WARN, NodeFitReason.GPU_FALLBACK, summary, remedy)
    return replace(gpu_fit, outcome=outcome, measured={**gpu_fit.measured, **measured})


def _count_slots(site: Site, job: AdmittedPod, cluster: ClusterState, clause: str) -> JobFit:
    """Complete the result for a job that `cluster` can hold now. `clause` starts the summary."""
    largest_job = _find_largest_job(job, cluster)
    filters = FilterChain(job, cluster)
    refusals = filters.find_refusals()
    measured: dict[str, object] = {"open_nodes": len(cluster.nodes) - len(refusals), "largest_job": largest_job}
    measured.update(explain_refusals(job, refusals).measured)
    quota = build_quota_for_job(site, job, now=True)
    quota_slots = quota.count_slots(job.record)
    if excess := quota.reserve_quota(job.record):
        return JobFit(build_quota_outcome(job, excess, now=True), measured, fits=True)
    slots = max(filters.count_slots(), 1)
    slots = slots if quota_slots is None else min(slots, quota_slots)
    outcome = Outcome(Status.PASS, NodeFitReason.FITS, f"{clause}, with {format_count(slots, 'slot')}.")
    return JobFit(outcome, measured, fits=True, slots=slots)


def _find_largest_job(job: AdmittedPod, cluster: ClusterState) -> str | None:
    with cluster.use_temporary_watchers():
        nodes = FilterChain(strip_size(job), cluster).find_feasible_nodes()
    free_capacities = [
        (cluster.get_effective_free_capacity(node, "cpu"), cluster.get_effective_free_capacity(node, "memory"))
        for node in nodes
    ]
    largest = max((capacity for capacity in free_capacities if min(capacity) > 0), default=None)
    return format_size({"cpu": largest[0], "memory": largest[1]}) if largest else None
