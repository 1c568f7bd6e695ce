"""Sends the dry runs and access reviews of one release. No request of it can persist an object."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import Callable, TypeVar

from ...._common.errors import ReadError
from ...._common.redaction import redact_text
from ...._common.schema import Json, drop_empty_values
from ...._common.text import format_name_list, to_single_line
from ...._model.dry_run import DryRunRequest, Rejection, RejectionCause
from ...kubernetes.api import ApiClient, build_resource_path
from ...kubernetes.responses import ApiStatusError
from ...kubernetes.transport import MAX_CONNECTIONS
from .items import Item, find_earlier_item
from .rejections import RejectionError, classify_error
from .surrogates import Surrogate

T = TypeVar("T", bound=Item)
_DRY_RUN_QUERY = "?dryRun=All&fieldManager=helm"
_REVIEW_PATH = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
_MAX_MESSAGE_LENGTH = 600


class DryRunSession:
    """Each method that sends a request raises RejectionError if it is refused or has no response."""

    def __init__(self, api: ApiClient, request: DryRunRequest, items: list[Item], *, has_all_rights: bool) -> None:
        self.api, self.request, self.items, self.has_all_rights = api, request, items, has_all_rights
        # For each namespace that the release creates.
        self.surrogates: dict[str, list[Surrogate]] = {}
        self.rejections: list[Rejection] = []

    def run_in_parallel(self, function: Callable[[DryRunSession, T], None], items: Sequence[T]) -> None:
        """Call `function` for each item, and record the rejections in the order of `items`."""
        errors: dict[Item, RejectionError | None] = {}
        pending = iter(items)

        def drain_queue() -> None:
            for item in pending:
                try:
                    function(self, item)
                    errors[item] = None
                except RejectionError as error:
                    errors[item] = error

        timeout = RejectionError(RejectionCause.NO_RESPONSE, "write", "")
        try:
            for future in [self.api.queue.submit(drain_queue) for _ in items[:MAX_CONNECTIONS]]:
                self.api.context.get_result(future)
        except ReadError as error:
            timeout.message = str(error)
        for item in items:
            if rejection := errors.get(item, timeout):
                self.add_rejection(item, rejection)

    def add_rejection(self, item: Item, error: RejectionError) -> None:
        # Helm needs no right to create what a controller creates.
        is_probe = item.is_derived and error.cause == RejectionCause.FORBIDDEN
        secrets = [*self.request["secrets"], *_list_secret_values(item)]
        self.rejections.append(
            {
                "cause": str(RejectionCause.PROBE_FORBIDDEN if is_probe else error.cause),
                "verb": error.verb,
                "title": item.title,
                "namespace": item.namespace,
                "message": to_single_line(redact_text(error.message, secrets), _MAX_MESSAGE_LENGTH),
            }
        )

    def find_dependency(self, dependent: Item, group: str, kind: str, namespace: str | None, name: str) -> Item | None:
        return find_earlier_item(self.items, (group, kind, namespace, name), dependent)

    def writes_kind(self, kind: str, namespace: str | None) -> bool:
        """Return whether the release creates, changes or deletes an object of the core `kind` in `namespace`."""
        return any(
            item.is_core_kind(kind) and item.namespace == namespace and item.stored != item.document
            for item in self.items
        )

    def read_live_object(self, item: Item) -> Json | None:
        if item.name and item.is_served and not (self.has_all_rights and item.namespace in self.surrogates):
            try:
                item.live = self.api.get_object(item.get_path())
            except ReadError as error:
                raise classify_error(error, "get") from None
        return item.live

    def patch_object(self, item: Item, patch: Json, content_type: str) -> Json:
        return self._send_dry_run("patch", "PATCH", item.get_path(), patch, content_type)

    def delete_object(self, item: Item) -> None:
        # The server reads a delete's options from the body if there is one, and otherwise from the query.
        options = {"apiVersion": "v1", "kind": "DeleteOptions", "dryRun": ["All"], "propagationPolicy": "Background"}
        try:
            self.api.send_request("DELETE", f"{item.get_path()}?dryRun=All", options)
        except ReadError as error:
            if not (isinstance(error, ApiStatusError) and error.reason == "NotFound"):
                raise classify_error(error, "delete") from None

    def create_object(self, item: Item, document: Json, anchor: Item | None = None) -> Json:
        """Return the admitted object. `anchor` is the item of the release that causes a derived `item`."""
        namespace = item.namespace or ""
        if namespace in self.surrogates and self.find_dependency(anchor or item, "", "Namespace", None, namespace):
            return self._create_in_surrogate(item, document, self.surrogates[namespace])
        return self._create_in_namespace(item, document, item.namespace)

    def _create_in_namespace(self, item: Item, document: Json, namespace: str | None) -> Json:
        metadata = {**document["metadata"], "namespace": namespace}
        path = build_resource_path(document["apiVersion"], item.plural, namespace)
        return self._send_dry_run("create", "POST", path, {**document, "metadata": metadata})

    def _create_in_surrogate(self, item: Item, document: Json, surrogates: list[Surrogate]) -> Json:
        if not item.is_derived:
            self.require_right("create", item.group, item.plural, item.namespace)
        message = "the cluster has none of the standard namespaces"
        if surrogates:
            message = f"{format_name_list(surrogates[0].list_differences(item.plural))} can't be tested in another one"
        result = RejectionError(RejectionCause.NOT_TESTABLE, "create", f"its namespace does not exist, and {message}")
        for surrogate in (surrogate for surrogate in surrogates if not surrogate.list_differences(item.plural)):
            try:
                return self._create_in_namespace(item, document, surrogate.name)
            except RejectionError as error:
                # The server tests the quotas and the name last, and the new namespace has neither those nor objects.
                if error.cause in (RejectionCause.ALREADY_EXISTS, RejectionCause.QUOTA, RejectionCause.LIMITS):
                    return document
                result = error
                if error.cause == RejectionCause.FORBIDDEN and "attempting to grant" not in error.message:
                    result.cause = RejectionCause.PROBE_FORBIDDEN
                elif error.cause != RejectionCause.POLICY or not re.search(rf"\b{surrogate.name}\b", error.message):
                    result.message = error.message.replace(f"account {surrogate.name}/", f"account {item.namespace}/")
                    break
        raise result

    def _send_dry_run(
        self, verb: str, method: str, path: str, body: Json, content_type: str = "application/json"
    ) -> Json:
        try:
            return self.api.send_request(method, path + _DRY_RUN_QUERY, body, content_type)
        except ReadError as error:
            raise classify_error(error, verb) from None

    def require_right(self, verb: str, group: str, plural: str, namespace: str | None, name: str = "") -> None:
        try:
            if self.has_all_rights or review_access(self.api, verb, group, plural, namespace, name):
                return
        except ReadError as error:
            raise RejectionError(RejectionCause.NO_RESPONSE, verb, f"its access review failed: {error}") from None
        scope = f"in namespace {namespace}" if namespace else "at the cluster scope"
        resource = f"{plural}.{group}".rstrip(".")
        raise RejectionError(RejectionCause.FORBIDDEN, verb, f"the credentials cannot {verb} {resource} {scope}")


def review_access(api: ApiClient, verb: str, group: str, plural: str, namespace: str | None, name: str = "") -> bool:
    attributes = drop_empty_values(verb=verb, group=group, resource=plural, namespace=namespace, name=name)
    review = {"apiVersion": "authorization.k8s.io/v1", "kind": "SelfSubjectAccessReview"}
    response = api.send_request("POST", _REVIEW_PATH, {**review, "spec": {"resourceAttributes": attributes}})
    return bool((response.get("status") or {}).get("allowed"))


def _list_secret_values(item: Item) -> Iterable[str]:
    """Return the values of a Secret however short they are, those that only the live object has included."""
    documents = filter(None, [item.document, item.live]) if item.is_core_kind("Secret") else ()
    fields = [document.get(field) for document in documents for field in ("data", "stringData")]
    return [str(value) for field in fields if isinstance(field, dict) for value in field.values() if value]
