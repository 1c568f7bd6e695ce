"""The API server's validation of a pod's resources and tolerations, which follows defaulting."""

from __future__ import annotations

from collections.abc import Iterator

from ..._common.schema import Json
from ..._kubernetes.pod_resources import get_declared_resources, is_pod_level, list_containers, sum_container_resources
from ..._kubernetes.versions import COMPARISON_TOLERATIONS_REFUSED, INIT_CONTAINER_LIMIT_VALIDATION
from ..._model.site import Site


def find_invalid_tolerations(site: Site, spec: Json) -> Iterator[str]:
    for toleration in spec.get("tolerations", ()) if site.has_behavior(COMPARISON_TOLERATIONS_REFUSED) else ():
        if toleration.get("operator") in ("Gt", "Lt"):
            yield f"a toleration has the operator {toleration['operator']}, whose feature gate is off by default"


def find_invalid_resources(site: Site, spec: Json) -> Iterator[str]:
    for subject in [*list_containers(spec), spec]:
        owner = "the pod" if subject is spec else f"container {subject.get('name', '')}".strip()
        requests, limits = get_declared_resources(subject, "requests"), get_declared_resources(subject, "limits")
        for resource, milli in requests.items():
            request = subject["resources"]["requests"][resource]
            if milli > limits.get(resource, milli):
                limit = subject["resources"]["limits"][resource]
                yield f"{owner} requests {resource}={request}, over its limit of {limit}"
            elif _forbids_overcommit(resource) and limits.get(resource) != milli:
                yield f"{owner} requests {resource}={request}, which needs a limit of the same amount"
    yield from _find_invalid_pod_level_resources(site, spec)


def _forbids_overcommit(resource: str) -> bool:
    return resource.startswith("hugepages-") or ("/" in resource and "kubernetes.io/" not in resource)


def _find_invalid_pod_level_resources(site: Site, spec: Json) -> Iterator[str]:
    requests, limits = get_declared_resources(spec, "requests"), get_declared_resources(spec, "limits")
    for resource in {**requests, **limits}:
        if not is_pod_level(resource):
            yield f"{resource} can't be set for the pod as a whole"
    for resource, milli in requests.items():
        if sum_container_resources(spec, "requests").get(resource, 0) > milli:
            yield f"its containers request more {resource} than the pod as a whole"
    containers = list_containers(spec) if site.has_behavior(INIT_CONTAINER_LIMIT_VALIDATION) else spec["containers"]
    for resource, milli in limits.items():
        if any(get_declared_resources(container, "limits").get(resource, 0) > milli for container in containers):
            yield f"a container's {resource} limit is over the pod's"
