"""The ResourceQuota admission plugin."""

from __future__ import annotations

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass
from typing import Callable

from ..._common.schema import Json
from ..._kubernetes.pod_resources import get_declared_resources, list_containers
from ..._kubernetes.quantity import Amounts, add_amounts, format_rounded_quantity
from ..._kubernetes.selectors import matches_expression
from ..._kubernetes.versions import PER_FIELD_QUOTA_EXEMPTION
from ..._model.records import PodRecord, QuotaRecord
from ..._model.site import Site
from ..._model.snapshot import MissingDataError

_MANDATORY_RESOURCES = ("cpu", "memory", "requests.cpu", "requests.memory", "limits.cpu", "limits.memory")
_RESOURCES_WITH_LIMIT_QUOTA = ("cpu", "memory", "ephemeral-storage")
# For each scope, the key that a matching pod's record has.
_SCOPE_KEYS = {"Terminating": "deadline", "BestEffort": "best_effort", "CrossNamespacePodAffinity": "cross_namespace"}


def compute_quota_usage(pod: PodRecord) -> Amounts:
    """Return the usage of `pod` under each resource name that a quota may use."""
    usage = {"pods": 1, "count/pods": 1}
    for resource, units in pod["requests"].items():
        usage[f"requests.{resource}"] = units
        if "/" not in resource:
            usage[resource] = units
    for resource, units in pod["limits"].items():
        if resource in _RESOURCES_WITH_LIMIT_QUOTA:
            usage[f"limits.{resource}"] = units
    return usage


def is_in_quota_scope(quota: QuotaRecord, pod: PodRecord) -> bool:
    return all(_matches_scope(scope, pod) for scope in quota["scopes"])


def _matches_scope(scope: Json, pod: PodRecord) -> bool:
    name = scope["scopeName"]
    if name == "PriorityClass":
        labels = {name: pod["priority_class"]} if "priority_class" in pod else {}
        return matches_expression({**scope, "key": name}, labels)
    record_key = _SCOPE_KEYS.get(name.removeprefix("Not"))
    return record_key is not None and (record_key in pod) != name.startswith("Not")


def find_undeclared_resources(site: Site, spec: Json, pod: PodRecord) -> Iterator[str]:
    """Yield a violation for each quota on CPU or memory whose field some container of `spec` omits."""
    quotas = site.get_quotas(pod["namespace"]).values()
    has_pod_level_resources = get_declared_resources(spec, "requests") or get_declared_resources(spec, "limits")
    if has_pod_level_resources and not site.has_behavior(PER_FIELD_QUOTA_EXEMPTION):
        return
    for quota in quotas:
        for name in _MANDATORY_RESOURCES if is_in_quota_scope(quota, pod) else ():
            prefix, _, resource = name.rpartition(".")
            field = prefix or "requests"
            is_required = name in quota["hard"] and resource not in get_declared_resources(spec, field)
            if is_required and any(
                resource not in get_declared_resources(container, field) for container in list_containers(spec)
            ):
                yield f"ResourceQuota {quota['name']} needs {field}.{resource} on every container"


@dataclass(frozen=True)
class QuotaExcess:
    quota: str
    resource: str
    required: int
    remaining: int

    def __str__(self) -> str:
        remaining = format_rounded_quantity(self.resource, max(self.remaining, 0))
        required = format_rounded_quantity(self.resource, self.required, needed=True)
        return f"ResourceQuota {self.quota} has {remaining} of {self.resource} left, and {required} is needed"


class QuotaTracker:
    """The remaining amounts of a namespace's quotas, without the usage of the pods for which `is_released` is true."""

    def __init__(self, site: Site, namespace: str, is_released: Callable[[PodRecord], bool] = lambda _: False) -> None:
        try:
            quotas = list(site.get_quotas(namespace).values())
        except MissingDataError:  # admit_pod has added it to the pod's warnings.
            quotas = []
        self.remaining: list[tuple[QuotaRecord, Amounts]] = []
        pods = [pod for pod in site.get_pods() if pod["namespace"] == namespace] if quotas else []
        for quota in quotas:
            computed_usage: Amounts = {}
            released_usage: Amounts = {}
            for pod in pods:
                if is_in_quota_scope(quota, pod):
                    add_amounts(computed_usage, compute_quota_usage(pod))
                    add_amounts(released_usage, compute_quota_usage(pod), is_released(pod))
            usage = {**computed_usage, **quota.get("used", {})}
            remaining = {
                name: hard - max(usage.get(name, 0) - released_usage.get(name, 0), 0)
                for name, hard in quota["hard"].items()
            }
            self.remaining.append((quota, remaining))

    def copy(self) -> QuotaTracker:
        tracker = copy(self)
        tracker.remaining = [(quota, dict(remaining)) for quota, remaining in self.remaining]
        return tracker

    def find_covering_quotas(self, pod: PodRecord) -> list[tuple[str, Amounts]]:
        return [(quota["name"], remaining) for quota, remaining in self.remaining if is_in_quota_scope(quota, pod)]

    def reserve_quota(self, pod: PodRecord, replicas: int = 1) -> QuotaExcess | None:
        """Subtract the usage of `replicas` such pods, and return the first quota that it exceeds."""
        excess = None
        for quota_name, remaining in self.find_covering_quotas(pod):
            for name, units in compute_quota_usage(pod).items():
                if name in remaining and (required := units * replicas):
                    if required > remaining[name]:
                        excess = excess or QuotaExcess(quota_name, name, required, remaining[name])
                    remaining[name] -= required
        return excess

    def count_slots(self, pod: PodRecord) -> int | None:
        """Return how many such pods the quotas allow, or None if they set no bound."""
        usage = compute_quota_usage(pod)
        bounds = [
            max(remaining[name], 0) // usage[name]
            for _, remaining in self.find_covering_quotas(pod)
            for name in remaining
            if usage.get(name)
        ]
        return min(bounds, default=None)
