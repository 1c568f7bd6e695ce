"""Collects the disks of other nodes from their kubelet's summary, which requires `get` on nodes/proxy."""

from __future__ import annotations

from collections.abc import Iterator

from ..._common.errors import ReadError
from ..._common.schema import get_nested_value
from ..._model.host import DiskRecord, list_summarized_nodes
from ..base import Collector, CollectorInput, Read, create_read
from .api import ApiClient, build_resource_path

_TIMEOUT_SECONDS = 5


def _fetch_disks(api: ApiClient, node_name: str) -> list[DiskRecord]:
    path = build_resource_path("v1", "nodes", name=node_name)
    summary = api.get_document(f"{path}/proxy/stats/summary", "node")["node"]
    # The names are those of the kubelet's eviction signals.
    filesystems = {"imagefs": get_nested_value(summary, "runtime", "imageFs"), "nodefs": summary["fs"]}
    return [
        {
            "path": name,
            "free_bytes": statistics["availableBytes"],
            "total_bytes": statistics["capacityBytes"],
            "free_inodes": statistics.get("inodesFree", 0),
            "total_inodes": statistics.get("inodes", 0),
            "filesystem": "",
            "holds_images": name == "imagefs",
        }
        for name, statistics in filesystems.items()
        if statistics and statistics.get("capacityBytes")
    ]


def _plan_reads(inputs: CollectorInput) -> Iterator[Read]:
    denials: list[ReadError] = []

    def fetch_unless_denied(node_name: str) -> list[DiskRecord]:
        """Most roles lack nodes/proxy, so the first denial stands for the reads that have not started."""
        if denials:
            raise denials[0]
        try:
            return _fetch_disks(inputs.get_api(), node_name)
        except ReadError as error:
            if error.kind == "forbidden":
                denials.append(error)
            raise

    for node in list_summarized_nodes(inputs.site):
        yield create_read(f"kubelets/{node['name']}", fetch_unless_denied, node["name"])


# Half of the API client's connections stay free for the required reads.
COLLECTOR = Collector(
    "kubelets", _plan_reads, depends_on=("nodes", "host"), timeout=_TIMEOUT_SECONDS, max_concurrent_reads=5
)
