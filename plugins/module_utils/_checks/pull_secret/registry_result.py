"""Evaluates one image on the nodes where its pod can run."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ..._common.text import format_name_list
from ..._kubernetes.images import Image, parse_image
from ..._model.cached_images import has_cached_image
from ..._model.finding import Outcome, Status
from ..._model.pulls import Pull, plan_pulls
from ..._model.records import NodeRecord, RegistryProbeRecord
from ..._model.site import Site
from .nodes import (
    can_run_platforms,
    find_eligible_nodes,
    has_complete_image_list,
    has_secretless_pull,
    is_always_pulled,
    may_verify_cached_image,
)
from .probe_failures import build_probe_failure_outcome
from .reasons import PullReason

_DENIAL_RESULTS = ("login_needed", "refused")


def evaluate_registry_result(site: Site, pull: Pull, probe: RegistryProbeRecord | None) -> Iterator[Outcome]:
    if not site.options.verify_registry:
        return
    image = parse_image(pull.image)
    for placement in site.get_cached(plan_pulls).placements[pull]:
        nodes = find_eligible_nodes(site, placement)
        is_daemon_set = placement.get("daemon_set", False)
        if pull.policy == "Never":
            yield from _evaluate_never_policy(pull, image, nodes, is_daemon_set)
        elif probe and probe["result"] == "found":
            yield from _evaluate_platforms(pull, image, probe["platforms"], nodes, is_daemon_set)
        else:
            yield _evaluate_probe_failure(site, pull, image, probe, nodes)


def _is_cached_on_all_nodes(pull: Pull, image: Image, nodes: list[NodeRecord]) -> bool:
    return bool(nodes) and not is_always_pulled(pull, image) and all(has_cached_image(node, image) for node in nodes)


def _qualify_outcome(outcome: Outcome, status: Status, clause: str) -> Outcome:
    return replace(outcome, status=status, summary=f"{outcome.summary[:-1]}, but {clause}.")


def _evaluate_probe_failure(
    site: Site, pull: Pull, image: Image, probe: RegistryProbeRecord | None, nodes: list[NodeRecord]
) -> Outcome:
    outcome = build_probe_failure_outcome(pull, image, probe)
    is_denied = probe is not None and probe["result"] in _DENIAL_RESULTS
    is_cached = _is_cached_on_all_nodes(pull, image, nodes)
    if outcome.status == Status.WARN:
        return outcome
    if is_cached and not may_verify_cached_image(site, pull, is_denied):
        return _qualify_outcome(outcome, Status.WARN, "the nodes already hold the image")
    # A saved file without probes shows nothing about the image itself, so another pod's pull does not apply to it.
    if probe and outcome.status == Status.UNKNOWN and has_secretless_pull(site, image, nodes, is_denied):
        return _qualify_outcome(outcome, Status.WARN, "a pod without pull secrets runs an image from there")
    if is_cached:
        clause = "the nodes hold the image, which Kubernetes 1.35 and later may pull again to verify access"
        return _qualify_outcome(outcome, Status.UNKNOWN, clause)
    return outcome


def _evaluate_platforms(
    pull: Pull, image: Image, platforms: list[str], nodes: list[NodeRecord], is_daemon_set: bool
) -> Iterator[Outcome]:
    mismatched_nodes = [node for node in nodes if not can_run_platforms(node, platforms)]
    if not mismatched_nodes:
        return
    node_platforms = format_name_list(sorted({node["platform"] for node in mismatched_nodes}))
    node_names = format_name_list(node["name"] for node in mismatched_nodes)
    is_partial = len(mismatched_nodes) < len(nodes)
    verb = "runs" if is_daemon_set else "may be scheduled" if is_partial else "can run only"
    outcome = Outcome(
        Status.WARN if is_partial and not is_daemon_set else Status.FAIL,
        PullReason.WRONG_ARCHITECTURE,
        f"{pull.image} is built for {format_name_list(platforms)}, "
        f"and its pod {verb} on {node_platforms} ({node_names}).",
        f"Publish the image for {node_platforms}, or give the pod a nodeSelector for kubernetes.io/arch.",
        pull.image,
    )
    is_cached = _is_cached_on_all_nodes(pull, image, mismatched_nodes)
    yield _qualify_outcome(outcome, Status.WARN, "the nodes already hold it") if is_cached else outcome


def _evaluate_never_policy(pull: Pull, image: Image, nodes: list[NodeRecord], is_daemon_set: bool) -> Iterator[Outcome]:
    uncached_nodes = [node for node in nodes if not has_cached_image(node, image)]
    if not uncached_nodes:
        return
    is_certain = (any if is_daemon_set else all)(map(has_complete_image_list, uncached_nodes))
    status = Status.FAIL if is_certain else Status.UNKNOWN
    if len(uncached_nodes) < len(nodes) and not is_daemon_set:
        status = Status.WARN
    node_names = format_name_list(node["name"] for node in uncached_nodes)
    yield Outcome(
        status,
        PullReason.IMAGE_NOT_ON_NODE,
        f"{pull.image} has imagePullPolicy Never, and is not among the images of {node_names}"
        f"{'' if is_certain else ', whose list may be incomplete'}.",
        "Import the image on those nodes, or set imagePullPolicy to IfNotPresent.",
        pull.image,
    )
