"""The entries that a run keeps in its state."""

from typing import TypedDict

from ...module_utils._common.schema import Json
from .._rollout.deployment import PendingVerification
from .._storage.records import Deployment, Wave
from .._storage.run_state import Table
from .evaluation import SiteEvaluation


class SiteEntry(SiteEvaluation):
    is_rollout: bool
    # The site's values of the fleet's variables, not yet parsed, and the error if they could not be templated.
    fleet_values: Json
    fleet_error: str | None
    has_chart: bool
    # False if the concurrent reader evaluated the site.
    used_fork: bool


class FleetScope(TypedDict):
    """The inputs of the gate that only Ansible knows."""

    sites: list[str]
    # Each inventory group's hosts.
    groups: dict[str, list[str]]
    # The validated FleetSettings.
    settings: Json
    # Errors that keep the gate closed, however many sites are ready.
    errors: list[str]
    # By site, Ansible's message for a survey task that failed before the plugin ran.
    survey_errors: dict[str, str]


class RolloutProgress(TypedDict):
    planned_waves: list[list[str]]
    finished_waves: list[Wave]
    # The Unix time at which the next wave started.
    wave_started_at: float
    # Set once failed deployments stop the later waves.
    stop_reason: str | None


class GateState(TypedDict):
    is_open: bool
    summary: str
    # The sites whose Ansible task fails, each with its message: those that closed the gate or failed to deploy.
    charged_sites: dict[str, str]


SITES = Table[SiteEntry]("site")
DEPLOYMENTS = Table[Deployment]("deployment")
VERIFICATIONS = Table[PendingVerification]("verification")
# By target key, the site that deploys to that release.
TARGET_OWNERS = Table[str]("target-owner")
SCOPE = Table[FleetScope]("scope")
PROGRESS = Table[RolloutProgress]("progress")
GATE = Table[GateState]("gate")
# The name of the signal that ended the run.
INTERRUPTION = Table[str]("interruption")
