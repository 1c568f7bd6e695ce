"""The scheduler's TaintToleration filter."""

from __future__ import annotations

from ...._kubernetes.selectors import tolerates_taint
from ...._model.records import NodeRecord, TaintRecord
from ...admission.pod import AdmittedPod
from .base import Filter, Refusal

# Kubernetes sets these taints for a node's condition. A toleration would only start the pod on a faulty node.
_CONDITION_REMEDIES = {
    "node.kubernetes.io/disk-pressure": "Free disk space on {node}. The kubelet then removes the taint.",
    "node.kubernetes.io/memory-pressure": "Free memory on {node}. The kubelet then removes the taint.",
    "node.kubernetes.io/pid-pressure": "Stop runaway processes on {node}. The kubelet then removes the taint.",
    "node.kubernetes.io/network-unavailable": "Repair the network plugin on {node}.",
    "node.kubernetes.io/not-ready": "Repair the kubelet or the network plugin: see `kubectl describe node {node}`.",
    "node.kubernetes.io/unreachable": "Start {node}, or restore its connection to the API server.",
    "node.cloudprovider.kubernetes.io/uninitialized": "Repair the cloud controller manager, which initializes {node}.",
    "node.cilium.io/agent-not-ready": "Repair the Cilium pod on {node}.",
}


def find_untolerated_taint(pod: AdmittedPod, node: NodeRecord) -> TaintRecord | None:
    # A pod with a nodeName bypasses the scheduler, and the kubelet ignores NoSchedule.
    effects = ("NoExecute",) if pod.spec.get("nodeName") else ("NoSchedule", "NoExecute")
    taints = (taint for taint in node["taints"] if taint["effect"] in effects)
    return next((taint for taint in taints if not tolerates_taint(pod.tolerations, taint)), None)


class Taints(Filter):
    name = "taints"
    remedy = "Give the pod a matching toleration, or remove the taint with `kubectl taint node {node} KEY-`."
    kubelet_enforces = True

    def filter_node(self, node: NodeRecord) -> Refusal | None:
        taint = find_untolerated_taint(self.pod, node) if node["taints"] else None
        if taint is None:
            return None
        return self.build_refusal(
            f"tainted {taint['key']}{'=' if taint['value'] else ''}{taint['value']}:{taint['effect']}",
            remedy=_CONDITION_REMEDIES.get(taint["key"], ""),
        )
