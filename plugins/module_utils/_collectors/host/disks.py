"""Measures the filesystems that hold a node's images, its pods' files and the client's data."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from pathlib import Path

from ..._model.host import DiskRecord
from ..._model.records import NodeRecord

_MOUNTS_FILE = Path("/proc/self/mounts")
_DISTRIBUTION_DIRECTORIES = {"+k3s": "/var/lib/rancher/k3s", "+rke2": "/var/lib/rancher/rke2", "+k0s": "/var/lib/k0s"}
_RUNTIME_DIRECTORIES = {"docker": "/var/lib/docker", "cri-o": "/var/lib/containers"}


def measure_disk(path: str, *, holds_images: bool = False) -> DiskRecord:
    """Measure `path`, or its nearest parent if it does not exist or is not accessible."""
    real_path = Path(os.path.realpath(path))
    statistics = os.statvfs(next(item for item in (real_path, *real_path.parents) if os.path.exists(item)))
    return {
        "path": path,
        "free_bytes": statistics.f_bavail * statistics.f_frsize,
        "total_bytes": statistics.f_blocks * statistics.f_frsize,
        "free_inodes": statistics.f_favail,
        "total_inodes": statistics.f_files,
        "filesystem": _find_filesystem_type(real_path),
        "holds_images": holds_images,
    }


def _find_filesystem_type(path: Path) -> str:
    types_by_mount_point = {}
    with suppress(OSError):
        for line in os.fsdecode(_MOUNTS_FILE.read_bytes()).splitlines():
            _, mount_point, filesystem = line.split(" ")[:3]
            # A later mount hides an earlier one. The kernel escapes whitespace in octal.
            types_by_mount_point[re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), mount_point)] = filesystem
    return next(filter(None, (types_by_mount_point.get(str(item)) for item in (path, *path.parents))), "")


def measure_node_disks(node: NodeRecord, *, is_container: bool) -> list[DiskRecord]:
    """Return [] if the node's directories are absent, as in a container that only shares the node's kernel."""
    if is_container:
        directories = [(_RUNTIME_DIRECTORIES["docker"], "")]
    else:
        directories = [_get_image_directory(node), ("/var/lib/kubelet", "")]
    return [
        measure_disk(os.path.normpath(os.path.join(root, subdirectory)), holds_images=index == 0)
        for index, (root, subdirectory) in enumerate(directories)
        if os.path.isdir(root)
    ]


def _get_image_directory(node: NodeRecord) -> tuple[str, str]:
    """Return a directory that any user can see, and the image store's path within it."""
    if directory := _RUNTIME_DIRECTORIES.get(node.get("runtime", "").partition(":")[0]):
        return directory, ""
    if "microk8s.io/cluster" in node["labels"]:
        return "/var/snap/microk8s/common", "var/lib/containerd"
    for marker, directory in _DISTRIBUTION_DIRECTORIES.items():
        if marker in node.get("kubelet_version", ""):
            return directory, "containerd" if marker == "+k0s" else "agent/containerd"
    return "/var/lib/containerd", ""
