"""The part of node_fit that notices a client under another namespace or release than the options name."""

from __future__ import annotations

from collections.abc import Iterator

from ..._common.errors import find_close_match
from ..._common.text import format_name_list
from ..._model.finding import Outcome, Status
from ..._model.site import Site
from .reasons import NodeFitReason

_NEAR_MISS_CUTOFF = 0.8


def evaluate_client_lookup(site: Site) -> Iterator[Outcome]:
    given = (site.options.namespace, site.options.release)
    if site.client or not any(given):
        return
    locations = site.profile.list_client_locations(site.get_deployments(), site.get_pods())
    # An exact match is a pod whose Deployment was deleted.
    if not locations or any(all(name in (None, found) for name, found in zip(given, pair)) for pair in locations):
        return
    near_misses = [
        pair
        for pair in locations
        if all(not name or find_close_match(name, [found], _NEAR_MISS_CUTOFF) for name, found in zip(given, pair))
    ]
    criteria = " and ".join(f"{label} {name}" for label, name in zip(("namespace", "release"), given) if name)
    found_names = format_name_list(f"{namespace}/{release}" for namespace, release in near_misses or locations)
    yield Outcome(
        Status.UNKNOWN if near_misses else Status.WARN,
        NodeFitReason.CLIENT_NOT_FOUND,
        f"No client has {criteria}, but the cluster has {found_names}.",
        "Correct preflight_namespace or preflight_release. To install a second client, waive this reason.",
    )
