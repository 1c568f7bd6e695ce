"""The collectors of the API server's version, its discovery documents and its lists."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from ..._kubernetes.versions import parse_version
from ..base import Collector, CollectorInput, Read, create_read
from ..plan import list_dependent_keys, uses_namespace_selector
from .api import ApiClient
from .records import list_records


def _plan_cluster_list(plural: str, inputs: CollectorInput) -> Iterator[Read]:
    yield create_read(plural, list_records, inputs.get_api(), plural)


def _plan_deployments(inputs: CollectorInput) -> Iterator[Read]:
    yield create_read("deployments", list_records, inputs.get_api(), "deployments", inputs.site.options.namespace)


def _plan_namespaces(inputs: CollectorInput) -> Iterator[Read]:
    if inputs.include_optional_resources or uses_namespace_selector(inputs.site):
        yield from _plan_cluster_list("namespaces", inputs)


def _list_planned_keys(collector_key: str, inputs: CollectorInput) -> list[str]:
    keys = list_dependent_keys(inputs.site, include_optional_resources=inputs.include_optional_resources)
    return [key for key in keys if key.partition("/")[0] == collector_key]


def _plan_dependent_list(plural: str, inputs: CollectorInput) -> Iterator[Read]:
    for key in _list_planned_keys(plural, inputs):
        yield create_read(key, list_records, inputs.get_api(), plural, key.partition("/")[2])


def _plan_discovery(inputs: CollectorInput) -> Iterator[Read]:
    for key in _list_planned_keys("apis", inputs):
        yield create_read(key, _list_served_kinds, inputs.get_api(), key.partition("/")[2])


def _list_served_kinds(api: ApiClient, api_version: str) -> list[str]:
    return sorted({resource.kind for resource in api.discover_resources(api_version)})


def _plan_version(inputs: CollectorInput) -> Iterator[Read]:
    yield Read(("version",), partial(_fetch_version, inputs.get_api()))


def _fetch_version(api: ApiClient) -> dict[str, int | None]:
    version = parse_version(api.get_document("/version", "gitVersion")["gitVersion"])
    return {"version": version.minor, "patch_version": version.patch, "server_clock_offset": api.clock_offset}


# The namespaces to read, and the kinds that the job uses, depend on the client that the Deployments show.
_DEPENDENT_PLURALS = (
    "serviceaccounts",
    "limitranges",
    "resourcequotas",
    "storageclasses",
    "persistentvolumes",
    "persistentvolumeclaims",
    "resourceslices",
    "runtimeclasses",
)
COLLECTORS = (
    Collector("deployments", _plan_deployments, is_required=True),
    Collector("nodes", partial(_plan_cluster_list, "nodes"), is_required=True),
    *(Collector(plural, partial(_plan_cluster_list, plural)) for plural in ("pods", "priorityclasses", "nodepools")),
    Collector("version", _plan_version),
    Collector("namespaces", _plan_namespaces, depends_on=("deployments",), replans_after=("pods",)),
    Collector("apis", _plan_discovery, depends_on=("deployments",)),
    *(
        Collector(plural, partial(_plan_dependent_list, plural), depends_on=("deployments",))
        for plural in _DEPENDENT_PLURALS
    ),
)
