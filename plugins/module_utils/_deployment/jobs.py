"""The Helm commands that change a site. Each runs detached, so it finishes or rolls back if the connection drops."""

from __future__ import annotations

import math
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime, timezone
from typing import Callable, Literal, TypedDict, TypeVar, cast

from .._collectors.context import ReadContext
from .._collectors.helm.program import ReleaseCommand
from .._collectors.helm.stored_release import read_stored_release
from .._collectors.kubernetes.api import ApiClient
from .._collectors.kubernetes.connection import connect_api
from .._common.errors import ReadError
from .._common.redaction import redact_text
from .._common.schema import Json
from .._model.options import Options
from .._model.release import HelmProgram, ObjectReference, ReleaseTarget
from .detached import collect_result, start_detached
from .pod_health import PodHealth, PodSelector, diagnose_failure, read_pod_health

T = TypeVar("T")
# Helm's requests have no timeout, so it is killed if it outlasts its own waits by this many seconds. It applies the
# objects one at a time before it waits, which takes longer on a slow link.
_GRACE_SECONDS = 8
_GRACE_SECONDS_PER_OBJECT = 2
_QUERY_SECONDS = 10
_MAX_FAULTS = 3


class ReleaseContents(TypedDict):
    """What the rendered chart holds, without any secret."""

    selectors: list[PodSelector]
    objects: list[ObjectReference]
    # The largest number of hooks that one Helm command runs. Helm gives each of them the whole timeout.
    hook_count: int


class Job(TypedDict):
    action: Literal["deploy", "test", "rollback"]
    helm: HelmProgram
    target: ReleaseTarget
    contents: ReleaseContents
    # The revision to return to, and the newest revision, before the deployment. Each is 0 if there is none.
    previous_revision: int
    latest_revision: int
    wait: bool
    timeout: float
    secrets: list[str]
    # These are empty unless `action` is "deploy".
    archive: str
    values: Json
    flags: list[str]


class JobResult(TypedDict, total=False):
    error: str
    faults: list[str]
    # A sentence on the state in which a failure left the release.
    recovery: str
    # After a deployment with a soak: the baseline.
    pods: dict[str, PodHealth]


def start_job(options: Options, job_id: str, job: Job, wait_seconds: float) -> JobResult | None:
    """Return None if the job still runs after `wait_seconds`."""
    try:
        start_detached(job_id, _JobRunner(options, job).run)
    except OSError as error:
        return {"error": f"Helm was not started: {error.strerror}."}
    return wait_for_job(options, job_id, wait_seconds)


def wait_for_job(options: Options, job_id: str, wait_seconds: float) -> JobResult | None:
    return cast("JobResult | None", collect_result(job_id, wait_seconds))


class _JobRunner:
    def __init__(self, options: Options, job: Job) -> None:
        self._options, self._job = options, job
        is_helm_3 = job["helm"]["major_version"] == 3
        # Helm 4's server-side apply conflicts with manual edits, and its default wait lists and watches every kind.
        self._wait_flag = "--wait" if is_helm_3 else "--wait=legacy"
        self._apply_flags = [*([] if is_helm_3 else ["--server-side=false"]), *([self._wait_flag] * job["wait"])]

    def run(self) -> JobResult:
        job, started_at = self._job, datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")
        if job["action"] == "rollback":
            return {"recovery": self._roll_back()}
        try:
            if job["action"] == "test":
                self._run_helm("test")
            elif job["latest_revision"]:
                self._run_helm("upgrade", "--reset-values", *job["flags"], *self._apply_flags)
            else:
                self._run_helm("install", "--replace", *job["flags"], *self._apply_flags)
        except ReadError as error:
            # A rollback removes the pods that show the cause.
            with ThreadPoolExecutor(1) as executor:
                diagnosis = executor.submit(self._diagnose, started_at)
                obstacle = self._find_rollback_obstacle(str(error)) if job["action"] == "deploy" else None
            return {"error": str(error), "faults": diagnosis.result(), "recovery": obstacle or self._roll_back()}
        with suppress(ReadError):
            if self._options.soak and job["action"] == "deploy":
                return {"pods": self._query(lambda api: read_pod_health(api, job["contents"]["selectors"]))}
        return {}

    def _run_helm(self, name: str, *flags: str) -> None:
        job = self._job
        seconds = job["timeout"] * (job["contents"]["hook_count"] + 1)
        seconds += _GRACE_SECONDS + _GRACE_SECONDS_PER_OBJECT * len(job["contents"]["objects"])
        try:
            with ReadContext(seconds) as context:
                command = ReleaseCommand(self._options, context, job["helm"], job["target"], job["secrets"])
                has_chart = name in ("install", "upgrade")
                chart = command.write_chart_arguments(job["archive"], job["values"]) if has_chart else []
                command.run("helm_failed", name, *chart, *flags, f"--timeout={math.ceil(job['timeout'])}s")
        except OSError as error:
            raise ReadError("helm_failed", f"Helm's input files can't be written: {error.strerror}.") from None
        except ReadError as error:
            if error.kind != "timeout":
                raise
            raise ReadError("helm_failed", f"helm {name} did not end within {seconds:g} s (client_timeout).") from None

    def _query(self, read: Callable[[ApiClient], T]) -> T:
        with ReadContext(_QUERY_SECONDS) as context:
            return context.get_result(context.submit(read, connect_api(self._options, context)))

    def _diagnose(self, since: str) -> list[str]:
        contents = self._job["contents"]
        try:
            faults = self._query(lambda api: diagnose_failure(api, contents["selectors"], contents["objects"], since))
        except Exception:  # No fault of the diagnosis may prevent the rollback.
            return []
        return [redact_text(fault, self._job["secrets"]) for fault in faults[:_MAX_FAULTS]]

    def _find_rollback_obstacle(self, error_message: str) -> str | None:
        """Return why the failed deployment must not be rolled back, or None if it must be."""
        job = self._job
        if "another operation" in error_message or "re-use a name" in error_message or "reuse a name" in error_message:
            return "Another Helm command holds the release, which was not changed."
        try:
            stored = self._query(lambda api: read_stored_release(api, job["target"]))
        except ReadError as error:
            return f"It was not rolled back, because the release can't be read: {error}."
        if not stored or stored["latest_revision"] == job["latest_revision"] or stored["latest_status"] == "deployed":
            return "No failed revision was stored, so nothing was rolled back."
        # A pending revision, which a killed Helm leaves, would block every later upgrade.
        is_pending = stored["latest_status"].startswith("pending")
        return None if job["wait"] or is_pending else "It was not rolled back, because client_wait is false."

    def _roll_back(self) -> str:
        job = self._job
        try:
            if not job["latest_revision"]:
                self._run_helm("uninstall", self._wait_flag)
                return "The release was uninstalled."
            if not job["previous_revision"]:
                return "It was not rolled back, because no earlier revision succeeded."
            self._run_helm("rollback", str(job["previous_revision"]), *self._apply_flags)
        except ReadError as error:
            return f"The rollback did not complete: {error}"
        return f"The release was rolled back to revision {job['previous_revision']}."
