"""The reasons of the `release` check, with the status and remedy of each."""

from __future__ import annotations

from ..._model.finding import Outcome, Reason, Status


class ReleaseReason(Reason):
    RENDERS = "renders"
    UPGRADES_ITSELF = "upgrades_itself"
    HELM_MISSING = "helm_missing"
    RELEASE_PENDING = "release_pending"
    CHART_UNREADABLE = "chart_unreadable"
    CHART_VERSION_DIFFERS = "chart_version_differs"
    CHART_NAME_DIFFERS = "chart_name_differs"
    DUPLICATE_TARGET = "duplicate_target"
    RENDER_FAILED = "render_failed"
    DEPLOYER_FORBIDDEN = "deployer_forbidden"
    RELEASE_NOT_UPGRADABLE = "release_not_upgradable"
    OBJECT_REJECTED = "object_rejected"
    OWNERSHIP_CONFLICT = "ownership_conflict"
    KUBE_VERSION_UNSUPPORTED = "kube_version_unsupported"
    CLAIM_NEVER_BOUND = "claim_never_bound"
    OBJECT_LEFT_BEHIND = "object_left_behind"
    DRY_RUN_INCOMPLETE = "dry_run_incomplete"
    RELEASE_UNNAMED = "release_unnamed"
    RELEASE_UNREADABLE = "release_unreadable"
    SAVED_FILE = "saved_file"


FAILURE_REMEDIES: dict[str, str] = {
    ReleaseReason.HELM_MISSING: "Install Helm 3.13 or later where the kubeconfig is, or set client_binary_path.",
    ReleaseReason.RELEASE_PENDING: (
        "If no Helm command is running, use `helm rollback`, or `helm uninstall` for a first install."
    ),
    ReleaseReason.CHART_UNREADABLE: "Check client_chart and client_chart_repo_url with `helm pull` at the site.",
    ReleaseReason.CHART_VERSION_DIFFERS: "Give every site the same chart, or set client_chart_version.",
    ReleaseReason.CHART_NAME_DIFFERS: (
        "Correct client_chart, or set client_release to a new name. To replace it, set client_allow_chart_change."
    ),
    ReleaseReason.DUPLICATE_TARGET: "Remove one host from the inventory, or correct its kubeconfig or namespace.",
    ReleaseReason.RENDER_FAILED: "Give the chart the value or the prerequisite that it names. Try `helm template`.",
    ReleaseReason.DEPLOYER_FORBIDDEN: "Grant that right to these credentials, or use a kubeconfig that has it.",
    ReleaseReason.RELEASE_NOT_UPGRADABLE: "Repair Helm's record of the release, or uninstall the release.",
    ReleaseReason.OBJECT_REJECTED: "Correct that field in the chart, or the value that sets it.",
    ReleaseReason.OWNERSHIP_CONFLICT: (
        "Delete or rename the object, or give it to this release with Helm's managed-by label and release annotations."
    ),
    ReleaseReason.KUBE_VERSION_UNSUPPORTED: "Upgrade Kubernetes, or choose a client_chart_version that supports it.",
    ReleaseReason.CLAIM_NEVER_BOUND: (
        "Turn the claim off, give it a StorageClass that binds immediately, or set client_wait to false."
    ),
}
UNKNOWN_REMEDIES: dict[str, str] = {
    ReleaseReason.RELEASE_UNNAMED: "Set client_release and preflight_namespace.",
    ReleaseReason.RELEASE_UNREADABLE: "Check that `helm list` works at the site with this kubeconfig.",
    ReleaseReason.DRY_RUN_INCOMPLETE: "Run again. If the link or the webhooks are slow, raise preflight_timeout.",
    ReleaseReason.SAVED_FILE: "Unset preflight_snapshot_file, or use the check playbook.",
}


def build_release_outcome(reason: str, summary: str, subject: str = "") -> Outcome:
    if reason in FAILURE_REMEDIES:
        return Outcome(Status.FAIL, reason, summary, FAILURE_REMEDIES[reason], subject)
    return Outcome(Status.UNKNOWN, reason, summary, UNKNOWN_REMEDIES[reason], subject)
