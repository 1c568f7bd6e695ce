"""Finds why a job that the scheduler binds to a GPU node would not start, or would not see the GPU."""

from __future__ import annotations

from collections.abc import Iterator

from ..._common.text import format_name_list
from ..._model.finding import Outcome, Status
from ..._model.profiles.base import GpuRequirement
from ..._model.records import NodeRecord
from ..._model.site import Site
from ..._simulation.planning.runtime_handlers import find_nodes_without_handler
from .reasons import GpuReason

_SHARING_LABEL = "nvidia.com/gpu.sharing-strategy"
_SHARING_CLAUSES = {"time-slicing": ", as time slices of a shared device", "mps": ", as MPS shares of a device"}


def describe_sharing(nodes: list[NodeRecord]) -> str:
    strategies = {node["labels"].get(_SHARING_LABEL, "") for node in nodes}
    return _SHARING_CLAUSES.get(strategies.pop(), "") if len(strategies) == 1 else ""


def evaluate_sharing(nodes: list[NodeRecord], requirement: GpuRequirement, failure_status: Status) -> Iterator[Outcome]:
    names = [node["name"] for node in nodes if node["labels"].get(_SHARING_LABEL) == "mps"]
    for resource, count in requirement.gpus.items():
        if names and count > 1 and resource.startswith("nvidia.com/"):
            yield Outcome(
                failure_status if len(names) == len(nodes) else Status.WARN,
                GpuReason.SHARED_BY_MPS,
                f"The job needs {count} {resource}, but under MPS on {format_name_list(names)} a pod gets at most 1.",
                "Request 1, or turn off MPS in the device plugin's configuration.",
                resource,
            )


def evaluate_runtime(
    site: Site, nodes: list[NodeRecord], requirement: GpuRequirement, failure_status: Status
) -> Iterator[Outcome]:
    """`nodes` are those that have the job's GPUs."""
    name = requirement.runtime_class
    if not name:
        yield from _evaluate_default_runtime(site, nodes, requirement)
    # node_fit reports a failed read of the classes.
    elif "runtimeclasses" in site.snapshot and name not in site.get_runtime_classes():
        summary = f"The GPUs are there, but the job's RuntimeClass, {name}, does not exist."
        remedy = f"Install the GPU's container runtime and create RuntimeClass {name}, or stop naming it."
        yield Outcome(failure_status, GpuReason.RUNTIME_CLASS_MISSING, summary, remedy, name)
    elif node_names := find_nodes_without_handler(site, name, nodes):
        yield Outcome(
            failure_status if len(node_names) == len(nodes) else Status.WARN,
            GpuReason.RUNTIME_HANDLER_MISSING,
            f"The job's RuntimeClass, {name}, has no handler on {format_name_list(node_names)}.",
            "Install the GPU's container runtime there, and restart containerd or k3s.",
            name,
        )


def _evaluate_default_runtime(site: Site, nodes: list[NodeRecord], requirement: GpuRequirement) -> Iterator[Outcome]:
    if not any(resource.startswith("nvidia.com/") for resource in requirement.gpus):
        return
    node_names = {node["name"] for node in nodes if not _has_managed_runtime(node)}
    for pod in site.snapshot.get("pods", ()):
        if "runtime_class" in pod and pod["node"] in node_names and "device-plugin" in pod["name"]:
            name = pod["runtime_class"]
            summary = (
                f"The device plugin runs with RuntimeClass {name} and the job names none, "
                "so the job would likely start without access to its GPU."
            )
            remedy = f"Give the job RuntimeClass {name}, or make that runtime containerd's default."
            yield Outcome(Status.WARN, GpuReason.RUNTIME_CLASS_UNUSED, summary, remedy, name)
            return


def _has_managed_runtime(node: NodeRecord) -> bool:
    """The GPU Operator's pods always name a class, and its toolkit configures the default runtime, except on k3s."""
    has_toolkit = node["labels"].get("nvidia.com/gpu.deploy.container-toolkit") == "true"
    return has_toolkit and "+k3s" not in node.get("kubelet_version", "")
