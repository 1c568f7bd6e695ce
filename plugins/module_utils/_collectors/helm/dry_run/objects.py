"""Dry-runs what Helm would do with one object: create, adopt, patch, replace or delete it."""

from __future__ import annotations

from contextlib import suppress

from ...._common.schema import Json, get_nested_value
from ...._common.text import format_name_list
from ...._kubernetes.custom_resources import find_definition, find_schema_violations
from ...._kubernetes.patches import build_patch
from ...._model.dry_run import RejectionCause
from .items import DEFINITION_KIND, Item
from .pods import POD_TEMPLATE_PATHS
from .rejections import RejectionError
from .session import DryRunSession

_MANAGER_LABEL = {"app.kubernetes.io/managed-by": "Helm"}
_RELEASE_ANNOTATIONS = ("meta.helm.sh/release-name", "meta.helm.sh/release-namespace")
# The later steps compare these with their live state.
_COMPARED_KINDS = ("Namespace", "Service", "PersistentVolumeClaim", "Pod", *POD_TEMPLATE_PATHS)


def simulate_write(session: DryRunSession, item: Item) -> None:
    if item.phase == "removal":
        _simulate_removal(session, item)
    elif not item.is_served:
        _validate_unserved_kind(session, item)
    elif item.phase == "main":
        _simulate_apply(session, item)
    else:
        _simulate_create_only(session, item)


def _simulate_apply(session: DryRunSession, item: Item) -> None:
    document = _add_ownership(session, item.document)
    # One request usually shows that the write is accepted. A refusal is confirmed by Helm's exact steps.
    if session.has_all_rights and item.kind not in _COMPARED_KINDS:
        try:
            if item.stored:
                item.admitted = session.patch_object(item, *build_patch(item.stored, document, {}))
            else:
                _create_item(session, item, document)
            return
        except RejectionError as error:
            if error.cause == RejectionCause.NO_RESPONSE or not (item.stored or session.read_live_object(item)):
                raise
    live = session.read_live_object(item)
    if live is None:
        _create_item(session, item, document)
        return
    if not item.stored:
        _require_ownership(session, live)
    item.is_created = False
    patch, content_type = build_patch(item.stored or document, document, live)
    item.admitted = session.patch_object(item, patch, content_type) if patch else live


def _add_ownership(session: DryRunSession, document: Json) -> Json:
    metadata = document["metadata"]
    owner = dict(zip(_RELEASE_ANNOTATIONS, (session.request["release"], session.request["namespace"])))
    labels = {**(metadata.get("labels") or {}), **_MANAGER_LABEL}
    annotations = {**(metadata.get("annotations") or {}), **owner}
    # The request's path has the namespace, and the server drops that of a cluster-scoped object.
    others = {key: value for key, value in metadata.items() if key != "namespace"}
    return {**document, "metadata": {**others, "labels": labels, "annotations": annotations}}


def _require_ownership(session: DryRunSession, live: Json) -> None:
    name, namespace = (get_nested_value(live, "metadata", "annotations", key) for key in _RELEASE_ANNOTATIONS)
    is_managed = _MANAGER_LABEL.items() <= (live["metadata"].get("labels") or {}).items()
    if not is_managed or (name, namespace) != (session.request["release"], session.request["namespace"]):
        owner = f"release {namespace}/{name}" if is_managed and name else "no Helm release"
        raise RejectionError(RejectionCause.NOT_OWNED, "adopt", f"it exists and belongs to {owner}")


def _create_item(session: DryRunSession, item: Item, document: Json) -> None:
    item.is_created = True
    if item.is_core_kind("Pod"):  # It is sent with the other pods, once its dependencies are known.
        item.admitted = document
        return
    try:
        item.admitted = session.create_object(item, document)
    except RejectionError as error:
        if not _is_resolved_by_release(session, item, error):
            raise
        item.admitted = document


