"""Starts a detached Helm job at a site, and polls for its result."""

import secrets
import time
from dataclasses import replace

from ...module_utils._common.errors import ReadError
from ...module_utils._deployment.jobs import Job, JobResult, start_job, wait_for_job
from ...module_utils._model.options import Options
from .site_client import SiteClient

# One call waits this long, so a silent site is noticed while Helm still runs.
_POLL_SECONDS = 10
_RETRY_SECONDS = 2


def run_job(client: SiteClient, options: Options, job: Job) -> JobResult:
    """Raise ReadError if the site stays unreachable past the job's timeout. The job itself bounds each Helm command."""
    job_id, deadline = secrets.token_hex(16), time.monotonic() + job["timeout"]
    wait_seconds = min(_POLL_SECONDS, job["timeout"])
    options = replace(options, timeout=wait_seconds, manifests=None, pod=None)
    is_first_call = True
    while True:
        try:
            if is_first_call:
                is_first_call = False
                result = client.call_operation(start_job, options, job_id, job, wait_seconds)
            else:
                result = client.call_operation(wait_for_job, options, job_id, wait_seconds)
            if result is not None:
                return result
        except ReadError as error:
            if error.kind == "job_lost" or time.monotonic() >= deadline:
                raise
            time.sleep(_RETRY_SECONDS)


def describe_failure(result: JobResult) -> str:
    """The pods' own faults lead, because Helm's error for a failed wait says only that it timed out."""
    faults = f"{'; '.join(result['faults'])}." if result.get("faults") else ""
    return " ".join(filter(None, [faults, result.get("error"), result.get("recovery")]))
