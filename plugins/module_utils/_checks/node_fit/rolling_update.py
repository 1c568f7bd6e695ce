"""The part of node_fit that explains why a rolling update would stall."""

from __future__ import annotations

from typing import cast

from ..._kubernetes.resources import filter_gpus
from ..._model.finding import Outcome, Status
from ..._model.records import PodRecord
from ..._model.site import Site
from ..._simulation.admission.pod import AdmittedPod, AdmittedPodRecord
from ..._simulation.planning.occupancy import list_steady_state_pods
from ..._simulation.planning.outcomes import build_undecided_outcome
from ..._simulation.planning.scale_up import evaluate_scale_up
from ..._simulation.planning.upgrade import UpgradeSimulation
from ..._simulation.planning.workloads import Workload, plan_workloads
from ..._simulation.scheduler.explain import explain_refusals
from ..._simulation.scheduler.filters.usable import get_unusable_reason
from ..._simulation.scheduler.placement import Demand
from .reasons import NodeFitReason

_REMEDY = "Give it the strategy Recreate or maxUnavailable: 1, or free capacity for one more pod."


def get_stall_status(site: Site) -> Status:
    """Helm's wait turns a stalled update into a failed deployment."""
    return Status.FAIL if site.options.waits_for_release else Status.WARN


def evaluate_rolling_updates(site: Site) -> list[Outcome]:
    """Return an outcome for each update that would stall. The manifests must have pods, which fit without the old."""
    workloads = site.get_cached(plan_workloads)
    upgrade = UpgradeSimulation(site, workloads, site.get_cached(list_steady_state_pods))
    stalled = upgrade.find_stalled_updates()
    completed = [workload for workload in workloads if workload not in stalled]
    return [_explain_stall(upgrade, workload, completed) for workload in stalled]


def _explain_stall(upgrade: UpgradeSimulation, workload: Workload, completed: list[Workload]) -> Outcome:
    pod, placement = workload.demand.pod, upgrade.simulate_update(workload, completed)
    cause = explain_refusals(placement.unschedulable_pod or pod, placement.refusals).cause
    summary = f"The rolling update of {pod.title} needs capacity for a new pod beside the old: {cause}."
    gpus = filter_gpus(pod.requests)
    without_gpus = pod.with_requests({name: units for name, units in pod.requests.items() if name not in gpus})
    if gpus and not upgrade.simulate_update(workload, completed, without_gpus).unschedulable_pod:
        return Outcome(get_stall_status(upgrade.site), NodeFitReason.SURGE_WAITS_FOR_GPU, summary, _REMEDY, pod.title)
    # Another ordering could succeed: before all other workloads are updated, or after.
    others = [other for other in upgrade.workloads if other is not workload]
    if any(upgrade.simulate_update(workload, updated).result != "impossible" for updated in (completed, [], others)):
        return build_undecided_outcome(summary, _REMEDY, pod.title)
    usable_nodes = {node["name"] for node in upgrade.site.get_nodes() if not get_unusable_reason(node)}
    pinned = [Demand(_pin_to_node(old_pod)) for old_pod in workload.old_pods if old_pod["node"] in usable_nodes]
    failure = Outcome(Status.FAIL, NodeFitReason.SURGE_DOES_NOT_FIT, summary, _REMEDY, pod.title)
    return evaluate_scale_up(upgrade.site, [*pinned, *(other.demand for other in upgrade.workloads)], pod, failure)


def _pin_to_node(pod: PodRecord) -> AdmittedPod:
    spec = {"nodeName": pod["node"], "tolerations": [{"operator": "Exists"}]}
    return AdmittedPod(f"pod {pod['name']}", spec, cast(AdmittedPodRecord, pod))
