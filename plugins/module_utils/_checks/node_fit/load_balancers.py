"""The part of node_fit for the ServiceLB of k3s and RKE2, which binds a LoadBalancer Service's ports on each node."""

from __future__ import annotations

from collections.abc import Iterator

from ..._model.finding import Outcome, Status
from ..._model.records import PodRecord
from ..._model.site import Site
from ..._simulation.planning.occupancy import list_steady_state_pods
from .reasons import NodeFitReason

_POD_PREFIX = "svclb-"
_LABEL_PREFIX = "svccontroller.k3s.cattle.io/"


def evaluate_load_balancers(site: Site) -> Iterator[Outcome]:
    services = site.chart.get("load_balancers", ())
    pods = [pod for pod in site.get_cached(list_steady_state_pods) if "ports" in pod] if services else []
    # These pods show both that ServiceLB is enabled, and on which nodes.
    node_names = {pod["node"] for pod in pods if pod["name"].startswith(_POD_PREFIX)}
    for service in services if node_names else ():
        holders = [
            (pod, port)
            for pod in pods
            for port in pod["ports"]
            if port[:2] in service["ports"] and not _is_service_pod(pod, site.get_namespace(service), service["name"])
        ]
        if node_names <= {pod["node"] for pod, _ in holders}:
            pod, port = holders[0]
            summary = (
                f"LoadBalancer Service {service['name']} would get no address: "
                f"pod {pod['namespace']}/{pod['name']} holds host port {port[0]}."
            )
            remedy = "Give the Service another port, use an Ingress, or remove what holds the port."
            yield Outcome(Status.WARN, NodeFitReason.LOAD_BALANCER_PORT_TAKEN, summary, remedy, service["name"])


def _is_service_pod(pod: PodRecord, namespace: str, service_name: str) -> bool:
    labels = pod["labels"]
    return (labels.get(f"{_LABEL_PREFIX}svcnamespace"), labels.get(f"{_LABEL_PREFIX}svcname")) == (
        namespace,
        service_name,
    )
