"""The part of the host check for free space, inodes and the data directory's filesystem."""

from __future__ import annotations

from collections.abc import Iterator
from typing import cast

from ..._kubernetes.quantity import format_rounded_quantity
from ..._model.finding import Outcome, Status
from ..._model.health import list_client_pods
from ..._model.host import DiskRecord, HostRecord, get_host, list_summarized_nodes
from ..._model.site import Site
from ..._model.snapshot import MissingDataError
from .reasons import HostReason

# The kubelet evicts pods at half of this.
_MIN_FREE_INODE_PERCENT = 10
_NETWORK_FILESYSTEMS = (
    *("nfs", "nfs3", "nfs4", "cifs", "smb", "smb2", "smb3", "smbfs", "afpfs", "9p", "ncpfs"),
    *("gfs", "gfs2", "ocfs2", "lustre", "glusterfs", "ceph", "beegfs"),
    *("sshfs", "s3fs", "gcsfuse", "blobfuse", "blobfuse2", "davfs", "rclone"),
)
FREE_DISK_REMEDY = "Free disk space, for example with `crictl rmi --prune`, or enlarge the disk."


def format_bytes(byte_count: int, *, needed: bool = False) -> str:
    # Above 1Gi, a whole number of Mi would be printed in Mi.
    is_whole_mebibytes = byte_count > 2**30 and byte_count % 2**30 and not byte_count % 2**20
    return format_rounded_quantity("memory", byte_count + bool(is_whole_mebibytes), needed=needed)


def index_disks(site: Site) -> dict[str, list[DiskRecord]]:
    """Return the measured disks by node name. Nodes that share the host's disks are listed once."""
    host = cast("HostRecord | None", site.snapshot.get("host"))
    disks_by_node = {}
    if host and host["disks"]:
        data_disks = cast("list[DiskRecord]", site.snapshot.get("datadirectories", []))
        disks_by_node[host["nodes"][0]] = host["disks"] + data_disks
    for node in list_summarized_nodes(site):
        if disks := cast("list[DiskRecord] | None", site.snapshot.get(f"kubelets/{node['name']}")):
            disks_by_node[node["name"]] = disks
    return disks_by_node


def evaluate_disks(site: Site) -> Iterator[Outcome]:
    minimum, recommended = site.profile.min_free_disk, site.profile.recommended_free_disk
    if site.options.min_free_disk is not None:
        minimum = recommended = site.options.min_free_disk
    disks_by_node = site.get_cached(index_disks)
    fullest = {name: min(disks, key=lambda disk: disk["free_bytes"]) for name, disks in disks_by_node.items()}
    full_names = {name for name, disk in fullest.items() if disk["free_bytes"] < minimum}
    for name, disk in fullest.items():
        clause = f"{name} has {format_bytes(disk['free_bytes'])} free on {disk['path']}"
        if name in full_names:
            summary = f"{clause}, and {format_bytes(minimum, needed=True)} is required."
            yield Outcome(
                _get_full_disk_status(site, name, full_names), HostReason.DISK_FULL, summary, FREE_DISK_REMEDY
            )
        elif disk["free_bytes"] < recommended:
            summary = f"{clause}, and {format_bytes(recommended)} is recommended."
            yield Outcome(Status.WARN, HostReason.DISK_LOW, summary, FREE_DISK_REMEDY)
        yield from _evaluate_inodes(name, disks_by_node[name])


def _get_full_disk_status(site: Site, name: str, full_names: set[str]) -> Status:
    """A full disk only warns on a node that the client may never use."""
    host = cast("HostRecord | None", site.snapshot.get("host"))
    is_used = (host and name in host["nodes"]) or any(pod["node"] == name for pod in site.get_cached(list_client_pods))
    usable_names = {node["name"] for node in site.get_nodes() if node["ready"] and not node["cordoned"]}
    return Status.FAIL if is_used or usable_names <= full_names else Status.WARN


def _evaluate_inodes(name: str, disks: list[DiskRecord]) -> Iterator[Outcome]:
    for disk in disks:
        if disk["free_inodes"] * 100 < disk["total_inodes"] * _MIN_FREE_INODE_PERCENT:
            summary = f"{name} has {disk['free_inodes']} of {disk['total_inodes']} inodes free on {disk['path']}."
            yield Outcome(Status.WARN, HostReason.INODES_LOW, summary, "Remove unused images and small files.")
            return


def evaluate_data_directories(site: Site) -> Iterator[Outcome]:
    if not site.profile.data_claim_prefix or not get_host(site):
        return
    disks: list[DiskRecord] = site.get_required_data("datadirectories")
    for disk in disks:
        if disk["filesystem"].removeprefix("fuse.") in _NETWORK_FILESYSTEMS:
            summary = (
                f"The client's database directory, {disk['path']}, is on a network filesystem ({disk['filesystem']})."
            )
            yield Outcome(Status.FAIL, HostReason.NETWORK_FILESYSTEM, summary, "Move that volume to a local disk.")


def evaluate_kubelet_reads(site: Site) -> Iterator[Outcome]:
    for node in list_summarized_nodes(site):
        try:
            site.get_required_data(f"kubelets/{node['name']}")
        except MissingDataError as error:
            if error.kind != "forbidden":  # nodes/proxy allows exec, so it is not expected to be granted.
                yield error.to_outcome()
                return
