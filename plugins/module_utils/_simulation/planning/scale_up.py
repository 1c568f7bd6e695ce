"""Evaluates pods that do not fit on the existing nodes against the nodes that an autoscaler could add."""

from __future__ import annotations

from dataclasses import replace

from ..._common.text import format_name_list
from ..._model.finding import Outcome, Status
from ..._model.site import Site
from ..admission.pod import AdmittedPod
from ..scheduler.placement import Demand, place_pods
from .node_pools import NodePools, find_node_pools, replicate_node
from .occupancy import build_cluster_state, list_standing_pods
from .outcomes import PlacementReason, build_undecided_outcome

_MAX_NEW_NODES = 200


def evaluate_scale_up(site: Site, demands: list[Demand], unschedulable_pod: AdmittedPod, failure: Outcome) -> Outcome:
    """Return `failure`, unless new nodes of a pool could hold `demands`."""
    pools = find_node_pools(site, unschedulable_pod)
    pod_count = sum(demand.replicas or 0 for demand in demands)
    clause = failure.summary.removesuffix(".")
    if pools.nodes:
        new_nodes = [
            replica for node in pools.nodes for replica in replicate_node(node, min(pod_count, _MAX_NEW_NODES))
        ]
        cluster = build_cluster_state(site, list_standing_pods(site, unschedulable_pod), new_nodes)
        placement = place_pods(demands, cluster)
        if placement.result == "placed":
            used_nodes = (cluster.nodes_by_name[name] for nodes in placement.nodes.values() for name in nodes)
            pool_names = sorted(
                {
                    node["pool"]
                    for node in used_nodes
                    if "pool" in node and unschedulable_pod.record in cluster.pods_by_node[node["name"]]
                }
            )
            pool_description = f"pool {format_name_list(pool_names)}" if pool_names else "a pool"
            summary = f"{clause}, but {pool_description} can scale up for it."
            return Outcome(
                Status.WARN, PlacementReason.SCALE_UP, summary, "Nothing, if the wait for a new node is acceptable."
            )
        if placement.result == "undecided" or pod_count > _MAX_NEW_NODES:
            return build_undecided_outcome(f"{clause}, and new nodes may not be enough.")
    return apply_autoscaler_uncertainty(pools, failure)


def apply_autoscaler_uncertainty(pools: NodePools, failure: Outcome) -> Outcome:
    """Replace `failure` with `unknown` if an autoscaler has unknown node shapes, or a read that matters failed."""
    if pools.device_errors:
        outcome = pools.device_errors[0].to_outcome()
        summary = f"{failure.summary.removesuffix('.')}, unless DRA serves the devices. {outcome.summary}"
        return replace(outcome, summary=summary)
    if pools.unknown:
        pool_names = format_name_list(pools.unknown)
        summary = f"{failure.summary.removesuffix('.')}; an autoscaler may add nodes of unknown shape to {pool_names}."
        return Outcome(
            Status.UNKNOWN, PlacementReason.AUTOSCALER_UNKNOWN, summary, "Describe the pools in preflight_node_pools."
        )
    if pools.read_errors:
        outcome = pools.read_errors[0].to_outcome()
        return replace(
            outcome,
            summary=f"{failure.summary.removesuffix('.')}, unless an autoscaler adds a node. {outcome.summary}",
            remedy=f"{failure.remedy} {outcome.remedy}",
        )
    return failure
