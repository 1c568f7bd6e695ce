"""Decides whether a ready site waits for a later run."""

from ...module_utils._collectors.helm.inspection import BUSY_GRACE_SECONDS
from ...module_utils._common.text import format_duration, format_name_list
from .._storage.records import Deployment, DeploymentReason, DeploymentStatus
from .plan import ReleasePlan


def get_settled_deployment(plan: ReleasePlan, *, is_defer_requested: bool) -> Deployment | None:
    """Return the result of a site that needs no Helm command in this run, or None if it needs one."""
    release = f"{plan['target']['namespace']}/{plan['target']['name']}"
    if plan["action"] == "none":
        return {"status": DeploymentStatus.UNCHANGED, "summary": f"Release {release} is up to date."}
    if is_defer_requested:
        reason, cause = DeploymentReason.DEFER_REQUESTED, "preflight_defer is true"
    elif plan["action"] == "upgrade" and plan["busy_pods"]:
        pods, grace = format_name_list(plan["busy_pods"]), format_duration(BUSY_GRACE_SECONDS)
        reason, cause = DeploymentReason.SITE_BUSY, f"pod {pods} is running, or ended under {grace} ago"
    elif not plan["has_capacity_now"]:
        reason, cause = DeploymentReason.NO_CAPACITY_NOW, "its new pods do not fit until running work ends"
    else:
        return None
    summary = f"The {plan['action']} of {release} is deferred: {cause}."
    return {"status": DeploymentStatus.DEFERRED, "reason": reason, "summary": summary}
