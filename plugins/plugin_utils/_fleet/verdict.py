"""Derives a site's verdict from its findings."""

from collections.abc import Iterator
from datetime import UTC, datetime

from ...module_utils._checks.table import CHECKS, run_checks
from ...module_utils._common.text import escape_unprintable
from ...module_utils._model.finding import SEVERITY, FindingRecord, Outcome, OutcomeRecord, Status, WaiverRecord
from ...module_utils._model.options import Options
from ...module_utils._model.site import Site
from ...module_utils._model.snapshot import create_failed_snapshot, list_blocking_errors
from .._storage.records import Cause, SiteResult, Verdict

# The `check` of a cause that is a failed read.
READ_CHECK = "read"


def build_site_result(site: Site, checks: dict[str, FindingRecord]) -> SiteResult:
    """Return what the role publishes, and what reports hold for the site."""
    errors = list_blocking_errors(site.snapshot)
    # One lost connection fails every read, so only the first error of each kind is a cause.
    first_errors = {error.kind: error for error in reversed(errors)}.values()
    causes = [_to_cause(READ_CHECK, error.to_outcome().to_record(), Verdict.UNVERIFIED) for error in first_errors]
    reported_summaries = {str(error) for error in errors}
    for name, finding in checks.items():
        causes += _iter_causes(name, finding, site.options, reported_summaries)
    result = SiteResult(
        verdict="",
        summary="",
        checks=checks,
        causes=[],
        namespace=site.namespace if "deployments" in site.snapshot else None,
        release=site.options.release or (site.client.release if site.client else None),
        source=site.snapshot["source"],
        taken_at=site.snapshot["taken_at"],
        saved=bool(site.options.snapshot_file),
    )
    return _with_causes(result, causes)


def build_unread_result(kind: str, message: str) -> SiteResult:
    site = Site(create_failed_snapshot(kind, message), Options())
    return build_site_result(site, run_checks(site))


def add_finding(result: SiteResult, name: str, finding: FindingRecord, options: Options) -> SiteResult:
    """Return `result` with the finding of check `name` added or replaced, and with the verdict that follows."""
    causes = [cause for cause in result["causes"] if cause["check"] != name]
    causes += _iter_causes(name, finding, options, {cause["summary"] for cause in causes if cause["effect"]})
    return _with_causes({**result, "checks": {**result["checks"], name: finding}}, causes)


def block_site(result: SiteResult, name: str, outcome: Outcome) -> SiteResult:
    """Add a failure that only the whole run can see. It becomes the finding of check `name`, if there is one."""
    record, checks = outcome.to_record(), dict(result["checks"])
    if earlier := checks.get(name):
        outcomes = [_to_outcome_record(earlier), *earlier["also"]]
        also = [item for item in outcomes if SEVERITY[item["status"]] and item["reason"] != record["reason"]]
        checks[name] = {**record, "measured": earlier["measured"], "also": also}
    others = [cause for cause in result["causes"] if (cause["check"], cause["reason"]) != (name, record["reason"])]
    return _with_causes({**result, "checks": checks}, [*others, _to_cause(name, record, Verdict.BLOCKED)])


def _with_causes(result: SiteResult, causes: list[Cause]) -> SiteResult:
    effects = {cause["effect"] for cause in causes}
    verdict = next((effect for effect in (Verdict.BLOCKED, Verdict.UNVERIFIED) if effect in effects), Verdict.READY)
    summary = " ".join(cause["summary"] for cause in causes if cause["effect"] == verdict)
    return {**result, "verdict": verdict.value, "summary": escape_unprintable(summary), "causes": causes}


def _iter_causes(name: str, finding: FindingRecord, options: Options, reported_summaries: set[str]) -> Iterator[Cause]:
    """Yield each problem once, and set `waiver` on the outcomes that have one."""
    for outcome in (finding, *finding["also"]):
        if outcome["status"] == Status.PASS or outcome["summary"] in reported_summaries:
            continue
        effect = _get_effect(name, outcome["status"], options)
        if waiver := _find_waiver(name, outcome, options):
            outcome["waiver"] = waiver
            effect = effect if waiver["expired"] else None
        if effect:
            reported_summaries.add(outcome["summary"])
        if effect or outcome["reason"] not in CHECKS[name].not_applicable_reasons:
            yield _to_cause(name, outcome, effect)


def _to_outcome_record(outcome: OutcomeRecord) -> OutcomeRecord:
    """Drop the keys that only a finding has."""
    record = Outcome(
        Status(outcome["status"]), outcome["reason"], outcome["summary"], outcome["remedy"], outcome["subject"]
    ).to_record()
    if "waiver" in outcome:
        record["waiver"] = outcome["waiver"]
    return record


def _to_cause(name: str, outcome: OutcomeRecord, effect: Verdict | None) -> Cause:
    return {"check": name, **_to_outcome_record(outcome), "effect": effect and effect.value}


def _get_effect(name: str, status: str, options: Options) -> Verdict | None:
    if status in (Status.FAIL, options.fail_on):
        return Verdict.BLOCKED
    is_required = name in options.required or CHECKS[name].is_always_required
    return Verdict.UNVERIFIED if status == Status.UNKNOWN and is_required else None


def _find_waiver(name: str, outcome: OutcomeRecord, options: Options) -> WaiverRecord | None:
    matching = [
        waiver for waiver in options.waivers if (waiver["check"], waiver["reason"]) == (name, outcome["reason"])
    ]
    if not matching or not (CHECKS[name].is_waivable or outcome["status"] == Status.WARN):
        return None
    latest = max(matching, key=lambda waiver: waiver["until"])
    is_expired = latest["until"] < datetime.now(UTC).date().isoformat()
    return {"why": latest["why"], "until": latest["until"], "expired": is_expired}
