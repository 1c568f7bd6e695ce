"""The scheduler's VolumeBinding, VolumeRestrictions and VolumeZone filters."""

from __future__ import annotations

from typing import cast

from ...._model.records import NodeRecord, PodRecord
from ...admission.claims import find_unmatched_claim
from ...admission.pod import AdmittedPod, AdmittedPodRecord
from ..cluster import ClusterState
from .base import Filter, Refusal


class Volumes(Filter):
    name = "volumes"
    remedy = "See `kubectl describe pvc`: create the claim or its StorageClass, or make room where its volume is."

    def __init__(self, pod: AdmittedPod, cluster: ClusterState) -> None:
        super().__init__(pod, cluster)
        self._exclusive_claim_names = {claim.name for claim in pod.claims if claim.is_exclusive}
        self._exclusive_user_count = 0
        if self._exclusive_claim_names:
            cluster.add_watcher("claims", self._update_user_count, cluster.initial_pods)
        # The newly placed pods whose claims have yet to bind a volume.
        self._competing_pods: list[tuple[PodRecord, NodeRecord]] = []
        if "competing_claims" in pod.record:
            cluster.add_watcher("competing_claims", self._update_competing_pods, ())

    def is_applicable(self) -> bool:
        return bool(self.pod.claims)

    def is_affected_by_replicas(self) -> bool:
        return bool(self._exclusive_claim_names) or "competing_claims" in self.pod.record

    def _update_user_count(self, other: PodRecord, node: NodeRecord, delta: int) -> None:
        if other["namespace"] == self.pod.namespace and not self._exclusive_claim_names.isdisjoint(other["claims"]):
            self._exclusive_user_count += delta

    def _update_competing_pods(self, other: PodRecord, node: NodeRecord, delta: int) -> None:
        if delta > 0:
            self._competing_pods.append((other, node))
        else:
            self._competing_pods.remove((other, node))

    def filter_node(self, node: NodeRecord) -> Refusal | None:
        if self._exclusive_user_count:
            return self.build_refusal("unable to mount a ReadWriteOncePod claim that another pod holds")
        for claim in self.pod.claims:
            if claim.error:
                return self.build_refusal(f"unable to mount claim {claim.name}, which {claim.error}")
            if not claim.is_accessible_from(node):
                return self.build_refusal(f"outside the topology of claim {claim.name}'s volume")
        if "competing_claims" in self.pod.record and not self._has_volumes_for_all(node):
            return self.build_refusal("without a free volume for each of the pod's claims")
        return None

    def _has_volumes_for_all(self, node: NodeRecord) -> bool:
        candidates: dict[tuple[str, int], list[str]] = {}
        for pod_number, (pod, pod_node) in enumerate([*self._competing_pods, (self.pod.record, node)], 1):
            for claim in cast(AdmittedPodRecord, pod)["competing_claims"]:
                # Each pod has ephemeral claims of its own. A shared claim's volume must be accessible to all its pods.
                key = (claim.full_name, pod_number if claim.is_ephemeral else 0)
                volume_names = claim.list_volumes_on(pod_node) + (
                    [f"new for {key}"] if claim.can_provision_on(pod_node) else []
                )
                candidates[key] = (
                    sorted(set(volume_names).intersection(candidates[key])) if key in candidates else volume_names
                )
        return find_unmatched_claim(candidates) is None
