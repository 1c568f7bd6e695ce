"""Lists the objects of one kind as snapshot records."""

from __future__ import annotations

from ..._common.errors import InputError, ReadError
from ..._common.schema import Json
from ..._model.kinds import KINDS, MAX_OBJECTS
from .api import ApiClient, build_resource_path
from .responses import build_proxy_error

_MAX_LIST_RESTARTS = 3


def list_records(api: ApiClient, plural: str, namespace: str | None = None) -> list[object]:
    """Return the records from the first API version of `plural` that the server serves, or [] if it serves none."""
    kind = KINDS[plural]
    for api_version in kind.versions:
        for restart_count in range(_MAX_LIST_RESTARTS + 1):
            try:
                return _read_pages(api, plural, build_resource_path(api_version, plural, namespace))
            except ReadError as error:
                if error.kind == "not_found":
                    if kind.always_served:
                        raise build_proxy_error(404) from None
                    break
                if error.kind != "expired" or restart_count == _MAX_LIST_RESTARTS:
                    raise
    return []


def _read_pages(api: ApiClient, plural: str, path: str) -> list[object]:
    kind = KINDS[plural]

    def build_records(items: list[Json]) -> list[object]:
        try:
            return list(filter(None, map(kind.record, items)))
        except (AttributeError, InputError, LookupError, TypeError):
            raise ReadError("bad_response", f"the response is not a list of {plural}") from None

    records: list[object] = []
    for page_records in api.iterate_pages(path, dict([kind.selector] if kind.selector else ()), build_records):
        records += page_records
        if len(records) > MAX_OBJECTS:
            raise ReadError("too_large", f"the list exceeds the limit of {MAX_OBJECTS} objects")
    return records
