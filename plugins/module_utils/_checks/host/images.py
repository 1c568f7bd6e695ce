"""The part of the host check that compares the free disk with the images that the inventory host has yet to pull."""

from __future__ import annotations

from collections.abc import Iterator

from ..._kubernetes.images import parse_image
from ..._model.cached_images import has_cached_image
from ..._model.finding import Outcome, Status
from ..._model.host import get_host
from ..._model.pulls import plan_pulls
from ..._model.records import NodeRecord
from ..._model.site import Site
from .disks import FREE_DISK_REMEDY, format_bytes
from .reasons import HostReason


def evaluate_missing_images(site: Site) -> Iterator[Outcome]:
    host = get_host(site)
    disk = next((disk for disk in host["disks"] if disk["holds_images"]), None) if host else None
    if not host or not disk:
        return
    node = next(node for node in site.get_nodes() if node["name"] in host["nodes"])
    required_bytes = _compute_download_size(site, node)
    if required_bytes > disk["free_bytes"]:
        # With other machines, the pods that need these images may never run on this one.
        is_only_machine = all(other["name"] in host["nodes"] for other in site.get_nodes() if other["ready"])
        summary = (
            f"{node['name']} has {format_bytes(disk['free_bytes'])} free on {disk['path']}, "
            f"and the images that it lacks are {format_bytes(required_bytes, needed=True)} compressed."
        )
        yield Outcome(
            Status.FAIL if is_only_machine else Status.WARN, HostReason.IMAGES_DO_NOT_FIT, summary, FREE_DISK_REMEDY
        )


def _compute_download_size(site: Site, node: NodeRecord) -> int:
    """Count each layer once. A job pulls one training image, so only the largest of those counts."""
    training_pulls = site.profile.get_training_pulls(with_gpus=True)
    training_images = {image["image"] for image in training_pulls["images"]} if training_pulls else set()
    cached_digests: set[str] = set()
    required_layers: dict[str, int] = {}
    training_layers: list[dict[str, int]] = [{}]
    for pull in plan_pulls(site).pulls:
        probe = site.get_registry_probe(pull.key)
        layers = probe.get("layers", {}) if probe else {}
        if has_cached_image(node, parse_image(pull.image)):
            cached_digests.update(layers)
        elif pull.image in training_images:
            training_layers.append(layers)
        else:
            required_layers.update(layers)
    return max(
        sum(size for digest, size in {**required_layers, **layers}.items() if digest not in cached_digests)
        for layers in training_layers
    )
