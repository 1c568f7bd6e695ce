"""Converts a pod into a record of the fields that affect other pods. This is the hot path of a read."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache
from sys import intern
from typing import cast

from .._common.schema import Json, get_nested_value
from .._common.text import to_single_line
from .._kubernetes.images import get_owner_prefix, is_image, parse_image
from .._kubernetes.pod_resources import (
    compute_requests_and_limits,
    is_best_effort,
    is_sidecar,
    list_container_statuses,
    list_containers,
)
from .._kubernetes.quantity import Amounts
from .._kubernetes.selectors import PREFERRED_AFFINITY, REQUIRED_AFFINITY
from .pod_status import extract_health_fields
from .records import PodRecord, PullErrorRecord

_PULL_FAILURES = ("ImagePullBackOff", "ErrImagePull")

# Replicas share one cache entry, which saves both time and memory.
_usage_by_shape: dict[str, tuple[Amounts, Amounts, bool]] = {}
_MAX_CACHED_SHAPES = 10_000


def build_pod_record(pod: Json) -> PodRecord | None:
    """Return None for a finished pod, which uses no resources."""
    metadata, spec, status = pod["metadata"], pod["spec"], pod.get("status") or {}
    if status.get("phase") in ("Succeeded", "Failed"):
        return None
    statuses = list_container_statuses(status)
    requests, limits, best_effort = _compute_usage(spec, status, statuses)
    owners = metadata.get("ownerReferences") or ()
    terminating = "deletionTimestamp" in metadata
    record = {
        "name": metadata.get("name", ""),
        "namespace": intern(metadata.get("namespace", "default")),
        "node": intern(spec.get("nodeName", "")),
        "labels": {intern(key): intern(value) for key, value in (metadata.get("labels") or {}).items()},
        "requests": requests,
        "limits": limits,
        "priority": spec.get("priority", 0),
        "standing": (
            spec.get("restartPolicy", "Always") == "Always"
            and not terminating
            and not any(owner["kind"] == "Job" for owner in owners)
        ),
    }
    for key, value in (
        ("owner", owners and intern(f"{owners[0]['kind']}/{owners[0]['name']}")),
        ("terminating", terminating),
        ("deleted_at", metadata.get("deletionTimestamp")),
        ("runtime_class", spec.get("runtimeClassName")),
        ("best_effort", best_effort),
        ("deadline", "activeDeadlineSeconds" in spec),
        ("priority_class", spec.get("priorityClassName")),
        ("nominated", status.get("nominatedNodeName")),
        ("ports", _list_host_ports(spec, spec.get("containers", ()))),
        (
            "sidecar_ports",
            "initContainers" in spec and _list_host_ports(spec, filter(is_sidecar, spec["initContainers"])),
        ),
        ("claims", list_claim_names(spec)),
        ("pull_errors", _list_pull_errors(spec, statuses)),
        ("secretless_pulls", status.get("phase") == "Running" and _list_secretless_pulls(spec, statuses)),
    ):
        if value:
            record[key] = value
    if status:
        record.update(extract_health_fields(metadata, status, statuses))
    if "affinity" in spec:
        record.update(_extract_affinity(spec))
    return cast(PodRecord, record)


def _compute_usage(spec: Json, status: Json, statuses: list[Json]) -> tuple[Amounts, Amounts, bool]:
    containers = list_containers(spec)
    has_pod_level_status = "extraNodeAllocatableResources" in status or (
        "resources" in spec and ("resources" in status or "allocatedResources" in status)
    )
    if has_pod_level_status or _is_resizing(containers, statuses):
        return (*compute_requests_and_limits(spec, status), is_best_effort(spec))
    shape = repr(
        (
            [(container.get("resources"), container.get("restartPolicy")) for container in containers],
            len(spec.get("containers", ())),
            spec.get("resources"),
            spec.get("overhead"),
        )
    )
    usage = _usage_by_shape.get(shape)
    if usage is None:
        usage = (*compute_requests_and_limits(spec), is_best_effort(spec))
        if len(_usage_by_shape) < _MAX_CACHED_SHAPES:
            _usage_by_shape[shape] = usage
    return usage


def _is_resizing(containers: list[Json], statuses: list[Json]) -> bool:
    declared_resources = {container.get("name"): container.get("resources") or {} for container in containers}
    for container_status in statuses:
        resources = container_status.get("resources")
        if resources is not None:
            requests = resources.get("requests")
            if (
                resources != declared_resources.get(container_status.get("name"))
                or container_status.get("allocatedResources", requests) != requests
            ):
                return True
    return False


def _list_host_ports(spec: Json, containers: Iterable[Json]) -> list[list[object]]:
    uses_host_network = spec.get("hostNetwork")
    return [
        [number, port.get("protocol") or "TCP", port.get("hostIP") or "0.0.0.0"]
        for container in containers
        for port in container.get("ports", ())
        if (number := port.get("hostPort") or (uses_host_network and port.get("containerPort")))
    ]


def list_claim_names(spec: Json) -> list[str]:
    volumes = spec.get("volumes", ())
    return [volume["persistentVolumeClaim"]["claimName"] for volume in volumes if "persistentVolumeClaim" in volume]


def get_affinity_terms(spec: Json, kind: str) -> list[Json]:
    return get_nested_value(spec, "affinity", kind, REQUIRED_AFFINITY) or []


def _extract_affinity(spec: Json) -> Json:
    fields: Json = {}
    anti_affinity = get_affinity_terms(spec, "podAntiAffinity")
    if anti_affinity:
        fields["anti_affinity"] = anti_affinity
    terms = anti_affinity + get_affinity_terms(spec, "podAffinity")
    for kind in ("podAffinity", "podAntiAffinity"):
        terms += [
            preference["podAffinityTerm"]
            for preference in get_nested_value(spec, "affinity", kind, PREFERRED_AFFINITY) or ()
        ]
    if any(term.get("namespaces") or "namespaceSelector" in term for term in terms):
        fields["cross_namespace"] = True
    return fields


@lru_cache(maxsize=_MAX_CACHED_SHAPES)
def _parse_owner_prefix(reference: str) -> str:
    return get_owner_prefix(parse_image(reference)) if is_image(reference) else ""


def _list_secretless_pulls(spec: Json, statuses: list[Json]) -> list[str]:
    if spec.get("imagePullSecrets"):
        return []
    # A container that has not started has an empty imageID, and that of an imported image has no repository digest.
    excluded_names = [status.get("name") for status in statuses if "@" not in status.get("imageID", "@")]
    prefixes = {
        _parse_owner_prefix(container.get("image", ""))
        for container in spec.get("containers", ())
        if container.get("name") not in excluded_names and container.get("imagePullPolicy") != "Never"
    }
    return sorted(prefixes - {""})


def _list_pull_errors(spec: Json, statuses: list[Json]) -> list[PullErrorRecord]:
    errors: list[PullErrorRecord] = []
    for status in statuses:
        waiting = (status.get("state") or {}).get("waiting")
        if waiting and waiting.get("reason") in _PULL_FAILURES:
            images = {container.get("name"): container.get("image") for container in list_containers(spec)}
            # The query string of a blob URL can contain a signed token.
            message = re.sub(r"\?[^\s\"']+", "", waiting.get("message", ""))
            image = images.get(status.get("name")) or status.get("image", "")
            errors.append({"image": image, "reason": waiting["reason"], "message": to_single_line(message, 500)})
    return errors
