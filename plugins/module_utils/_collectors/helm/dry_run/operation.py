"""Asks the API server about everything that Helm would do for a release, and persists nothing."""

from __future__ import annotations

from collections.abc import Iterator
from typing import cast

from ...._common.errors import ReadError
from ...._common.schema import Json, get_nested_value
from ...._model.dry_run import DryRunRecord, DryRunRequest, NamespaceUsage, RejectionCause
from ...._model.kinds import KINDS
from ...._model.options import Options
from ...._model.records import QuotaRecord
from ...context import ReadContext
from ...kubernetes.api import ApiClient, build_resource_path
from ...kubernetes.connection import connect_api
from .items import DEFINITION_KIND, Item, build_items
from .objects import simulate_write
from .pods import DerivedItem, build_derived_items, simulate_derived_item
from .rejections import RejectionError, classify_error
from .session import DryRunSession, review_access
from .surrogates import find_surrogates
from .totals import compute_added_usage, find_collisions, list_unmounted_claims

# Helm deletes the oldest records of a release beyond this count.
_MAX_HISTORY = 10


def dry_run_release(options: Options, request: DryRunRequest) -> DryRunRecord:
    with ReadContext(options.timeout) as context:
        try:
            api = connect_api(options, context)
            has_all_rights = api.queue.submit(review_access, api, "*", "*", "*", None)
            items = build_items(api, request)
            session = DryRunSession(api, request, items, has_all_rights=context.get_result(has_all_rights))
        except ReadError as error:
            raise ReadError("dry_run_incomplete", f"The release's dry run did not start: {error}.") from None
        return _run_session(session)


def _run_session(session: DryRunSession) -> DryRunRecord:
    api, items = session.api, session.items
    # Their results decide how the other objects are tested.
    first_items = [item for item in items if item.is_core_kind("Namespace") or item.phase == "crds"]
    session.run_in_parallel(simulate_write, first_items)
    untestable_namespaces = _prepare_new_namespaces(session, first_items)
    other_items = [item for item in items if item not in first_items and item.namespace not in untestable_namespaces]
    # One item of each namespace stands for it in a rejection.
    by_namespace = {item.namespace: item for item in reversed(other_items) if item.namespace and item.phase != "job"}
    quotas = {name: api.queue.submit(_list_objects, session, "resourcequotas", name) for name in by_namespace}
    session.run_in_parallel(simulate_write, other_items)
    derived = build_derived_items(items)
    session.run_in_parallel(simulate_derived_item, derived)
    if not session.has_all_rights:
        reviewed_items = {
            tuple(_iter_required_rights(session, item)): item for item in reversed(items) if item.admitted
        }
        session.run_in_parallel(_review_rights, list(reviewed_items.values()))
    for item, rejection in find_collisions(items):
        session.add_rejection(item, rejection)
    usage = []
    for name, future in quotas.items():
        try:
            usage.append(_compute_usage(session, name, api.context.get_result(future), derived))
        except ReadError as error:
            session.add_rejection(by_namespace[name], _build_probe_error(error, "its namespace's quotas"))
    return {
        "object_count": len(items),
        "rejections": session.rejections,
        "usage": usage,
        "unmounted_claims": list_unmounted_claims(items) if session.request["waits"] else [],
    }


def _prepare_new_namespaces(session: DryRunSession, items: list[Item]) -> set[str]:
    """Find the surrogates of the namespaces that the release creates. Return those whose objects can't be tested."""
    new_items = [item for item in items if item.is_core_kind("Namespace") and item.is_created]
    labels = {item.name: get_nested_value(item.admitted, "metadata", "labels") for item in new_items if item.admitted}
    try:
        session.surrogates = find_surrogates(session.api, labels) if labels else {}
    except ReadError as error:
        session.add_rejection(new_items[0], _build_probe_error(error, "the admission rules for its objects"))
    return {item.name for item in new_items} - session.surrogates.keys()


def _build_probe_error(error: ReadError, subject: str) -> RejectionError:
    cause = RejectionCause.PROBE_FORBIDDEN if error.kind == "forbidden" else RejectionCause.NO_RESPONSE
    return RejectionError(cause, "write", f"{subject} can't be read: {classify_error(error, 'list').message}")


def _list_objects(session: DryRunSession, plural: str, namespace: str) -> list[Json]:
    api: ApiClient = session.api
    pages = () if namespace in session.surrogates else api.iterate_pages(build_resource_path("v1", plural, namespace))
    return [item for page in pages for item in page]


def _compute_usage(
    session: DryRunSession, namespace: str, live_quotas: list[Json], derived: list[DerivedItem]
) -> NamespaceUsage:
    items = [item for item in session.items if item.namespace == namespace]
    quotas = {quota["metadata"]["name"]: quota for quota in live_quotas}
    for item in items:
        if item.is_core_kind("ResourceQuota") and item.admitted:
            # The quota controller has yet to copy the new limits to the status.
            used = get_nested_value(quotas.get(item.name), "status", "used")
            quotas[item.name] = {**item.admitted, "status": {"used": used}}
    reads_claims = quotas and any(item.kind == "StatefulSet" for item in items)
    claims = _list_objects(session, "persistentvolumeclaims", namespace) if reads_claims else []
    return {
        "namespace": namespace,
        "quotas": [cast(QuotaRecord, KINDS["resourcequotas"].record(quota)) for quota in quotas.values()],
        "added": compute_added_usage(items, derived, {claim["metadata"]["name"] for claim in claims}),
    }


def _iter_required_rights(session: DryRunSession, item: Item) -> Iterator[tuple[str, str, str, str | None]]:
    """Yield the verb, group, plural and namespace of each right that Helm needs for `item` and no dry run uses."""
    verbs: tuple[str, ...] = ()
    if item.phase == "setup" and item.namespace:
        verbs = ("update", "get", "delete") if session.request["revision"] > _MAX_HISTORY else ("update",)
    elif item.phase == "crds" and item.kind == DEFINITION_KIND:
        verbs = ("get",)
    elif item.is_hook:
        verbs = ("list", "watch") if item.kind in ("Job", "Pod") else ()
        verbs += ("delete", "get") if item.has_delete_policy("hook-succeeded") else ()
    elif item.phase == "main" and session.request["waits"]:
        if (item.group, item.kind) == ("apps", "Deployment"):
            yield "list", "apps", "replicasets", item.namespace
        elif item.kind in ("ReplicaSet", "ReplicationController"):
            yield "list", "", "pods", item.namespace
    yield from ((verb, item.group, item.plural, item.namespace) for verb in verbs)


def _review_rights(session: DryRunSession, item: Item) -> None:
    for right in _iter_required_rights(session, item):
        session.require_right(*right)
