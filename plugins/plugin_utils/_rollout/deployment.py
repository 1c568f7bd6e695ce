"""Deploys a planned release to one site."""

from dataclasses import dataclass
from typing import TypedDict

from ...module_utils._common.errors import ReadError
from ...module_utils._common.schema import Json
from ...module_utils._common.text import format_name_list
from ...module_utils._deployment.jobs import Job
from ...module_utils._deployment.pod_health import PodHealth
from ...module_utils._model.options import Options
from ...module_utils._model.release import HelmProgram, ReleaseInspection
from .._config.settings import ChartOptions
from .._storage.records import Deployment, DeploymentReason, DeploymentStatus
from .chart_content import ChartContent
from .credentials import list_credentials
from .job_runner import describe_failure, run_job
from .plan import ReleasePlan
from .site_client import SiteClient
from .values import build_release_values, list_changed_keys


class PendingVerification(TypedDict):
    """A deployment that Helm has finished, and whose soak and tests have yet to run. It holds no secret."""

    deployment: Deployment
    # Without its archive, values and secrets.
    job: Job
    pods: dict[str, PodHealth]


@dataclass(frozen=True)
class PreparedDeployment:
    job: Job
    # Completes a sentence that starts with "Installed" or "Upgraded".
    change: str

    @property
    def verb(self) -> str:
        return "upgrade" if self.job["latest_revision"] else "install"


def prepare_deployment(
    plan: ReleasePlan,
    chart: ChartOptions,
    pinned: tuple[HelmProgram, ChartContent],
    inspection: ReleaseInspection,
    job_size: str,
) -> PreparedDeployment:
    (helm, content), stored, target = pinned, inspection["stored"], plan["target"]
    stored_values: Json = stored["values"] if stored else {}
    values = build_release_values(stored_values, plan["profile_values"], chart.values, content.default_values)
    creates_namespace = inspection["is_namespace_missing"] and not stored
    has_only_failed = stored and (stored["revision"], stored["latest_status"]) == (stored["latest_revision"], "failed")
    job = Job(
        action="deploy",
        helm=helm,
        target=target,
        contents=plan["contents"],
        previous_revision=stored["revision"] if stored and not has_only_failed else 0,
        latest_revision=stored["latest_revision"] if stored else 0,
        wait=chart.wait,
        timeout=chart.timeout,
        secrets=list_credentials(values, stored_values, secret_paths=plan["secret_paths"]),
        archive=content.archive,
        values=values,
        flags=[f"--description={content.description}", *["--create-namespace"] * creates_namespace],
    )
    change = f"{target['namespace']}/{target['name']} at version {content.version}"
    change += f", for jobs of {job_size}" if job_size else ""
    if changed_keys := list_changed_keys(stored_values, values):
        change += f"; values changed: {format_name_list(changed_keys, 10)}"
    return PreparedDeployment(job, change)


def run_deployment(prepared: PreparedDeployment, options: Options, client: SiteClient) -> PendingVerification:
    job, target = prepared.job, prepared.job["target"]
    subject = f"The {prepared.verb} of {target['namespace']}/{target['name']}"
    pending = PendingVerification(
        deployment={
            "status": DeploymentStatus.UPGRADED if job["latest_revision"] else DeploymentStatus.INSTALLED,
            "summary": f"{'Upgraded' if job['latest_revision'] else 'Installed'} {prepared.change}.",
        },
        job={**job, "archive": "", "values": {}, "secrets": []},
        pods={},
    )
    try:
        result = run_job(client, options, job)
    except ReadError as error:
        summary = f"{subject} has no result: {str(error).rstrip('.')}. A Helm command that started ends by itself."
        return {**pending, "deployment": build_failure(DeploymentReason.CONNECTION_LOST, summary)}
    if "error" in result:
        summary = f"{subject} failed: {describe_failure(result)}"
        return {**pending, "deployment": build_failure(DeploymentReason.HELM_FAILED, summary)}
    return {**pending, "pods": result.get("pods", {})}


def build_failure(reason: DeploymentReason, summary: str) -> Deployment:
    return {"status": DeploymentStatus.FAILED, "reason": reason, "summary": summary}
