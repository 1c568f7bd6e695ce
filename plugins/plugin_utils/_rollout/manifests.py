"""Derives from a rendered chart what the checks and the deployment need."""

from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple, cast

from ...module_utils._common.errors import InputError
from ...module_utils._common.schema import Json, get_nested_value
from ...module_utils._deployment.jobs import ReleaseContents
from ...module_utils._model.manifests import parse_manifests, unpack_lists
from ...module_utils._model.records import Manifests
from .._config.documents import ManifestLoader, load_documents
from .._config.specs import find_chart_analyzers

_LONG_RUNNING_KINDS = ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet")


class RenderedObjects(NamedTuple):
    # Hooks included.
    templates: list[Json]
    # Those of `crds/`.
    definitions: list[Json]

    def list_applied(self, *, is_upgrade: bool) -> list[Json]:
        return self.templates if is_upgrade else self.definitions + self.templates


def load_objects(manifest: str) -> list[Json]:
    return [
        document for document in unpack_lists(load_documents(manifest, ManifestLoader)) if isinstance(document, dict)
    ]


def list_hook_events(document: Json) -> list[str]:
    events = get_nested_value(document, "metadata", "annotations", "helm.sh/hook")
    return [event.strip() for event in str(events).split(",")] if events else []


def build_manifests(
    rendered: list[Json], stored: list[Json] | None, extra: Manifests | None, secrets: Collection[str] = ()
) -> Manifests:
    """Parse what Helm will create. `stored` is None for a first install; `extra` is `preflight_manifests`."""
    operation = "install" if stored is None else "upgrade"
    events = {f"pre-{operation}", f"post-{operation}"}
    manifests = parse_manifests(item for item in rendered if events.intersection(list_hook_events(item) or events))
    with suppress(InputError):  # Without the stored workloads, each new one counts as changed.
        _mark_changes(manifests, parse_manifests(stored or []))
    manifests["analyzers"] = find_chart_analyzers(rendered, secrets)
    combined = cast(Json, manifests)
    for key, more in (extra or {}).items():
        combined[key] = combined.get(key, []) + more if isinstance(more, list) else combined.get(key, more)
    return manifests


def _mark_changes(new: Manifests, old: Manifests) -> None:
    """Mark the workloads whose pods stay as they are, and add those that the upgrade removes."""
    before = {(workload["kind"], workload["namespace"], workload["name"]): workload for workload in old["workloads"]}
    kept_keys = set()
    for workload in new["workloads"]:
        key = workload["kind"], workload["namespace"], workload["name"]
        workload["unchanged"] = key in before and before[key]["digest"] == workload["digest"]
        kept_keys.add(key)
    for key, workload in before.items():
        if key not in kept_keys:
            new["workloads"].append({**workload, "removed": True, "upgrades_release": False})


def summarize_contents(rendered: list[Json], default_namespace: str) -> ReleaseContents:
    contents = ReleaseContents(selectors=[], objects=[], hook_count=0)
    hook_counts: Counter[str] = Counter()
    for document in rendered:
        kind, metadata = document["kind"], document["metadata"]
        namespace, events = metadata.get("namespace") or default_namespace, list_hook_events(document)
        contents["objects"].append({"kind": kind, "namespace": namespace, "name": metadata.get("name", "")})
        if kind in ("Job", "Pod"):
            hook_counts.update(event.removeprefix("pre-").removeprefix("post-") for event in events)
        if kind in _LONG_RUNNING_KINDS and not events and (selector := get_nested_value(document, "spec", "selector")):
            contents["selectors"].append({"namespace": namespace, "selector": selector})
    contents["hook_count"] = max(hook_counts.values(), default=0)
    return contents
