"""The records of the host and egress checks, and the selection that their collectors and the checks share."""

from __future__ import annotations

from typing import TypedDict, cast

from .machine import get_node_containers
from .records import NodeRecord
from .site import Site

# A summary is one request for each node, and grows with the node's pods.
MAX_KUBELET_SUMMARIES = 20


class DiskRecord(TypedDict):
    path: str
    # What an unprivileged process can use.
    free_bytes: int
    total_bytes: int
    free_inodes: int
    # 0 on a filesystem that allocates inodes dynamically.
    total_inodes: int
    # Empty if it is not known.
    filesystem: str
    holds_images: bool


class HostRecord(TypedDict):
    """The inventory host. It is recorded only if its boot ID is that of a node."""

    boot_id: str
    nodes: list[str]
    memory: int
    cpu: int
    # "wsl", "vm", or None on bare metal.
    virtualization: str | None
    # The memory of the physical machine, if it can be read.
    physical_memory: int | None
    disks: list[DiskRecord]
    gpu_driver: str | None
    is_clock_synchronized: bool | None


class EgressRecord(TypedDict):
    # A value of the egress check's reasons.
    result: str
    detail: str
    # HOST:PORT, or empty for a direct connection.
    proxy: str


def get_host(site: Site) -> HostRecord | None:
    """Return None if the inventory host is not a node. Raise MissingDataError if that is not known."""
    return cast("HostRecord | None", site.get_required_data("host"))


def is_read_at_site(site: Site) -> bool:
    """Return whether the inventory host is a node, or runs the Docker engine whose containers are the nodes."""
    engine = site.snapshot.get("engine")
    return bool(engine and engine["host_memory"] and get_node_containers(site)) or get_host(site) is not None


def list_summarized_nodes(site: Site) -> list[NodeRecord]:
    """Return the nodes whose disks are read from their kubelet: those that the host's own disks do not cover."""
    host = cast("HostRecord | None", site.snapshot.get("host"))
    measured_names = host["nodes"] if host and host["disks"] else ()
    nodes = [
        node
        for node in site.get_nodes()
        if node["ready"] and not node["cordoned"] and node.get("boot_id") and node["name"] not in measured_names
    ]
    return nodes[:MAX_KUBELET_SUMMARIES]
