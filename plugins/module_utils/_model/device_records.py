"""The records of dynamic resource allocation (DRA): DeviceClasses, ResourceSlices and ResourceClaims."""

from __future__ import annotations

from typing import cast

from .._common.schema import Json, drop_empty_values, get_nested_value
from .records import DeviceClassRecord, DeviceRecord, ResourceClaimRecord, ResourceSliceRecord

_SCALAR_ATTRIBUTE_TYPES = ("string", "bool", "int")


def build_device_class_record(device_class: Json) -> DeviceClassRecord:
    spec = device_class.get("spec") or {}
    return {
        "name": device_class["metadata"]["name"],
        "created_at": str(device_class["metadata"].get("creationTimestamp") or ""),
        "resource": spec.get("extendedResourceName") or "",
        "selectors": [selector["cel"]["expression"] for selector in spec.get("selectors") or ()],
        "shares_devices": "extendedResourceRequest" in spec,
    }


def build_resource_slice_record(resource_slice: Json) -> ResourceSliceRecord:
    spec = resource_slice["spec"]
    return {
        "name": resource_slice["metadata"].get("name", ""),
        "driver": spec["driver"],
        "node": spec.get("nodeName", ""),
        "pool": get_nested_value(spec, "pool", "name") or "",
        "generation": get_nested_value(spec, "pool", "generation") or 0,
        "slice_count": get_nested_value(spec, "pool", "resourceSliceCount") or 1,
        "devices": len(spec.get("devices") or ()),
        "device_details": [_build_device_record(device) for device in spec.get("devices") or ()],
    }


def _build_device_record(device: Json) -> DeviceRecord:
    fields = device.get("basic") or device  # v1beta1 nests them.
    record = {
        "name": device["name"],
        "attributes": {
            name: value[value_type]
            for name, value in (fields.get("attributes") or {}).items()
            for value_type in _SCALAR_ATTRIBUTE_TYPES
            if value_type in value
        },
        **drop_empty_values(
            node=fields.get("nodeName"),
            tainted=any(taint.get("effect") in ("NoSchedule", "NoExecute") for taint in fields.get("taints") or ()),
            shared=fields.get("allowMultipleAllocations"),
            counter_sets=[entry["counterSet"] for entry in fields.get("consumesCounters") or ()],
        ),
    }
    return cast(DeviceRecord, record)


def build_resource_claim_record(claim: Json) -> ResourceClaimRecord | None:
    """Return None for a claim that holds no device."""
    results = get_nested_value(claim, "status", "allocation", "devices", "results") or ()
    devices = [[item["driver"], item["pool"], item["device"]] for item in results if not item.get("adminAccess")]
    consumers = get_nested_value(claim, "status", "reservedFor") or ()
    record: ResourceClaimRecord = {
        "name": claim["metadata"]["name"],
        "namespace": claim["metadata"].get("namespace", "default"),
        "devices": devices,
        "pods": [consumer["name"] for consumer in consumers if consumer["resource"] == "pods"],
    }
    return record if devices else None
