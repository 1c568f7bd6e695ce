"""Summarizes why each node rejects a pod, as a cause, a remedy and report data."""

from __future__ import annotations

from collections.abc import Container
from dataclasses import dataclass
from fractions import Fraction

from ..._common.schema import Json
from ..._common.text import format_count
from ..._kubernetes.quantity import Amounts, describe_size, format_quantity
from ..admission.pod import AdmittedPod
from .filters.base import Refusal
from .fit import REMEDIES

_MAX_CLAUSES = 3


@dataclass(frozen=True)
class Explanation:
    # The filter that rejected the node that passed the most filters.
    filter: str
    # A clause without a final period.
    cause: str
    remedy: str
    measured: Json


def explain_refusals(
    pod: AdmittedPod, refusals: dict[str, Refusal], unusable_nodes_with_capacity: Container[str] = ()
) -> Explanation:
    """`refusals` are by node name. `unusable_nodes_with_capacity` rank before any node that lacks resources."""
    if not refusals:
        return Explanation("no_nodes", "the cluster has no nodes", "Join a node to the cluster.", {})
    groups = _rank_groups(refusals, unusable_nodes_with_capacity)
    measured: Json = {
        "refusals": [
            {
                "filter": filter_name,
                "reason": reason,
                "nodes": {name: _format_shortfall(refusals[name]) for name in names},
            }
            for (filter_name, reason), names in groups
        ]
    }
    (primary_filter, _), primary_nodes = groups[0]
    remedy = format_remedy(refusals[primary_nodes[0]], primary_nodes[0])
    clauses = [
        f"{names[0]} is {reason}" if len(names) == 1 else f"{format_count(len(names), 'node')} are {reason}"
        for (filter_name, reason), names in groups
        if filter_name != "resources"
    ]
    shortfalls = {name: refusal.shortfall for name, refusal in sorted(refusals.items()) if refusal.shortfall}
    if shortfalls:
        requests = {**pod.requests, "pods": 1}
        nearest = min(shortfalls, key=lambda name: _compute_relative_shortfall(shortfalls[name], requests))
        free_capacity = {name: max(requests[name] - units, 0) for name, units in shortfalls[nearest].items()}
        measured["nearest"] = {"node": nearest, "shortfall": _format_shortfall(refusals[nearest])}
        subject = nearest if len(shortfalls) == 1 else f"the nearest of {len(shortfalls)} nodes, {nearest},"
        clauses.insert(
            0 if primary_filter == "resources" else 1, f"{subject} has {_describe_amounts(free_capacity)} free"
        )
        if primary_filter == "resources":
            shortfall = _describe_amounts(shortfalls[nearest], round_up=True)
            remedy = f"Free {shortfall} on {nearest}, add a larger node, or ask for less."
            remedy = format_remedy(refusals[nearest], nearest) or remedy
    overflow = ["other nodes have other reasons"] if len(clauses) > _MAX_CLAUSES else []
    return Explanation(primary_filter, "; ".join(clauses[:_MAX_CLAUSES] + overflow), remedy, measured)


def format_remedy(refusal: Refusal, node_name: str) -> str:
    return (refusal.remedy or REMEDIES[refusal.filter]).replace("{node}", node_name)


def _rank_groups(refusals: dict[str, Refusal], preferred: Container[str]) -> list[tuple[tuple[str, str], list[str]]]:
    """Group node names by (filter, reason). Sort by `preferred` nodes, then latest filter, then size."""
    groups: dict[tuple[str, str], list[str]] = {}
    for name in sorted(refusals, key=lambda name: (name not in preferred, name)):
        groups.setdefault((refusals[name].filter, refusals[name].reason), []).append(name)
    filter_order = list(REMEDIES)
    return sorted(
        groups.items(),
        key=lambda group: (group[1][0] not in preferred, -filter_order.index(group[0][0]), -len(group[1])),
    )


def _compute_relative_shortfall(shortfall: Amounts, requests: Amounts) -> Fraction:
    return sum((Fraction(units, requests[resource]) for resource, units in shortfall.items()), Fraction())


def _describe_amounts(size: Amounts, *, round_up: bool = False) -> str:
    renamed = {f"pod slot{'s' * (units != 1)}" if name == "pods" else name: units for name, units in size.items()}
    return describe_size(renamed, needed=round_up)


def _format_shortfall(refusal: Refusal) -> dict[str, str]:
    return {resource: format_quantity(resource, units) for resource, units in (refusal.shortfall or {}).items()}
