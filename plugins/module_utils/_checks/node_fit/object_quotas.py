"""The part of node_fit that compares the manifests' storage and object counts with the namespaces' quotas."""

from __future__ import annotations

from collections.abc import Iterator

from ..._kubernetes.object_quota import compute_claim_usage
from ..._kubernetes.quantity import Amounts, add_amounts
from ..._model.finding import Outcome, Status
from ..._model.site import Site
from ..._model.snapshot import MissingDataError
from ..._simulation.admission.admit import AdmissionReason
from ..._simulation.admission.object_quota import find_object_excesses
from ..._simulation.planning.occupancy import find_running_pods
from ..._simulation.planning.outcomes import PlacementReason


def evaluate_object_quotas(site: Site) -> Iterator[Outcome]:
    """In a rollout, the release check knows which objects exist, and so computes the exact usage instead."""
    usage_by_namespace: dict[str, Amounts] = {}
    for entry in () if site.options.rollout else site.chart.get("object_usage", ()):
        add_amounts(usage_by_namespace.setdefault(site.get_namespace(entry), {}), entry["usage"])
    for namespace, usage in usage_by_namespace.items():
        try:
            yield from _evaluate_namespace(site, namespace, usage)
        except MissingDataError as error:
            # In a saved file, absent quotas mean none.
            yield from [] if error.kind == "not_recorded" else [error.to_outcome()]


def _evaluate_namespace(site: Site, namespace: str, object_usage: Amounts) -> Iterator[Outcome]:
    quotas = list(site.get_quotas(namespace).values())
    if not quotas:
        return
    added = {**object_usage, **_compute_claim_usage(site, namespace)}
    # The snapshot shows which claims exist. Any other object of a running release may be in a quota's `used` already.
    is_installed = any(find_running_pods(site, workload) for workload in site.chart["workloads"])
    hard_limits = {quota["name"]: quota["hard"] for quota in quotas}
    for excess in find_object_excesses(quotas, added):
        remedy = f"Request less, or raise the quota: `kubectl -n {namespace} edit resourcequota {excess.quota}`."
        may_fit = excess.resource in object_usage and excess.required <= hard_limits[excess.quota][excess.resource]
        if is_installed and may_fit:
            summary = f"The manifests' objects fit only if enough of them exist already: {excess}."
            remedy = "Run the rollout playbook with --check, which reads each object."
            yield Outcome(Status.WARN, AdmissionReason.NOT_MODELLED, summary, remedy, excess.quota)
        else:
            summary = f"Namespace {namespace} would refuse the manifests' objects: {excess}."
            yield Outcome(Status.FAIL, PlacementReason.QUOTA_EXCEEDED, summary, remedy, excess.quota)


def _compute_claim_usage(site: Site, namespace: str) -> Amounts:
    """Return what the manifests' new and enlarged claims add."""
    names = {
        item["record"]["name"]
        for item in site.chart["objects"]
        if item["plural"] == "persistentvolumeclaims" and site.get_namespace(item) == namespace
    }
    if not names:
        return {}
    default_class = next((name for name, record in site.get_storage_classes().items() if record["default"]), None)
    live_claims = {record["name"]: record for record in site.get_required_data(f"persistentvolumeclaims/{namespace}")}
    usage: Amounts = {}
    for name in names:
        claim = site.get_claims(namespace)[name]
        class_name = claim.get("class", default_class)
        add_amounts(usage, compute_claim_usage(class_name, claim["size"]))
        if name in live_claims:
            add_amounts(usage, compute_claim_usage(class_name, min(live_claims[name]["size"], claim["size"])), -1)
    return usage
