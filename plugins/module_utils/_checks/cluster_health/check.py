"""The cluster_health check: whether the cluster's services, its nodes and the installed client work."""

from __future__ import annotations

from functools import partial

from ..._model.finding import Finding, Outcome, Status, build_finding
from ..._model.health import WEBHOOK_KEYS, list_client_pods
from ..._model.site import Site
from ..._model.snapshot import MissingDataError
from ..base import Check, Evaluator, collect_outcomes
from . import client, clocks, nodes, services
from .reasons import HealthReason

_EVALUATORS: tuple[Evaluator, ...] = (
    services.evaluate_dns,
    *(partial(services.evaluate_webhooks, key) for key in WEBHOOK_KEYS),
    client.evaluate_namespaces,
    client.evaluate_pods,
    client.evaluate_claims,
    nodes.evaluate_pressure,
    nodes.evaluate_leases,
    services.evaluate_api_services,
    clocks.evaluate_clocks,
    clocks.evaluate_certificates,
)


def check_cluster_health(site: Site) -> Finding:
    try:
        site.get_nodes()
        site.get_pods()
        site.get_required_client()
    except MissingDataError as error:
        return build_finding([error.to_outcome()])
    dns_pods = site.get_cached(services.list_dns_pods)
    measured = {
        "dns_pods": len(dns_pods),
        "ready_dns_pods": sum(not pod.get("unready") for pod in dns_pods),
        "client_pods": len(site.get_cached(list_client_pods)),
    }
    summary = "No fault was found in the cluster's services, its nodes or the client's pods."
    return build_finding(
        [*collect_outcomes(site, _EVALUATORS), Outcome(Status.PASS, HealthReason.HEALTHY, summary)], measured
    )


CHECK = Check(
    "cluster_health",
    "health",
    frozenset(
        {
            *("nodes", "pods", "deployments", "version", "certificates"),
            *("webhooks", "endpoints", "namespace", "unboundclaims", "leases", "apiservices"),
        }
    ),
    check_cluster_health,
    option_groups=frozenset({"workload"}),
    not_applicable_reasons=frozenset({"not_recorded"}),
)
