"""Measures the capacity that each node has for a job, and selects the envelope's anchor node."""

from __future__ import annotations

from contextlib import suppress
from typing import NamedTuple

from ..._kubernetes.quantity import CORE, GI, Amounts, parse_amounts
from ..._model.gpu_requirement import get_gpu_requirement
from ..._model.profiles.base import SIZED_RESOURCES
from ..._model.records import NodeRecord
from ..._model.site import Site
from ..._model.snapshot import MissingDataError
from ..admission.limit_range import list_maximums
from ..admission.pod import AdmittedPod
from ..scheduler.cluster import ClusterState
from ..scheduler.fit import FilterChain
from ..scheduler.placement import place_pods
from .footprint import NodeUsage
from .job import build_job_pod, strip_size
from .node_pools import find_node_pools
from .occupancy import build_cluster_state, list_standing_pods
from .workloads import build_quota_for_job, list_demands_beside_job

MIN_TRAINING_SIZE: Amounts = {"cpu": CORE, "memory": 2 * GI}
MIN_JOB_SIZE: Amounts = {"cpu": CORE, "memory": GI}


class NodeHeadroom(NamedTuple):
    name: str
    allocatable: Amounts
    reserve: Amounts
    # The computed size, before rounding.
    left: Amounts
    # The largest chosen size that fits. It exceeds `left` only with two-pass sizing.
    available: Amounts
    # The LimitRanges and quotas that reduce `left`.
    bounded_by: list[str]


class HeadroomSurvey(NamedTuple):
    headrooms: list[NodeHeadroom]
    anchor: NodeHeadroom | None
    # The reason for each node that was not measured, by node name.
    excluded_nodes: dict[str, str]


def fits_size(capacity: Amounts, size: Amounts) -> bool:
    return all(capacity.get(resource, 0) >= units for resource, units in size.items())


