"""One site's turn in a rollout: checks it again, deploys exactly what was checked, and records the result."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from ...module_utils._collectors.helm.inspection import inspect_release
from ...module_utils._common.errors import InputError, ReadError
from ...module_utils._model.release import ReleaseInspection
from ...module_utils._model.snapshot import get_age_seconds
from .._config.settings import ChartOptions
from .._config.site_config import SiteConfig
from .._reports.view import get_job_size
from .._rollout.chart_pinning import pin_chart
from .._rollout.deferral import get_settled_deployment
from .._rollout.deployment import PreparedDeployment, prepare_deployment, run_deployment
from .._rollout.plan import ReleasePlan, compute_input_digest
from .._rollout.site_client import SiteClient
from .._rollout.verification import verify_deployment
from .._storage.records import Deployment, DeploymentReason, DeploymentStatus, SiteResult, Verdict
from .._storage.run_state import RunState
from .tables import DEPLOYMENTS, GATE, INTERRUPTION, SITES, TARGET_OWNERS, VERIFICATIONS, SiteEntry


class DeploymentRefusedError(InputError):
    """The site may not be deployed to. This is no failed deployment."""


def require_ready_site(state: RunState, name: str) -> SiteEntry:
    entry, gate = state.read_entry(SITES, name), state.read_entry(GATE)
    if entry is None:
        raise DeploymentRefusedError(
            f"Deployment to {name} refused: this run has no verdict for the site. Run the preflight role first."
        )
    _require_ready_result(name, entry["result"])
    if gate and not gate["is_open"]:
        raise DeploymentRefusedError(f"Deployment to {name} refused. {gate['summary']}")
    return entry


def _require_ready_result(name: str, result: SiteResult) -> None:
    if result["saved"]:
        raise DeploymentRefusedError(
            f"Deployment to {name} refused: the site was evaluated from preflight_snapshot_file."
        )
    if result["verdict"] != Verdict.READY:
        raise DeploymentRefusedError(
            f"Deployment to {name} refused: the site is {result['verdict']}. {result['summary']}"
        )


@dataclass(frozen=True)
class SiteTurn:
    config: SiteConfig
    chart: ChartOptions
    client: SiteClient
    state: RunState
    # Evaluates the site again with the chart, and stores the new entry.
    survey_again: Callable[[], SiteEntry]

    def deploy_release(self, entry: SiteEntry, *, is_check_mode: bool) -> tuple[Deployment, ReleasePlan]:
        """A soak or tests stay pending until `verify_release`. Raise DeploymentRefusedError if the site is skipped."""
        started_at, name = time.monotonic(), self.config.name
        entry, plan, inspection = self._confirm_plan(entry)
        owner = self.state.set_if_absent(TARGET_OWNERS, entry["target_key"] or name, name)
        if owner != name:
            raise InputError(f"Deployment to {name} refused: {owner} names the same release of the same cluster.")
        plan = {**plan, "busy_pods": inspection["busy_pods"]}
        deployment = get_settled_deployment(plan, is_defer_requested=self.config.options.defer)
        if deployment is None:
            pinned = pin_chart(self.chart, self.config.options, self.client, self.state)
            prepared = prepare_deployment(plan, self.chart, pinned, inspection, get_job_size(entry["result"]))
            if is_check_mode:
                deployment = {
                    "status": f"would_{prepared.verb}",
                    "summary": f"Would {prepared.verb} {prepared.change}.",
                }
            else:
                return self._run_helm(prepared, started_at), plan
        self.state.write_entry(DEPLOYMENTS, name, deployment)
        return deployment, plan

    def _confirm_plan(self, entry: SiteEntry) -> tuple[SiteEntry, ReleasePlan, ReleaseInspection]:
        """Keep the survey's plan unless it is too old, or the release or the variables have changed since."""
        plan, name = entry["plan"], self.config.name
        # Whether the objects match, and whether the pods fit now, is never taken from an earlier survey.
        is_reusable = plan and plan["action"] != "none" and plan["has_capacity_now"]
        if is_reusable and get_age_seconds(entry["evaluated_at"]) < self.config.options.max_age:
            with suppress(ReadError):
                if confirmed := self._inspect_release(entry):
                    return confirmed
        entry = self.survey_again()
        if entry["result"]["verdict"] != Verdict.READY:
            summary = "The site was checked again before its turn, and is no longer ready."
            self.state.write_entry(DEPLOYMENTS, name, {"status": DeploymentStatus.SKIPPED, "summary": summary})
        _require_ready_result(name, entry["result"])
        if confirmed := self._inspect_release(entry):
            return confirmed
        raise InputError(f"Deployment to {name} refused: its release changed while it was being checked.")

    def _inspect_release(self, entry: SiteEntry) -> tuple[SiteEntry, ReleasePlan, ReleaseInspection] | None:
        plan, options = entry["plan"], self.config.options
        if plan is None:
            return None
        inspection = self.client.call_operation(inspect_release, options, plan["target"], plan["busy_selector"])
        is_same_input = compute_input_digest(options, self.chart, inspection) == plan["input_digest"]
        return (entry, plan, inspection) if is_same_input else None

    def _run_helm(self, prepared: PreparedDeployment, started_at: float) -> Deployment:
        name = self.config.name
        self._record_unfinished(
            f"The run ended while Helm was running the {prepared.verb}, which finishes or rolls back by itself."
        )
        # The signal handler sets this entry before it reads the one above, so its report misses no deployment.
        if self.state.read_entry(INTERRUPTION):
            raise DeploymentRefusedError(f"Deployment to {name} refused: the run was interrupted.")
        pending = run_deployment(prepared, self.config.options, self.client)
        deployment = pending["deployment"]
        deployment["seconds"] = round(time.monotonic() - started_at, 1)
        if deployment["status"] != DeploymentStatus.FAILED and (self.config.options.soak or self.chart.test):
            self.state.write_entry(VERIFICATIONS, name, pending)
            self._record_unfinished(f"{deployment['summary']} The run ended before its soak or tests did.")
        else:
            self.state.write_entry(DEPLOYMENTS, name, deployment)
        return deployment

    def _record_unfinished(self, summary: str) -> None:
        """Each step replaces this entry as it ends, so a report shows it only if the run ends first."""
        deployment = Deployment(
            status=DeploymentStatus.INTERRUPTED, reason=DeploymentReason.RUN_INTERRUPTED, summary=summary
        )
        self.state.write_entry(DEPLOYMENTS, self.config.name, deployment)

    def verify_release(self, soak_started_at: float) -> Deployment | None:
        """Return None if the site has no pending soak or tests."""
        started_at, name = time.monotonic(), self.config.name
        pending = self.state.read_entry(VERIFICATIONS, name)
        if pending is None:
            return None
        deployment = verify_deployment(pending, self.config.options, self.chart, self.client, soak_started_at)
        deployment["seconds"] = round(pending["deployment"]["seconds"] + time.monotonic() - started_at, 1)
        self.state.write_entry(DEPLOYMENTS, name, deployment)
        self.state.delete_entry(VERIFICATIONS, name)
        return deployment
