"""The part of cluster_health for the nodes' conditions and heartbeats."""

from __future__ import annotations

from collections.abc import Iterator

from ..._common.text import format_duration, format_name_list
from ..._model.clock import get_elapsed_seconds
from ..._model.finding import Outcome, Status
from ..._model.site import Site
from .clocks import MAX_SKEW_SECONDS
from .reasons import HealthReason

# A kubelet renews its lease every 10 s, and the node controller allows 50 s.
_MAX_LEASE_AGE_SECONDS = 60
_PRESSURE_REMEDIES = {
    "DiskPressure": "Free disk space",
    "MemoryPressure": "Free memory",
    "PIDPressure": "Stop runaway processes",
}


def evaluate_pressure(site: Site) -> Iterator[Outcome]:
    for condition, action in _PRESSURE_REMEDIES.items():
        names = format_name_list(
            node["name"] for node in site.get_nodes() if node.get("conditions", {}).get(condition) == "True"
        )
        if names:
            summary = f"{condition} is true on {names}, so the kubelet evicts and refuses pods there."
            yield Outcome(Status.WARN, HealthReason.NODE_PRESSURE, summary, f"{action} on {names}.", condition)


def evaluate_leases(site: Site) -> Iterator[Outcome]:
    leases: dict[str, str] = site.get_required_data("leases")
    # A node that is cordoned and not Ready is out of service on purpose.
    names = [
        node["name"] for node in site.get_nodes() if node["name"] in leases and (node["ready"] or not node["cordoned"])
    ]
    ages = {name: get_elapsed_seconds(site.snapshot, leases[name]) for name in names}
    if stale := [f"{name} ({format_duration(age)} ago)" for name, age in ages.items() if age > _MAX_LEASE_AGE_SECONDS]:
        summary = f"The last heartbeat is stale on {format_name_list(stale)}."
        remedy = "Check that the node and its kubelet run, and that its clock is correct."
        yield Outcome(Status.WARN, HealthReason.NODE_LEASE_STALE, summary, remedy)
    if ahead := [name for name, age in ages.items() if -age > MAX_SKEW_SECONDS + site.options.timeout]:
        summary = f"The clock of {format_name_list(ahead)} is over 5 minutes ahead of the API server's."
        yield Outcome(Status.WARN, HealthReason.CLOCK_SKEW, summary, "Synchronize the clocks with NTP.", "node")
