"""Builds a snapshot from the objects that kubectl printed. A kind that the dump does not cover gets no entry."""

from __future__ import annotations

from collections.abc import Mapping

from .._common.errors import InputError
from .._common.schema import get_nested_value
from .._kubernetes.keyring import parse_pull_secret
from .._kubernetes.versions import parse_version
from .._model.kinds import KINDS
from .._model.options import Options
from .._model.pulls import plan_pulls
from .._model.records import Snapshot
from .._model.site import Site
from .._model.snapshot import create_snapshot, describe_key, set_data
from .analyzed_objects import select_dumped_objects
from .dump_health import add_health_data
from .dump_index import DumpIndex
from .kubernetes.autoscaler import STATUS_MAP_NAME, find_scalable_groups, list_autoscaler_namespaces
from .plan import list_dependent_keys

_INDEPENDENT_PLURALS = (
    "nodes",
    "pods",
    "deployments",
    "namespaces",
    "priorityclasses",
    "nodepools",
    "deviceclasses",
    "resourceclaims",
)
# Without these, the site is unverified whichever checks run.
_ESSENTIAL_PLURALS = ("pods", "deployments")


def build_snapshot_from_dump(
    documents: list[object],
    options: Options,
    server_version: str | None = None,
    partial_kinds: Mapping[str, str] | None = None,
) -> Snapshot:
    """`partial_kinds` gives, by kind, the reason for which `documents` lack some of its objects."""
    index = DumpIndex(documents)
    index.partial_kinds.update(partial_kinds or {})
    snapshot = create_snapshot("dump")
    for plural in _INDEPENDENT_PLURALS:
        _add_records(snapshot, index, plural)
    _add_version(snapshot, server_version)
    try:
        _add_dependent_data(snapshot, index, options)
    except (AttributeError, LookupError, TypeError):
        raise InputError("it holds an object that is not a Kubernetes object as kubectl prints it.") from None
    return snapshot


def _add_dependent_data(snapshot: Snapshot, index: DumpIndex, options: Options) -> None:
    _add_autoscaler(snapshot, index)
    for key in list_dependent_keys(Site(snapshot, options), include_optional_resources=True):
        prefix, _, path = key.partition("/")
        if prefix in KINDS:
            _add_records(snapshot, index, key)
        elif prefix == "apis" and (kinds := _list_served_kinds(index, path)) is not None:
            set_data(snapshot, key, kinds)
    if index.has_kind("Secret"):
        for namespace, name in plan_pulls(Site(snapshot, options)).secrets:
            secret = index.find_object("Secret", namespace, name)
            set_data(snapshot, f"secrets/{namespace}/{name}", secret and parse_pull_secret(secret)[0])
    add_health_data(snapshot, index, options)
    objects = (item for items in index.objects.values() for item in items)
    complete_kinds = index.complete_kinds - index.partial_kinds.keys()
    for key, records in select_dumped_objects(Site(snapshot, options), objects, complete_kinds).items():
        set_data(snapshot, key, records)


def _add_records(snapshot: Snapshot, index: DumpIndex, key: str) -> None:
    plural, _, namespace = key.partition("/")
    kind = KINDS[plural].name
    if index.has_kind(kind):
        set_data(snapshot, key, index.list_records(kind, namespace))
    elif kind in index.partial_kinds or plural in _ESSENTIAL_PLURALS:
        cause = f": {index.partial_kinds[kind]}" if kind in index.partial_kinds else ""
        message = f"The saved file does not record {'all ' if cause else ''}{describe_key(key)}{cause}."
        snapshot["errors"][key] = {"kind": "not_recorded", "message": message}


def _add_version(snapshot: Snapshot, server_version: str | None) -> None:
    """No kubelet is newer than the API server, so the newest kubelet is the best estimate of its version."""
    texts = [server_version] if server_version else [node["kubelet_version"] for node in snapshot.get("nodes", ())]
    if versions := [version for version in map(parse_version, texts) if version.minor]:
        newest = max(versions, key=lambda version: (version.minor, version.patch or 0))
        snapshot["version"], snapshot["patch_version"] = newest


def _add_autoscaler(snapshot: Snapshot, index: DumpIndex) -> None:
    status_maps = [item for item in index.objects["ConfigMap"] if item["metadata"]["name"] == STATUS_MAP_NAME]
    if status_maps or index.has_kind("ConfigMap") or not list_autoscaler_namespaces(snapshot.get("pods", ())):
        statuses = [get_nested_value(status_map, "data", "status") or "" for status_map in status_maps]
        snapshot["autoscaler"] = [group for status in statuses for group in find_scalable_groups(status)]


def _list_served_kinds(index: DumpIndex, api_version: str) -> list[str] | None:
    """Return None if the dump does not show which kinds `api_version` has."""
    if api_version in index.served_kinds:
        return index.served_kinds[api_version]
    group, _, version = api_version.rpartition("/")
    specs = [item.get("spec") or {} for item in index.objects["CustomResourceDefinition"]]
    definitions = [spec for spec in specs if spec.get("group") == group]
    if definitions:
        return sorted(
            definition["names"]["kind"]
            for definition in definitions
            if any(entry["name"] == version and entry.get("served") for entry in definition["versions"])
        )
    service_names = {item["metadata"]["name"] for item in index.objects["APIService"]}
    return [] if service_names and f"{version}.{group}" not in service_names else None
