"""The kinds that a snapshot holds: their API versions, and the function that converts an object into a record."""

from __future__ import annotations

from sys import intern
from typing import Callable, NamedTuple, cast

from .._common.schema import Json, drop_empty_values, get_nested_value
from .._kubernetes.quantity import parse_amounts, to_units
from .device_records import build_device_class_record, build_resource_claim_record, build_resource_slice_record
from .distributions import list_unlabeled_distributions
from .pod_record import build_pod_record
from .profiles.base import RELEASE_LABEL
from .profiles.tracebloc.discovery import CLIENT_LABELS, MANAGER_SUFFIX, parse_client_settings
from .pull_requirements import get_pull_requirements, list_pull_secret_names
from .records import (
    ClaimRecord,
    DeploymentRecord,
    LimitRangeRecord,
    NamedRecord,
    NamespaceRecord,
    NodePoolRecord,
    NodeRecord,
    PriorityClassRecord,
    QuotaRecord,
    RuntimeClassRecord,
    ServiceAccountRecord,
    StorageClassRecord,
    TaintRecord,
    VolumeRecord,
)

MAX_OBJECTS = 500_000


def _get_name(api_object: Json) -> str:
    name: str = api_object["metadata"].get("name", "")
    return name


def _build_node_record(node: Json) -> NodeRecord:
    spec, status = node.get("spec") or {}, node.get("status") or {}
    labels = node["metadata"].get("labels") or {}
    node_info = status.get("nodeInfo") or {}
    system = labels.get("kubernetes.io/os") or node_info.get("operatingSystem") or "linux"
    architecture = labels.get("kubernetes.io/arch") or node_info.get("architecture")
    conditions = {intern(item["type"]): intern(item["status"]) for item in status.get("conditions") or ()}
    record: NodeRecord = {
        "name": _get_name(node),
        "labels": labels,
        "cordoned": spec.get("unschedulable") is True,
        "ready": conditions.get("Ready") == "True",
        "taints": parse_taints(spec),
        "capacity": parse_amounts(status.get("capacity")),
        "allocatable": parse_amounts(status.get("allocatable", status.get("capacity"))),
        "platform": f"{system}/{architecture}" if architecture else "",
        "images": [intern(name) for image in status.get("images") or () for name in image.get("names") or ()],
        "image_count": len(status.get("images") or ()),
        "boot_id": node_info.get("bootID", ""),
        "runtime": node_info.get("containerRuntimeVersion", ""),
        "kubelet_version": node_info.get("kubeletVersion", ""),
        "conditions": conditions,
        "distributions": list_unlabeled_distributions(node),
        "kernel": node_info.get("kernelVersion", ""),
        "declared_features": [intern(name) for name in status.get("declaredFeatures") or ()],
    }
    if handlers := status.get("runtimeHandlers"):
        record["runtime_handlers"] = [handler.get("name", "") for handler in handlers]
    return record


def parse_taints(spec: Json) -> list[TaintRecord]:
    return [
        {"key": taint["key"], "value": taint.get("value", ""), "effect": taint["effect"]}
        for taint in spec.get("taints") or ()
    ]


def _build_deployment_record(deployment: Json) -> DeploymentRecord | None:
    metadata = deployment["metadata"]
    labels = metadata.get("labels") or {}
    if not CLIENT_LABELS.items() <= labels.items():
        return None
    spec = deployment["spec"]["template"]["spec"]
    release = get_nested_value(metadata, "annotations", "meta.helm.sh/release-name") or labels.get(RELEASE_LABEL)
    record = {
        "name": _get_name(deployment),
        "namespace": metadata.get("namespace", "default"),
        "release": release or metadata["name"].removesuffix(MANAGER_SUFFIX),
        "settings": parse_client_settings(spec["containers"][0].get("env") or []),
        "selector": deployment["spec"].get("selector"),
        **get_pull_requirements(spec),
    }
    return cast(DeploymentRecord, record)


