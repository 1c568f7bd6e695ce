"""The types of a report. Their keys are part of the stored format."""

from enum import StrEnum
from typing import NotRequired, TypedDict

from ...module_utils._model.finding import FindingRecord, OutcomeRecord, Reason

REPORT_FORMAT = 1


class Verdict(StrEnum):
    READY = "ready"
    BLOCKED = "blocked"
    UNVERIFIED = "unverified"


class DeploymentStatus(StrEnum):
    INSTALLED = "installed"
    UPGRADED = "upgraded"
    WOULD_INSTALL = "would_install"
    WOULD_UPGRADE = "would_upgrade"
    UNCHANGED = "unchanged"
    DEFERRED = "deferred"
    SKIPPED = "skipped"
    NOT_STARTED = "not_started"
    INTERRUPTED = "interrupted"
    FAILED = "failed"


class DeploymentReason(Reason):
    HELM_FAILED = "helm_failed"
    SOAK_FAILED = "soak_failed"
    TEST_FAILED = "test_failed"
    CONNECTION_LOST = "connection_lost"
    TASK_FAILED = "task_failed"
    RUN_INTERRUPTED = "run_interrupted"
    SITE_BUSY = "site_busy"
    NO_CAPACITY_NOW = "no_capacity_now"
    DEFER_REQUESTED = "defer_requested"


# The chart is deployed, or would be without `--check`.
DEPLOYED_STATUSES = frozenset({"installed", "upgraded", "would_install", "would_upgrade"})
FAILED_STATUSES = frozenset({"failed", "interrupted"})


class Deployment(TypedDict):
    status: str
    summary: str
    # Set if the status is failed, interrupted or deferred.
    reason: NotRequired[str]
    # The time that the site's turn took, with its soak and tests.
    seconds: NotRequired[float]


class Cause(OutcomeRecord):
    check: str
    # The verdict that it leads to, or None.
    effect: str | None


class SiteResult(TypedDict):
    verdict: str
    summary: str
    checks: dict[str, FindingRecord]
    causes: list[Cause]
    namespace: str | None
    release: str | None
    source: str
    taken_at: str
    saved: bool
    groups: NotRequired[list[str]]
    deployment: NotRequired[Deployment]


class GroupCount(TypedDict):
    total: int
    ready: int
    min_ready: float | None


class GateResult(TypedDict):
    open: bool
    summary: str
    min_ready: float
    total: int
    ready: int
    blocked: int
    unverified: int
    groups: dict[str, GroupCount]
    # The number of hosts in the inventory, of which the run covers `total`.
    inventory_total: int


class CauseSummary(TypedDict):
    check: str
    reason: str
    subject: str
    summary: str


class SiteChange(TypedDict):
    # None for a site that the baseline lacks.
    verdict_before: str | None
    verdict: str
    new_causes: list[CauseSummary]
    resolved_causes: list[CauseSummary]


class Wave(TypedDict):
    number: int
    sites: list[str]
    seconds: float


class Report(TypedDict):
    format: int
    generated_at: str
    gate: GateResult
    # The time of the newest report in the baseline, or None if there is no baseline.
    baseline_at: str | None
    changes: dict[str, SiteChange]
    waves: list[Wave]
    sites: dict[str, SiteResult]
