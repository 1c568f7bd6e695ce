"""Computes a pod's effective requests and limits."""

from __future__ import annotations

from .._common.schema import Json
from .quantity import Amounts, add_amounts, convert_milli_to_units, to_milli

Milli = dict[str, int]


def is_sidecar(container: Json) -> bool:
    return container.get("restartPolicy") == "Always"


def list_containers(spec: Json) -> list[Json]:
    return [*spec.get("initContainers", ()), *spec.get("containers", ())]


def is_pod_level(resource: str) -> bool:
    return resource in ("cpu", "memory") or resource.startswith("hugepages-")


def get_declared_resources(owner: Json, field: str) -> Milli:
    """Return `field` (requests or limits) of `owner`, which is a container or a pod spec."""
    return _parse_milli((owner.get("resources") or {}).get(field))


def sum_container_resources(spec: Json, field: str, status: Json | None = None) -> Milli:
    """Return the peak over the pod's lifetime: each init container runs with only the sidecars that precede it."""
    running: Milli = {}
    peak: Milli = {}
    for container in spec.get("initContainers", ()):
        if is_sidecar(container):
            add_amounts(running, _get_effective_resources(container, field, status))
        else:
            during_init = dict(running)
            add_amounts(during_init, get_declared_resources(container, field))
            _update_maximums(peak, during_init)
    for container in spec.get("containers", ()):
        add_amounts(running, _get_effective_resources(container, field, status))
    _update_maximums(running, peak)
    return running


def sum_pod_resources(spec: Json, field: str, status: Json | None = None) -> Milli:
    """Return `sum_container_resources`, overridden by pod-level resources, without overhead."""
    total = sum_container_resources(spec, field, status)
    for extra in status.get("extraNodeAllocatableResources", ()) if status else ():
        if not extra.get("containerName"):  # The entry of the whole pod.
            with_extra = sum_container_resources(spec, field)
            add_amounts(with_extra, _parse_milli(extra.get(field)))
            _update_maximums(total, with_extra)
    declared = get_declared_resources(spec, field)
    effective = _get_effective_pod_level_resources(spec, field, status) if declared and status else declared
    total.update((name, effective.get(name, milli)) for name, milli in declared.items() if is_pod_level(name))
    return total


def _get_effective_pod_level_resources(spec: Json, field: str, status: Json) -> Milli:
    """During a resize, the larger of the spec and the status counts. The status includes the pod's overhead."""
    resources = get_declared_resources(status, field)
    if field == "requests":
        _update_maximums(resources, _parse_milli(status.get("allocatedResources")))
    add_amounts(
        resources, {name: milli for name, milli in _parse_milli(spec.get("overhead")).items() if name in resources}, -1
    )
    if not _is_resize_infeasible(status):
        _update_maximums(resources, get_declared_resources(spec, field))
    return resources


def compute_requests_and_limits(spec: Json, status: Json | None = None) -> tuple[Amounts, Amounts]:
    """Return both in the scheduler's units, with overhead. Pass `status` for a pod that may be resizing."""
    requests, limits = sum_pod_resources(spec, "requests", status), sum_pod_resources(spec, "limits", status)
    overhead = _parse_milli(spec.get("overhead"))
    add_amounts(requests, overhead)
    add_amounts(limits, {name: milli for name, milli in overhead.items() if limits.get(name)})
    return _convert_to_units(requests), _convert_to_units(limits)


def is_best_effort(spec: Json) -> bool:
    return not any(
        get_declared_resources(owner, field).get(resource)
        for owner in [*list_containers(spec), spec]
        for field in ("requests", "limits")
        for resource in ("cpu", "memory")
    )


def list_container_statuses(status: Json) -> list[Json]:
    return [*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ())]


def _get_effective_resources(container: Json, field: str, status: Json | None) -> Milli:
    resources = get_declared_resources(container, field)
    for container_status in list_container_statuses(status) if status else ():
        if container_status.get("name") == container.get("name") and container_status.get("resources") is not None:
            if status and _is_resize_infeasible(status):
                resources = {}
            _update_maximums(resources, get_declared_resources(container_status, field))
            if field == "requests":
                _update_maximums(resources, _parse_milli(container_status.get("allocatedResources")))
    return resources


def _is_resize_infeasible(status: Json) -> bool:
    return any(
        condition.get("type") == "PodResizePending" and condition.get("reason") == "Infeasible"
        for condition in status.get("conditions", ())
    )


def _update_maximums(total: Milli, other: Milli) -> None:
    for resource, milli in other.items():
        if milli >= total.get(resource, 0):
            total[resource] = milli


def _parse_milli(quantities: dict[str, str] | None) -> Milli:
    return {resource: to_milli(value) for resource, value in quantities.items()} if quantities else {}


def _convert_to_units(total: Milli) -> Amounts:
    return {resource: convert_milli_to_units(resource, milli) for resource, milli in total.items() if milli}


def uses_claims(spec: Json) -> bool:
    return any("persistentVolumeClaim" in volume or "ephemeral" in volume for volume in spec.get("volumes", ()))
