"""The objects that analyzers and rules read: their snapshot keys, and records without Secret or ConfigMap values."""

from __future__ import annotations

from typing import NamedTuple, TypedDict, cast

from .._common.schema import Json, get_nested_value
from .kinds import KINDS
from .records import AnalyzerRecord, StorageClassRecord
from .site import Site

COLLECTOR_KEY = "objects"
API_GROUPS_KEY = f"{COLLECTOR_KEY}/apigroups"


class ObjectKind(NamedTuple):
    name: str
    api_version: str
    plural: str
    is_namespaced: bool = True


OBJECT_KINDS = {
    "storageClass": ObjectKind("StorageClass", "storage.k8s.io/v1", "storageclasses", is_namespaced=False),
    "customResourceDefinition": ObjectKind(
        "CustomResourceDefinition", "apiextensions.k8s.io/v1", "customresourcedefinitions", is_namespaced=False
    ),
    "secret": ObjectKind("Secret", "v1", "secrets"),
    "configMap": ObjectKind("ConfigMap", "v1", "configmaps"),
    "ingress": ObjectKind("Ingress", "networking.k8s.io/v1", "ingresses"),
    "deploymentStatus": ObjectKind("Deployment", "apps/v1", "deployments"),
    "statefulsetStatus": ObjectKind("StatefulSet", "apps/v1", "statefulsets"),
    "jobStatus": ObjectKind("Job", "batch/v1", "jobs"),
}
_COUNT_FIELDS = ("replicas", "readyReplicas", "availableReplicas", "succeeded", "failed")


class ObjectRecord(TypedDict):
    name: str
    namespace: str
    # The keys of `data`, without their values.
    keys: list[str]
    # The non-zero `_COUNT_FIELDS` of the status, and a Job's `completions`.
    counts: dict[str, int]


class ObjectQuery(NamedTuple):
    """An empty `namespace` or `name` matches all. Its snapshot entry is the list of matching records."""

    kind: ObjectKind
    namespace: str = ""
    name: str = ""

    @property
    def key(self) -> str:
        return f"{COLLECTOR_KEY}/{self.kind.plural}/{self.namespace}/{self.name}"

    def build_record(self, api_object: Json) -> object:
        if self == STORAGE_CLASS_QUERY:
            return KINDS["storageclasses"].record(api_object)
        counts = {field: get_nested_value(api_object, "status", field) for field in _COUNT_FIELDS}
        counts["completions"] = get_nested_value(api_object, "spec", "completions")
        return ObjectRecord(
            name=api_object["metadata"]["name"],
            namespace=api_object["metadata"].get("namespace", ""),
            keys=sorted({*(api_object.get("data") or ()), *(api_object.get("binaryData") or ())}),
            counts={field: count for field, count in counts.items() if count},
        )


STORAGE_CLASS_QUERY = ObjectQuery(OBJECT_KINDS["storageClass"])


def list_analyzers(site: Site) -> list[AnalyzerRecord]:
    return [*site.options.specs, *site.chart.get("analyzers", ())]


def list_analyzer_queries(site: Site, analyzer: AnalyzerRecord) -> list[ObjectQuery]:
    """A named object without a namespace is looked up in the site's namespace."""
    kind, name = OBJECT_KINDS.get(analyzer["type"]), analyzer["object_name"]
    if not kind:
        return []
    if not kind.is_namespaced:
        return [STORAGE_CLASS_QUERY if kind == STORAGE_CLASS_QUERY.kind else ObjectQuery(kind, "", name)]
    return [ObjectQuery(kind, namespace, name) for namespace in analyzer["namespaces"] or [name and site.namespace]]


def list_queries(site: Site) -> list[ObjectQuery]:
    queries = [query for analyzer in list_analyzers(site) for query in list_analyzer_queries(site, analyzer)]
    return list(dict.fromkeys([*queries, *([STORAGE_CLASS_QUERY] if site.options.rules else ())]))


def get_analyzed_objects(site: Site, analyzer: AnalyzerRecord) -> list[ObjectRecord]:
    return [record for query in list_analyzer_queries(site, analyzer) for record in site.get_required_data(query.key)]


def get_existing_storage_classes(site: Site) -> list[StorageClassRecord]:
    """Exclude the chart's own classes. The empty list of a dump does not show that the cluster has none."""
    records = site.snapshot.get("storageclasses")
    if records is not None and (records or site.snapshot["source"] != "dump"):
        return records
    return cast("list[StorageClassRecord]", site.get_required_data(STORAGE_CLASS_QUERY.key))