def _is_resolved_by_release(session: DryRunSession, item: Item, error: RejectionError) -> bool:
    """Return whether an earlier write of the same release removes the cause of `error`."""
    if item.live and item.has_delete_policy("before-hook-creation"):
        return error.cause in (RejectionCause.ALREADY_EXISTS, RejectionCause.QUOTA, RejectionCause.ALLOCATED)
    if error.cause == RejectionCause.QUOTA:
        is_new_name = session.read_live_object(item) is None
        return (
            is_new_name and item.phase in ("main", "post_hook") and session.writes_kind("ResourceQuota", item.namespace)
        )
    # Without the right `bind`, the server reads a binding's role. The role's own dry run makes the same test.
    if error.cause == RejectionCause.MISSING_DEPENDENCY and (role := item.document.get("roleRef")):
        namespace = item.namespace if role.get("kind") == "Role" else None
        is_own_role = session.find_dependency(item, item.group, role.get("kind"), namespace, role.get("name"))
        return bool(is_own_role) and not error.message.startswith("namespaces ")
    return False


def _simulate_create_only(session: DryRunSession, item: Item) -> None:
    """Helm never patches a hook, a file of `crds/`, or an object of its own."""
    if item.has_delete_policy("before-hook-creation") and item.name:
        if session.read_live_object(item):
            session.delete_object(item)
        else:
            session.require_right("delete", item.group, item.plural, item.namespace, item.name)
    try:
        _create_item(session, item, item.document)
    except RejectionError as error:
        # Helm skips an existing definition, and numbers its record after those of an uninstalled release.
        if item.is_hook or error.cause != RejectionCause.ALREADY_EXISTS:
            raise
        item.is_created = False


def _simulate_removal(session: DryRunSession, item: Item) -> None:
    if not item.is_served:
        message = f"the cluster no longer serves {item.kind} of {item.document['apiVersion']}"
        raise RejectionError(RejectionCause.STORED_KIND_NOT_SERVED, "read", message)
    with suppress(RejectionError):  # Helm skips an object that it can't read.
        session.read_live_object(item)
    if item.live and get_nested_value(item.live, "metadata", "annotations", "helm.sh/resource-policy") != "keep":
        try:
            session.delete_object(item)
        except RejectionError as error:
            if session.request["helm_major_version"] == 3:
                error.cause = RejectionCause.LEFT_BEHIND
            raise


def _validate_unserved_kind(session: DryRunSession, item: Item) -> None:
    kind = f"{item.kind} of {item.document['apiVersion']}"
    # Helm resolves the kinds of all templates before it writes any, and those of a hook when the hook runs.
    predecessors = session.items[: session.items.index(item)]
    definitions = [other for other in predecessors if other.kind == DEFINITION_KIND and other.phase != "removal"]
    applied = [other for other in definitions if other.is_created or other.phase != "crds"]
    usable = [other.document for other in applied if item.is_hook or other.phase == "crds"]
    if definition := find_definition(usable, item.document):
        schema = get_nested_value(definition[1], "schema", "openAPIV3Schema") or {}
        if violations := list(find_schema_violations(schema, item.document)):
            raise RejectionError(RejectionCause.INVALID, "create", format_name_list(violations))
        for verb in ("create",) if item.is_hook else ("get", "create"):
            session.require_right(verb, item.group, item.plural, item.namespace)
        item.is_created, item.admitted = True, item.document
        return
    skipped = [other.document for other in definitions if other not in applied]
    if find_definition([*session.request["skipped_definitions"], *skipped], item.document):
        message = f"{kind} is defined in crds/, which Helm applies only on a first install, and only if it is absent"
        raise RejectionError(RejectionCause.DEFINITION_SKIPPED, "create", message)
    if item.resource:
        message = f"{kind} is defined in templates/, and Helm needs each kind before it writes any object"
        raise RejectionError(RejectionCause.DEFINITION_TOO_LATE, "create", message)
    raise RejectionError(RejectionCause.KIND_NOT_SERVED, "create", f"the cluster does not serve {kind}")