def round_size(site: Site, size: Amounts) -> Amounts:
    return {resource: size[resource] // step * step for resource, step in site.profile.sizing.step.items()}


def compute_contract_size(site: Site) -> Amounts | None:
    """Return the first pass of the client's installer: allocatable less the fixed reserve. None if it is too small."""
    reserve = site.profile.sizing.reserve
    headrooms = []
    for node in site.snapshot.get("nodes", ()):
        allocatable = _get_allocatable(node)
        left = {resource: max(units - reserve[resource], 0) for resource, units in allocatable.items()}
        if not node["cordoned"] and all(allocatable.values()):
            headrooms.append(NodeHeadroom(node["name"], allocatable, reserve, left, left, []))
    left = _select_anchor(headrooms, site.options.anchor).left if headrooms else {}
    return round_size(site, left) if fits_size(left, MIN_JOB_SIZE) else None


def measure_headroom(site: Site) -> HeadroomSurvey:
    # The scheduler may put all of the manifests' pods on the largest node, so that is assumed if a job still fits.
    survey = _measure_cluster(site, largest_first=True)
    if list_demands_beside_job(site) and not (survey.anchor and fits_size(survey.anchor.left, MIN_TRAINING_SIZE)):
        return _measure_cluster(site, largest_first=False)
    return survey


def _measure_cluster(site: Site, *, largest_first: bool) -> HeadroomSurvey:
    cpu_job = build_job_pod(site, MIN_JOB_SIZE, MIN_JOB_SIZE, with_gpus=False)
    standing_pods = list_standing_pods(site, cpu_job)
    footprint = site.profile.sizing.footprint
    usage = NodeUsage(site, standing_pods, footprint) if footprint else None
    cluster = build_cluster_state(site, standing_pods)
    if demands := list_demands_beside_job(site):
        cluster.nodes.sort(key=lambda node: _rank_size(node["allocatable"]), reverse=largest_first)
        place_pods(demands, cluster)
    on_nodes, on_pools, excluded_nodes = _measure_nodes(site, cluster, cpu_job, usage)
    # Each tier is a list of candidates and their minimum size. The anchor comes from the first tier that has a match.
    tiers = [(on_nodes, MIN_JOB_SIZE), (on_pools, MIN_JOB_SIZE)]
    if site.get_cached(get_gpu_requirement).gpus:
        gpu_job = build_job_pod(site, MIN_JOB_SIZE, MIN_JOB_SIZE)
        if not gpu_job.refusals:
            tiers[:0] = [(tier, MIN_TRAINING_SIZE) for tier in _measure_nodes(site, cluster, gpu_job, usage)[:2]]
    anchor = None
    for tier, minimum in [*tiers, (on_nodes, {}), (on_pools, {})]:
        if sufficient := [headroom for headroom in tier if fits_size(headroom.left, minimum)]:
            anchor = _select_anchor(tier if site.options.anchor == "every" else sufficient, site.options.anchor)
            break
    return HeadroomSurvey([headroom for tier, _ in tiers for headroom in tier], anchor, excluded_nodes)


def _measure_nodes(
    site: Site, cluster: ClusterState, job: AdmittedPod, usage: NodeUsage | None
) -> tuple[list[NodeHeadroom], list[NodeHeadroom], dict[str, str]]:
    """Return the headroom of the usable nodes, that of the declared pools, and why each other node is excluded."""
    probe = strip_size(job)
    bounds = _list_namespace_bounds(site, job)
    refusals = FilterChain(probe, cluster).find_refusals()
    pools = ClusterState(site, find_node_pools(site, job).nodes[: len(site.options.node_pools)], [])
    usable_nodes = [node for node in cluster.nodes if node["name"] not in refusals]
    pool_nodes = FilterChain(probe, pools).find_feasible_nodes()
    return (
        [_apply_bounds(_measure_node(site, cluster, node, job, usage), bounds) for node in usable_nodes],
        [_apply_bounds(_measure_node(site, pools, node, job, usage), bounds) for node in pool_nodes],
        {name: refusal.reason for name, refusal in sorted(refusals.items())},
    )


def _list_namespace_bounds(site: Site, job: AdmittedPod) -> list[tuple[str, Amounts]]:
    overhead = parse_amounts(job.spec.get("overhead"))
    bounds = [
        (f"ResourceQuota {quota}", {resource: remaining[prefix + resource] - overhead.get(resource, 0)})
        for quota, remaining in build_quota_for_job(site, job, now=False).find_covering_quotas(job.record)
        for resource in SIZED_RESOURCES
        for prefix in ("", "requests.", "limits.")
        if prefix + resource in remaining
    ]
    with suppress(MissingDataError):  # node_fit reports the read error.
        bounds += list_maximums(site.get_limit_ranges(job.namespace).values())
    return bounds


def _measure_node(
    site: Site, cluster: ClusterState, node: NodeRecord, job: AdmittedPod, usage: NodeUsage | None
) -> NodeHeadroom:
    name, sizing, overhead = node["name"], site.profile.sizing, parse_amounts(job.spec.get("overhead"))
    allocatable = _get_allocatable(node)
    if cluster.machine:
        allocatable["cpu"] = min(allocatable["cpu"], cluster.machine.cpu_of[name])
        allocatable["memory"] = min(allocatable["memory"], cluster.machine.memory_of[name])
    required = usage.compute_required(name, allocatable) if usage else cluster.used[name]
    headroom = NodeHeadroom(name, allocatable, {}, {}, {}, [])
    for resource, units in allocatable.items():
        reserve = max(sizing.reserve[resource], required.get(resource, 0))
        free = cluster.get_effective_free_capacity(node, resource)
        left = available = min(units - reserve, free) - overhead.get(resource, 0)
        if sizing.footprint:
            available = min(units - required[resource], free) - overhead.get(resource, 0)
            beside_ingestion = max(available - sizing.footprint.ingestion[resource], MIN_TRAINING_SIZE[resource])
            reserve += max(left - beside_ingestion, 0)
            left = min(left, beside_ingestion)
        headroom.reserve[resource], headroom.left[resource], headroom.available[resource] = reserve, left, available
    return headroom


def _apply_bounds(headroom: NodeHeadroom, bounds: list[tuple[str, Amounts]]) -> NodeHeadroom:
    left, available, bounded_by = dict(headroom.left), dict(headroom.available), []
    for resource in SIZED_RESOURCES:
        for bound_name, maximums in bounds:
            maximum = maximums.get(resource, available[resource])
            if maximum < left[resource]:
                left[resource] = maximum
                bounded_by.append(bound_name)
            available[resource] = min(available[resource], maximum)
        left[resource], available[resource] = max(left[resource], 0), max(available[resource], 0)
    return headroom._replace(left=left, available=available, bounded_by=list(dict.fromkeys(bounded_by)))


def _get_allocatable(node: NodeRecord) -> Amounts:
    return {resource: node["allocatable"].get(resource, 0) for resource in SIZED_RESOURCES}


def _rank_size(size: Amounts) -> tuple[int, int]:
    return size.get("cpu", 0), size.get("memory", 0)


def _select_anchor(headrooms: list[NodeHeadroom], anchor: str) -> NodeHeadroom:
    if anchor == "largest" or len(headrooms) == 1:
        by_name = sorted(headrooms, key=lambda headroom: headroom.name)
        return max(by_name, key=lambda headroom: (_rank_size(headroom.allocatable), _rank_size(headroom.left)))
    smallest = {resource: min(headrooms, key=lambda headroom: headroom.left[resource]) for resource in SIZED_RESOURCES}
    return NodeHeadroom(
        "every node",
        {resource: headroom.allocatable[resource] for resource, headroom in smallest.items()},
        {resource: headroom.reserve[resource] for resource, headroom in smallest.items()},
        {resource: headroom.left[resource] for resource, headroom in smallest.items()},
        {resource: headroom.available[resource] for resource, headroom in smallest.items()},
        sorted({bound for headroom in smallest.values() for bound in headroom.bounded_by}),
    )
