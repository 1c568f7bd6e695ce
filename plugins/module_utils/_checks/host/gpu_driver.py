"""The part of the host check that compares each GPU node's NVIDIA driver with the minimum version."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import cast

from ..._common.text import format_name_list
from ..._model.finding import Outcome, Status
from ..._model.gpu_requirement import get_gpu_requirement
from ..._model.host import HostRecord
from ..._model.site import Site
from .reasons import HostReason

_RESOURCE_PREFIX = "nvidia.com/"
# GPU Feature Discovery's labels, current and deprecated.
_VERSION_LABEL = "nvidia.com/cuda.driver-version.full"
_VERSION_PART_LABELS = tuple(f"nvidia.com/cuda.driver.{part}" for part in ("major", "minor", "rev"))


def index_gpu_drivers(site: Site) -> dict[str, str]:
    """Return the driver's version by node name. The host's own takes precedence over a label, which can be stale."""
    drivers = {}
    for node in site.get_nodes():
        labels = node["labels"]
        version = labels.get(_VERSION_LABEL) or ".".join(filter(None, map(labels.get, _VERSION_PART_LABELS)))
        if re.fullmatch(r"[0-9]+(\.[0-9]+)*", version):
            drivers[node["name"]] = version
    host = cast("HostRecord | None", site.snapshot.get("host"))
    if host and host["gpu_driver"]:
        drivers.update(dict.fromkeys(host["nodes"], host["gpu_driver"]))
    return drivers


def evaluate_gpu_driver(site: Site) -> Iterator[Outcome]:
    minimum = site.options.min_gpu_driver or site.profile.min_gpu_driver
    requirement = site.get_cached(get_gpu_requirement)
    resources = [resource for resource in requirement.gpus if resource.startswith(_RESOURCE_PREFIX)]
    if not resources or not any(_parse_version(minimum)):
        return
    names = [
        node["name"]
        for node in site.get_nodes()
        if node["ready"] and not node["cordoned"] and all(node["allocatable"].get(resource) for resource in resources)
    ]
    drivers = site.get_cached(index_gpu_drivers)
    if outdated := [
        name for name in names if name in drivers and _parse_version(drivers[name]) < _parse_version(minimum)
    ]:
        versions = format_name_list(f"{name} has {drivers[name]}" for name in outdated)
        yield Outcome(
            Status.FAIL if len(outdated) == len(names) and not requirement.fallback else Status.WARN,
            HostReason.GPU_DRIVER_OLD,
            f"The job needs NVIDIA driver {minimum} or later, and {versions}.",
            "Upgrade the driver, and restart the node.",
        )
    host = cast("HostRecord | None", site.snapshot.get("host"))
    if host and (unread := [name for name in names if name in host["nodes"] and name not in drivers]):
        summary = f"The NVIDIA driver's version on {format_name_list(unread)} can't be read."
        yield Outcome(Status.UNKNOWN, HostReason.GPU_DRIVER_UNKNOWN, summary, "Check that `nvidia-smi` works there.")


def _parse_version(version: str) -> list[int]:
    return [int(part) for part in version.split(".") if part]
