"""Resolves a PersistentVolumeClaim to the volumes that can serve it, and the class that can provision one."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import TypeVar

from ..._common.schema import Json, get_nested_value
from ..._kubernetes.selectors import matches_label_selector, matches_node_selector
from ..._kubernetes.versions import VOLUME_HOSTNAME_BUG
from ..._model.kinds import build_claim_record
from ..._model.pod_record import list_claim_names
from ..._model.records import ClaimRecord, Labels, NodeRecord, StorageClassRecord, VolumeRecord
from ..._model.site import Site
from .provisioners import find_unsupported_feature

T = TypeVar("T", bound=Hashable)
_ZONE_LABELS = {
    f"{prefix}/{level}": f"topology.kubernetes.io/{level}"
    for prefix in ("topology.kubernetes.io", "failure-domain.beta.kubernetes.io")
    for level in ("zone", "region")
}
_HOSTNAME = "kubernetes.io/hostname"


class Claim:
    def __init__(
        self, site: Site, namespace: str, name: str, record: ClaimRecord | None, *, is_ephemeral: bool = False
    ) -> None:
        """`record` is None for a claim that does not exist."""
        self.name = name
        self.full_name = f"{namespace}/{name}"
        self.record: ClaimRecord = record or {"name": name, "modes": [], "size": 0}
        self.is_ephemeral = is_ephemeral
        self.is_exclusive = "ReadWriteOncePod" in self.record["modes"]
        self.volumes: list[VolumeRecord] = []
        self.provisioner: StorageClassRecord | None = None
        self._allowed_node_names: set[str] = set()
        self._volume_names_by_node: dict[str, list[str]] = {}
        # Why no node can mount it, as a predicate whose subject is the claim.
        self.error = self._resolve_volumes(site) if record else "does not exist"

    def _resolve_volumes(self, site: Site) -> str | None:
        if self.record.get("unusable"):
            return "is lost or being deleted"
        volumes = site.get_volumes()
        if "volume" in self.record:
            return self._resolve_named_volume(site, volumes, self.record["volume"])
        return self._resolve_storage_class(volumes, site.get_storage_classes())

    def _resolve_named_volume(self, site: Site, volumes: dict[str, VolumeRecord], volume_name: str) -> str | None:
        if volume_name not in volumes:
            return f"names the missing volume {volume_name}"
        volume = volumes[volume_name]
        self.volumes = [volume]
        if self.record.get("bound") and site.has_behavior(VOLUME_HOSTNAME_BUG):
            self._allowed_node_names = _get_volume_hostnames(volume)
        if self.record.get("new") and not self._is_available(volume):
            return f"names the volume {volume_name}, which is not available to it"
        return None if self.record.get("bound") or self.record.get("new") else "is not bound yet"

    def _resolve_storage_class(
        self, volumes: dict[str, VolumeRecord], classes: dict[str, StorageClassRecord]
    ) -> str | None:
        default_name = next((name for name, storage_class in classes.items() if storage_class["default"]), None)
        class_name = self.record.get("class", default_name)
        storage_class = classes.get(class_name or "")
        available_volumes = filter(self._is_available, volumes.values())
        matching_volumes = [volume for volume in available_volumes if self._matches_volume(volume, class_name or "")]
        self.volumes = [volume for volume in matching_volumes if "claim" in volume] or matching_volumes
        self.provisioner = storage_class if storage_class and storage_class["provisions"] else None
        if self.provisioner and (feature := find_unsupported_feature(self.provisioner, self.record, volumes.values())):
            provisioner_name, self.provisioner = self.provisioner["provisioner"], None
            if not self.volumes:
                return f"requires {feature}, which {provisioner_name} of StorageClass {class_name} does not support"
        if not self.provisioner and not self.volumes:
            if class_name is None:
                return "names no StorageClass, and the cluster has no default one"
            if not class_name:
                return "has no free volume, and requests no StorageClass"
            problem = "has no provisioner" if storage_class else "does not exist"
            return f"has no free volume, and StorageClass {class_name} {problem}"
        return None if self.record.get("new") or (storage_class and storage_class["waits"]) else "is not bound yet"

    def _is_available(self, volume: VolumeRecord) -> bool:
        return volume.get("claim", self.full_name) == self.full_name and "spent" not in volume

    def _matches_volume(self, volume: VolumeRecord, class_name: str) -> bool:
        claim = self.record
        if volume["size"] < claim["size"] or volume.get("block") != claim.get("block"):
            return False
        # A volume that is pre-bound to the claim is not tested further.
        return "claim" in volume or (
            volume["class"] == class_name
            and set(claim["modes"]) <= set(volume["modes"])
            and matches_label_selector(claim.get("selector", {}), volume["labels"])
        )

    @property
    def is_competing(self) -> bool:
        """Whether it has yet to bind one of the existing volumes, which other claims may match too."""
        can_provision_anywhere = self.provisioner and not self.provisioner["topologies"]
        return bool(self.volumes) and not (self.error or can_provision_anywhere or self.record.get("bound"))

    def list_volumes_on(self, node: NodeRecord) -> list[str]:
        """Return the names of the claim's candidate volumes that `node` can mount."""
        if node["name"] not in self._volume_names_by_node:
            self._volume_names_by_node[node["name"]] = [
                volume["name"] for volume in self.volumes if self._matches_topology(volume, node["labels"])
            ]
        return self._volume_names_by_node[node["name"]]

    def _matches_topology(self, volume: VolumeRecord, node_labels: Labels) -> bool:
        if volume["affinity"] and not matches_node_selector(volume["affinity"], node_labels, None):
            return False
        # The scheduler applies zone labels only to a volume that the claim already names.
        return "volume" not in self.record or _is_in_zone(volume, node_labels)

    def is_accessible_from(self, node: NodeRecord) -> bool:
        if self._allowed_node_names and node["name"] not in self._allowed_node_names:
            return False
        if not self.record.get("bound") and self.record.get("selected_node", node["name"]) != node["name"]:
            return False
        return bool(self.list_volumes_on(node)) or self.can_provision_on(node)

    def can_provision_on(self, node: NodeRecord) -> bool:
        return self.provisioner is not None and any(
            all(node["labels"].get(requirement["key"]) in requirement["values"] for requirement in topology)
            for topology in self.provisioner["topologies"] or [[]]
        )


