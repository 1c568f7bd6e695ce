"""Which nodes pull an image, and what their records show about it."""

from __future__ import annotations

from ..._common.schema import Json
from ..._kubernetes.images import Image, get_owner_prefix
from ..._kubernetes.selectors import matches_node_selector, tolerates_taint
from ..._kubernetes.versions import CACHED_IMAGE_VERIFICATION
from ..._model.pulls import Pull
from ..._model.records import NodeRecord, PlacementRecord
from ..._model.site import Site
from ..._simulation.scheduler.filters.usable import get_unusable_reason

# The kubelet's default nodeStatusMaxImages.
_MAX_LISTED_IMAGES = 50
# containerd selects these platforms if an index lacks the node's own.
_FALLBACK_PLATFORMS = {"linux/amd64": "linux/386", "linux/arm64": "linux/arm"}
# Anyone can own repositories on these, so a pull from one owner shows nothing about access to another's.
_SHARED_REGISTRIES = ("docker.io", "ghcr.io", "quay.io", "gcr.io", "nvcr.io", "public.ecr.aws", "registry.gitlab.com")


def find_eligible_nodes(site: Site, placement: PlacementRecord) -> list[NodeRecord]:
    """Return the nodes where a pod can run. If there is none, which node_fit reports, return all usable nodes."""
    selector, tolerations = placement.get("node_selector", {}), placement.get("tolerations", [])
    if placement.get("runtime_class") and "runtimeclasses" in site.snapshot:
        runtime_class = site.get_runtime_classes().get(placement["runtime_class"])
        if runtime_class:
            selector = {**runtime_class["node_selector"], **selector}
            tolerations = tolerations + runtime_class["tolerations"]
    is_daemon_set = placement.get("daemon_set", False)
    # The DaemonSet controller also starts pods on cordoned nodes.
    nodes = [node for node in site.get_nodes() if (node["ready"] if is_daemon_set else not get_unusable_reason(node))]
    return [node for node in nodes if _is_eligible(node, placement, selector, tolerations)] or nodes


def _is_eligible(
    node: NodeRecord, placement: PlacementRecord, selector: dict[str, str], tolerations: list[Json]
) -> bool:
    effects = ("NoExecute",) if "node_name" in placement else ("NoSchedule", "NoExecute")
    taints = [taint for taint in node["taints"] if taint["effect"] in effects]
    if placement.get("daemon_set"):  # Its controller adds tolerations for node conditions.
        taints = [taint for taint in taints if not taint["key"].startswith("node.kubernetes.io/")]
    affinity = placement.get("node_affinity")
    return (
        placement.get("node_name", node["name"]) == node["name"]
        and selector.items() <= node["labels"].items()
        and (not affinity or matches_node_selector(affinity, node["labels"], node["name"]))
        and all(tolerates_taint(tolerations, taint) for taint in taints)
        and all(node["allocatable"].get(resource) for resource in placement.get("gpus", ()))
    )


def can_run_platforms(node: NodeRecord, platforms: list[str]) -> bool:
    """Return True also if the node's platform or the image's is not recorded."""
    platform = node["platform"]
    return not platform or not platforms or platform in platforms or _FALLBACK_PLATFORMS.get(platform) in platforms


def has_complete_image_list(node: NodeRecord) -> bool:
    return 0 < node.get("image_count", len(node["images"])) < _MAX_LISTED_IMAGES


def is_always_pulled(pull: Pull, image: Image) -> bool:
    return pull.policy == "Always" or (not pull.policy and "latest" in (image.tag, image.version))


def may_verify_cached_image(site: Site, pull: Pull, is_private: bool) -> bool:
    """Return whether the kubelet may pull a cached image again, to verify the pod's access to it.

    From 1.35 it does so for an image that was pulled with a secret, unless this pod has the same secret.
    """
    if not site.has_behavior(CACHED_IMAGE_VERIFICATION) or not (pull.secrets or is_private):
        return False
    return not any(
        (deployment["namespace"], tuple(deployment["secrets"])) == (pull.namespace, pull.secrets)
        and any(image["image"] == pull.image for image in deployment["images"])
        for deployment in site.get_deployments()
    )


def _index_secretless_pulls(site: Site) -> dict[str, set[str]]:
    node_names_by_prefix: dict[str, set[str]] = {}
    for pod in site.snapshot.get("pods", ()):
        for prefix in pod.get("secretless_pulls", ()):
            for key in (prefix, prefix.partition("/")[0]):
                node_names_by_prefix.setdefault(key, set()).add(pod["node"])
    return node_names_by_prefix


def has_secretless_pull(site: Site, image: Image, nodes: list[NodeRecord], requires_login: bool) -> bool:
    """Return whether a pod without pull secrets runs an image from the same registry on one of `nodes`."""
    is_shared = image.host in _SHARED_REGISTRIES or image.host.endswith((".pkg.dev", ".gcr.io"))
    key = get_owner_prefix(image) if requires_login and is_shared else image.host
    node_names = site.get_cached(_index_secretless_pulls).get(key, set())
    return any(node["name"] in node_names for node in nodes)
