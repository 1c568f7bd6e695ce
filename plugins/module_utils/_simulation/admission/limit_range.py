"""The LimitRanger admission plugin."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ..._common.schema import Json
from ..._kubernetes.pod_resources import Milli, get_declared_resources, list_containers, sum_pod_resources
from ..._kubernetes.quantity import Amounts, convert_milli_to_units, format_quantity, to_milli, to_units
from ..._model.records import LimitRangeRecord


def _iterate_items(limit_ranges: Iterable[LimitRangeRecord], *types: str) -> Iterator[tuple[str, Json]]:
    """Yield the LimitRange's name with each of its items whose type is in `types`."""
    for limit_range in limit_ranges:
        yield from ((limit_range["name"], item) for item in limit_range["limits"] if item["type"] in types)


def apply_default_resources(spec: Json, limit_ranges: Iterable[LimitRangeRecord]) -> None:
    for limit_range in limit_ranges:
        limits: dict[str, str] = {}
        requests: dict[str, str] = {}
        for _, item in _iterate_items([limit_range], "Container"):
            # The API server defaults a LimitRange's own fields this way, but one from a manifest is not defaulted yet.
            default_limits = {**item.get("max", {}), **item.get("default", {})}
            limits.update(default_limits)
            requests.update({**item.get("min", {}), **default_limits, **item.get("defaultRequest", {})})
        for container in list_containers(spec):
            resources = container["resources"]
            resources["limits"] = {**limits, **resources["limits"]}
            resources["requests"] = {**requests, **resources["requests"]}


def find_violations(spec: Json, limit_ranges: Iterable[LimitRangeRecord]) -> Iterator[str]:
    for name, item in _iterate_items(limit_ranges, "Container", "Pod"):
        if item["type"] == "Pod":
            subjects = [(sum_pod_resources(spec, "requests"), sum_pod_resources(spec, "limits"))]
        else:
            subjects = [
                (get_declared_resources(container, "requests"), get_declared_resources(container, "limits"))
                for container in list_containers(spec)
            ]
        for requests, limits in subjects:
            for resource, constraint in _find_violated_constraints(item, requests, limits):
                actual = f"request {_format_milli(requests, resource)} and limit {_format_milli(limits, resource)}"
                yield f"LimitRange {name} restricts each {item['type'].lower()} to {constraint}, but it has {actual}"


def _format_milli(amounts: Milli, resource: str) -> str:
    if resource not in amounts:
        return "none"
    return format_quantity(resource, convert_milli_to_units(resource, amounts[resource]))


def _find_violated_constraints(item: Json, requests: Milli, limits: Milli) -> Iterator[tuple[str, str]]:
    """Yield the resource and the description of each violated constraint of `item`."""
    for resource, minimum in item.get("min", {}).items():
        request = requests.get(resource)
        if request is None or min(request, limits.get(resource, request)) < to_milli(minimum):
            yield resource, f"at least {resource}={minimum}"
    for resource, maximum in item.get("max", {}).items():
        if resource not in limits or max(limits[resource], requests.get(resource, 0)) > to_milli(maximum):
            yield resource, f"at most {resource}={maximum}"
    for resource, ratio in item.get("maxLimitRequestRatio", {}).items():
        request, limit = requests.get(resource), limits.get(resource)
        if not request or not limit or limit * 1000 > request * to_milli(ratio):
            yield resource, f"a {resource} limit of at most {ratio} times its request"


def list_maximums(limit_ranges: Iterable[LimitRangeRecord]) -> Iterator[tuple[str, Amounts]]:
    """Yield each upper bound on a pod of one container, with the LimitRange that sets it."""
    for name, item in _iterate_items(limit_ranges, "Container", "Pod"):
        maximums = {resource: to_units(resource, maximum) for resource, maximum in item.get("max", {}).items()}
        yield f"LimitRange {name}", maximums