def _get_volume_hostnames(volume: VolumeRecord) -> set[str]:
    hostnames: set[str] = set()
    for term in get_nested_value(volume, "affinity", "nodeSelectorTerms") or ():
        value_sets = [
            set(expression.get("values", ()))
            for expression in term.get("matchExpressions") or ()
            if (expression["key"], expression["operator"]) == (_HOSTNAME, "In")
        ]
        hostnames |= set.intersection(*value_sets) if value_sets else set()
    return hostnames


def _is_in_zone(volume: VolumeRecord, node_labels: Labels) -> bool:
    # A node without any zone label matches every zone.
    return node_labels.keys().isdisjoint(_ZONE_LABELS) or all(
        node_labels.get(key, node_labels.get(_ZONE_LABELS[key])) in zones.split("__")
        for key, zones in volume["labels"].items()
        if key in _ZONE_LABELS
    )


def find_unmatched_claim(candidates: Mapping[T, Sequence[str]]) -> T | None:
    """Compute a bipartite matching of claims to their `candidates` volumes. Return the first claim without a match."""
    claim_by_volume: dict[str, T] = {}
    volume_by_claim: dict[T, str] = {}
    for claim in candidates:
        # Breadth-first search for an augmenting path.
        predecessors: dict[str, T] = {}
        queue, free_volume = [claim], None
        for current_claim in queue:
            unvisited = [volume for volume in candidates[current_claim] if volume not in predecessors]
            predecessors.update(dict.fromkeys(unvisited, current_claim))
            free_volume = next((volume for volume in unvisited if volume not in claim_by_volume), None)
            if free_volume:
                break
            queue += [claim_by_volume[volume] for volume in unvisited]
        if not free_volume:
            return claim
        while free_volume:
            current_claim = claim_by_volume[free_volume] = predecessors[free_volume]
            released_volume = volume_by_claim.get(current_claim)
            volume_by_claim[current_claim], free_volume = free_volume, released_volume
    return None


def resolve_claims(site: Site, namespace: str, spec: Json) -> list[Claim]:
    claims = [Claim(site, namespace, name, site.get_claims(namespace).get(name)) for name in list_claim_names(spec)]
    for volume in spec.get("volumes", ()):
        if "ephemeral" in volume:
            record = build_claim_record({"metadata": {}, **volume["ephemeral"]["volumeClaimTemplate"]})
            claims.append(Claim(site, namespace, volume.get("name", ""), {**record, "new": True}, is_ephemeral=True))
    return claims
