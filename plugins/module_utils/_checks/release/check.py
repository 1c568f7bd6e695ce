"""Can Helm install or upgrade the release? This check applies only in a rollout."""

from __future__ import annotations

from collections.abc import Iterator

from ..._common.schema import Json
from ..._common.text import format_name_list
from ..._model.finding import Finding, Outcome, Status, build_finding
from ..._model.release import ReleaseRecord
from ..._model.site import Site
from ..._model.snapshot import MissingDataError
from ..base import Check
from .dry_run import evaluate_dry_run
from .reasons import FAILURE_REMEDIES, UNKNOWN_REMEDIES, ReleaseReason, build_release_outcome


def check_release(site: Site) -> Finding:
    record: ReleaseRecord = site.get_required_data("release")
    outcomes = list(find_stored_release_conflicts(record))
    if error := record.get("error"):
        is_own_reason = error["kind"] in FAILURE_REMEDIES or error["kind"] in UNKNOWN_REMEDIES
        outcomes.append(
            build_release_outcome(error["kind"], error["message"])
            if is_own_reason
            else MissingDataError(error["kind"], error["message"]).to_outcome()
        )
    if outcomes:
        return build_finding(outcomes)
    installed = None
    if "installed_chart_name" in record:
        installed = f"{record['installed_chart_name']}-{record['installed_chart_version']}"
    step = "is up to date" if record["is_unchanged"] else f"can be upgraded from {installed}"
    release = f"Release {record['namespace']}/{record['name']}"
    summary = f"{release} {step if installed else 'can be installed'} with version {record['chart_version']}."
    measured: Json = {"version": record["chart_version"], "installed": installed, "drift": record.get("drift", [])}
    if not record["is_unchanged"]:
        measured["dry_run_objects"] = record["dry_run"]["object_count"]
        outcomes += evaluate_dry_run(site, record["dry_run"])
    outcomes += [Outcome(Status.PASS, ReleaseReason.RENDERS, summary), *_find_self_upgrades(site)]
    return build_finding(outcomes, measured)


def find_stored_release_conflicts(record: ReleaseRecord) -> Iterator[Outcome]:
    if "installed_chart_name" not in record:
        return
    release, installed_name = f"Release {record['namespace']}/{record['name']}", record["installed_chart_name"]
    if installed_name != record["chart_name"] and not record["allows_chart_change"]:
        summary = f"{release} is of chart {installed_name}, and chart {record['chart_name']} would delete its objects."
        yield build_release_outcome(ReleaseReason.CHART_NAME_DIFFERS, summary)
    if record["installed_status"].startswith(("pending", "uninstalling")):
        yield build_release_outcome(ReleaseReason.RELEASE_PENDING, f"{release} is in {record['installed_status']}.")


def _find_self_upgrades(site: Site) -> Iterator[Outcome]:
    if names := [workload["name"] for workload in site.chart["workloads"] if workload.get("upgrades_release")]:
        summary = f"CronJob {format_name_list(names)} upgrades the release on a schedule, which bypasses the gate."
        yield Outcome(Status.WARN, ReleaseReason.UPGRADES_ITSELF, summary, site.profile.self_upgrade_remedy)


CHECK = Check(
    name="release",
    column="release",
    snapshot_keys=frozenset({"version"}),
    run=check_release,
    applies=lambda site: site.options.rollout,
    is_always_required=True,
    is_waivable=False,
)
