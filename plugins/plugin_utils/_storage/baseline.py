"""The last known verdict and causes of each site, accumulated over the reports of one directory.

A run folds the previous report into `baseline.json` before it removes that report. The file therefore survives an
interrupted run, and keeps the sites that a run under `--limit` does not cover.
"""

import json
from contextlib import suppress
from pathlib import Path
from typing import TypedDict

from ...module_utils._common.errors import InputError
from .atomic_write import write_atomically
from .records import (
    FAILED_STATUSES,
    REPORT_FORMAT,
    CauseSummary,
    DeploymentReason,
    DeploymentStatus,
    Report,
    SiteResult,
)
from .reports import load_report

BASELINE_FILE_NAME = "baseline.json"
DEPLOYMENT_CHECK = "deployment"


class BaselineSite(TypedDict):
    verdict: str
    causes: list[CauseSummary]


class Baseline(TypedDict):
    format: int
    generated_at: str
    sites: dict[str, BaselineSite]


def summarize_causes(site: SiteResult) -> list[CauseSummary]:
    """Return the site's causes, with a deployment that failed or was deferred as one more."""
    causes = [
        CauseSummary(
            check=cause["check"], reason=cause["reason"], subject=cause.get("subject", ""), summary=cause["summary"]
        )
        for cause in site.get("causes", ())
    ]
    deployment = site.get("deployment")
    if deployment and deployment["status"] in (*FAILED_STATUSES, DeploymentStatus.DEFERRED):
        reason = deployment.get("reason", DeploymentReason.HELM_FAILED.value)
        causes.append(CauseSummary(check=DEPLOYMENT_CHECK, reason=reason, subject="", summary=deployment["summary"]))
    return causes


def build_baseline(report: Report, earlier: Baseline | None = None) -> Baseline:
    sites = dict(earlier["sites"]) if earlier else {}
    for name, site in report["sites"].items():
        sites[name] = {"verdict": site["verdict"], "causes": summarize_causes(site)}
    return {"format": REPORT_FORMAT, "generated_at": report["generated_at"], "sites": sites}


def read_baseline(directory: Path) -> Baseline | None:
    """Return None if the directory has no usable baseline, which is no reason to stop a run."""
    with suppress(OSError, LookupError, TypeError, ValueError):
        baseline: Baseline = json.loads((directory / BASELINE_FILE_NAME).read_bytes())
        if baseline["format"] == REPORT_FORMAT and all(
            {"verdict", "causes"} <= set(site) for site in baseline["sites"].values()
        ):
            return baseline
    return None


def update_baseline(directory: Path) -> None:
    try:
        report = load_report(directory)
    except InputError:
        return
    write_atomically({directory / BASELINE_FILE_NAME: json.dumps(build_baseline(report, read_baseline(directory)))})
