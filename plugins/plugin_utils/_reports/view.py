"""What every format of the report shows: the grid of sites and checks, the causes, the changes and the waves."""

from collections import Counter
from dataclasses import dataclass, field

from ...module_utils._checks.table import CHECKS
from ...module_utils._common.text import format_count, format_duration, format_name_list
from ...module_utils._model.finding import SEVERITY, OutcomeRecord, Status
from ...module_utils._model.snapshot import get_age_seconds
from .._storage.baseline import DEPLOYMENT_CHECK
from .._storage.records import FAILED_STATUSES, Cause, DeploymentReason, Report, SiteResult, Verdict, Wave

NOT_APPLICABLE = "-"
# A site's states, worst first.
STATES = ("failed", "interrupted", "blocked", "unverified", "ready")
_RERUN = "run the rollout again with `--limit @retry.txt`."
_DEPLOYMENT_REMEDIES: dict[str, str] = {
    DeploymentReason.HELM_FAILED: f"Correct that cause (see `helm history` at the site), then {_RERUN}",
    DeploymentReason.SOAK_FAILED: f"Correct the chart or its values, then {_RERUN}",
    DeploymentReason.TEST_FAILED: f"See `kubectl logs` of the test's pod, correct the cause, then {_RERUN}",
    DeploymentReason.CONNECTION_LOST: f"See `helm history` at the site once it is reachable, then {_RERUN}",
    DeploymentReason.TASK_FAILED: f"Correct the error in Ansible's output, then {_RERUN}",
    DeploymentReason.RUN_INTERRUPTED: f"Wait until `helm history` at the site shows no pending revision, then {_RERUN}",
    DeploymentReason.SITE_BUSY: f"Once the work has ended, {_RERUN}",
    DeploymentReason.NO_CAPACITY_NOW: f"Once the work has ended, {_RERUN}",
    DeploymentReason.DEFER_REQUESTED: f"In the site's maintenance window, {_RERUN}",
}


@dataclass(frozen=True)
class CauseGroup:
    """One cause, with all the sites that have it."""

    check: str
    reason: str
    # Its effect on a site (failed, blocked, unverified, deferred, waived), or its own status if it has none.
    label: str
    waiver: str
    # The sites by summary, because each may have its own figures.
    summaries: dict[str, list[str]] = field(default_factory=dict)
    # The first site to which each remedy applies.
    remedies: dict[str, str] = field(default_factory=dict)

    @property
    def remedy(self) -> str:
        remedy, site = next(iter(self.remedies.items()))
        return remedy if len(self.remedies) == 1 else f"(as at {site}) {remedy}"

    @property
    def site_count(self) -> int:
        return len({*names for names in self.summaries.values()})

    @property
    def headline(self) -> str:
        return format_count(self.site_count, "site")


@dataclass(frozen=True)
class ChangeGroup:
    # regressed, recovered, changed, added, new cause or resolved.
    label: str
    description: str
    sites: list[str]


def list_check_names(report: Report) -> list[str]:
    """Return the checks that apply to at least one site. The table's order holds, and unknown checks come last."""
    sites = report["sites"].values()
    names = dict.fromkeys([*CHECKS, *(name for site in sites for name in site["checks"])])
    return [name for name in names if any(_list_outcomes(site, name) for site in sites)]


def get_column_heading(check_name: str) -> str:
    return CHECKS[check_name].column if check_name in CHECKS else check_name


def get_state(site: SiteResult) -> str:
    """Return the verdict, unless the site's deployment failed or was interrupted."""
    status = site["deployment"]["status"] if "deployment" in site else None
    return status if status in FAILED_STATUSES else site["verdict"]


def count_states(report: Report) -> dict[str, int]:
    counts = Counter(map(get_state, report["sites"].values()))
    return {state: counts[state] for state in reversed(STATES) if counts[state]}


def sort_sites(report: Report) -> list[tuple[str, SiteResult]]:
    return sorted(report["sites"].items(), key=lambda item: STATES.index(get_state(item[1])))


def is_waived(outcome: OutcomeRecord) -> bool:
    return "waiver" in outcome and not outcome["waiver"]["expired"]


def _list_outcomes(site: SiteResult, check_name: str) -> list[OutcomeRecord]:
    """Empty if the check does not apply to the site."""
    finding, check = site["checks"].get(check_name), CHECKS.get(check_name)
    ignored_reasons = check.not_applicable_reasons if check else ()
    return [item for item in (finding, *finding["also"]) if item["reason"] not in ignored_reasons] if finding else []


def get_cell(site: SiteResult, check_name: str) -> str:
    """Return the status that counts: a waived outcome gives way to the next one."""
    if not (outcomes := _list_outcomes(site, check_name)):
        # For a site that was not read, it is not known whether the check applies.
        return Status.UNKNOWN if site["source"] == "none" else NOT_APPLICABLE
    return next((item["status"] for item in outcomes if not is_waived(item)), "waived")


