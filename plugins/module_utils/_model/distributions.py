"""Detects Kubernetes distributions from nodes, by the markers that Troubleshoot uses."""

from __future__ import annotations

from .._common.schema import Json, get_nested_value
from .records import NodeRecord

# Each entry is (label, required value or None, distribution). Of several matches, the first is the most specific.
_LABEL_MARKERS = (
    ("kots.io/embedded-cluster-role", None, "embedded-cluster"),
    ("kurl.sh/cluster", "true", "kurl"),
    ("microk8s.io/cluster", "true", "microk8s"),
    ("kubernetes.azure.com/role", None, "aks"),
    ("minikube.k8s.io/version", None, "minikube"),
    ("node.kubernetes.io/instance-type", "k3s", "k3s"),
    ("beta.kubernetes.io/instance-type", "k3s", "k3s"),
    ("oci.oraclecloud.com/fault-domain", None, "oke"),
    ("node.k0sproject.io/role", None, "k0s"),
    ("run.tanzu.vmware.com/kubernetesDistributionVersion", None, "tanzu"),
)
_PROVIDER_SCHEMES = {"digitalocean": "digitalocean", "aws": "eks", "gce": "gke", "ibm": "ibm", "kind": "kind"}
_CONTROL_PLANE_LABELS = frozenset({"node-role.kubernetes.io/master", "node-role.kubernetes.io/control-plane"})

API_GROUP_MARKERS = {"openshift": "apps.openshift.io", "tanzu": "run.tanzu.vmware.com"}
# Labels do not show these, so they need the node record's `distributions`.
UNLABELED_DISTRIBUTIONS = ("rke2", "docker-desktop", *_PROVIDER_SCHEMES.values())
DISTRIBUTIONS = frozenset({*(marker[2] for marker in _LABEL_MARKERS), *UNLABELED_DISTRIBUTIONS, *API_GROUP_MARKERS})


def list_unlabeled_distributions(node: Json) -> list[str]:
    """Return the distributions that a raw Node's annotations, OS image and provider ID show."""
    names = (
        "rke2.io/node-args" in (node["metadata"].get("annotations") or ()) and "rke2",
        get_nested_value(node, "status", "nodeInfo", "osImage") == "Docker Desktop" and "docker-desktop",
        _PROVIDER_SCHEMES.get((get_nested_value(node, "spec", "providerID") or "").partition(":")[0]),
    )
    return [name for name in names if name]


def detect_distributions(nodes: list[NodeRecord]) -> list[str]:
    """Return each distribution that some node shows, the most specific first."""
    names = [
        name
        for label, value, name in _LABEL_MARKERS
        if any(label in node["labels"] and value in (None, node["labels"][label]) for node in nodes)
    ]
    recorded_names = {name for node in nodes for name in node.get("distributions", ())}
    # EKS never lists its control plane, so such a cluster is self-managed on AWS.
    if "eks" in recorded_names and any(not _CONTROL_PLANE_LABELS.isdisjoint(node["labels"]) for node in nodes):
        recorded_names.remove("eks")
    return [*names, *(name for name in UNLABELED_DISTRIBUTIONS if name in recorded_names)]
