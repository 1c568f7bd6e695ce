"""Deploys the client to one site that this run has found ready, and then verifies it."""

import time
from functools import partial

from ...module_utils._common.errors import InputError, ReadError
from ...module_utils._common.schema import Json
from ...module_utils._common.text import escape_unprintable
from .._fleet.site_turn import DeploymentRefusedError, SiteTurn, require_ready_site
from .._fleet.tables import DEPLOYMENTS, VERIFICATIONS
from .._rollout.deployment import build_failure
from .._storage.records import DEPLOYED_STATUSES, Deployment, DeploymentReason, DeploymentStatus
from .._storage.run_state import Table
from .survey_action import SurveyingAction

_SOAK_STARTS = Table[float]("soak-start")


class DeployAction(SurveyingAction):
    def run_action(self) -> Json:
        _, arguments = self.validate_argument_spec({"step": {"choices": ["deploy", "verify"], "default": "deploy"}})
        try:
            return self._deploy_release() if arguments["step"] == "deploy" else self._verify_release()
        except DeploymentRefusedError:
            raise
        except (InputError, ReadError) as error:
            self.state.write_entry(DEPLOYMENTS, self.host.name, build_failure(DeploymentReason.TASK_FAILED, str(error)))
            raise

    def _create_turn(self) -> SiteTurn:
        config = self.build_site_config(self.host, is_rollout=True)
        survey_again = partial(self.survey_site, is_rollout=True)
        return SiteTurn(config, config.get_chart(), self.create_site_client(), self.state, survey_again)

    def _deploy_release(self) -> Json:
        entry = require_ready_site(self.state, self.host.name)
        deployment, plan = self._create_turn().deploy_release(entry, is_check_mode=self._task.check_mode)
        summary = deployment["summary"]
        if deployment["status"].startswith("would_"):
            self.display_text(escape_unprintable(f"{self.host.name}: {summary[0].lower()}{summary[1:]}"))
        is_changed = deployment["status"] in DEPLOYED_STATUSES
        return {**_to_result(deployment), "changed": is_changed, **({"diff": plan["diffs"]} if is_changed else {})}

    def _verify_release(self) -> Json:
        if not self.state.read_entry(VERIFICATIONS, self.host.name):
            return {"skipped": True, "msg": "The site has no pending soak or tests."}
        # The sites of a wave share one soak, also where there are more of them than forks.
        batch_id = f"{self._task._uuid} {self.task_vars['ansible_play_batch'][0]}"
        deployment = self._create_turn().verify_release(self.state.set_if_absent(_SOAK_STARTS, batch_id, time.time()))
        return _to_result(deployment) if deployment else {}


def _to_result(deployment: Deployment) -> Json:
    is_failed = deployment["status"] == DeploymentStatus.FAILED
    return {"status": str(deployment["status"]), "msg": escape_unprintable(deployment["summary"]), "failed": is_failed}
