"""Collects the objects that analyzers and rules refer to. A named object takes one `get`, so no Secret is listed."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator

from .._common.schema import Json
from .._model.analyzed_objects import API_GROUPS_KEY, COLLECTOR_KEY, ObjectQuery, list_analyzers, list_queries
from .._model.site import Site
from .base import Collector, CollectorInput, Read, create_read
from .kubernetes.api import ApiClient, build_resource_path

# The path of an object named "." is that of the whole list.
_PATH_SEGMENT = re.compile(r"([a-z0-9][a-z0-9.-]*)?")


def _plan_reads(inputs: CollectorInput) -> Iterator[Read]:
    for query in list_queries(inputs.site):
        yield create_read(query.key, _fetch_records, inputs.get_api(), query)
    if any(analyzer["type"] == "distribution" for analyzer in list_analyzers(inputs.site)):
        yield create_read(API_GROUPS_KEY, _fetch_api_groups, inputs.get_api())


def _fetch_records(api: ApiClient, query: ObjectQuery) -> list[object]:
    if not (_PATH_SEGMENT.fullmatch(query.namespace) and _PATH_SEGMENT.fullmatch(query.name)):
        return []
    path = build_resource_path(query.kind.api_version, query.kind.plural, query.namespace, query.name)
    if query.name:
        api_object = api.get_object(path)
        return [query.build_record(api_object)] if api_object else []
    pages = api.iterate_pages(path, convert_items=lambda items: [query.build_record(item) for item in items])
    return [record for page in pages for record in page]


def _fetch_api_groups(api: ApiClient) -> list[str]:
    return [group["name"] for group in api.get_document("/apis", "groups")["groups"]]


def select_dumped_objects(
    site: Site, objects: Iterable[Json], dumped_kinds: Collection[str]
) -> dict[str, list[object]]:
    """Return this collector's snapshot entries from a dump's `objects`. A kind that the dump lacks gets no entry."""
    records: dict[ObjectQuery, list[object]] = {
        query: [] for query in list_queries(site) if query.kind.name in dumped_kinds
    }
    for item in objects if records else ():
        namespace, name = item["metadata"].get("namespace") or "default", item["metadata"]["name"]
        for query, matches in records.items():
            if query.kind.name == item["kind"] and query.namespace in ("", namespace) and query.name in ("", name):
                matches.append(query.build_record(item))
    return {query.key: matches for query, matches in records.items()}


COLLECTOR = Collector(COLLECTOR_KEY, _plan_reads, depends_on=("deployments",))
