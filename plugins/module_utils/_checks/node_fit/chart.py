"""The part of node_fit that evaluates the manifests: whether their objects can be created and their pods placed."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from ..._kubernetes.quantity import describe_size
from ..._model.finding import Outcome, Status
from ..._model.site import Site
from ..._simulation.admission.pod import AdmittedPod
from ..._simulation.admission.quota import QuotaTracker
from ..._simulation.planning.occupancy import build_cluster_state, list_standing_pods
from ..._simulation.planning.outcomes import build_quota_outcome, build_undecided_outcome
from ..._simulation.planning.scale_up import evaluate_scale_up
from ..._simulation.planning.workloads import (
    build_quota_before_chart,
    count_replicas,
    list_chart_demands,
    plan_workloads,
)
from ..._simulation.scheduler.cluster import ClusterState
from ..._simulation.scheduler.explain import explain_refusals
from ..._simulation.scheduler.placement import Demand, Placement, place_pods
from .claims import evaluate_claims
from .kinds import evaluate_kinds
from .load_balancers import evaluate_load_balancers
from .object_quotas import evaluate_object_quotas
from .reasons import NodeFitReason
from .rolling_update import evaluate_rolling_updates, get_stall_status
from .runtime_handlers import evaluate_runtime_handlers


class ChartFit(NamedTuple):
    outcomes: list[Outcome]
    measured: dict[str, object]
    fits: bool | None
    # The manifests' pods. Empty if they could not be placed.
    demands: list[Demand]


def evaluate_chart(site: Site) -> ChartFit:
    demands = list_chart_demands(site)
    outcomes = [*evaluate_kinds(site), *evaluate_claims(site), *_evaluate_quotas(site, demands)]
    outcomes += evaluate_object_quotas(site)
    outcomes += [*evaluate_load_balancers(site), *evaluate_runtime_handlers(site, [demand.pod for demand in demands])]
    outcomes += [refusal for demand in demands for refusal in demand.pod.refusals[:1]]
    if not demands:
        return ChartFit(outcomes, {}, not any(outcome.status == Status.FAIL for outcome in outcomes), [])
    placement, _ = place_in_steady_state(site, demands)
    measured: dict[str, object] = {"placement": {title: dict(nodes) for title, nodes in placement.nodes.items()}}
    if placement.unschedulable_pod:
        explanation = explain_refusals(placement.unschedulable_pod, placement.refusals)
        measured["workload_refusals"] = explanation.measured
        outcomes.append(
            _build_unplaced_outcome(
                site, demands, placement.unschedulable_pod, placement.result, explanation.cause, explanation.remedy
            )
        )
    else:
        outcomes += evaluate_rolling_updates(site)
    outcomes += [warning for demand in demands for warning in demand.pod.warnings]
    is_refused = any(outcome.status == Status.FAIL for outcome in outcomes)
    fits = (
        None if placement.result == "undecided" and not is_refused else not (is_refused or placement.unschedulable_pod)
    )
    return ChartFit(outcomes, measured, fits, [] if placement.unschedulable_pod else demands)


def place_in_steady_state(site: Site, demands: list[Demand]) -> tuple[Placement, ClusterState]:
    """Place `demands` beside the standing pods that at least one of them can't preempt."""
    by_priority = sorted((demand.pod for demand in demands), key=lambda pod: pod.preemption_threshold)
    standing_pods = list_standing_pods(site, by_priority[0])
    pods_if_all_preempt = list_standing_pods(site, by_priority[-1])
    cluster = build_cluster_state(site, standing_pods)
    placement = place_pods(demands, cluster)
    # Only some of the pods may preempt, and any pod could take the capacity that they free.
    if (
        placement.unschedulable_pod
        and len(pods_if_all_preempt) < len(standing_pods)
        and place_pods(demands, build_cluster_state(site, pods_if_all_preempt)).result != "impossible"
    ):
        return replace(placement, result="undecided"), cluster
    return placement, cluster


def _build_unplaced_outcome(
    site: Site, demands: list[Demand], unschedulable_pod: AdmittedPod, result: str, cause: str, remedy: str
) -> Outcome:
    pod = f"a pod of {unschedulable_pod.title} ({describe_size(unschedulable_pod.requests, needed=True)})"
    if result == "undecided":
        summary = f"No placement of the manifests' pods was found, nor ruled out; the best attempt left {pod}: {cause}."
        return build_undecided_outcome(summary)
    summary = f"The manifests' pods can't all be placed, and no node is left for {pod}: {cause}."
    failure = Outcome(Status.FAIL, NodeFitReason.WORKLOADS_DO_NOT_FIT, summary, remedy, unschedulable_pod.title)
    return evaluate_scale_up(site, demands, unschedulable_pod, failure)


def _evaluate_quotas(site: Site, demands: list[Demand]) -> Iterator[Outcome]:
    steady_quotas: dict[str, QuotaTracker] = {}
    current_quotas: dict[str, QuotaTracker] = {}
    for now, quotas in ((False, steady_quotas), (True, current_quotas)):
        for demand in demands:
            pod = demand.pod
            if pod.namespace not in quotas:
                quotas[pod.namespace] = build_quota_before_chart(site, pod.namespace, now=now)
            quota = quotas[pod.namespace]
            if quota.remaining and (excess := quota.reserve_quota(pod.record, count_replicas(site, demand))):
                yield build_quota_outcome(pod, excess, now=now)
                return
    for workload in site.get_cached(plan_workloads):
        pod = workload.demand.pod
        if workload.surges and (excess := current_quotas[pod.namespace].copy().reserve_quota(workload.old_pods[0])):
            summary = f"The rolling update of {pod.title} needs quota for a new pod beside the old: {excess}."
            remedy = "Give it the strategy Recreate or maxUnavailable: 1, or raise the quota."
            # If only running work holds the quota, a rollout defers the site.
            is_permanent = steady_quotas[pod.namespace].copy().reserve_quota(workload.old_pods[0])
            status = get_stall_status(site) if is_permanent else Status.WARN
            yield Outcome(status, NodeFitReason.SURGE_OVER_QUOTA, summary, remedy, pod.title)
