"""Opens a playbook's run: removes old reports, and refuses a run that could only pass by doing nothing."""

from pathlib import Path

from ansible.inventory.manager import split_host_pattern
from ansible.template import trust_as_template
from ansible.utils.vars import load_extra_vars

from ...module_utils._common.errors import InputError, format_suggestion
from ...module_utils._common.schema import Json
from .._config.settings import SITE_PREFIX, RunSettings
from .._fleet.shards import plan_shards
from .action import Action
from .host_variables import to_plain_data


class BeginAction(Action):
    _requires_connection = False

    def run_action(self) -> Json:
        self.validate_argument_spec({})
        self._refuse_empty_limit_file()
        self.prepare_reports()
        variable = f"{SITE_PREFIX}hosts"
        if self.task_vars.get(variable) and variable not in load_extra_vars(self._loader):
            raise InputError(f"{variable} is in the inventory, where a play can't see it. Pass it with -e.")
        patterns = split_host_pattern(self.host.parse_variables(RunSettings).hosts)
        for pattern in patterns:
            if not self._match_hosts([pattern.lstrip("!&")]) and pattern.lstrip("!&") not in self.task_vars["groups"]:
                known_names = to_plain_data([*self.task_vars["groups"], *self.task_vars["groups"]["all"]])
                hint = format_suggestion(pattern, known_names)
                raise InputError(f"No site matches {pattern} in {variable}, so the gate stays shut.{hint}")
        within_limit = set(to_plain_data(self.task_vars["ansible_play_hosts_all"]))
        if not (targets := [name for name in self._match_hosts(patterns) if name in within_limit]):
            raise InputError(f"No site matches {','.join(patterns)}, so the gate stays shut.")
        plan_shards(self.state, targets, max_count=min(self.task_vars["ansible_forks"], self.get_concurrency()))
        return {}

    def _refuse_empty_limit_file(self) -> None:
        """Ansible takes an empty limit for no limit, so the retry list of a finished run would target every host."""
        limits = split_host_pattern(self.task_vars.get("ansible_limit") or [])
        if limits and all(limit.startswith("@") and not Path(limit[1:]).read_bytes().strip() for limit in limits):
            raise InputError(f"--limit {','.join(limits)} names no site, so there is nothing to retry.")

    def _match_hosts(self, patterns: list[str]) -> list[str]:
        expression = trust_as_template("query('ansible.builtin.inventory_hostnames', pattern)")
        names: list[str] = to_plain_data(
            self._templar.evaluate_expression(expression, local_variables={"pattern": ",".join(patterns)})
        )
        return names
