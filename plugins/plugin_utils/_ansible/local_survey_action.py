"""Surveys the local sites of one shard in a single task, and publishes their facts."""

from ansible.plugins.action import VariableLayer
from ansible.template import trust_as_template

from ...module_utils._common.schema import Json
from .._fleet.concurrent_reader import run_concurrently
from .._fleet.shards import FACTS, list_shards, list_targets, record_surveyed_sites
from .batch import iter_local_hosts
from .survey_action import SurveyingAction, build_fact

# One task sets this for all sites. A loop that sets each site's value would take a fifth of the run's CPU time, so
# that is done only for a fact cache, which outlasts the run state.
_LAZY_FACT = "{{ lookup('edge.preflight.run_state', 'fact') }}"


class LocalSurveyAction(SurveyingAction):
    _requires_connection = False

    def run_action(self) -> Json:
        if self._task.delegate_facts:
            self._publish_fact(self.state.read_entry(FACTS, str(self._task.delegate_to)))
        elif self._task.run_once:
            self._publish_fact(trust_as_template(_LAZY_FACT))
        else:
            _, arguments = self.validate_argument_spec({"rollout": {"type": "bool", "default": False}})
            self._survey_shard(arguments["rollout"])
        return {}

    def _survey_shard(self, is_rollout: bool) -> None:
        targets, shards = list_targets(self.state), list_shards(self.state)
        hosts = iter_local_hosts(self._task, self.host, shards[self.host.name], targets)
        surveys = ((host, self.prepare_local_survey(host, is_rollout=is_rollout)) for host in hosts)
        # The shards' shares add up to preflight_concurrency.
        shard_index, surveyed = targets.index(self.host.name), []
        concurrency = max(len(range(shard_index, self.get_concurrency(), len(shards))), 1)
        numbers = {name: number for number, name in enumerate(targets, 1)}
        for host, entry in run_concurrently(surveys, concurrency):
            self.state.write_entry(FACTS, host.name, build_fact(self.store_entry(host, entry)))
            surveyed.append(host.name)
            self.show_progress(numbers[host.name], len(targets))
        record_surveyed_sites(self.state, self.host.name, surveyed)

    def _publish_fact(self, fact: object) -> None:
        for layer in (VariableLayer.CACHEABLE_FACT, VariableLayer.EPHEMERAL_FACT):
            self.register_host_variables({"preflight": fact}, layer)
