"""Indexes a dump's objects, and determines for which kinds the dump is complete."""

from __future__ import annotations

from collections import Counter, defaultdict

from .._common.errors import InputError
from .._common.schema import Json, get_nested_value
from .._model.kinds import KINDS, MAX_OBJECTS
from .._model.manifest_schemas import validate_kind
from .._model.manifests import unpack_lists
from .._model.records import NamedRecord

# The kinds of the command in docs/first-run.md. `kubectl get` prints nothing for a kind that has no objects.
COMMAND_KINDS = frozenset(
    {
        *("Node", "Pod", "Deployment", "ServiceAccount", "LimitRange", "ResourceQuota", "Namespace", "PriorityClass"),
        *("RuntimeClass", "StorageClass", "PersistentVolume", "PersistentVolumeClaim", "CustomResourceDefinition"),
        *("APIService", "Service", "EndpointSlice", "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"),
    }
)
# Every cluster has objects of these kinds, so a dump that has them all is taken to come from that command.
_COMMAND_SIGNATURE = frozenset({"Namespace", "PriorityClass", "APIService", "Service"})
# `kubectl cluster-info dump` prints these lists for each namespace.
_CLUSTER_INFO_SIGNATURE = frozenset({"ReplicationControllerList", "DaemonSetList", "PodList"})
_NAMESPACE_COUNT_OF_NEW_CLUSTER = 4
# kube-public and kube-node-lease.
_PODLESS_NAMESPACE_COUNT = 2
_KINDS_BY_NAME = {kind.name: kind for kind in KINDS.values()}
_DISCOVERY_KIND = "APIResourceList"


class DumpIndex:
    def __init__(self, documents: list[object]) -> None:
        self.objects: dict[str, list[Json]] = defaultdict(list)
        # By kind, its (namespace, record) pairs.
        self.records: dict[str, list[tuple[str, NamedRecord]]] = defaultdict(list)
        # By API version, from discovery documents.
        self.served_kinds: dict[str, list[str]] = {}
        # The kinds whose objects are all in the dump.
        self.complete_kinds: set[str] = set()
        # By kind, why its objects in the dump are not all of the cluster's.
        self.partial_kinds: dict[str, str] = {}
        self._uids: set[str] = set()
        for number, item in enumerate(unpack_lists(documents), 1):
            if number > 2 * MAX_OBJECTS:
                raise InputError(f"there are more than {2 * MAX_OBJECTS} objects, which is the limit.")
            try:
                self._add_object(item)
            except (AttributeError, InputError, LookupError, TypeError) as error:
                is_input_error = isinstance(error, InputError)
                cause = error if is_input_error else "it is not a Kubernetes object as kubectl prints it."
                kind, name = get_nested_value(item, "kind"), get_nested_value(item, "metadata", "name")
                raise InputError(f"object {number} ({kind} {name}): {cause}") from None
        self._add_list_kinds([document for document in documents if isinstance(document, dict)])
        self.complete_kinds |= self._infer_empty_kinds()

    def _add_object(self, item: Json) -> None:
        kind = item["kind"]
        if kind == _DISCOVERY_KIND:
            resources = [resource for resource in item["resources"] or () if "/" not in resource["name"]]
            self.served_kinds[item["groupVersion"]] = sorted({resource["kind"] for resource in resources})
            return
        if kind not in self.complete_kinds:
            self.complete_kinds.add(validate_kind(kind, "kind"))
        metadata = item["metadata"]
        if not isinstance(metadata["name"], str):
            raise TypeError
        # The outputs of two commands can overlap.
        if uid := metadata.get("uid"):
            if uid in self._uids:
                return
            self._uids.add(uid)
        self.objects[kind].append(item)
        if kind in _KINDS_BY_NAME and (record := _KINDS_BY_NAME[kind].record(item)):
            self.records[kind].append((metadata.get("namespace") or "default", record))

    def _add_list_kinds(self, documents: list[Json]) -> None:
        """A typed list, such as an empty PodList, shows that its kind was requested."""
        counts = Counter(str(document.get("kind")) for document in documents)
        self.complete_kinds.update(kind.removesuffix("List") for kind in counts)
        if counts.keys() >= _CLUSTER_INFO_SIGNATURE:
            empty_count = sum(document.get("kind") == "PodList" and not document.get("items") for document in documents)
            if counts["PodList"] < _NAMESPACE_COUNT_OF_NEW_CLUSTER or empty_count < _PODLESS_NAMESPACE_COUNT:
                cause = "`kubectl cluster-info dump` was run without --all-namespaces"
                self.partial_kinds = dict.fromkeys(("Pod", "Deployment", "Job", "StatefulSet"), cause)

    def _infer_empty_kinds(self) -> set[str]:
        """Return the kinds of which the cluster has no objects if the dump has none."""
        kinds = {"LimitRange", "ResourceQuota"}
        if self.complete_kinds >= _COMMAND_SIGNATURE:
            kinds |= COMMAND_KINDS
        pods = self.objects["Pod"]
        owners = (owner for pod in pods for owner in pod["metadata"].get("ownerReferences") or ())
        if not any(owner["kind"] == "ReplicaSet" for owner in owners):
            kinds.add("Deployment")
        if not any(map(_indicates_karpenter, [*self.objects["Node"], *pods])):
            kinds.add("NodePool")
        if not any(map(_uses_device_claims, pods)):
            kinds.add("ResourceClaim")
            if not any(map(_is_dra_driver, pods)):
                kinds.add("ResourceSlice")
        return kinds

    def list_records(self, kind: str, namespace: str = "") -> list[NamedRecord]:
        return [record for record_namespace, record in self.records[kind] if namespace in ("", record_namespace)]

    def find_object(self, kind: str, namespace: str, name: str) -> Json | None:
        matches = (item for item in self.objects[kind] if item["metadata"]["name"] == name)
        return next((item for item in matches if (item["metadata"].get("namespace") or "default") == namespace), None)

    def has_kind(self, kind: str) -> bool:
        return kind in self.complete_kinds and kind not in self.partial_kinds


def _indicates_karpenter(node_or_pod: Json) -> bool:
    labels = node_or_pod["metadata"].get("labels") or {}
    return "karpenter.sh/nodepool" in labels or labels.get("app.kubernetes.io/name") == "karpenter"


def _uses_device_claims(pod: Json) -> bool:
    return bool(pod["spec"].get("resourceClaims") or get_nested_value(pod, "status", "extendedResourceClaimStatus"))


def _is_dra_driver(pod: Json) -> bool:
    """A DRA driver registers with the kubelet, as a CSI driver does, and also writes CDI specifications."""
    paths = [get_nested_value(volume, "hostPath", "path") for volume in pod["spec"].get("volumes") or ()]
    return {"plugins_registry", "cdi"} <= {str(path).rstrip("/").rpartition("/")[2] for path in paths if path}
