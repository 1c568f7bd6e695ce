"""Builds and writes the report of the run's current state, and records the gate's decision."""

from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from ...module_utils._checks.release.check import CHECK as RELEASE_CHECK
from ...module_utils._checks.release.reasons import ReleaseReason, build_release_outcome
from ...module_utils._common.errors import InputError
from ...module_utils._common.text import format_name_list
from ...module_utils._model.finding import Outcome, Status
from .._config.settings import FleetSettings
from .._reports.files import remove_reports, write_reports
from .._storage.baseline import update_baseline
from .._storage.records import FAILED_STATUSES, DeploymentReason, DeploymentStatus, Report, SiteResult, Verdict
from .._storage.run_state import RunState, Table
from .changes import add_changes, load_baseline
from .gate import decide_gate, list_closing_sites
from .tables import DEPLOYMENTS, GATE, INTERRUPTION, PROGRESS, SITES, FleetScope
from .verdict import block_site, build_unread_result

_PREPARED_DIRECTORIES = Table[bool]("report-directory")


def prepare_report_directory(state: RunState, directory: str) -> None:
    """Once in a run, keep the earlier report as the baseline and remove it, so that no stale report stays green."""
    with state.acquire_lock(directory):
        if not state.read_entry(_PREPARED_DIRECTORIES, directory):
            update_baseline(Path(directory))
            remove_reports(directory)
            state.write_entry(_PREPARED_DIRECTORIES, directory, True)


def block_duplicate_targets(state: RunState, names: list[str]) -> None:
    entries = {name: entry for name in names if (entry := state.read_entry(SITES, name)) and entry["target_key"]}
    sites_by_target = defaultdict(list)
    for name, entry in entries.items():
        sites_by_target[entry["target_key"]].append(name)
    for name, entry in entries.items():
        if len(sharing_sites := sites_by_target[entry["target_key"]]) > 1:
            release = f"{entry['result']['namespace']}/{entry['result']['release']}"
            summary = f"Sites {format_name_list(sharing_sites)} name the same release, {release}, of one cluster."
            outcome = build_release_outcome(ReleaseReason.DUPLICATE_TARGET, summary)
            state.write_entry(
                SITES, name, {**entry, "result": block_site(entry["result"], RELEASE_CHECK.name, outcome)}
            )


def block_failed_hosts(state: RunState, names: Collection[str]) -> None:
    """`names` are the hosts that Ansible has removed from the play."""
    summary = "A task of the playbook failed on this host after its survey."
    outcome = Outcome(Status.FAIL, DeploymentReason.TASK_FAILED, summary, "See that task's error in Ansible's output.")
    for name in names:
        entry = state.read_entry(SITES, name)
        if entry and entry["result"]["verdict"] == Verdict.READY and not state.read_entry(DEPLOYMENTS, name):
            state.write_entry(SITES, name, {**entry, "result": block_site(entry["result"], "playbook", outcome)})


def build_fleet_report(state: RunState, scope: FleetScope) -> Report:
    sites = {name: _read_site_result(state, name, scope["survey_errors"].get(name)) for name in scope["sites"]}
    errors, progress = list(scope["errors"]), state.read_entry(PROGRESS)
    if progress and progress["stop_reason"]:
        errors.append(progress["stop_reason"])
    elif not progress and (failed_sites := list_failed_deployments(sites)):
        errors.append(f"The deployment failed at {format_name_list(failed_sites)}.")
    if signal_name := state.read_entry(INTERRUPTION):
        errors.append(f"The run was interrupted by {signal_name}.")
    report = complete_report(state, sites, scope, errors)
    return {**report, "waves": progress["finished_waves"] if progress else []}


def complete_report(state: RunState, sites: dict[str, SiteResult], scope: FleetScope, errors: list[str]) -> Report:
    """Decide the gate, and compare the result with the baseline."""
    settings, baseline = FleetSettings(**scope["settings"]), None
    if settings.report_dir:
        prepare_report_directory(state, settings.report_dir)
    try:
        baseline = load_baseline(settings, state)
    except InputError as error:
        errors = [*errors, f"preflight_baseline: {error}"]
    report = decide_gate(sites, settings, errors, scope["groups"])
    return add_changes(report, baseline) if baseline else report


def publish_report(state: RunState, scope: FleetScope, report: Report) -> None:
    """Write the files, and only then record an open gate. Raise InputError if a file can't be written."""
    if directory := scope["settings"]["report_dir"]:
        write_reports(directory, report)
    sites = report["sites"]
    charged_sites = {name: _describe_causes(sites[name]) for name in list_closing_sites(report)}
    if state.read_entry(PROGRESS) or not report["gate"]["open"]:
        charged_sites.update(
            (name, f"deployment: {sites[name]['deployment'].get('reason', 'failed')}")
            for name in list_failed_deployments(sites)
        )
    gate = report["gate"]
    state.write_entry(GATE, "", {"is_open": gate["open"], "summary": gate["summary"], "charged_sites": charged_sites})


def _describe_causes(site: SiteResult) -> str:
    reasons = dict.fromkeys(cause["reason"] for cause in site["causes"] if cause["effect"] == site["verdict"])
    return f"{site['verdict']}: {', '.join(reasons)}"


def list_failed_deployments(sites: dict[str, SiteResult]) -> list[str]:
    return [
        name for name, site in sites.items() if "deployment" in site and site["deployment"]["status"] in FAILED_STATUSES
    ]


def _read_site_result(state: RunState, name: str, survey_error: str | None) -> SiteResult:
    entry = state.read_entry(SITES, name)
    if entry is None and survey_error:
        return build_unread_result("bad_variable", f"Ansible could not start the survey: {survey_error}.")
    if entry is None:
        return build_unread_result("not_surveyed", "This run has not surveyed the site.")
    result = entry["result"]
    if deployment := state.read_entry(DEPLOYMENTS, name):
        result["deployment"] = deployment
    elif entry["is_rollout"] and result["verdict"] == Verdict.READY:
        result["deployment"] = {"status": DeploymentStatus.NOT_STARTED, "summary": "Helm was not started at this site."}
    return result
