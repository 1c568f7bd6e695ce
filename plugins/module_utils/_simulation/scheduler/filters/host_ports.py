"""The scheduler's NodePorts filter."""

from __future__ import annotations

from ...._kubernetes.versions import SIDECAR_HOST_PORTS
from ...._model.records import NodeRecord, PodRecord
from ...admission.pod import AdmittedPod
from ..cluster import ClusterState
from .base import Filter, Refusal

_ANY_ADDRESS = "0.0.0.0"


class HostPorts(Filter):
    name = "host_ports"
    remedy = "Choose another host port, or move the pod that holds it off {node}."
    kubelet_enforces = True
    allows_one_replica_per_node = True

    def __init__(self, pod: AdmittedPod, cluster: ClusterState) -> None:
        super().__init__(pod, cluster)
        self._includes_sidecars = cluster.has_behavior(SIDECAR_HOST_PORTS)
        self._requested_ports = self._list_ports([pod.record])

    def _list_ports(self, pods: list[PodRecord]) -> list[tuple[int, str, str]]:
        """Return the (number, protocol, address) of each host port of `pods`."""
        ports = [port for pod in pods if "ports" in pod for port in pod["ports"]]
        if self._includes_sidecars:
            ports += [port for pod in pods if "sidecar_ports" in pod for port in pod["sidecar_ports"]]
        return [(number, protocol, address) for number, protocol, address in ports]

    def is_applicable(self) -> bool:
        return bool(self._requested_ports)

    def filter_node(self, node: NodeRecord) -> Refusal | None:
        for used_port, used_protocol, used_address in self._list_ports(self.cluster.pods_by_node[node["name"]]):
            for port, protocol, address in self._requested_ports:
                addresses_overlap = address == used_address or _ANY_ADDRESS in (address, used_address)
                if (port, protocol) == (used_port, used_protocol) and addresses_overlap:
                    return self.build_refusal(f"already using host port {port}/{protocol}")
        return None
