"""Selects the machine to measure: the Docker engine whose containers are the nodes, else the inventory host."""

from __future__ import annotations

from typing import NamedTuple, cast

from ..._common.text import format_name_list
from ..._model.finding import Outcome, Status
from ..._model.host import HostRecord
from ..._model.machine import get_node_containers
from ..._model.records import ContainerRecord, NodeRecord
from ..._model.site import Site
from .reasons import MachineReason

DOCKER_VM = "Docker VM"
_NAMES_BY_VIRTUALIZATION = {"wsl": "WSL VM", "vm": "VM", None: "machine"}
_REMEDY = (
    "Nothing, or make a node the inventory host. For k3d, kind or minikube, point preflight_docker_host at its engine."
)


class MeasuredMachine(NamedTuple):
    name: str
    memory: int
    cpu: int
    # The memory of the physical machine, if it is known.
    host_memory: int | None
    nodes: list[NodeRecord]
    # By node name. Empty if the nodes are not containers.
    containers: dict[str, ContainerRecord]
    # The running nodes of other clusters on the same engine.
    other_containers: list[ContainerRecord]


def select_machine(site: Site) -> MeasuredMachine | Outcome:
    """Return an `unknown` outcome if there is no one machine. Raise MissingDataError if a read failed."""
    nodes, containers = site.get_nodes(), get_node_containers(site)
    host = cast("HostRecord | None", site.snapshot.get("host"))
    # Without the node's directories, the nodes may be containers of an engine that could not be read.
    if host and not containers and (host["disks"] or "engine" in site.snapshot):
        local_nodes = [node for node in nodes if node["name"] in host["nodes"]]
        name = _NAMES_BY_VIRTUALIZATION[host["virtualization"]]
        return MeasuredMachine(name, host["memory"], host["cpu"], host["physical_memory"], local_nodes, {}, [])
    engine = site.get_engine()
    if "host" in site.snapshot["errors"] and not containers:
        site.get_required_data("host")
    if engine is None:
        summary = "The inventory host is not known to be a node and has no Docker engine, so no machine was measured."
        return Outcome(Status.UNKNOWN, MachineReason.NO_ENGINE, summary, _REMEDY)
    if names := format_name_list(node["name"] for node in nodes if node["name"] not in containers):
        summary = f"This Docker engine has no container for {names}, so there is no one machine to measure."
        reason = MachineReason.MIXED_CLUSTER if containers else MachineReason.NOT_CONTAINERS
        return Outcome(Status.UNKNOWN, reason, summary, _REMEDY)
    own_clusters = {(container["tool"], container["cluster"]) for container in containers.values()}
    other_containers = [
        container
        for container in engine["containers"]
        if container["running"] and (container["tool"], container["cluster"]) not in own_clusters
    ]
    return MeasuredMachine(
        DOCKER_VM, engine["memory"], engine["cpu"], engine.get("host_memory"), nodes, containers, other_containers
    )
