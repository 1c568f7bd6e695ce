"""The reasons, outcomes and snapshot keys that the checks which simulate pod placement share."""

from __future__ import annotations

from ..._common.text import to_sentence
from ..._model.finding import Outcome, Reason, Status
from ..admission.pod import AdmittedPod
from ..admission.quota import QuotaExcess

# The snapshot keys that admission, the scheduler and node pools read.
PLACEMENT_SNAPSHOT_KEYS = frozenset(
    {
        *("nodes", "pods", "deployments", "version", "namespaces", "engine", "autoscaler", "nodepools"),
        *("limitranges", "resourcequotas", "serviceaccounts", "priorityclasses", "runtimeclasses"),
        *("persistentvolumeclaims", "persistentvolumes", "storageclasses"),
        *("resourceslices", "deviceclasses", "resourceclaims"),
    }
)


class PlacementReason(Reason):
    QUOTA_FULL = "quota_full"
    QUOTA_EXCEEDED = "quota_exceeded"
    SCALE_UP = "scale_up"
    AUTOSCALER_UNKNOWN = "autoscaler_unknown"
    PLACEMENT_UNDECIDED = "placement_undecided"


def build_quota_outcome(pod: AdmittedPod, excess: QuotaExcess, *, now: bool) -> Outcome:
    """Return a warning if the quota is exceeded only `now`, and a failure if it is exceeded in the steady state."""
    command = f"`kubectl -n {pod.namespace} edit resourcequota {excess.quota}`"
    if now:
        summary = to_sentence(f"{pod.title} fits once other work ends: {excess}")
        remedy = f"Let the running work end, or raise the quota: {command}."
        return Outcome(Status.WARN, PlacementReason.QUOTA_FULL, summary, remedy, excess.quota)
    summary = f"Namespace {pod.namespace} would refuse {pod.title}: {excess}."
    remedy = f"Request less, or raise the quota: {command}."
    return Outcome(Status.FAIL, PlacementReason.QUOTA_EXCEEDED, summary, remedy, excess.quota)


def build_undecided_outcome(
    summary: str,
    remedy: str = "Add capacity, or deploy to one such site first and watch for Pending pods.",
    subject: str = "",
) -> Outcome:
    """Return the outcome of a search that neither found a placement nor proved that none exists."""
    return Outcome(Status.UNKNOWN, PlacementReason.PLACEMENT_UNDECIDED, summary, remedy, subject)
