"""Nodes that do not exist yet: declared pools, Karpenter's, and cluster-autoscaler's."""

from __future__ import annotations

import re
from typing import NamedTuple

from ..._common.schema import Json, get_nested_value
from ..._kubernetes.quantity import CORE, MI, Amounts, add_amounts
from ..._kubernetes.resources import filter_gpus
from ..._kubernetes.selectors import REQUIRED_AFFINITY, matches_expression
from ..._model.records import NodePoolRecord, NodeRecord, PodRecord
from ..._model.site import Site
from ..._model.snapshot import MissingDataError
from ..admission.pod import AdmittedPod
from ..scheduler.cluster import ClusterState
from ..scheduler.fit import FilterChain

UNBOUNDED = 2**62
_DEFAULT_PODS = 110
_GPU_RESOURCES_BY_VENDOR = {"nvidia": "nvidia.com/gpu", "amd": "amd.com/gpu"}
_INSTANCE_KIND = re.compile(r"(instance|sku)-(family|category|type|name)$")
# AWS's G and P families, and Azure's N series.
_GPU_INSTANCE = re.compile(r"[gp]($|r?[0-9])|N$|Standard_N")
_AMD_FAMILY = "g4ad"


class NodePools(NamedTuple):
    # One new node of each pool whose shape is known.
    nodes: list[NodeRecord]
    # The names of the pools whose shape is unknown, and that might hold the pod.
    unknown: list[str]
    read_errors: list[MissingDataError]
    # Why DRA may have more devices for the pod than were counted.
    device_errors: list[MissingDataError]


def find_node_pools(site: Site, pod: AdmittedPod) -> NodePools:
    declared_nodes = [_build_pool_node(site, pool) for pool in site.options.node_pools]
    pools = NodePools(declared_nodes, [], [], site.devices.list_errors(pod.requests))
    for key in ("nodepools", "autoscaler"):
        try:
            site.get_required_data(key)
        except MissingDataError as error:
            if not site.options.node_pools:  # Declared pools stand in for those that can't be read.
                pools.read_errors.append(error)
    for pool in site.snapshot.get("nodepools", ()):
        shape, is_shape_known = _infer_karpenter_shape(pool, pod)
        node = _build_pool_node(site, shape)
        if "nodes" in pool["limits"]:
            node["max_new_nodes"] = pool["limits"]["nodes"] - pool["used"].get("nodes", 0)
            if node["max_new_nodes"] <= 0:
                continue
        if is_shape_known:
            pools.nodes.append(node)
        elif FilterChain(pod, ClusterState(site, [node], [])).find_feasible_nodes():
            pools.unknown.append(pool["name"])
    # Declared pools are assumed to describe cluster-autoscaler's, which publishes no shapes.
    if not site.options.node_pools:
        pools.unknown.extend(site.snapshot.get("autoscaler", ()))
    return pools


def replicate_node(node: NodeRecord, count: int) -> list[NodeRecord]:
    count = min(count, node.get("max_new_nodes", count))
    names = [node["name"], *(f"{node['name']} #{number}" for number in range(2, count + 1))]
    return [{**node, "name": name, "labels": {**node["labels"], "kubernetes.io/hostname": name}} for name in names]


def _build_pool_node(site: Site, pool: Json) -> NodeRecord:
    allocatable = {"pods": _DEFAULT_PODS, **pool["allocatable"]}
    add_amounts(
        allocatable,
        {name: units for name, units in site.get_cached(_sum_daemon_requests).items() if name in allocatable},
        -1,
    )
    name = f"pool {pool['name']}"
    return {
        "name": name,
        "pool": pool["name"],
        "labels": {"kubernetes.io/os": "linux", "kubernetes.io/hostname": name, **pool["labels"]},
        "taints": pool["taints"],
        "cordoned": False,
        "ready": True,
        "capacity": allocatable,
        "allocatable": allocatable,
        "platform": "",
        "images": [],
    }


def _sum_daemon_requests(site: Site) -> Amounts:
    """Return the total requests of the DaemonSets that run on every node."""
    by_owner: dict[tuple[str, str], list[PodRecord]] = {}
    for pod in site.snapshot.get("pods", ()):
        if pod.get("owner", "").startswith("DaemonSet/"):
            by_owner.setdefault((pod["namespace"], pod["owner"]), []).append(pod)
    total: Amounts = {}
    for pods in by_owner.values():
        if len(pods) >= len(site.get_nodes()):
            add_amounts(total, {**pods[0]["requests"], "pods": 1})
    return total


