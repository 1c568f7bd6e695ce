"""Surveys one site from its variables, stores the result for the gate, and publishes it as a fact."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

from ansible.plugins.action import VariableLayer

from ...module_utils._common.errors import InputError
from ...module_utils._common.garbage_collection import pause_garbage_collection
from ...module_utils._common.schema import Json
from ...module_utils._model.option_spec import get_option_specs
from ...module_utils._model.options import Options
from ...module_utils._model.site_facts import select_published_facts
from .._config.settings import CHART_PREFIX, SITE_PREFIX, FleetSettings
from .._fleet.concurrent_reader import ConcurrentReader
from .._fleet.evaluation import build_failed_evaluation, evaluate_site
from .._fleet.shards import LARGE_FLEET_SIZE
from .._fleet.tables import SITES, SiteEntry
from .._rollout.site_client import InProcessClient, SiteClient
from .action import Action
from .batch import can_share_task, iter_local_hosts
from .host_variables import HostVariables, to_plain_data
from .rules import RULES_VARIABLE, apply_rules


class SurveyingAction(Action):
    def prepare_survey(self, host: HostVariables, client: SiteClient, *, is_rollout: bool) -> Callable[..., SiteEntry]:
        """Template the host's variables now, and return the evaluation, which any thread may run."""
        fleet_values, fleet_error = {}, None
        try:
            fleet_values = host.read_values(SITE_PREFIX, get_option_specs(FleetSettings))
        except InputError as error:
            fleet_error = str(error)
        try:
            evaluate = partial(evaluate_site, self.build_site_config(host, is_rollout=is_rollout), client, self.state)
        except InputError as error:
            evaluate = partial(build_failed_evaluation, "bad_variable", str(error))
        has_chart = f"{CHART_PREFIX}chart" in host.variables
        return lambda used_fork=True: SiteEntry(
            **evaluate(),
            is_rollout=is_rollout,
            fleet_values=fleet_values,
            fleet_error=fleet_error,
            has_chart=has_chart,
            used_fork=used_fork,
        )

    def prepare_local_survey(self, host: HostVariables, *, is_rollout: bool) -> Callable[[], SiteEntry]:
        return partial(self.prepare_survey(host, InProcessClient(), is_rollout=is_rollout), used_fork=False)

    def survey_site(self, *, is_rollout: bool) -> SiteEntry:
        """Evaluate this worker's own site, and store the result."""
        with pause_garbage_collection():
            entry = self.prepare_survey(self.host, self.create_site_client(), is_rollout=is_rollout)()
        return self.store_entry(self.host, entry)

    def store_entry(self, host: HostVariables, entry: SiteEntry) -> SiteEntry:
        """Apply the host's rules, and store the result for the gate."""
        facts = entry.pop("facts", {})
        if facts and RULES_VARIABLE in host.variables:
            options = host.parse_variables(Options, names=["rules", "required", "fail_on", "waivers"])
            if options.rules:
                entry["result"] = apply_rules(entry["result"], facts, options, host.templar, host.variables)
        self.state.write_entry(SITES, host.name, entry)
        return {**entry, "facts": facts}

    def show_progress(self, number: int, count: int) -> None:
        if count >= LARGE_FLEET_SIZE and number % (count // 10) == 0:
            self.display_text(f"Surveyed site {number} of {count}.")


def build_fact(entry: SiteEntry) -> Json:
    """Return the value of the fact `preflight`."""
    fact: Json = to_plain_data({**entry["result"], "site": select_published_facts(entry["facts"])})
    return fact


class SurveyAction(SurveyingAction):
    def run_action(self) -> Json:
        _, arguments = self.validate_argument_spec(
            {name: {"type": "bool", "default": False} for name in ("rollout", "brief")}
        )
        is_rollout = arguments["rollout"]
        self.prepare_reports()
        entry = self._read_concurrently(is_rollout)
        fact = build_fact(self.store_entry(self.host, entry) if entry else self.survey_site(is_rollout=is_rollout))
        names = self.task_vars["ansible_play_hosts_all"]
        self.show_progress(names.index(self.host.name) + 1, len(names))
        # With `register` or `ansible_facts`, Ansible would traverse every finding several times.
        for layer in (VariableLayer.CACHEABLE_FACT, VariableLayer.REGISTER_VARS):
            self.register_host_variables({"preflight": fact}, layer)
        return {"verdict": fact["verdict"], "summary": fact["summary"]} if arguments["brief"] else fact

    def _read_concurrently(self, is_rollout: bool) -> SiteEntry | None:
        names = self.task_vars["ansible_play_batch"]
        with suppress(InputError):
            if len(names) > 1 and self.is_in_process and can_share_task(self._task):
                reader = ConcurrentReader(self.state, f"{self._task._uuid} {names[0]}", self.host.name)
                reader.lead_if_first(self._iter_tasks(reader, is_rollout), self.get_concurrency())
                return reader.wait_for_result()
        return None

    def _iter_tasks(self, reader: ConcurrentReader, is_rollout: bool) -> Iterator[tuple[str, Callable[[], SiteEntry]]]:
        names = to_plain_data(self.task_vars["ansible_play_batch"])
        for host in iter_local_hosts(self._task, self.host, names):
            if reader.try_claim(host.name):
                yield host.name, self.prepare_local_survey(host, is_rollout=is_rollout)
