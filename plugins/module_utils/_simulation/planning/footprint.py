"""The input of the second sizing pass: what the client and all other standing pods require on each node."""

from __future__ import annotations

from collections import defaultdict

from ..._kubernetes.quantity import Amounts, add_amounts
from ..._model.profiles.base import SIZED_RESOURCES, ClientFootprint
from ..._model.records import PodRecord
from ..._model.site import Site
from ..scheduler.fit import find_eligible_nodes
from .occupancy import build_cluster_state, find_workload_pods
from .workloads import is_transient, plan_workload


class NodeUsage:
    """Counts each of the chart's workloads on every node that it is eligible for.

    The result does not depend on where the client's pods run, so a second rollout computes the same size as the first.
    """

    def __init__(self, site: Site, standing_pods: list[PodRecord], footprint: ClientFootprint) -> None:
        self._footprint = footprint
        self._client: dict[str, Amounts] = defaultdict(dict)
        self._periodic: dict[str, Amounts] = defaultdict(dict)
        self._other: dict[str, Amounts] = defaultdict(dict)
        empty_cluster = build_cluster_state(site, [])
        chart_pods: set[tuple[str, str]] = set()
        for record in site.chart["workloads"]:
            chart_pods.update((pod["namespace"], pod["name"]) for pod in find_workload_pods(site, record))
            if record.get("removed") or record["replicas"] == 0:
                continue
            demand = plan_workload(site, record).demand
            if record["kind"] == "CronJob" or not is_transient(record):
                totals = self._periodic if record["kind"] == "CronJob" else self._client
                for node in find_eligible_nodes(demand.pod, empty_cluster):
                    add_amounts(totals[node["name"]], demand.pod.requests, demand.replicas or 1)
        for pod in standing_pods:
            if (pod["namespace"], pod["name"]) not in chart_pods:
                totals = self._client if site.profile.is_client_pod(pod) else self._other
                add_amounts(totals[pod["node"]], pod["requests"])

    def compute_required(self, node_name: str, allocatable: Amounts) -> Amounts:
        """Use the larger of the footprint's constant and the measured value, as the installer uses the constant."""
        terms = [(self._other[node_name], {}), (self._client[node_name], self._footprint.standing)]
        if allocatable["cpu"] >= self._footprint.periodic_min_cpu:
            terms.append((self._periodic[node_name], self._footprint.periodic))
        return {
            resource: sum(max(measured.get(resource, 0), constant.get(resource, 0)) for measured, constant in terms)
            for resource in SIZED_RESOURCES
        }
