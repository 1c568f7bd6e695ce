"""What an object other than a pod uses of a ResourceQuota."""

from __future__ import annotations

import re

from .._common.schema import Json, get_nested_value
from .quantity import Amounts, to_units

# A quota may count these core resources without the prefix `count/`.
_LEGACY_COUNTS = ("configmaps", "replicationcontrollers", "resourcequotas", "secrets", "services")


def guess_plural(kind: str) -> str:
    """Return the resource name that Kubernetes derives from `kind` by default."""
    name = kind.lower()
    if name == "endpoints":
        return name
    return f"{name}es" if name.endswith("s") else re.sub(r"(?<![aeiou])y$", "ie", name) + "s"


def compute_object_usage(group: str, plural: str, document: Json) -> Amounts:
    if (group, plural) == ("", "pods"):
        return {}
    spec = document.get("spec") or {}
    if (group, plural) == ("", "persistentvolumeclaims"):
        size = to_units("storage", get_nested_value(spec, "resources", "requests", "storage") or 0)
        return compute_claim_usage(spec.get("storageClassName"), size)
    usage = {f"count/{plural}.{group}".rstrip("."): 1}
    if not group and plural in _LEGACY_COUNTS:
        usage[plural] = 1
    if (group, plural) == ("", "services") and spec.get("type") in ("NodePort", "LoadBalancer"):
        is_load_balancer = spec["type"] == "LoadBalancer"
        allocates_all = not is_load_balancer or spec.get("allocateLoadBalancerNodePorts") is not False
        usage["services.nodeports"] = sum(
            bool(allocates_all or port.get("nodePort")) for port in spec.get("ports") or ()
        )
        usage["services.loadbalancers"] = int(is_load_balancer)
    return usage


def compute_claim_usage(class_name: str | None, size_bytes: int) -> Amounts:
    usage = {"persistentvolumeclaims": 1, "requests.storage": size_bytes}
    by_class = {f"{class_name}.storageclass.storage.k8s.io/{name}": usage[name] for name in usage if class_name}
    return {**usage, **by_class, "count/persistentvolumeclaims": 1}
