"""The part of node_fit that finds pods which the scheduler binds and the container runtime can't start."""

from __future__ import annotations

from collections.abc import Iterator

from ..._common.text import format_name_list
from ..._model.finding import Outcome, Status
from ..._model.site import Site
from ..._simulation.admission.pod import AdmittedPod
from ..._simulation.planning.occupancy import build_cluster_state
from ..._simulation.planning.runtime_handlers import find_nodes_without_handler
from ..._simulation.scheduler.fit import FilterChain
from .reasons import NodeFitReason


def evaluate_runtime_handlers(site: Site, pods: list[AdmittedPod]) -> Iterator[Outcome]:
    for pod in pods:
        class_name = pod.spec.get("runtimeClassName")
        if not find_nodes_without_handler(site, class_name, site.get_nodes()):
            continue
        nodes = FilterChain(pod, build_cluster_state(site, [])).find_feasible_nodes()
        if names := find_nodes_without_handler(site, class_name, nodes):
            yield Outcome(
                Status.FAIL if len(names) == len(nodes) else Status.WARN,
                NodeFitReason.RUNTIME_HANDLER_MISSING,
                f"RuntimeClass {class_name} of {pod.title} has no handler on {format_name_list(names)}.",
                "Install that runtime and restart containerd, or give the class a node selector.",
                str(class_name),
            )
