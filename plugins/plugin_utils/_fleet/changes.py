"""Compares a report with its baseline."""

from pathlib import Path

from ...module_utils._model.finding import Status
from .._config.settings import FleetSettings
from .._storage.baseline import DEPLOYMENT_CHECK, Baseline, build_baseline, read_baseline, summarize_causes
from .._storage.records import CauseSummary, DeploymentStatus, Report, SiteChange, SiteResult
from .._storage.reports import load_report
from .._storage.run_state import RunState, Table
from .verdict import READ_CHECK

_EXPLICIT_BASELINES = Table[Baseline]("baseline")


def load_baseline(settings: FleetSettings, state: RunState) -> Baseline | None:
    """An explicit baseline is read once, because it may be the very report that this run replaces."""
    if not settings.baseline:
        return read_baseline(Path(settings.report_dir)) if settings.report_dir else None
    path = Path(settings.baseline)
    if settings.report_dir in (str(path), str(path.parent)) and path.name in (
        Path(settings.report_dir).name,
        "report.json",
    ):
        return read_baseline(Path(settings.report_dir))
    return state.read_entry(_EXPLICIT_BASELINES, str(path)) or state.set_if_absent(
        _EXPLICIT_BASELINES, str(path), build_baseline(load_report(path))
    )


def add_changes(report: Report, baseline: Baseline) -> Report:
    changes = {}
    for name, site in report["sites"].items():
        before = baseline["sites"].get(name)
        old_causes, causes = _index_causes(before["causes"] if before else []), _index_causes(summarize_causes(site))
        change = SiteChange(
            verdict_before=before["verdict"] if before else None,
            verdict=site["verdict"],
            new_causes=[cause for key, cause in causes.items() if key not in old_causes],
            resolved_causes=[
                cause for key, cause in old_causes.items() if key not in causes and _is_evaluated(site, cause)
            ],
        )
        if change["verdict_before"] != change["verdict"] or change["new_causes"] or change["resolved_causes"]:
            changes[name] = change
    return {**report, "baseline_at": baseline["generated_at"], "changes": changes}


def _index_causes(causes: list[CauseSummary]) -> dict[tuple[str, str, str], CauseSummary]:
    """The summary is not part of a cause's identity, because its figures change from run to run."""
    return {(cause["check"], cause["reason"], cause["subject"]): cause for cause in causes}


def _is_evaluated(site: SiteResult, cause: CauseSummary) -> bool:
    """A cause is not resolved if this run has no evidence about it."""
    if cause["check"] == DEPLOYMENT_CHECK:
        return "deployment" in site and site["deployment"]["status"] != DeploymentStatus.NOT_STARTED
    if finding := site["checks"].get(cause["check"]):
        return finding["status"] != Status.UNKNOWN or not any(item["effect"] == "unverified" for item in site["causes"])
    return cause["check"] in (READ_CHECK, "playbook") and site["source"] != "none"
