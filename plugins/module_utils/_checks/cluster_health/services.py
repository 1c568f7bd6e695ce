"""The part of cluster_health for the services that pods depend on: DNS, admission webhooks and aggregated APIs."""

from __future__ import annotations

from collections.abc import Iterator

from ..._common.text import format_count
from ..._model.finding import Outcome, Status
from ..._model.health import ApiServiceRecord, find_covering_webhooks
from ..._model.records import PodRecord
from ..._model.site import Site
from .reasons import HealthReason


def list_dns_pods(site: Site) -> list[PodRecord]:
    return [
        pod
        for pod in site.get_pods()
        if (pod["namespace"] == "kube-system" and pod["labels"].get("k8s-app") in ("kube-dns", "coredns"))
        or (pod["namespace"] == "openshift-dns" and "dns.operator.openshift.io/daemonset-dns" in pod["labels"])
    ]


def evaluate_dns(site: Site) -> Iterator[Outcome]:
    pods = site.get_cached(list_dns_pods)
    if pods and all(pod.get("unready") for pod in pods):
        pod = pods[0]
        state = pod.get("waiting_reason") or ("not ready" if pod["node"] else "not scheduled")
        summary = f"Cluster DNS has {format_count(len(pods), 'pod')} and none is ready: {pod['name']} is {state}."
        remedy = f"See `kubectl -n {pod['namespace']} describe pod {pod['name']}`, and that pod's log."
        yield Outcome(Status.FAIL, HealthReason.DNS_DOWN, summary, remedy)


def evaluate_webhooks(key: str, site: Site) -> Iterator[Outcome]:
    for webhook, namespace in find_covering_webhooks(site, key):
        if not site.get_required_data(f"endpoints/{webhook['service']}"):
            # Match conditions are CEL, which is not evaluated, and they may exempt the client's pods.
            is_certain = not webhook["has_match_conditions"]
            kind = f"{key.partition('/')[2]}webhookconfiguration"
            yield Outcome(
                Status.FAIL if is_certain else Status.WARN,
                HealthReason.WEBHOOK_DOWN,
                f"Webhook {webhook['name']} {'blocks' if is_certain else 'may block'} new pods in {namespace}: "
                f"it fails closed, and Service {webhook['service']} has no ready endpoint.",
                f"Repair its pods. If it is left over, run `kubectl delete {kind} {webhook['configuration']}`.",
                webhook["name"],
            )


def evaluate_api_services(site: Site) -> Iterator[Outcome]:
    api_services: list[ApiServiceRecord] = site.get_required_data("apiservices")
    for api_service in api_services:
        name = api_service["name"]
        summary = f"APIService {name} is not available ({api_service['reason']}), so API discovery is incomplete."
        remedy = f"Repair its pods. If it is left over, run `kubectl delete apiservice {name}`."
        yield Outcome(Status.WARN, HealthReason.API_SERVICE_DOWN, summary, remedy, name)