def _build_limit_range_record(limit_range: Json) -> LimitRangeRecord:
    return {"name": _get_name(limit_range), "limits": get_nested_value(limit_range, "spec", "limits") or []}


def _build_quota_record(quota: Json) -> QuotaRecord:
    spec, status = quota.get("spec") or {}, quota.get("status") or {}
    scopes = [{"scopeName": scope, "operator": "Exists"} for scope in spec.get("scopes") or ()]
    record = {
        "name": _get_name(quota),
        "hard": parse_amounts(status.get("hard") or spec.get("hard")),
        "scopes": scopes + (get_nested_value(spec, "scopeSelector", "matchExpressions") or []),
        **drop_empty_values(used=parse_amounts(status.get("used"))),
    }
    return cast(QuotaRecord, record)


def _build_runtime_class_record(runtime: Json) -> RuntimeClassRecord:
    return {
        "name": _get_name(runtime),
        "handler": runtime.get("handler", ""),
        "overhead": get_nested_value(runtime, "overhead", "podFixed") or {},
        "node_selector": get_nested_value(runtime, "scheduling", "nodeSelector") or {},
        "tolerations": get_nested_value(runtime, "scheduling", "tolerations") or [],
    }


def _build_priority_class_record(priority: Json) -> PriorityClassRecord:
    return {
        "name": _get_name(priority),
        "value": priority.get("value", 0),
        "default": priority.get("globalDefault", False),
        "preemption": priority.get("preemptionPolicy", "PreemptLowerPriority"),
    }


def _build_storage_class_record(storage: Json) -> StorageClassRecord:
    annotations = storage["metadata"].get("annotations") or {}
    return {
        "name": _get_name(storage),
        "provisioner": storage.get("provisioner", ""),
        "provisions": storage.get("provisioner") != "kubernetes.io/no-provisioner",
        "waits": storage.get("volumeBindingMode") == "WaitForFirstConsumer",
        "default": any(
            annotations.get(f"storageclass.{beta}kubernetes.io/is-default-class") == "true" for beta in ("", "beta.")
        ),
        "topologies": [term.get("matchLabelExpressions") or [] for term in storage.get("allowedTopologies") or ()],
    }


def build_claim_record(claim: Json) -> ClaimRecord:
    spec, annotations = claim.get("spec") or {}, claim["metadata"].get("annotations") or {}
    record = {
        "name": _get_name(claim),
        "modes": spec.get("accessModes") or [],
        "size": to_units("storage", get_nested_value(spec, "resources", "requests", "storage") or 0),
        # An absent class selects the default class. An empty class selects none.
        **({"class": spec["storageClassName"]} if "storageClassName" in spec else {}),
        **drop_empty_values(
            volume=spec.get("volumeName"),
            block=spec.get("volumeMode") == "Block",
            selector=spec.get("selector"),
            bound=bool(spec.get("volumeName")) and "pv.kubernetes.io/bind-completed" in annotations,
            selected_node=annotations.get("volume.kubernetes.io/selected-node"),
            unusable=get_nested_value(claim, "status", "phase") == "Lost" or "deletionTimestamp" in claim["metadata"],
        ),
    }
    return cast(ClaimRecord, record)


def _build_volume_record(volume: Json) -> VolumeRecord:
    spec = volume.get("spec") or {}
    claim_ref = spec.get("claimRef")
    record = {
        "name": _get_name(volume),
        "labels": volume["metadata"].get("labels") or {},
        "class": spec.get("storageClassName", ""),
        "modes": spec.get("accessModes") or [],
        "size": to_units("storage", get_nested_value(spec, "capacity", "storage") or 0),
        "affinity": get_nested_value(spec, "nodeAffinity", "required"),
        **drop_empty_values(
            claim=claim_ref and f"{claim_ref.get('namespace')}/{claim_ref.get('name')}",
            block=spec.get("volumeMode") == "Block",
            path=get_nested_value(spec, "hostPath", "path") or get_nested_value(spec, "local", "path"),
            spent=get_nested_value(volume, "status", "phase") in ("Released", "Failed")
            or "deletionTimestamp" in volume["metadata"],
        ),
    }
    return cast(VolumeRecord, record)


