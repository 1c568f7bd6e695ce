"""The layout of a Troubleshoot support bundle, as its clusterResources and clusterInfo collectors write it."""

from collections.abc import Mapping
from pathlib import PurePosixPath

from ...module_utils._common.schema import get_nested_value

RESOURCES_DIRECTORY = "cluster-resources"
VERSION_PATH = "cluster-info/cluster_version.json"
_ERRORS_SUFFIX = "-errors"
# NAME.json has a cluster-scoped kind, NAME/NAMESPACE.json a namespaced one, and NAME-errors.json its failed reads.
_CLUSTER_KINDS = {
    "nodes": "Node",
    "namespaces": "Namespace",
    "pvs": "PersistentVolume",
    "storage-classes": "StorageClass",
    "priorityclasses": "PriorityClass",
    "custom-resource-definitions": "CustomResourceDefinition",
    "mutating-webhook-configurations": "MutatingWebhookConfiguration",
    "validating-webhook-configurations": "ValidatingWebhookConfiguration",
    "resources": "APIResourceList",
}
_NAMESPACED_KINDS = {
    "pods": "Pod",
    "deployments": "Deployment",
    "statefulsets": "StatefulSet",
    "jobs": "Job",
    "limitranges": "LimitRange",
    "resource-quota": "ResourceQuota",
    "serviceaccounts": "ServiceAccount",
    "pvcs": "PersistentVolumeClaim",
    "configmaps": "ConfigMap",
    "endpointslices": "EndpointSlice",
    "services": "Service",
    "ingress": "Ingress",
}
_KINDS = {**_CLUSTER_KINDS, **_NAMESPACED_KINDS, "custom-resources/nodepools.karpenter.sh": "NodePool"}
# No cluster lacks these namespaces.
_PERMANENT_NAMESPACES = {"default", "kube-system", "kube-public"}


def get_file_kind(path: PurePosixPath) -> str | None:
    """Return the kind of the objects, or errors, in the file at `path` in the bundle. None if no check uses it."""
    if path.parts[0] != RESOURCES_DIRECTORY or path.suffix != ".json":
        return None
    name = str(path.relative_to(RESOURCES_DIRECTORY).with_suffix(""))
    return _KINDS.get(name.removesuffix(_ERRORS_SUFFIX)) or _NAMESPACED_KINDS.get(name.rpartition("/")[0])


def convert_bundle_files(files: Mapping[PurePosixPath, object]) -> tuple[list[object], dict[str, str]]:
    """Return the typed lists in `files`, and for each kind that the bundle has only in part, the reason."""
    documents: list[object] = []
    partial_kinds: dict[str, str] = {}
    namespaces_by_kind: dict[str, set[str]] = {kind: set() for kind in _NAMESPACED_KINDS.values()}
    namespaces = set(_PERMANENT_NAMESPACES)
    for path, content in files.items():
        if not (kind := get_file_kind(path)):
            continue
        if path.stem.endswith(_ERRORS_SUFFIX) and path.parent.name == RESOURCES_DIRECTORY:
            partial_kinds.update({kind: f"the bundle's {path.name} reports a failed read"} if content else {})
        elif content is not None:
            # A bundle of one namespace has that object in place of a list.
            items = content.get("items", [content]) if isinstance(content, dict) else content
            documents.append({"kind": f"{kind}List", "items": items})
            if kind in namespaces_by_kind:
                namespaces_by_kind[kind].add(path.stem)
            elif kind == "Namespace" and isinstance(items, list):
                namespaces.update(str(get_nested_value(item, "metadata", "name")) for item in items)
    for kind, covered_namespaces in namespaces_by_kind.items():
        if covered_namespaces and (missing_namespaces := namespaces - covered_namespaces):
            partial_kinds.setdefault(kind, f"the bundle omits namespace {min(missing_namespaces)}")
    return documents, partial_kinds
