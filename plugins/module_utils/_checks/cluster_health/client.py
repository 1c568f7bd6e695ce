"""The part of cluster_health for the client. Its pods and claims never fail a site: the rollout may be the repair."""

from __future__ import annotations

from collections.abc import Iterator

from ..._common.text import format_duration, format_name_list
from ..._model.clock import get_elapsed_seconds
from ..._model.finding import Outcome, Status
from ..._model.health import UnboundClaimRecord, get_namespace_record, list_client_namespaces, list_client_pods
from ..._model.pod_status import CRASH_LOOP, MIN_RECORDED_RESTARTS
from ..._model.records import PodRecord
from ..._model.site import Site
from ..._simulation.planning.occupancy import find_workload_pods
from .reasons import HealthReason

_MAX_PENDING_SECONDS = 300
_DAY_SECONDS = 86400


def evaluate_namespaces(site: Site) -> Iterator[Outcome]:
    for name in list_client_namespaces(site):
        record = get_namespace_record(site, name)
        if record and record.get("terminating"):
            summary = f"Namespace {name} is terminating, so nothing can be created in it."
            remedy = f"Wait until it is gone. `kubectl describe namespace {name}` shows what delays its deletion."
            yield Outcome(Status.FAIL, HealthReason.NAMESPACE_TERMINATING, summary, remedy, name)


def evaluate_pods(site: Site) -> Iterator[Outcome]:
    chart_pods = [pod for workload in site.chart["workloads"] for pod in find_workload_pods(site, workload)]
    faults: dict[HealthReason, list[tuple[PodRecord, str]]] = {}
    for pod in {id(pod): pod for pod in (*site.get_cached(list_client_pods), *chart_pods)}.values():
        if not pod.get("terminating") and (fault := _diagnose_pod(site, pod)):
            faults.setdefault(fault[0], []).append((pod, fault[1]))
    for reason, ((pod, predicate), *others) in faults.items():
        other_names = format_name_list(other["name"] for other, _ in others)
        summary = f"Pod {pod['name']} {predicate}{f'; likewise {other_names}' if others else ''}."
        command = "describe pod" if reason == HealthReason.CLIENT_PENDING else "logs --all-containers --previous"
        yield Outcome(Status.WARN, reason, summary, f"See `kubectl -n {pod['namespace']} {command} {pod['name']}`.")


def _diagnose_pod(site: Site, pod: PodRecord) -> tuple[HealthReason, str] | None:
    if pod.get("waiting_reason") == CRASH_LOOP:
        return HealthReason.CLIENT_CRASH_LOOPING, f"is in {CRASH_LOOP}"
    if "pending_since" in pod:
        seconds = get_elapsed_seconds(site.snapshot, pod["pending_since"])
        if seconds > _MAX_PENDING_SECONDS:
            cause = pod.get("waiting_reason") or ("not started" if pod["node"] else "not scheduled")
            return HealthReason.CLIENT_PENDING, f"has been Pending for {format_duration(seconds)} ({cause})"
    if restarts := pod.get("restarts"):
        # The count covers the pod's whole life, so for an older pod only its daily average is known.
        age, quiet_seconds = (
            get_elapsed_seconds(site.snapshot, time) for time in (restarts["since"], restarts["last_at"])
        )
        if quiet_seconds <= _DAY_SECONDS and restarts["count"] >= MIN_RECORDED_RESTARTS * max(age / _DAY_SECONDS, 1):
            return HealthReason.CLIENT_RESTARTING, f"has restarted {restarts['count']} times in {format_duration(age)}"
    return None


def evaluate_claims(site: Site) -> Iterator[Outcome]:
    if not (site.client or site.options.namespace):
        return
    claims: list[UnboundClaimRecord] = site.get_required_data(f"unboundclaims/{site.namespace}")
    used_names = {
        name for pod in site.get_pods() if pod["namespace"] == site.namespace for name in pod.get("claims", ())
    }
    if unbound := [claim for claim in claims if not claim["waits_for_pod"] or claim["name"] in used_names]:
        names = format_name_list(f"{claim['name']} ({claim['phase']})" for claim in unbound)
        remedy = f"See the events in `kubectl -n {site.namespace} describe pvc {unbound[0]['name']}`."
        yield Outcome(Status.WARN, HealthReason.CLAIM_UNBOUND, f"No volume is bound to claim {names}.", remedy)
