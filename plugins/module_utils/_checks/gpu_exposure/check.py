"""The gpu_exposure check: whether the site advertises the job's GPUs. node_fit evaluates whether they are free."""

from __future__ import annotations

from ..._common.text import format_name_list
from ..._kubernetes.quantity import Amounts, describe_size
from ..._kubernetes.resources import filter_gpus
from ..._model.finding import Finding, Outcome, Status, build_finding
from ..._model.gpu_requirement import get_gpu_requirement
from ..._model.profiles.base import GpuRequirement
from ..._model.records import NodeRecord
from ..._model.site import Site
from ..._model.snapshot import MissingDataError
from ..._simulation.planning.job import build_job_pod
from ..._simulation.planning.node_pools import find_node_pools
from ..._simulation.planning.outcomes import PLACEMENT_SNAPSHOT_KEYS
from ..._simulation.planning.scale_up import apply_autoscaler_uncertainty
from ..._simulation.scheduler.cluster import ClusterState
from ..._simulation.scheduler.fit import STATIC_FILTERS, FilterChain, find_eligible_nodes
from ..base import Check
from .diagnosis import diagnose_missing_gpus, has_gpus
from .reasons import GpuReason
from .runtime import describe_sharing, evaluate_runtime, evaluate_sharing


def check_gpu_exposure(site: Site) -> Finding:
    try:
        nodes = site.get_nodes()
        site.get_required_client()
        requirement = site.get_cached(get_gpu_requirement)
    except MissingDataError as error:
        return build_finding([error.to_outcome()])
    devices_by_node = {node["name"]: devices for node in nodes if (devices := _count_devices(node, requirement.gpus))}
    measured = {"requested": requirement.gpus, "fallback": requirement.fallback, "nodes": devices_by_node}
    if not requirement.gpus:
        return build_finding([Outcome(Status.PASS, GpuReason.NOT_REQUESTED, "The job requests no GPU.")], measured)
    return build_finding(_evaluate_exposure(site, nodes, requirement), measured)


def _count_devices(node: NodeRecord, requested: Amounts) -> dict[str, Amounts]:
    names = {
        *filter_gpus(node["capacity"]),
        *filter_gpus(node["allocatable"]),
        *(requested.keys() & node["capacity"].keys()),
    }
    return {
        name: {"capacity": node["capacity"].get(name, 0), "allocatable": node["allocatable"].get(name, 0)}
        for name in sorted(names)
    }


def _evaluate_exposure(site: Site, nodes: list[NodeRecord], requirement: GpuRequirement) -> list[Outcome]:
    job = build_job_pod(site, {})
    failure_status: Status = Status.WARN if requirement.fallback else Status.FAIL
    gpu_description = describe_size(requirement.gpus)
    refusals = FilterChain(job, ClusterState(site, nodes, []), STATIC_FILTERS).find_refusals()
    exposed = [
        node for node in nodes if node["name"] not in refusals and has_gpus(node["allocatable"], requirement.gpus)
    ]
    if exposed:
        shared = describe_sharing(exposed)
        summary = f"{gpu_description} is allocatable on {format_name_list(node['name'] for node in exposed)}{shared}."
        return [
            Outcome(Status.PASS, GpuReason.EXPOSED, summary),
            *evaluate_sharing(exposed, requirement, failure_status),
            *evaluate_runtime(site, exposed, requirement, failure_status),
        ]
    pools = find_node_pools(site, job)
    pool_names = [
        node["pool"]
        for node in find_eligible_nodes(job, ClusterState(site, pools.nodes, []))
        if has_gpus(node["allocatable"], requirement.gpus)
    ]
    if pool_names:
        summary = f"No node has {gpu_description} now, but pool {format_name_list(pool_names)} can scale up."
        return [
            Outcome(Status.PASS, GpuReason.SCALE_UP, summary),
            *evaluate_runtime(site, [], requirement, failure_status),
        ]
    outcome = diagnose_missing_gpus(site, nodes, refusals, requirement.gpus, failure_status)
    return [apply_autoscaler_uncertainty(pools, outcome), *_evaluate_resource_slice_read(site, outcome)]


def _evaluate_resource_slice_read(site: Site, outcome: Outcome) -> list[Outcome]:
    try:
        if outcome.reason in (GpuReason.ABSENT, GpuReason.PLUGIN_MISSING):
            site.get_required_data("resourceslices")
    except MissingDataError as error:
        return [error.to_outcome()]
    return []


CHECK = Check(
    "gpu_exposure",
    "gpu",
    PLACEMENT_SNAPSHOT_KEYS - {"engine"},
    check_gpu_exposure,
    option_groups=frozenset({"workload", "scheduling"}),
)