def _build_node_pool_record(pool: Json) -> NodePoolRecord | None:
    """Return None for a pool in which Karpenter provisions no node for a pod: static, not Ready or being deleted."""
    conditions = get_nested_value(pool, "status", "conditions") or ()
    is_ready = any((condition["type"], condition["status"]) == ("Ready", "True") for condition in conditions)
    if (
        not is_ready
        or get_nested_value(pool, "spec", "replicas") is not None
        or "deletionTimestamp" in pool["metadata"]
    ):
        return None
    template = get_nested_value(pool, "spec", "template") or {}
    return {
        "name": _get_name(pool),
        "labels": get_nested_value(template, "metadata", "labels") or {},
        "taints": parse_taints(template.get("spec") or {}),
        "requirements": get_nested_value(template, "spec", "requirements") or [],
        "limits": parse_amounts(get_nested_value(pool, "spec", "limits")),
        "used": parse_amounts(get_nested_value(pool, "status", "resources")),
    }


def _build_namespace_record(namespace: Json) -> NamespaceRecord:
    record: NamespaceRecord = {"name": _get_name(namespace), "labels": namespace["metadata"].get("labels") or {}}
    if "deletionTimestamp" in namespace["metadata"]:
        record["terminating"] = True
    return record


def _build_service_account_record(account: Json) -> ServiceAccountRecord:
    return {"name": _get_name(account), "secrets": list_pull_secret_names(account)}


class Kind(NamedTuple):
    name: str
    # Each version is requested only if the previous one is not served.
    versions: tuple[str, ...]
    # Converts an API object into its record. It returns None for an object that the snapshot omits.
    record: Callable[[Json], NamedRecord | None]
    selector: tuple[str, str] | None = None
    always_served: bool = True


_DRA_VERSIONS = ("resource.k8s.io/v1", "resource.k8s.io/v1beta1")
_UNFINISHED_SELECTOR = ("fieldSelector", "status.phase!=Succeeded,status.phase!=Failed")
_CLIENT_SELECTOR = ("labelSelector", ",".join(f"{key}={value}" for key, value in CLIENT_LABELS.items()))

KINDS = {
    "nodes": Kind("Node", ("v1",), _build_node_record),
    "pods": Kind("Pod", ("v1",), build_pod_record, _UNFINISHED_SELECTOR),
    "deployments": Kind("Deployment", ("apps/v1",), _build_deployment_record, _CLIENT_SELECTOR),
    "namespaces": Kind("Namespace", ("v1",), _build_namespace_record),
    "limitranges": Kind("LimitRange", ("v1",), _build_limit_range_record),
    "resourcequotas": Kind("ResourceQuota", ("v1",), _build_quota_record),
    "serviceaccounts": Kind("ServiceAccount", ("v1",), _build_service_account_record),
    "persistentvolumeclaims": Kind("PersistentVolumeClaim", ("v1",), build_claim_record),
    "persistentvolumes": Kind("PersistentVolume", ("v1",), _build_volume_record),
    "storageclasses": Kind("StorageClass", ("storage.k8s.io/v1",), _build_storage_class_record),
    "runtimeclasses": Kind("RuntimeClass", ("node.k8s.io/v1",), _build_runtime_class_record),
    "priorityclasses": Kind("PriorityClass", ("scheduling.k8s.io/v1",), _build_priority_class_record),
    "resourceslices": Kind("ResourceSlice", _DRA_VERSIONS, build_resource_slice_record, always_served=False),
    "deviceclasses": Kind("DeviceClass", _DRA_VERSIONS, build_device_class_record, always_served=False),
    "resourceclaims": Kind("ResourceClaim", _DRA_VERSIONS, build_resource_claim_record, always_served=False),
    "nodepools": Kind("NodePool", ("karpenter.sh/v1",), _build_node_pool_record, always_served=False),
}
NAMESPACED = ("limitranges", "resourcequotas", "serviceaccounts", "persistentvolumeclaims")
