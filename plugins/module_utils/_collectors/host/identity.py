"""Determines whether this host is the machine of a node."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from ..._model.records import NodeRecord

_BOOT_ID_FILE = Path("/proc/sys/kernel/random/boot_id")


def read_boot_id() -> str | None:
    """Return the kernel's boot ID, or None on a system that has none."""
    try:
        return _BOOT_ID_FILE.read_text().strip() or None
    except OSError:
        return None


def find_local_nodes(nodes: Iterable[NodeRecord]) -> list[NodeRecord]:
    """Return the nodes that run on this host's kernel. Nodes in containers, as in k3d, share their host's boot ID."""
    boot_id = read_boot_id()
    return [node for node in nodes if boot_id and node.get("boot_id") == boot_id]
