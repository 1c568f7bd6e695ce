"""Runs a deployed release's tests and soak, and rolls it back if either fails."""

import time
from dataclasses import replace

from ...module_utils._common.errors import ReadError
from ...module_utils._common.redaction import redact_text
from ...module_utils._deployment.jobs import Job
from ...module_utils._deployment.pod_health import PodHealth
from ...module_utils._deployment.soak import watch_pods
from ...module_utils._model.options import Options
from .._config.settings import ChartOptions
from .._storage.records import Deployment, DeploymentReason
from .credentials import list_credentials
from .deployment import PendingVerification, build_failure
from .job_runner import describe_failure, run_job
from .site_client import SiteClient

_WATCH_SECONDS = 30
_RETRY_SECONDS = 2
_MAX_FAULTS = 3


def verify_deployment(
    pending: PendingVerification, options: Options, chart: ChartOptions, client: SiteClient, soak_started_at: float
) -> Deployment:
    """`soak_started_at` is the Unix time at which the site's wave finished deploying."""
    job: Job = {**pending["job"], "secrets": list_credentials(chart.values)}
    release = f"{job['target']['namespace']}/{job['target']['name']}"
    try:
        if chart.test and "error" in (result := run_job(client, options, {**job, "action": "test"})):
            summary = f"The tests of {release} failed: {describe_failure(result)}"
            return build_failure(DeploymentReason.TEST_FAILED, summary)
        if options.soak and (faults := _soak_release(pending, options, client, soak_started_at + options.soak)):
            result = run_job(client, options, {**job, "action": "rollback"})
            result["faults"] = [redact_text(fault, job["secrets"]) for fault in faults[:_MAX_FAULTS]]
            return build_failure(
                DeploymentReason.SOAK_FAILED, f"The soak of {release} failed: {describe_failure(result)}"
            )
    except ReadError as error:
        summary = f"Release {release} was deployed, but its soak or tests have no result: {str(error).rstrip('.')}."
        return build_failure(DeploymentReason.CONNECTION_LOST, summary)
    return pending["deployment"]


def _soak_release(pending: PendingVerification, options: Options, client: SiteClient, ends_at: float) -> list[str]:
    """A read may fail during the soak, because the next one shows what it missed. The last read must succeed."""
    pods: dict[str, PodHealth] = pending["pods"]
    while True:
        remaining_seconds = max(ends_at - time.time(), 0)
        seconds = min(remaining_seconds, _WATCH_SECONDS)
        call_options = replace(options, timeout=options.timeout + seconds, manifests=None, pod=None)
        try:
            result = client.call_operation(
                watch_pods, call_options, pending["job"]["contents"]["selectors"], pods, seconds
            )
        except ReadError:
            if not remaining_seconds:
                raise
            time.sleep(min(_RETRY_SECONDS, remaining_seconds))
            continue
        pods = result["pods"]
        if result["faults"]:
            return result["faults"]
        if remaining_seconds <= _WATCH_SECONDS:
            unready = (pod for pod in pods.values() if not pod["ready_since"])
            return [f"pod {pod['name']} is not Ready{pod['fault'] and ': '}{pod['fault']}" for pod in unready]
