"""Collects the filesystem of the client's data volume, if the inventory host is the node that has it."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import cast

from ..._kubernetes.selectors import matches_node_selector
from ..._model.host import DiskRecord, HostRecord
from ..._model.machine import get_node_containers
from ..._model.records import NodeRecord, VolumeRecord
from ..base import Collector, CollectorInput, Read, create_read
from ..kubernetes.api import ApiClient
from ..kubernetes.records import list_records
from .disks import measure_disk

_TIMEOUT_SECONDS = 15
_K3S_VOLUME_DIRECTORY = "/var/lib/rancher/k3s/storage"


def _measure_directories(
    api: ApiClient,
    node: NodeRecord,
    claim_prefix: str,
    cluster_volumes: list[VolumeRecord] | None,
    chart_volumes: list[VolumeRecord],
) -> list[DiskRecord]:
    if cluster_volumes is None:
        cluster_volumes = cast("list[VolumeRecord]", list_records(api, "persistentvolumes"))
    volumes = [
        volume
        for volume in (*cluster_volumes, *chart_volumes)
        if volume.get("claim", "").startswith(claim_prefix) and not volume.get("spent")
    ]
    paths = {
        volume["path"]
        for volume in volumes
        if "path" in volume
        and (not volume["affinity"] or matches_node_selector(volume["affinity"], node["labels"], None))
    }
    if (
        not volumes
        and "+k3s" in node.get("kubelet_version", "")
        and os.path.isdir(os.path.dirname(_K3S_VOLUME_DIRECTORY))
    ):
        paths.add(_K3S_VOLUME_DIRECTORY)
    return [measure_disk(path) for path in sorted(paths)]


def _plan_reads(inputs: CollectorInput) -> Iterator[Read]:
    site = inputs.site
    host = cast("HostRecord | None", site.snapshot.get("host"))
    # Without the node's own directories, this host's paths are not the node's.
    if not host or not host["disks"] or not site.profile.data_claim_prefix or get_node_containers(site):
        yield create_read("datadirectories", list)
        return
    yield create_read(
        "datadirectories",
        _measure_directories,
        inputs.get_api(),
        next(node for node in site.get_nodes() if node["name"] in host["nodes"]),
        f"{site.namespace}/{site.profile.data_claim_prefix}",
        site.snapshot.get("persistentvolumes"),
        [item["record"] for item in site.chart["objects"] if item["plural"] == "persistentvolumes"],
    )


# Not reusable: the rendered chart can add a volume.
COLLECTOR = Collector(
    "datadirectories",
    _plan_reads,
    depends_on=("nodes", "deployments", "host"),
    timeout=_TIMEOUT_SECONDS,
    is_reusable=False,
)
