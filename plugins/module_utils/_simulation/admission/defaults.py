"""The defaults that the API server gives a pod, whatever its namespace."""

from __future__ import annotations

from ..._common.schema import Json
from ..._kubernetes import versions
from ..._kubernetes.pod_resources import get_declared_resources, is_pod_level, list_containers, sum_container_resources
from ..._kubernetes.selectors import merge_label_keys
from ..._model.pod_record import get_affinity_terms
from ..._model.site import Site

_DEFAULT_TOLERATED_TAINTS = ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")


def apply_defaults(site: Site, spec: Json, labels: dict[str, str]) -> None:
    _drop_unsupported_fields(site, spec)
    for container in list_containers(spec):
        resources = container.setdefault("resources", {})
        resources["requests"] = {**resources.setdefault("limits", {}), **resources.get("requests", {})}
    if not site.has_behavior(versions.LATE_POD_LEVEL_DEFAULTS) and get_declared_resources(spec, "limits"):
        _apply_pod_level_requests(spec)
    if site.has_behavior(versions.AFFINITY_LABEL_KEYS):
        for term in get_affinity_terms(spec, "podAffinity") + get_affinity_terms(spec, "podAntiAffinity"):
            for field, operator in (("matchLabelKeys", "In"), ("mismatchLabelKeys", "NotIn")):
                term["labelSelector"] = merge_label_keys(
                    term.get("labelSelector"), term.get(field, ()), labels, operator
                )


def apply_late_defaults(site: Site, spec: Json) -> None:
    """Apply the defaults that follow those of the LimitRanges."""
    is_declared = get_declared_resources(spec, "requests") or get_declared_resources(spec, "limits")
    if is_declared and site.has_behavior(versions.LATE_POD_LEVEL_DEFAULTS):
        _apply_pod_level_requests(spec)
        _apply_pod_level_limits(spec)


def add_default_tolerations(spec: Json) -> None:
    """Add each default unless a toleration has its key and effect, even with another value."""
    tolerations = spec.get("tolerations", [])
    keys = {
        toleration.get("key", "") for toleration in tolerations if toleration.get("effect", "") in ("", "NoExecute")
    }
    missing_keys = [key for key in _DEFAULT_TOLERATED_TAINTS if keys.isdisjoint(("", key))]
    spec["tolerations"] = tolerations + [
        {"key": key, "operator": "Exists", "effect": "NoExecute"} for key in missing_keys
    ]


def _drop_unsupported_fields(site: Site, spec: Json) -> None:
    if not site.has_behavior(versions.POD_LEVEL_RESOURCES):
        spec.pop("resources", None)
    if not site.has_behavior(versions.SIDECARS):
        for container in spec.get("initContainers", ()):
            container.pop("restartPolicy", None)


def _apply_pod_level_requests(spec: Json) -> None:
    resources = spec["resources"]
    container_requests = {
        name: f"{milli}m"
        for name, milli in sum_container_resources(spec, "requests").items()
        if name in ("cpu", "memory")
    }
    limits = {name: value for name, value in resources.get("limits", {}).items() if is_pod_level(name)}
    resources["requests"] = {**limits, **container_requests, **resources.get("requests", {})}


def _apply_pod_level_limits(spec: Json) -> None:
    """A requested resource gets a limit if every container has one."""
    container_limits = sum_container_resources(spec, "limits")
    limits = {
        name: f"{max(milli, container_limits[name])}m"
        for name, milli in get_declared_resources(spec, "requests").items()
        if is_pod_level(name) and all(name in container["resources"]["limits"] for container in list_containers(spec))
    }
    spec["resources"]["limits"] = {**limits, **spec["resources"].get("limits", {})}
