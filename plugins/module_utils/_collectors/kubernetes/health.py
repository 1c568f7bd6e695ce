"""Collects the client's namespace and unbound claims, the nodes' leases and the unavailable APIServices."""

from __future__ import annotations

from collections.abc import Iterator

from ..._common.schema import Json, get_nested_value
from ..._model.health import ApiServiceRecord, UnboundClaimRecord, list_client_namespaces
from ..._model.kinds import KINDS
from ..base import Collector, CollectorInput, Read, create_read
from .api import PAGE_SIZE, ApiClient, build_resource_path


def _list_objects(api: ApiClient, path: str, **parameters: str) -> list[Json]:
    return [item for page in api.iterate_pages(path, parameters) for item in page]


def _find_namespace(api: ApiClient, name: str) -> list[object]:
    # A list, because the role that 0.1.0 documented has no `get` on namespaces.
    items = _list_objects(api, build_resource_path("v1", "namespaces"), fieldSelector=f"metadata.name={name}")
    return [KINDS["namespaces"].record(item) for item in items]


def _list_unbound_claims(api: ApiClient, namespace: str) -> list[UnboundClaimRecord]:
    claims = _list_objects(api, build_resource_path("v1", "persistentvolumeclaims", namespace))
    claims = [claim for claim in claims if claim["status"]["phase"] != "Bound"]
    classes = _list_objects(api, build_resource_path("storage.k8s.io/v1", "storageclasses")) if claims else []
    waiting_classes = [item["metadata"]["name"] for item in classes if item["volumeBindingMode"] != "Immediate"]
    return [
        {
            "name": claim["metadata"]["name"],
            "phase": claim["status"]["phase"],
            "waits_for_pod": claim["status"]["phase"] == "Pending"
            and claim["spec"].get("storageClassName") in waiting_classes
            and not get_nested_value(claim, "metadata", "annotations", "volume.kubernetes.io/selected-node"),
        }
        for claim in claims
    ]


def _read_leases(api: ApiClient) -> dict[str, str]:
    """Return each node's last renewal. One page is read, which bounds the cost on a large cluster."""
    path = build_resource_path("coordination.k8s.io/v1", "leases", "kube-node-lease")
    leases = api.get_document(f"{path}?limit={PAGE_SIZE}", "items")["items"] or ()
    return {item["metadata"]["name"]: time for item in leases if (time := get_nested_value(item, "spec", "renewTime"))}


def _list_unavailable_apis(api: ApiClient) -> list[ApiServiceRecord]:
    # The label marks the API server's own groups.
    path = build_resource_path("apiregistration.k8s.io/v1", "apiservices")
    return [
        {"name": item["metadata"]["name"], "reason": condition.get("reason", "")}
        for item in _list_objects(api, path, labelSelector="!kube-aggregator.kubernetes.io/automanaged")
        for condition in get_nested_value(item, "status", "conditions") or ()
        if (condition["type"], condition["status"]) == ("Available", "False")
    ]


def _plan_namespace(inputs: CollectorInput) -> Iterator[Read]:
    # Outside a rollout, node_fit evaluates each pod against its namespace's Pod Security level.
    pod_namespaces = [] if inputs.site.options.rollout else [namespace for namespace, _ in inputs.site.templates]
    for name in dict.fromkeys([*list_client_namespaces(inputs.site), *pod_namespaces]):
        yield create_read(f"namespace/{name}", _find_namespace, inputs.get_api(), name)


def _plan_unbound_claims(inputs: CollectorInput) -> Iterator[Read]:
    site = inputs.site
    if site.client or site.options.namespace:
        yield create_read(f"unboundclaims/{site.namespace}", _list_unbound_claims, inputs.get_api(), site.namespace)


def _plan_leases(inputs: CollectorInput) -> Iterator[Read]:
    yield create_read("leases", _read_leases, inputs.get_api())


def _plan_api_services(inputs: CollectorInput) -> Iterator[Read]:
    yield create_read("apiservices", _list_unavailable_apis, inputs.get_api())


# All run in the second round trip, on the connections that the first has opened.
COLLECTORS = (
    Collector("namespace", _plan_namespace, depends_on=("deployments",)),
    Collector("unboundclaims", _plan_unbound_claims, depends_on=("deployments",)),
    Collector("leases", _plan_leases, depends_on=("deployments",)),
    Collector("apiservices", _plan_api_services, depends_on=("deployments",)),
)