def get_job_size(site: SiteResult) -> str:
    sizes = (CHECKS[name].get_job_size(finding) for name, finding in site["checks"].items() if name in CHECKS)
    return next(filter(None, sizes), "")


def get_note(site: SiteResult) -> str:
    if site.get("saved") and site["source"] != "none":
        return f"saved {format_duration(get_age_seconds(site['taken_at']))} ago"
    status = site["deployment"]["status"] if "deployment" in site else ""
    return "" if status in FAILED_STATUSES else status.replace("_", " ")


def describe_waiver(outcome: OutcomeRecord) -> str:
    waiver = outcome.get("waiver")
    if not waiver:
        return ""
    return f"{'The waiver ended on' if waiver['expired'] else 'Waived until'} {waiver['until']}: {waiver['why']}"


def describe_coverage(report: Report) -> str:
    """Empty if the run covers the whole inventory."""
    total, inventory_total = report["gate"]["total"], report["gate"]["inventory_total"]
    return f"This run covers {total} of the inventory's {inventory_total} sites." if total < inventory_total else ""


def describe_deployments(report: Report) -> str:
    """Empty outside a rollout."""
    statuses = Counter(site["deployment"]["status"] for site in report["sites"].values() if "deployment" in site)
    counts = ", ".join(f"{count} {status.replace('_', ' ')}" for status, count in statuses.most_common())
    return f"Deployments: {counts}." if counts else ""


def describe_groups(report: Report) -> list[str]:
    return [
        f"{name} {count['ready']}/{count['total']}"
        + (f" (needs {count['min_ready']:g}%)" if count["min_ready"] else "")
        for name, count in report["gate"]["groups"].items()
    ]


def describe_wave(report: Report, wave: Wave) -> str:
    sites_by_status: dict[str, list[str]] = {}
    for name in wave["sites"]:
        sites_by_status.setdefault(report["sites"][name]["deployment"]["status"].replace("_", " "), []).append(name)
    outcomes = "; ".join(f"{format_name_list(names, 10)} {status}" for status, names in sites_by_status.items())
    return f"Wave {wave['number']}, {wave['seconds']:g} s: {outcomes}."


def list_causes(site: SiteResult) -> list[Cause]:
    """Return the site's causes, and its deployment if that failed, was interrupted or is deferred."""
    deployment = site.get("deployment")
    if not deployment or deployment["status"] not in (*FAILED_STATUSES, "deferred"):
        return site["causes"]
    reason = deployment.get("reason", DeploymentReason.HELM_FAILED)
    cause = Cause(
        check=DEPLOYMENT_CHECK,
        status=Status.FAIL if deployment["status"] in FAILED_STATUSES else Status.WARN,
        reason=str(reason),
        summary=deployment["summary"],
        remedy=_DEPLOYMENT_REMEDIES.get(reason, ""),
        subject="",
        effect=deployment["status"],
    )
    return [*site["causes"], cause]


def group_causes(report: Report) -> list[CauseGroup]:
    """Return the groups worst first, then largest first."""
    groups: dict[tuple[str, ...], tuple[tuple[int, int], CauseGroup]] = {}
    for name, site in report["sites"].items():
        for cause in list_causes(site):
            label, waiver = (
                cause["effect"] or ("waived" if is_waived(cause) else cause["status"]),
                describe_waiver(cause),
            )
            rank = STATES.index(label) if label in STATES else len(STATES), -SEVERITY[cause["status"]]
            key = cause["check"], cause["reason"], cause["subject"], label, waiver
            _, group = groups.setdefault(key, (rank, CauseGroup(cause["check"], cause["reason"], label, waiver)))
            group.remedies.setdefault(cause["remedy"], name)
            group.summaries.setdefault(cause["summary"], []).append(name)
    return [group for _, group in sorted(groups.values(), key=lambda item: (item[0], -item[1].site_count))]


def describe_baseline(report: Report) -> str:
    """The heading of the changes. Empty if there is no baseline."""
    if not report["baseline_at"]:
        return ""
    return f"{'Changes' if report['changes'] else 'No changes'} since {report['baseline_at']}"


def group_changes(report: Report) -> list[ChangeGroup]:
    labels = ("regressed", "recovered", "changed", "added", "new cause", "resolved")
    groups: dict[tuple[str, str], list[str]] = {}
    for name, change in report["changes"].items():
        before, after = change["verdict_before"], change["verdict"]
        keys = [("new cause", f"{cause['check']}, {cause['reason']}") for cause in change["new_causes"] if before]
        keys += [("resolved", f"{cause['check']}, {cause['reason']}") for cause in change["resolved_causes"]]
        if before is None:
            keys.append(("added", after))
        elif before != after:
            label = "regressed" if before == Verdict.READY else "recovered" if after == Verdict.READY else "changed"
            keys.append((label, f"{before} to {after}"))
        for key in dict.fromkeys(keys):
            groups.setdefault(key, []).append(name)
    ordered = sorted(groups.items(), key=lambda item: (labels.index(item[0][0]), -len(item[1])))
    return [ChangeGroup(label, description, sites) for (label, description), sites in ordered]
