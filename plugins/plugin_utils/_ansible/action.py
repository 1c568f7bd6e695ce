"""The base class of the collection's action plugins: the one place where errors become task results."""

import gc
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from ansible.errors import AnsibleError
from ansible.module_utils.secrets import register_secrets
from ansible.plugins.action import ActionBase
from ansible.utils.vars import load_extra_vars

from ...module_utils._collectors.signals import close_contexts_on_signal
from ...module_utils._common.errors import InputError, ReadError
from ...module_utils._common.schema import Json
from ...module_utils._common.text import escape_unprintable, to_single_line
from ...module_utils._model.option_spec import get_option_specs
from ...module_utils._model.options import Options
from .._config.pipes import set_pipe_directory
from .._config.settings import CHART_PREFIX, SITE_PREFIX, ChartOptions, FleetSettings
from .._config.site_config import SiteConfig
from .._config.variables import validate_extra_variables
from .._fleet.fleet_report import prepare_report_directory
from .._rollout.credentials import list_credentials
from .._rollout.site_client import InProcessClient, SiteClient
from .connection_timeout import ConnectionTimeoutError, limit_connection_time
from .host_variables import LOCAL_CONNECTIONS, SITE_OPTION_NAMES, HostVariables
from .module_client import ModuleClient
from .run_directory import get_run_state

# Ansible masks a registered secret wherever it occurs, so a shorter one would damage unrelated output.
_MIN_REGISTERED_LENGTH = 12
_VARIABLE_NAMES = [
    *(SITE_PREFIX + name for name in SITE_OPTION_NAMES),
    *(CHART_PREFIX + name for name in get_option_specs(ChartOptions)),
]
# What has been imported lasts as long as the process. No worker need traverse and copy it, nor need Python at its exit.
gc.freeze()


class Action(ActionBase):  # type: ignore[misc]
    _supports_check_mode = True
    _is_host_silent = False

    def run(self, tmp: None = None, task_vars: Json | None = None) -> Json:
        super().run(tmp, task_vars)
        self.task_vars: Json = task_vars or {}
        self.state = get_run_state()
        set_pipe_directory(self.state.directory / "pipes")
        self.host = HostVariables(self.task_vars, self._templar, self._connection.transport in LOCAL_CONNECTIONS)
        try:
            with close_contexts_on_signal():
                return {"changed": False, **self.run_action()}
        except (InputError, ReadError) as error:
            return {"changed": False, "failed": True, "msg": escape_unprintable(error)}

    def run_action(self) -> Json:
        raise NotImplementedError

    def cleanup(self, force: bool = False) -> None:
        """A host that went silent or rebooted already has that in its result, and must not also fail the task."""
        if not self._is_host_silent:
            with suppress(AnsibleError, ConnectionTimeoutError), limit_connection_time(self._connection_timeout):
                super().cleanup(force)

    def prepare_reports(self) -> None:
        """An invalid value is left for the gate to report."""
        with suppress(InputError):
            if directory := self.host.parse_variables(FleetSettings, names=["report_dir"]).report_dir:
                prepare_report_directory(self.state, directory)

    def get_concurrency(self) -> int:
        """Return the default for an invalid value, which the gate reports."""
        with suppress(InputError):
            return self.host.parse_variables(FleetSettings, names=["concurrency"]).concurrency
        return FleetSettings().concurrency

    def display_text(self, text: str) -> None:
        self._display.display(text)

    @property
    def _connection_timeout(self) -> float:
        return 2 * float(self._play_context.timeout)

    @property
    def task_environments(self) -> list[Json]:
        environments = self._task.environment
        return list(filter(None, environments if isinstance(environments, list) else [environments]))

    @cached_property
    def is_in_process(self) -> bool:
        """Whether this process would get the same result as a module."""
        has_own_context = self._connection.become or self.task_environments
        return self.host.is_local and not has_own_context and self.host.uses_controller_python()

    def create_site_client(self) -> SiteClient:
        if self.is_in_process:
            return InProcessClient()
        return ModuleClient(f"site {self.host.name}", self.state, self.run_module)

    def run_module(self, name: str, arguments: Json, timeout: float) -> Json:
        """The module keeps `timeout` itself. Raise ReadError if the host is unreachable, or silent for longer."""
        seconds = timeout + self._connection_timeout
        try:
            with limit_connection_time(seconds):
                result: Json = self._execute_module(
                    name, arguments, task_vars=self.task_vars, wrap_async=bool(self._task.async_val)
                )
        except ConnectionTimeoutError:
            self._is_host_silent = True
            raise ReadError("host_unreachable", f"The site did not respond within {seconds:g} s.") from None
        except AnsibleError as error:
            raise ReadError("host_unreachable", f"The site can't be reached: {to_single_line(error)}.") from None
        self._is_host_silent = False
        return result

    def build_site_config(self, host: HostVariables, *, is_rollout: bool) -> SiteConfig:
        validate_extra_variables(load_extra_vars(self._loader), _VARIABLE_NAMES)
        config = host.build_site_config(is_rollout=is_rollout)
        kubeconfig = config.options.kubeconfig if isinstance(config.options.kubeconfig, dict) else {}
        credentials = list_credentials({"users": kubeconfig.get("users")})
        register_secrets(text for text in credentials if len(text) >= _MIN_REGISTERED_LENGTH and "/" not in text[:1])
        return replace(config, is_cluster_unnamed=self.is_cluster_unnamed(host, config.options))

    def is_cluster_unnamed(self, host: HostVariables, options: Options) -> bool:
        """Whether `host` is one of several local sites, and would be evaluated by the controller's current cluster."""
        has_own_variable = any("KUBECONFIG" in environment for environment in self.task_environments)
        if options.kubeconfig or options.context or options.snapshot_file or has_own_variable or not host.is_local:
            return False
        if self._task.delegate_to:
            return len(host.variables["ansible_play_hosts_all"]) > 1
        return host.has_other_local_sites()
