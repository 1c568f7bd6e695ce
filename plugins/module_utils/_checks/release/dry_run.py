"""Judges the recorded dry run of a release."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ..._common.text import format_count, to_sentence
from ..._model.dry_run import DryRunRecord, NamespaceUsage, Rejection, RejectionCause
from ..._model.finding import Outcome, Status
from ..._model.site import Site
from ..._model.snapshot import MissingDataError
from ..._simulation.admission.claims import Claim
from ..._simulation.admission.object_quota import find_object_excesses
from .reasons import ReleaseReason, build_release_outcome

_REASONS = {
    RejectionCause.FORBIDDEN: ReleaseReason.DEPLOYER_FORBIDDEN,
    RejectionCause.NOT_OWNED: ReleaseReason.OWNERSHIP_CONFLICT,
    RejectionCause.OWN_NAMESPACE: ReleaseReason.OWNERSHIP_CONFLICT,
    RejectionCause.STORED_KIND_NOT_SERVED: ReleaseReason.RELEASE_NOT_UPGRADABLE,
    RejectionCause.NO_RESPONSE: ReleaseReason.DRY_RUN_INCOMPLETE,
    RejectionCause.PROBE_FORBIDDEN: ReleaseReason.DRY_RUN_INCOMPLETE,
    RejectionCause.NOT_TESTABLE: ReleaseReason.DRY_RUN_INCOMPLETE,
}
# A cause without an entry has the remedy of its reason.
_REMEDIES = {
    RejectionCause.OWN_NAMESPACE: "Turn off the chart's own Namespace, or deploy the release to another namespace.",
    RejectionCause.ALREADY_EXISTS: (
        "Delete the object that an earlier hook left, or correct the chart's names or hook-delete-policy."
    ),
    RejectionCause.TERMINATING: "Wait until the namespace is gone. `kubectl describe namespace` shows what holds it.",
    RejectionCause.POD_SECURITY: (
        "Set the securityContext as the message says, or lower the namespace's pod-security.kubernetes.io/enforce."
    ),
    RejectionCause.POLICY: "Make the object comply, or have the policy's owner exempt the release.",
    RejectionCause.WEBHOOK_DOWN: "Repair the webhook's backend, or delete its configuration if it is a leftover.",
    RejectionCause.QUOTA: "Raise the ResourceQuota, or delete objects that it counts.",
    RejectionCause.LIMITS: "Set resources that the namespace's LimitRanges and ResourceQuotas accept, or change those.",
    RejectionCause.ALLOCATED: "Choose another port or address. `kubectl get services -A` shows which are taken.",
    RejectionCause.IMMUTABLE: "Keep the field's installed value, or delete the object so that Helm creates it again.",
    RejectionCause.MISSING_DEPENDENCY: "Create the missing object first. A hook can't use what Helm creates after it.",
    RejectionCause.RECORD_TOO_LARGE: "List unneeded files in the chart's .helmignore, or split the chart.",
    RejectionCause.KIND_NOT_SERVED: "Install what provides that kind, or turn that part of the chart off.",
    RejectionCause.DEFINITION_SKIPPED: "Apply the definitions first: `helm show crds CHART | kubectl apply -f -`.",
    RejectionCause.DEFINITION_TOO_LATE: "Move the definition to crds/, or roll out once without the custom resource.",
    RejectionCause.STORED_KIND_NOT_SERVED: (
        "Restore the kind's definition, or rewrite Helm's record with the mapkubeapis plugin."
    ),
    RejectionCause.PROBE_FORBIDDEN: "Grant that right, which only the dry run needs, or use a kubeconfig that has it.",
    RejectionCause.NOT_TESTABLE: "Create the missing namespace or object first, or let the webhook accept dry runs.",
}
_JOB_REMEDY = "If the real job differs from the pod that was sent, give it as preflight_pod."


def evaluate_dry_run(site: Site, record: DryRunRecord) -> Iterator[Outcome]:
    groups: dict[str, list[Rejection]] = {}
    for rejection in record["rejections"]:
        groups.setdefault(rejection["cause"], []).append(rejection)
    for cause, rejections in groups.items():
        # These causes usually apply to every object of the release.
        is_common = cause in (RejectionCause.NO_RESPONSE, RejectionCause.TERMINATING, RejectionCause.WEBHOOK_DOWN)
        shown = rejections[: 1 if is_common else 5]
        for rejection in shown:
            yield _build_outcome(rejection, len(rejections) - len(shown) if rejection is shown[-1] else 0)
    for usage in record["usage"]:
        yield from _evaluate_usage(usage)
    for namespace, name in record["unmounted_claims"]:
        yield from _evaluate_unmounted_claim(site, namespace, name)


def _build_outcome(rejection: Rejection, omitted_count: int) -> Outcome:
    cause, title, message = RejectionCause(rejection["cause"]), rejection["title"], rejection["message"]
    subject = f"{title} in {rejection['namespace']}" if rejection["namespace"] else title
    suffix = f" The same holds for {format_count(omitted_count, 'more object')}." if omitted_count else ""
    if cause == RejectionCause.LEFT_BEHIND:
        summary = f"Helm would leave {subject}, which the chart no longer has: {message}.{suffix}"
        return Outcome(Status.WARN, ReleaseReason.OBJECT_LEFT_BEHIND, summary, "Delete it after the rollout.", title)
    reason = _REASONS.get(cause, ReleaseReason.OBJECT_REJECTED)
    clause = {
        ReleaseReason.DRY_RUN_INCOMPLETE: f"the dry run of {subject} has no result",
        ReleaseReason.DEPLOYER_FORBIDDEN: f"Helm lacks a right for {subject}",
        ReleaseReason.RELEASE_NOT_UPGRADABLE: f"the installed revision has {subject}",
        ReleaseReason.OWNERSHIP_CONFLICT: f"Helm can't {rejection['verb']} {subject}",
    }.get(reason, f"the API server would refuse to {rejection['verb']} {subject}")
    outcome = build_release_outcome(reason, to_sentence(f"{clause}: {message}") + suffix, title)
    remedy = _REMEDIES.get(cause, outcome.remedy)
    return replace(outcome, remedy=f"{remedy} {_JOB_REMEDY}" if title == "the job" else remedy)


def _evaluate_usage(usage: NamespaceUsage) -> Iterator[Outcome]:
    for excess in find_object_excesses(usage["quotas"], usage["added"]):
        summary = f"Namespace {usage['namespace']} would refuse the release's objects together: {excess}."
        outcome = build_release_outcome(ReleaseReason.OBJECT_REJECTED, summary, f"ResourceQuota {excess.quota}")
        yield replace(outcome, remedy=_REMEDIES[RejectionCause.QUOTA])


def _evaluate_unmounted_claim(site: Site, namespace: str, name: str) -> Iterator[Outcome]:
    try:
        claim = Claim(site, namespace, name, site.get_claims(namespace).get(name))
        classes = site.get_storage_classes()
        is_mounted = any(pod["namespace"] == namespace and name in pod.get("claims", ()) for pod in site.get_pods())
    except MissingDataError as error:
        yield error.to_outcome()
        return
    class_name = claim.record.get("class", next((key for key, entry in classes.items() if entry["default"]), None))
    is_prebound = "volume" in claim.record or any("claim" in volume for volume in claim.volumes)
    if class_name in classes and classes[class_name]["waits"] and not (is_mounted or is_prebound):
        summary = (
            f"Helm would wait for claim {namespace}/{name} until client_timeout: StorageClass {class_name} binds it"
            " only when a pod mounts it, and none does."
        )
        yield build_release_outcome(ReleaseReason.CLAIM_NEVER_BOUND, summary, name)
