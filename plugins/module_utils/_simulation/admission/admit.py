"""Applies the API server's defaulting, admission plugins and validation to a pod template."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from typing import cast

from ..._common.schema import Json
from ..._common.text import to_sentence
from ..._kubernetes.pod_resources import list_containers
from ..._kubernetes.resources import describe_memory_typo
from ..._model.finding import Outcome, Reason, Status
from ..._model.pod_record import build_pod_record
from ..._model.pull_requirements import get_pull_requirements
from ..._model.records import PodRecord
from ..._model.site import Site
from ..._model.snapshot import MissingDataError
from . import limit_range, quota
from .claims import Claim, resolve_claims
from .classes import apply_priority_class, apply_runtime_class
from .defaults import add_default_tolerations, apply_defaults, apply_late_defaults
from .pod import AdmittedPod, AdmittedPodRecord
from .pod_security import validate_pod_security
from .validation import find_invalid_resources, find_invalid_tolerations


class AdmissionReason(Reason):
    REFUSED = "admission_refused"
    NOT_MODELLED = "not_modelled"
    LIKELY_SLIP = "likely_slip"


def admit_pod(site: Site, template: Json, namespace: str, title: str, *, is_sized_only: bool = False) -> AdmittedPod:
    """Return the pod that `template` creates in `namespace`. `title` names it in messages.

    `is_sized_only` is true for a job that is known only by its size, and so has no security settings to evaluate.
    """
    spec, labels = deepcopy(template["spec"]), template["metadata"].get("labels", {})
    warnings = [*_find_unmodelled_features(spec, title), *_find_memory_typos(spec, title)]
    violations: list[str] = []

    def run_plugin(plugin: Iterator[str]) -> None:
        try:
            violations.extend(plugin)
        except MissingDataError as error:
            warnings.append(error.to_outcome())

    apply_defaults(site, spec, labels)
    with suppress(MissingDataError):  # _validate_limit_ranges reports it.
        limit_range.apply_default_resources(spec, site.get_limit_ranges(namespace).values())
    apply_late_defaults(site, spec)
    run_plugin(_validate_limit_ranges(site, namespace, spec))
    run_plugin(_validate_service_account(site, namespace, spec))
    if not is_sized_only:
        run_plugin(validate_pod_security(site, namespace, template))
    run_plugin(apply_priority_class(site, spec))
    add_default_tolerations(spec)
    run_plugin(apply_runtime_class(site, spec))
    run_plugin(find_invalid_resources(site, spec))
    run_plugin(find_invalid_tolerations(site, spec))
    # Only a pod whose status is terminal has no record.
    pod_object = {"metadata": {"namespace": namespace, "labels": labels}, "spec": spec}
    record = cast(AdmittedPodRecord, build_pod_record(pod_object))
    run_plugin(_validate_quota_declarations(site, spec, record))
    claims: list[Claim] = []
    try:
        claims = resolve_claims(site, namespace, spec)
    except MissingDataError as error:
        warnings.append(error.to_outcome())
    if competing_claims := [claim for claim in claims if claim.is_competing]:
        record["competing_claims"] = competing_claims
    refusals = [_build_refusal(namespace, title, violation) for violation in violations]
    return AdmittedPod(title, spec, record, claims, refusals, warnings)


def _build_refusal(namespace: str, title: str, violation: str) -> Outcome:
    return Outcome(
        Status.FAIL,
        AdmissionReason.REFUSED,
        f"Namespace {namespace} would refuse {title}: {violation}.",
        f"Change the pod, or what refuses it: `kubectl describe namespace {namespace}` shows its admission rules.",
    )


def _validate_limit_ranges(site: Site, namespace: str, spec: Json) -> Iterator[str]:
    yield from limit_range.find_violations(spec, site.get_limit_ranges(namespace).values())


def _validate_service_account(site: Site, namespace: str, spec: Json) -> Iterator[str]:
    # Every namespace gets its default account, even one that does not exist yet.
    name = get_pull_requirements(spec)["account"]
    if name != "default" and name not in site.get_service_accounts(namespace):
        yield f"service account {name} does not exist"


def _validate_quota_declarations(site: Site, spec: Json, record: PodRecord) -> Iterator[str]:
    yield from quota.find_undeclared_resources(site, spec, record)


def _find_unmodelled_features(spec: Json, title: str) -> Iterator[Outcome]:
    scheduler_name = spec.get("schedulerName") or "default-scheduler"
    for is_used, feature in (
        (scheduler_name != "default-scheduler", f"another scheduler, {scheduler_name}"),
        (spec.get("resourceClaims"), "resource claims"),
        (spec.get("schedulingGates"), "scheduling gates"),
    ):
        if is_used:
            summary = to_sentence(f"{title} depends on {feature}, which this check does not model")
            remedy = "Start one such pod at a similar site to verify that it is scheduled."
            yield Outcome(Status.WARN, AdmissionReason.NOT_MODELLED, summary, remedy, feature)


def _find_memory_typos(spec: Json, title: str) -> Iterator[Outcome]:
    for owner in [*list_containers(spec), spec]:
        for quantities in owner.get("resources", {}).values():
            if typo := describe_memory_typo(quantities.get("memory", 0)):
                remedy = "Give memory a unit: Mi or Gi."
                yield Outcome(Status.WARN, AdmissionReason.LIKELY_SLIP, f"In {title}, {typo}", remedy, title)
