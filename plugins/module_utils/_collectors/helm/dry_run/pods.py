"""Dry-runs one pod of each workload, and one claim of each claim template. A workload's own dry run tests neither."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from ...._common.schema import Json, get_nested_value
from ...._model.dry_run import RejectionCause
from ...kubernetes.api import ApiResource
from .items import Item
from .rejections import RejectionError
from .session import DryRunSession

POD_TEMPLATE_PATHS = {
    **dict.fromkeys(("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController"), ("template",)),
    "Job": ("template",),
    "CronJob": ("jobTemplate", "spec", "template"),
}
_POD = ApiResource("Pod", "pods", True)
_CLAIM = ApiResource("PersistentVolumeClaim", "persistentvolumeclaims", True)
# The fields by which a pod names an object that admission looks up, with that object's group and kind.
_REFERENCES = {
    "serviceAccountName": ("", "ServiceAccount"),
    "serviceAccount": ("", "ServiceAccount"),
    "priorityClassName": ("scheduling.k8s.io", "PriorityClass"),
    "runtimeClassName": ("node.k8s.io", "RuntimeClass"),
}


@dataclass(eq=False)
class DerivedItem(Item):
    # The item of the release that causes it.
    owner: Item | None = None


def get_pod_template(item: Item, document: Json | None) -> Json | None:
    """Return the pod template in `document`, which is a state of `item`, or None for another kind."""
    if item.is_core_kind("Pod"):
        return document
    path = POD_TEMPLATE_PATHS.get(item.kind) if item.group in ("", "apps", "batch") else None
    template: Json | None = (path and get_nested_value(document, "spec", *path)) or None
    return template


def get_replica_count(document: Json | None) -> int:
    replicas = get_nested_value(document, "spec", "replicas")
    return 0 if document is None else 1 if replicas is None else int(replicas)


def has_new_template(item: Item) -> bool:
    return item.is_created or get_pod_template(item, item.admitted) != get_pod_template(item, item.live)


def _creates_pods(item: Item) -> bool:
    replicas = get_replica_count(item.admitted)
    if not get_pod_template(item, item.admitted) or not replicas or get_nested_value(item.admitted, "spec", "suspend"):
        return False
    if has_new_template(item) or item.kind in ("Pod", "Job", "CronJob"):
        return item.is_created if item.kind == "Pod" else has_new_template(item)
    status = (item.live or {}).get("status") or {}
    if item.kind == "DaemonSet":
        return bool(status.get("currentNumberScheduled", 0) < status.get("desiredNumberScheduled", 0))
    return bool(status.get("updatedReplicas", status.get("replicas", 0)) < replicas)


def iter_claim_templates(item: Item) -> Iterator[tuple[str, Json]]:
    """Yield the name and the template of each claim template of an admitted StatefulSet."""
    for template in get_nested_value(item.admitted, "spec", "volumeClaimTemplates") or ():
        if (item.group, item.kind) == ("apps", "StatefulSet"):
            yield get_nested_value(template, "metadata", "name"), template


def build_derived_items(items: list[Item]) -> list[DerivedItem]:
    derived = []
    for item in filter(_creates_pods, items):
        template = get_pod_template(item, item.admitted) or {}
        is_pod = item.is_core_kind("Pod")
        metadata = {
            **(template.get("metadata") or {}),
            **({} if is_pod else {"name": "", "generateName": "preflight-"}),
        }
        volumes = {volume.get("name"): volume for volume in template["spec"].get("volumes") or ()}
        for name, claim_template in iter_claim_templates(item):
            claim_name = f"{name}-{item.name}-{get_replica_count(item.admitted) - 1}"
            volumes[name] = {"name": name, "persistentVolumeClaim": {"claimName": claim_name}}
            claim_metadata = {**claim_template["metadata"], "name": claim_name}
            derived.append(_derive_item(item, _CLAIM, claim_metadata, claim_template.get("spec") or {}, "a claim of "))
        spec = template["spec"] if is_pod else {**template["spec"], "volumes": list(volumes.values())}
        derived.append(_derive_item(item, _POD, metadata, spec, "" if is_pod else "a pod of "))
    return derived


def _derive_item(owner: Item, resource: ApiResource, metadata: Json, spec: Json, title_prefix: str) -> DerivedItem:
    document = {"apiVersion": "v1", "kind": resource.kind, "metadata": metadata, "spec": spec}
    is_derived, title = owner.is_derived or bool(title_prefix), title_prefix + owner.title
    return DerivedItem(owner.phase, document, resource, True, owner.namespace, title, is_derived, owner=owner)


def simulate_derived_item(session: DryRunSession, item: DerivedItem) -> None:
    owner = item.owner or item
    spec = dict(item.document["spec"])
    for field, (group, kind) in _REFERENCES.items():
        namespace = None if group else item.namespace
        dependency = session.find_dependency(owner, group, kind, namespace, str(spec.get(field)))
        if dependency and dependency.is_created and not dependency.live:
            del spec[field]
    try:
        item.admitted = session.create_object(item, {**item.document, "spec": spec}, owner)
    except RejectionError as error:
        if error.cause == RejectionCause.POLICY and (omitted := item.document["spec"].keys() - spec.keys()):
            text = error.message.lower().replace(" ", "")
            if any(_REFERENCES[field][1].lower() in text for field in omitted):
                message = f"it was sent without {min(omitted)}, as the release creates that object: {error.message}"
                raise RejectionError(RejectionCause.NOT_TESTABLE, "create", message) from None
        if not _is_evaluated_elsewhere(session, owner, item, error.cause):
            raise


def _is_evaluated_elsewhere(session: DryRunSession, owner: Item, item: Item, cause: RejectionCause) -> bool:
    """Return whether the server's answer depends on state that the rollout changes, and that the checks model."""
    if cause == RejectionCause.ALREADY_EXISTS:
        return item.is_derived or owner.has_delete_policy("before-hook-creation")
    if cause == RejectionCause.LIMITS:
        writes_limits = any(session.writes_kind(kind, item.namespace) for kind in ("LimitRange", "ResourceQuota"))
        return writes_limits and item.phase != "pre_hook"
    if cause == RejectionCause.POD_SECURITY:
        namespace = session.find_dependency(owner, "", "Namespace", None, item.namespace or "")
        return bool(namespace and _get_security_labels(namespace.admitted) != _get_security_labels(namespace.live))
    # The quota in use includes the pods that the upgrade replaces, and those that end by themselves.
    return cause == RejectionCause.QUOTA


def _get_security_labels(namespace: Json | None) -> Json:
    labels = get_nested_value(namespace, "metadata", "labels") or {}
    return {key: value for key, value in labels.items() if key.startswith("pod-security.kubernetes.io/enforce")}
