"""The part of node_fit that evaluates whether the cluster serves the manifests' kinds."""

from __future__ import annotations

from collections.abc import Iterator

from ..._model.finding import Outcome, Status
from ..._model.site import Site
from ..._model.snapshot import MissingDataError
from .reasons import NodeFitReason

# Every supported cluster serves these, so a missing discovery document can't change the finding.
_STABLE_KINDS = {
    "v1": "ConfigMap Endpoints LimitRange Namespace PersistentVolume PersistentVolumeClaim Pod ReplicationController "
    "ResourceQuota Secret Service ServiceAccount",
    "admissionregistration.k8s.io/v1": "MutatingWebhookConfiguration ValidatingWebhookConfiguration",
    "apiextensions.k8s.io/v1": "CustomResourceDefinition",
    "apiregistration.k8s.io/v1": "APIService",
    "apps/v1": "DaemonSet Deployment ReplicaSet StatefulSet",
    "autoscaling/v1": "HorizontalPodAutoscaler",
    "autoscaling/v2": "HorizontalPodAutoscaler",
    "batch/v1": "CronJob Job",
    "coordination.k8s.io/v1": "Lease",
    "discovery.k8s.io/v1": "EndpointSlice",
    "networking.k8s.io/v1": "Ingress IngressClass NetworkPolicy",
    "node.k8s.io/v1": "RuntimeClass",
    "policy/v1": "PodDisruptionBudget",
    "rbac.authorization.k8s.io/v1": "ClusterRole ClusterRoleBinding Role RoleBinding",
    "scheduling.k8s.io/v1": "PriorityClass",
    "storage.k8s.io/v1": "CSIDriver StorageClass",
}


def evaluate_kinds(site: Site) -> Iterator[Outcome]:
    for version, kind in site.chart["kinds"]:
        try:
            if [version, kind] not in site.chart["defined_kinds"] and kind not in site.get_served_kinds(version):
                summary = f"The manifests use {kind} of {version}, which the cluster does not serve."
                remedy = "Install what provides that kind, or turn that part of the chart off."
                yield Outcome(Status.FAIL, NodeFitReason.KIND_NOT_SERVED, summary, remedy, f"{version} {kind}")
        except MissingDataError as error:
            if kind not in _STABLE_KINDS.get(version, "").split():
                yield error.to_outcome()
