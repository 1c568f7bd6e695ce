"""Reads one host's Ansible variables as plain data, and builds its configuration from them."""

import json
import os
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError, AnsibleValueOmittedError
from ansible.template import Templar

from ...module_utils._common.errors import InputError
from ...module_utils._common.redaction import redact_text
from ...module_utils._common.schema import Json
from ...module_utils._common.text import to_single_line
from ...module_utils._model.option_spec import get_option_specs
from ...module_utils._model.options import Options
from .._config.settings import CHART_PREFIX, SITE_PREFIX, ChartOptions, FleetSettings, RunSettings
from .._config.site_config import SiteConfig, apply_chart_options
from .._config.variables import parse_values, validate_spelling
from .rules import RULES_VARIABLE, read_rule_headers

LOCAL_CONNECTIONS = ("local", "ansible.builtin.local", "ansible.legacy.local")
SITE_OPTION_NAMES = [*get_option_specs(options) for options in (Options, FleetSettings, RunSettings)]


def to_plain_data(value: object) -> Any:
    """Remove Ansible's tags and lazy containers, so that nothing in `value` is ever templated again."""
    return json.loads(json.dumps(value, default=lambda item: dict(item) if isinstance(item, Mapping) else str(item)))


@dataclass(frozen=True)
class HostVariables:
    variables: Mapping[str, Any]
    templar: Templar
    # Whether modules run on the controller, where relative paths are resolved.
    is_local: bool

    @property
    def name(self) -> str:
        return str(to_plain_data(self.variables["inventory_hostname"]))

    def read_values(self, prefix: str, names: Iterable[str]) -> Json:
        """Return the values of the variables that are set, by their names without `prefix`."""
        values = {}
        for name in names:
            if prefix + name in self.variables:
                try:
                    values[name] = to_plain_data(self._template_variable(prefix + name))
                except AnsibleValueOmittedError:
                    continue
                except AnsibleError as error:
                    raise InputError(f"{prefix}{name}: {to_single_line(redact_text(str(error)))}.") from None
                except RecursionError:
                    raise InputError(f"{prefix}{name}: it is nested too deeply.") from None
        return values

    def _template_variable(self, name: str) -> object:
        if name == RULES_VARIABLE:
            return read_rule_headers(self.templar)
        return self.templar.template(self.variables[name])

    def parse_variables[T](self, options_class: type[T], prefix: str = SITE_PREFIX, names: Iterable[str] = ()) -> T:
        """Parse the variables of `options_class`, or only those in `names`."""
        return parse_values(options_class, self.read_values(prefix, names or get_option_specs(options_class)), prefix)

    def build_site_config(self, *, is_rollout: bool) -> SiteConfig:
        validate_spelling(self.variables, SITE_PREFIX, SITE_OPTION_NAMES)
        options, chart = self.resolve_kubeconfig(self.parse_variables(Options)), None
        if is_rollout:
            validate_spelling(self.variables, CHART_PREFIX, get_option_specs(ChartOptions))
            chart = self.parse_variables(ChartOptions, CHART_PREFIX)
            options = apply_chart_options(options, chart)
            chart = chart if chart.chart_repo_url else replace(chart, chart=self._resolve_path(chart.chart))
        return SiteConfig(self.name, options, chart, includes_diff=bool(self.variables.get("ansible_diff_mode")))

    def resolve_kubeconfig(self, options: Options) -> Options:
        if not self.is_local or not isinstance(options.kubeconfig, str):
            return options
        paths = (self._resolve_path(path) for path in options.kubeconfig.split(os.pathsep) if path)
        return replace(options, kubeconfig=os.pathsep.join(paths))

    def _resolve_path(self, path: str) -> str:
        """A local module starts in the playbook's directory, so a relative path is made absolute on the controller."""
        directories = (".", *(self.variables.get(name) or "." for name in ("playbook_dir", "inventory_dir")))
        candidates = (Path(directory, path).absolute() for directory in directories if self.is_local)
        return next((str(candidate) for candidate in candidates if os.path.exists(candidate)), path)

    def uses_controller_python(self) -> bool:
        name = "python_interpreter"
        interpreter, own = self.read_values("ansible_", [name]).get(name) or "auto", Path(sys.executable)
        is_own = Path(interpreter).parent == own.parent and Path(interpreter).resolve() == own.resolve()
        return interpreter.startswith("auto") or is_own

    def has_other_local_sites(self) -> bool:
        """Sites that --limit leaves out count too: narrowing a run must not change which cluster a site means."""
        targeted, host_variables = self.variables["ansible_play_hosts_all"], self.variables["hostvars"]
        others = (
            name
            for name in self.variables["groups"]["all"]
            if name != self.name and (name != "localhost" or name in targeted)
        )
        default_connection = None if "ansible_connection" in host_variables[self.name] else "local"
        return any(
            host_variables[name].get("ansible_connection", default_connection) in LOCAL_CONNECTIONS for name in others
        )
