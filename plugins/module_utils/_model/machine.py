"""The machine that hosts a cluster whose nodes are containers of one Docker engine."""

from __future__ import annotations

from typing import NamedTuple

from .records import ContainerRecord
from .site import Site


class Machine(NamedTuple):
    memory: int
    # The maximum that each node can use, by node name: its container's limit, or the whole VM.
    memory_of: dict[str, int]
    cpu_of: dict[str, int]


def get_node_containers(site: Site) -> dict[str, ContainerRecord]:
    """Return the container of each node that has one, by node name."""
    engine = site.snapshot.get("engine")
    if not engine or not engine["serves_cluster"]:
        return {}
    is_ready = {node["name"]: node["ready"] for node in site.snapshot.get("nodes", ())}
    # A stopped container can't be a Ready node: it belongs to another cluster of the same name.
    return {
        container["name"]: container
        for container in engine["containers"]
        if container["name"] in is_ready and (container["running"] or not is_ready[container["name"]])
    }


def get_machine(site: Site) -> Machine | None:
    """Return None unless every node is a container of the engine, and the engine reports its CPU and memory."""
    engine, containers = site.snapshot.get("engine"), get_node_containers(site)
    if not engine or not containers or len(containers) < len(site.get_nodes()):
        return None
    memory, cpu = engine["memory"], engine["cpu"]
    if not memory or not cpu:
        return None
    return Machine(
        memory,
        {name: min(container["memory"] or memory, memory) for name, container in containers.items()},
        {name: min(container["cpu"] or cpu, cpu) for name, container in containers.items()},
    )