def _infer_karpenter_shape(pool: NodePoolRecord, pod: AdmittedPod) -> tuple[Json, bool]:
    """Return the largest node that `pool` may create for `pod`, and whether its requirements state that shape."""
    rules = pool["requirements"]
    cpu, memory, gpu_count = (_find_upper_bound(rules, key_suffix) for key_suffix in ("-cpu", "-memory", "-gpu-count"))
    gpu = _infer_gpu_resource(pool)
    requested_gpus = filter_gpus(pod.requests)
    allocatable = dict.fromkeys(("cpu", "memory", *pod.requests), UNBOUNDED)
    if gpu or any(_INSTANCE_KIND.search(rule["key"]) and rule["operator"] == "In" for rule in rules):
        allocatable.update(dict.fromkeys(requested_gpus, 0))
    if gpu:
        allocatable[gpu] = gpu_count or UNBOUNDED
    allocatable.update({"cpu": cpu * CORE} if cpu else {})
    allocatable.update({"memory": memory * MI} if memory else {})
    for resource, limit in pool["limits"].items():
        if resource in allocatable:
            allocatable[resource] = min(allocatable[resource], limit - pool["used"].get(resource, 0))
    labels = {**_infer_karpenter_labels(rules, pod), **pool["labels"], "karpenter.sh/nodepool": pool["name"]}
    # Every GPU node has at least one GPU. A higher count must be in the pool's requirements.
    is_shape_known = bool(
        gpu and (gpu_count or sum(requested_gpus.values()) == 1) if requested_gpus else cpu and memory
    )
    return {
        "name": pool["name"],
        "allocatable": allocatable,
        "labels": labels,
        "taints": pool["taints"],
    }, is_shape_known


def _find_upper_bound(rules: list[Json], key_suffix: str) -> int | None:
    for rule in rules:
        numbers = [int(value) for value in rule.get("values", ()) if value.isdecimal()]
        is_upper_bound = numbers and rule["operator"] in ("In", "Lt", "Lte")
        if is_upper_bound and re.search(f"(instance|sku){key_suffix}$", rule["key"]):
            return max(numbers) - (1 if rule["operator"] == "Lt" else 0)
    return None


def _infer_gpu_resource(pool: NodePoolRecord) -> str | None:
    resource = next(iter(filter_gpus(pool["limits"])), None)
    for rule in pool["requirements"]:
        key, values = rule["key"], rule.get("values", ())
        if rule["operator"] == "In" and key.endswith("-gpu-manufacturer"):
            return next(
                (_GPU_RESOURCES_BY_VENDOR[value] for value in values if value in _GPU_RESOURCES_BY_VENDOR), None
            )
        names_gpus = "-gpu-" in key or (_INSTANCE_KIND.search(key) and any(map(_GPU_INSTANCE.match, values)))
        if names_gpus and rule["operator"] in ("In", "Exists", "Gt", "Gte"):
            is_amd = bool(values) and all(value.startswith(_AMD_FAMILY) for value in values)
            resource = resource or _GPU_RESOURCES_BY_VENDOR["amd" if is_amd else "nvidia"]
    return resource


def _infer_karpenter_labels(rules: list[Json], pod: AdmittedPod) -> dict[str, str]:
    """Karpenter gives a node the labels that its pod selects, within the pool's requirements."""
    terms = get_nested_value(pod.spec, "affinity", "nodeAffinity", REQUIRED_AFFINITY, "nodeSelectorTerms") or ()
    expressions = [
        expression
        for term in terms
        for expression in term.get("matchExpressions", ())
        if expression["operator"] == "In"
    ]
    selected_labels = [
        (expression["key"], value) for expression in expressions for value in expression.get("values", ())
    ]
    labels = {rule["key"]: rule["values"][0] for rule in rules if rule["operator"] == "In" and rule.get("values")}
    for key, value in [*selected_labels, *pod.spec.get("nodeSelector", {}).items()]:
        matching_rules = [rule for rule in rules if rule["key"] == key]
        is_known = matching_rules or re.search(r"(kubernetes\.io|karpenter\.[a-z0-9.]+)/", key)
        if is_known and all(matches_expression(rule, {key: value}) for rule in matching_rules):
            labels[key] = value
    return labels
