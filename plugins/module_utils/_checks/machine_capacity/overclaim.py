"""Finds nodes that claim more memory than their machine or their container has."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction

from ..._common.text import format_count, format_name_list
from ..._kubernetes.quantity import format_rounded_quantity
from ..._model.finding import Outcome, Status
from ..._model.records import NodeRecord
from .machines import MeasuredMachine
from .reasons import MachineReason

# k3d makes a capped node report 2.4% more than its cap.
TOLERANCE = Fraction(105, 100)
_DEFAULT_REMEDY = "Use one node on the machine, or reserve the excess with the kubelet's system-reserved setting."
_REMEDIES_BY_TOOL = {
    "k3d": "Use one node, or recreate the cluster with `--servers-memory` and `--agents-memory` that share the VM.",
    "kind": "Use one node, or reserve the excess on each node with the kubelet's system-reserved setting.",
    "minikube": "Use one node, and reserve the excess with `--extra-config=kubelet.system-reserved=memory=SIZE`.",
}


def format_memory(units: int) -> str:
    return format_rounded_quantity("memory", units)


def describe_machine(machine: MeasuredMachine) -> str:
    return f"the {machine.name}'s {format_memory(machine.memory)}"


def evaluate_claimed_memory(
    machine: MeasuredMachine, ready_nodes: list[NodeRecord], claimed: int, unrequested_clause: str
) -> Iterator[Outcome]:
    containers = machine.containers
    remedy = _REMEDIES_BY_TOOL[containers[ready_nodes[0]["name"]]["tool"]] if containers else _DEFAULT_REMEDY
    if claimed > machine.memory * TOLERANCE:
        subject = f"{format_count(len(ready_nodes), 'node')} claim{'s' * (len(ready_nodes) == 1)}"
        ratio = claimed / machine.memory
        summary = f"{subject} {format_memory(claimed)}, {ratio:.2f}× {describe_machine(machine)}{unrequested_clause}."
        yield Outcome(Status.WARN, MachineReason.OVERCLAIMED, summary, remedy)
    for node in ready_nodes if containers else ():
        limit, claim = containers[node["name"]]["memory"], node["capacity"]["memory"]
        if limit and claim > limit * TOLERANCE:
            summary = (
                f"{node['name']} claims {format_memory(claim)}, and its container is limited to {format_memory(limit)}."
            )
            yield Outcome(Status.WARN, MachineReason.OVER_CONTAINER_LIMIT, summary, remedy)
    others = machine.other_containers
    if others and claimed + sum(other["memory"] or machine.memory for other in others) > machine.memory * TOLERANCE:
        clusters = format_name_list(sorted({f"{other['tool']} cluster {other['cluster']}" for other in others}))
        summary = f"This cluster shares {describe_machine(machine)} with {clusters}, and together they claim more."
        remedy = "Stop the clusters that are not in use, or cap their nodes' memory."
        yield Outcome(Status.WARN, MachineReason.SHARED_ENGINE, summary, remedy)
