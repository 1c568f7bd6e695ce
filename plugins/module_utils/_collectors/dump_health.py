"""Runs the collectors of cluster_health on a dump. Leases are omitted, because a dump's time is only its file's."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Callable, cast

from .._common.errors import ReadError
from .._common.schema import Json, get_nested_value
from .._model.options import Options
from .._model.records import Snapshot
from .._model.site import Site
from .._model.snapshot import set_data
from .base import CollectorInput
from .context import ReadContext
from .dump_index import COMMAND_KINDS, DumpIndex
from .kubernetes.api import ApiClient
from .table import COLLECTORS

# In the order of their dependencies.
_COLLECTOR_KEYS = ("namespace", "unboundclaims", "apiservices", "webhooks", "endpoints")
_KINDS_BY_PLURAL = {kind.lower() + ("es" if kind.endswith("s") else "s"): kind for kind in COMMAND_KINDS}


class _DumpApi:
    """The reads of `ApiClient` that those collectors use, with selectors of one term."""

    def __init__(self, index: DumpIndex) -> None:
        self._index = index

    def iterate_pages(
        self,
        path: str,
        parameters: Mapping[str, str] | None = None,
        convert_items: Callable[[list[Json]], list[object]] = list,
    ) -> Iterator[list[object]]:
        *_, scope, namespace, plural = path.split("/")
        items = [
            item
            for item in self._index.objects[self._get_kind(plural)]
            if (scope != "namespaces" or item["metadata"].get("namespace") == namespace)
            and all(_matches_selector(item, *selector) for selector in (parameters or {}).items())
        ]
        yield convert_items(items)

    def get_object(self, path: str) -> Json | None:
        *_, namespace, plural, name = path.split("/")
        return self._index.find_object(self._get_kind(plural), namespace, name)

    def _get_kind(self, plural: str) -> str:
        if not self._index.has_kind(kind := _KINDS_BY_PLURAL.get(plural, "")):
            raise ReadError("not_recorded", plural)
        return kind


def _matches_selector(item: Json, parameter: str, selector: str) -> bool:
    key, _, value = selector.partition("=")
    if parameter == "fieldSelector":
        return bool(get_nested_value(item, *key.split(".")) == value)
    labels = item["metadata"].get("labels") or {}
    return key[1:] not in labels if key.startswith("!") else labels.get(key) == value


def add_health_data(snapshot: Snapshot, index: DumpIndex, options: Options) -> None:
    api = cast(ApiClient, _DumpApi(index))
    with ReadContext(options.timeout) as context:
        for collector_key in _COLLECTOR_KEYS:
            inputs = CollectorInput(Site(snapshot, options), context, False, api, {})
            for read in list(COLLECTORS[collector_key].plan_reads(inputs)):
                # An object that did not come from an API server can lack a defaulted field.
                with suppress(KeyError, ReadError):
                    for key, data in read.fetch().items():
                        set_data(snapshot, key, data)
