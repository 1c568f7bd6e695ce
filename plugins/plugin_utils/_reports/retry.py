"""The sites that a later run must take again, as a file for `--limit @retry.txt`."""

from .._storage.records import DEPLOYED_STATUSES, DeploymentStatus, Report, SiteResult, Verdict

_DONE_STATUSES = {*DEPLOYED_STATUSES, DeploymentStatus.UNCHANGED} - {"would_install", "would_upgrade"}


def render_retry_list(report: Report) -> str:
    return "".join(f"{name}\n" for name, site in report["sites"].items() if _needs_retry(site))


def _needs_retry(site: SiteResult) -> bool:
    return site["verdict"] != Verdict.READY or (
        "deployment" in site and site["deployment"]["status"] not in _DONE_STATUSES
    )
