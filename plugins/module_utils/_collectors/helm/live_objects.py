"""Compares a release's stored manifest with the objects in the cluster."""

from __future__ import annotations

from collections.abc import Iterator

from ..._common.errors import ReadError
from ..._common.schema import Json
from ..._kubernetes.patches import STRATEGIC_MERGE
from ..._model.options import Options
from ..._model.release import Drift
from ..context import ReadContext
from ..kubernetes.api import ApiClient, build_resource_path
from ..kubernetes.connection import connect_api

_UNSUPPORTED_MEDIA_TYPE, _UNPROCESSABLE = 415, 422
_SERVER_FIELDS = ("status", "metadata.managedFields", "metadata.generation", "metadata.resourceVersion")
_MAX_PARALLEL_OBJECTS = 12


def find_drifted_objects(options: Options, namespace: str, documents: list[Json]) -> list[Drift]:
    """Return the objects of `documents` that an upgrade to the same manifest would create or modify."""
    with ReadContext(options.timeout) as context:
        try:
            api = connect_api(options, context)
            shares = [documents[start::_MAX_PARALLEL_OBJECTS] for start in range(_MAX_PARALLEL_OBJECTS)]
            futures = [api.queue.submit(_compare_objects, api, namespace, share) for share in shares if share]
            drift = [item for future in futures for item in context.get_result(future)]
        except ReadError as error:
            kind = "deployer_forbidden" if error.kind == "forbidden" else "release_unreadable"
            raise ReadError(kind, f"The release's objects can't be compared with its manifest: {error}.") from None
    return sorted(drift, key=lambda item: (item["kind"], item["name"]))


def _compare_objects(api: ApiClient, namespace: str, documents: list[Json]) -> list[Drift]:
    return [drift for document in documents if (drift := _compare_object(api, namespace, document))]


def _compare_object(api: ApiClient, default_namespace: str, document: Json) -> Drift | None:
    api_version, kind, name = document["apiVersion"], document["kind"], document["metadata"]["name"]
    resource = api.find_resource(api_version, kind)
    namespace = document["metadata"].get("namespace") or default_namespace
    drift: Drift = {"kind": kind, "namespace": namespace, "name": name, "is_missing": True, "changed_fields": []}
    if not resource:
        return drift
    drift["namespace"] = namespace if resource.is_namespaced else None
    path = build_resource_path(api_version, resource.plural, drift["namespace"], name)
    live = api.get_object(path)
    if live is None:
        return drift
    changed_fields = _list_restored_fields(api, path, document, live)
    return {**drift, "is_missing": False, "changed_fields": changed_fields} if changed_fields else None


def _list_restored_fields(api: ApiClient, path: str, document: Json, live: Json) -> list[str]:
    """Let the API server merge `document` into `live` in a dry run, so that its defaults and units apply."""
    if _is_subset(document, live):
        return []
    # Helm overwrites this label, and the server drops the namespace of a cluster-scoped object.
    metadata = {key: value for key, value in document["metadata"].items() if key != "namespace" and value is not None}
    metadata["labels"] = {**(metadata.get("labels") or {}), "app.kubernetes.io/managed-by": "Helm"}
    try:
        merged = api.send_request(
            "PATCH", f"{path}?dryRun=All", _drop_nulls({**document, "metadata": metadata}), STRATEGIC_MERGE
        )
    except ReadError as error:
        status_code = getattr(error, "status_code", None)
        if status_code == _UNSUPPORTED_MEDIA_TYPE:
            return []  # A custom resource. Helm patches it from the two manifests alone, and so restores no field.
        if status_code == _UNPROCESSABLE:
            return ["spec"]
        raise
    if merged["metadata"].get("resourceVersion") != live["metadata"].get("resourceVersion"):
        live = api.get_object(path) or {}  # A controller wrote the object between the two requests.
    return list(_iter_differences(live, merged, ""))


def _is_subset(expected: object, actual: object) -> bool:
    if isinstance(expected, dict) and isinstance(actual, dict):
        return all(value is None or _is_subset(value, actual.get(key)) for key, value in expected.items())
    if isinstance(expected, list) and isinstance(actual, list):
        return len(expected) == len(actual) and all(map(_is_subset, expected, actual))
    return expected == actual


def _drop_nulls(document: Json) -> Json:
    """A null in a manifest sets nothing, but in a patch it deletes the field."""
    return {
        key: _drop_nulls(value) if isinstance(value, dict) else value
        for key, value in document.items()
        if value is not None
    }


def _iter_differences(before: object, after: object, path: str) -> Iterator[str]:
    if before == after or path in _SERVER_FIELDS:
        return
    if isinstance(before, dict) and isinstance(after, dict):
        for key in sorted({*before, *after}):
            yield from _iter_differences(before.get(key), after.get(key), f"{path}.{key}".lstrip("."))
    elif isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        for index, pair in enumerate(zip(before, after)):
            yield from _iter_differences(*pair, f"{path}[{index}]")
    else:
        yield path
