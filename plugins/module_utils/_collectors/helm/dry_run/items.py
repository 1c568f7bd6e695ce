"""The objects that Helm would write, in its order, resolved to API resources."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Optional

from ...._common.schema import Json, get_nested_value
from ...._kubernetes.custom_resources import find_definition
from ...._model.dry_run import PHASES, DryRunRequest, Phase
from ...kubernetes.api import ApiClient, ApiResource, build_resource_path
from ..stored_release import get_storage_plural

# The API group, kind, namespace and name.
ObjectKey = tuple[str, str, Optional[str], str]
DEFINITION_KIND = "CustomResourceDefinition"


@dataclass(eq=False)
class Item:
    phase: Phase
    document: Json
    # None if neither the cluster nor the chart defines the kind.
    resource: ApiResource | None
    # False for a kind that only the chart defines.
    is_served: bool
    namespace: str | None
    title: str
    # True for an object that a controller or the client would create, and not Helm.
    is_derived: bool = False
    # Its document in the installed revision.
    stored: Json | None = None
    # The dry run sets the rest. `admitted` is the object after the write, and None if it is refused or not written.
    live: Json | None = None
    admitted: Json | None = None
    is_created: bool = False

    @property
    def kind(self) -> str:
        return str(self.document["kind"])

    @property
    def group(self) -> str:
        return str(self.document["apiVersion"]).rpartition("/")[0]

    @property
    def name(self) -> str:
        """Empty for an object with `generateName`."""
        return str(self.document["metadata"].get("name") or "")

    @property
    def plural(self) -> str:
        return self.resource.plural if self.resource else ""

    @property
    def key(self) -> ObjectKey:
        return self.group, self.kind, self.namespace, self.name

    @property
    def is_hook(self) -> bool:
        return self.phase in ("pre_hook", "post_hook")

    def is_core_kind(self, kind: str) -> bool:
        return (self.group, self.kind) == ("", kind)

    def has_delete_policy(self, policy: str) -> bool:
        policies = get_nested_value(self.document, "metadata", "annotations", "helm.sh/hook-delete-policy")
        return self.is_hook and self.kind != DEFINITION_KIND and policy in str(policies or "before-hook-creation")

    def get_path(self) -> str:
        return build_resource_path(self.document["apiVersion"], self.plural, self.namespace, self.name)


def build_items(api: ApiClient, request: DryRunRequest) -> list[Item]:
    planned = [(entry["phase"], entry["document"]) for entry in request["documents"]]
    planned += [("setup", document) for document in _build_setup_documents(request)]
    planned += [("removal", document) for document in request["stored_documents"]]
    versions = {document["apiVersion"] for _, document in planned}
    for future in [api.queue.submit(api.discover_resources, version) for version in versions]:
        api.context.get_result(future)
    definitions = [
        document for phase, document in planned if document["kind"] == DEFINITION_KIND and phase != "removal"
    ]
    items = [_build_item(api, phase, document, request["namespace"], definitions) for phase, document in planned]
    stored = {item.key: item for item in items if item.phase == "removal"}
    for item in items:
        if item.phase == "main" and item.key in stored:
            item.stored = stored[item.key].document
    # A stored object stays if Helm can't resolve its kind, because that fails the upgrade.
    kept_keys = {item.key for item in items if item.phase == "main"}
    items = [item for item in items if item.phase != "removal" or item.key not in kept_keys or not item.is_served]
    return sorted(items, key=lambda item: PHASES.index(item.phase))


def _build_item(api: ApiClient, phase: Phase, document: Json, default_namespace: str, definitions: list[Json]) -> Item:
    kind, metadata = document["kind"], document["metadata"]
    resource = served = api.find_resource(document["apiVersion"], kind)
    if not served and (definition := find_definition(definitions, document)):
        resource = ApiResource(kind, definition[0]["names"].get("plural", ""), definition[0].get("scope") != "Cluster")
    namespace = metadata.get("namespace") or default_namespace if not resource or resource.is_namespaced else None
    title = "the job" if phase == "job" else f"{kind} {metadata.get('name') or metadata.get('generateName')}"
    title = f"hook {title}" if phase.endswith("hook") else title
    return Item(phase, document, resource, served is not None, namespace, title, is_derived=phase == "job")


def _build_setup_documents(request: DryRunRequest) -> list[Json]:
    """Return the namespace, if Helm creates it, and Helm's record of the new revision without its content."""
    release, namespace, revision = request["release"], request["namespace"], request["revision"]
    status = "pending-upgrade" if request["is_upgrade"] else "pending-install"
    labels = {"name": release, "owner": "helm", "status": status, "version": str(revision)}
    is_secret = get_storage_plural() == "secrets"
    record = {
        "apiVersion": "v1",
        **({"kind": "Secret", "type": "helm.sh/release.v1"} if is_secret else {"kind": "ConfigMap"}),
        "metadata": {"name": f"sh.helm.release.v1.{release}.v{revision}", "labels": labels},
        "data": {"release": ""},
    }
    metadata = {"name": namespace, "labels": {"name": namespace}}
    return [*[{"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}] * request["creates_namespace"], record]


def find_earlier_item(items: Iterable[Item], key: ObjectKey, dependent: Item) -> Item | None:
    """Return the item under `key` that Helm has written, and not deleted again, by the time `dependent` needs it."""
    is_before = True
    for item in items:
        is_before = is_before and item is not dependent
        if item.key != key or item.phase == "removal":
            continue
        # Helm writes the kinds of the main phase in the order of their dependencies.
        if item.phase == dependent.phase and (is_before or not item.is_hook):
            return item
        if PHASES.index(item.phase) < PHASES.index(dependent.phase) and not item.has_delete_policy("hook-succeeded"):
            return item
    return None
