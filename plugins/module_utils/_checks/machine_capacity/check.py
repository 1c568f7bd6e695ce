"""The machine_capacity check: compares the memory of the host, its VM, the nodes and their pods."""

from __future__ import annotations

from ..._model.finding import Finding, FindingRecord, Outcome, Status, build_finding
from ..._model.site import Site
from ..._model.snapshot import MissingDataError
from ..base import Bar, Check
from .machines import DOCKER_VM, MeasuredMachine, select_machine
from .overclaim import describe_machine, evaluate_claimed_memory, format_memory
from .reasons import MachineReason

_FIELDS = ("vm_memory_bytes", "claimed_memory_bytes", "ratio", "unrequested_memory_bytes")


def check_machine_capacity(site: Site) -> Finding:
    try:
        machine = select_machine(site)
    except MissingDataError as error:
        return _build_unknown_finding(error.to_outcome())
    return _build_unknown_finding(machine) if isinstance(machine, Outcome) else _measure_machine(site, machine)


def _build_unknown_finding(outcome: Outcome) -> Finding:
    return build_finding([outcome], **dict.fromkeys(_FIELDS))


def _measure_machine(site: Site, machine: MeasuredMachine) -> Finding:
    ready_nodes = [node for node in machine.nodes if node["ready"]]
    if not ready_nodes:
        remedy = "Start the cluster, and check again."
        return _build_unknown_finding(Outcome(Status.UNKNOWN, MachineReason.NO_READY_NODE, "No node is Ready.", remedy))
    if not machine.memory or not all(node["capacity"].get("memory") for node in ready_nodes):
        summary, remedy = (
            "A node or the machine reports no memory capacity.",
            "Check again once the nodes have started.",
        )
        return _build_unknown_finding(Outcome(Status.UNKNOWN, MachineReason.NO_CAPACITY, summary, remedy))
    claimed = {
        resource: sum(node["capacity"].get(resource, 0) for node in ready_nodes) for resource in ("cpu", "memory")
    }
    names = {node["name"] for node in ready_nodes}
    pods = site.snapshot.get("pods")
    requested = None if pods is None else sum(pod["requests"].get("memory", 0) for pod in pods if pod["node"] in names)
    unrequested = None if requested is None else max(min(claimed["memory"], machine.memory) - requested, 0)
    limits = {name: container["memory"] or None for name, container in machine.containers.items()}
    measured = {
        "machine": machine.name,
        "vm_cpu_millicores": machine.cpu,
        "claimed_cpu_millicores": claimed["cpu"],
        "requested_memory_bytes": requested,
        "nodes": {
            node["name"]: {"claimed_bytes": node["capacity"]["memory"], "limit_bytes": limits.get(node["name"])}
            for node in ready_nodes
        },
    }
    unrequested_clause = "" if unrequested is None else f", and {format_memory(unrequested)} is unrequested"
    subject = "The nodes" if len(machine.nodes) == len(site.get_nodes()) else "The inventory host's nodes"
    summary = f"{subject} claim {format_memory(claimed['memory'])} of {describe_machine(machine)}{unrequested_clause}."
    return build_finding(
        [
            Outcome(Status.PASS, MachineReason.MATCHES, summary),
            *evaluate_claimed_memory(machine, ready_nodes, claimed["memory"], unrequested_clause),
        ],
        measured,
        **({"host_memory_bytes": machine.host_memory} if machine.host_memory else {}),
        vm_memory_bytes=machine.memory,
        claimed_memory_bytes=claimed["memory"],
        ratio=round(claimed["memory"] / machine.memory, 3),
        unrequested_memory_bytes=unrequested,
    )


def list_memory_bars(finding: FindingRecord) -> list[Bar]:
    # A report of 0.1.0 does not name the machine.
    machine_name = finding.get("measured", {}).get("machine", DOCKER_VM)
    names = {"host": "host", "vm": machine_name, "claimed": "nodes claim", "unrequested": "unrequested"}
    sizes = {level: size for level in names if isinstance(size := finding.get(f"{level}_memory_bytes"), int)}
    is_overclaimed = finding["reason"] == MachineReason.OVERCLAIMED
    return [
        Bar(
            names[level],
            format_memory(size),
            round(100 * size / max(sizes.values()), 1),
            is_over_capacity=is_overclaimed and level == "claimed",
        )
        for level, size in sizes.items()
    ]


CHECK = Check(
    "machine_capacity",
    "machine",
    frozenset({"nodes", "pods", "engine", "host"}),
    check_machine_capacity,
    not_applicable_reasons=frozenset({MachineReason.NO_ENGINE, MachineReason.NOT_CONTAINERS}),
    option_groups=frozenset({"engine"}),
    list_bars=list_memory_bars,
)
