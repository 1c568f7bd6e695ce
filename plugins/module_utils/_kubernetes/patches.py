"""Computes the patch that Helm's client-side apply sends for an object."""

from __future__ import annotations

from .._common.schema import Json

STRATEGIC_MERGE = "application/strategic-merge-patch+json"
JSON_MERGE = "application/merge-patch+json"
# The API groups that are compiled into Helm, besides those without a dot.
_BUILT_IN_GROUPS = {
    f"{prefix}.k8s.io"
    for prefix in (
        *("admissionregistration", "apiextensions", "certificates", "coordination", "discovery", "events"),
        *("flowcontrol.apiserver", "networking", "node", "rbac.authorization", "resource", "scheduling", "storage"),
    )
}
# The lists that a strategic merge patch merges by key. `_PARENT_MERGE_KEYS` takes precedence.
_MERGE_KEYS = {
    **dict.fromkeys(("containers", "initContainers", "env", "volumes", "imagePullSecrets", "secrets"), "name"),
    **dict.fromkeys(("resourceClaims", "schedulingGates", "webhooks", "matchConditions", "variables"), "name"),
    "volumeMounts": "mountPath",
    "volumeDevices": "devicePath",
    "hostAliases": "ip",
    "topologySpreadConstraints": "topologyKey",
    "ownerReferences": "uid",
}
_PARENT_MERGE_KEYS = {
    ("containers", "ports"): "containerPort",
    ("initContainers", "ports"): "containerPort",
    ("Service.spec", "ports"): "port",
}
# A patch of one of these clears the fields that the manifest does not have.
_RETAINS_KEYS = ("Deployment.spec.strategy", "volumes")


def build_patch(stored: Json, modified: Json, live: Json) -> tuple[Json, str]:
    """Return the patch from `live` to `modified`, which deletes only fields of `stored`, and its content type."""
    group = modified["apiVersion"].rpartition("/")[0]
    if "." in group and group not in _BUILT_IN_GROUPS:
        # Helm compares only the two manifests of a custom resource.
        return _diff_mappings(stored, modified, stored, None), JSON_MERGE
    return _diff_mappings(stored, modified, live, modified["kind"]), STRATEGIC_MERGE


def _diff_mappings(stored: Json, modified: Json, live: Json, path: str | None) -> Json:
    """`path` starts at the kind or at the enclosing list. It is None in a JSON merge patch."""
    patch: Json = {key: None for key in stored if key not in modified}
    for key, value in modified.items():
        stored_value, live_value = stored.get(key), live.get(key)
        merge_key = path and _PARENT_MERGE_KEYS.get((path, key), _MERGE_KEYS.get(key))
        if isinstance(value, dict) and isinstance(live_value or stored_value, dict):
            inner_path = path and f"{path}.{key}"
            if change := _diff_mappings(_to_mapping(stored_value), value, _to_mapping(live_value), inner_path):
                patch[key] = change
        elif merge_key and _has_merge_keys(value, merge_key):
            if changes := _diff_lists(stored_value, value, live_value, key, merge_key):
                patch[key] = changes
        elif key not in live or value != live_value:
            patch[key] = value
    if path in _RETAINS_KEYS and (patch or live.keys() - modified.keys()):
        patch["$retainKeys"] = sorted(key for key, value in modified.items() if value is not None)
    return patch


def _diff_lists(stored: object, modified: list[Json], live: object, path: str, merge_key: str) -> list[Json]:
    stored_items, live_items = _group_by_key(stored, merge_key), _group_by_key(live, merge_key)
    modified_keys = {item[merge_key] for item in modified}
    changes: list[Json] = [{"$patch": "delete", merge_key: key} for key in stored_items if key not in modified_keys]
    for item in modified:
        # A key can repeat, as one port number does for TCP and UDP. Such items are paired in order.
        stored_item, live_item = ((items.get(item[merge_key]) or [{}]).pop(0) for items in (stored_items, live_items))
        if change := _diff_mappings(stored_item, item, live_item, path):
            changes.append({**change, merge_key: item[merge_key]})
    return changes


def _has_merge_keys(items: object, merge_key: str) -> bool:
    return isinstance(items, list) and all(isinstance(_to_mapping(item).get(merge_key), (str, int)) for item in items)


def _group_by_key(items: object, merge_key: str) -> dict[object, list[Json]]:
    groups: dict[object, list[Json]] = {}
    for item in items if isinstance(items, list) and _has_merge_keys(items, merge_key) else ():
        groups.setdefault(item[merge_key], []).append(item)
    return groups


def _to_mapping(value: object) -> Json:
    return value if isinstance(value, dict) else {}
