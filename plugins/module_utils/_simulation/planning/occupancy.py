"""The pods that occupy capacity: now, and in the steady state after the manifests are applied."""

from __future__ import annotations

from collections import defaultdict

from ..._kubernetes.resources import filter_gpus
from ..._kubernetes.selectors import matches_label_selector
from ..._model.clock import get_elapsed_seconds
from ..._model.machine import get_machine
from ..._model.records import NodeRecord, PodRecord, WorkloadRecord
from ..._model.site import Site
from ..admission.pod import AdmittedPod
from ..scheduler.cluster import ClusterState

# A pod that is still terminating this long after its grace period is not expected to end by itself.
_STUCK_AFTER_SECONDS = 300


def is_stuck_terminating(site: Site, pod: PodRecord) -> bool:
    return "deleted_at" in pod and get_elapsed_seconds(site.snapshot, pod["deleted_at"]) > _STUCK_AFTER_SECONDS


def find_workload_pods(site: Site, workload: WorkloadRecord) -> list[PodRecord]:
    """Return the unfinished pods of the installed revision of `workload`."""
    by_owner = site.get_cached(_index_pods_by_owner).get(site.get_namespace(workload), {})
    if workload["kind"] == "Pod":
        return [pod for pod in by_owner.get(None, ()) if pod["name"] == workload["name"]]
    selector = workload["selector"]
    if not selector or not any(selector.values()):
        return []
    # The selectors of two workloads can overlap, so the owner's name must match too.
    if workload["kind"] == "Deployment":
        owners = [owner for owner in by_owner if owner and owner.rpartition("-")[0] == f"ReplicaSet/{workload['name']}"]
    else:
        owners = ["{kind}/{name}".format(**workload)]
    return [
        pod
        for owner in (*owners, None)
        for pod in by_owner.get(owner, ())
        if matches_label_selector(selector, pod["labels"])
    ]


def find_running_pods(site: Site, workload: WorkloadRecord) -> list[PodRecord]:
    return [pod for pod in find_workload_pods(site, workload) if pod["node"] and pod["standing"]]


def is_unaffected_by_upgrade(site: Site, workload: WorkloadRecord) -> bool:
    """An upgrade that changes neither a Deployment's pods nor their number leaves them on their nodes."""
    if workload["kind"] != "Deployment" or not workload.get("unchanged"):
        return False
    running_count = len(find_running_pods(site, workload))
    return running_count > 0 and workload["replicas"] in (running_count, None)


def _index_pods_by_owner(site: Site) -> dict[str, dict[str | None, list[PodRecord]]]:
    index: dict[str, dict[str | None, list[PodRecord]]] = defaultdict(lambda: defaultdict(list))
    for pod in site.get_pods():
        index[pod["namespace"]][pod.get("owner")].append(pod)
    return index


def _find_replaced_pod_ids(site: Site) -> set[int]:
    distinct = {
        (workload["kind"], workload["namespace"], workload["name"]): workload for workload in site.chart["workloads"]
    }
    return {
        id(pod)
        for workload in distinct.values()
        if not is_unaffected_by_upgrade(site, workload)
        for pod in find_workload_pods(site, workload)
        if not is_stuck_terminating(site, pod)
    }


def is_replaced(site: Site, pod: PodRecord) -> bool:
    return id(pod) in site.get_cached(_find_replaced_pod_ids)


def is_standing(site: Site, pod: PodRecord) -> bool:
    return (pod["standing"] or is_stuck_terminating(site, pod)) and not is_replaced(site, pod)


def list_current_pods(site: Site) -> list[PodRecord]:
    """Return the current pods, except those that the manifests replace."""
    replaced = site.get_cached(_find_replaced_pod_ids)
    return [pod for pod in site.get_pods() if id(pod) not in replaced]


def list_standing_pods(site: Site, new_pod: AdmittedPod) -> list[PodRecord]:
    """Return the steady-state pods, except those that `new_pod` could preempt."""
    min_priority = new_pod.preemption_threshold
    # Preemption is a deletion, so it has no effect on a pod that is stuck terminating.
    pods = site.get_cached(list_steady_state_pods)
    return [pod for pod in pods if pod["priority"] >= min_priority or "deleted_at" in pod]


def list_steady_state_pods(site: Site) -> list[PodRecord]:
    client = site.client
    pods = [
        pod for pod in list_current_pods(site) if pod["node"] and (pod["standing"] or is_stuck_terminating(site, pod))
    ]
    return [_strip_gpus(pod) if pod["standing"] and client.owns_pod(pod) else pod for pod in pods] if client else pods


def _strip_gpus(pod: PodRecord) -> PodRecord:
    # The client's own pods release their GPUs when its release is upgraded.
    gpus = filter_gpus(pod["requests"])
    return {**pod, "requests": {name: units for name, units in pod["requests"].items() if name not in gpus}}


def build_cluster_state(site: Site, pods: list[PodRecord], new_nodes: list[NodeRecord] | None = None) -> ClusterState:
    return ClusterState(site, site.get_nodes() + (new_nodes or []), pods, site.get_cached(get_machine))
