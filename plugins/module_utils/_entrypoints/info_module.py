"""The shared implementation of the `*_info` modules."""

from __future__ import annotations

import json
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from .._checks.table import CHECKS, list_snapshot_keys, run_checks
from .._collectors.reader import read_site
from .._collectors.signals import close_contexts_on_signal
from .._common.errors import InputError
from .._common.garbage_collection import pause_garbage_collection
from .._model.option_spec import OptionSpec, get_option_specs
from .._model.options import Options
from .._model.records import Snapshot
from .._model.site import Site
from .option_parsers import convert_values, get_value_parser
from .payload import remove_payload_file

if TYPE_CHECKING:
    from ansible.module_utils.basic import AnsibleModule

# The argument type of each value type that has only one form. All others are `raw`.
_ARGUMENT_TYPES = {"boolean": "bool", "choice": "str", "line": "str", "name": "str", "text": "str", "path": "path"}


def list_module_options(check_name: str | None) -> dict[str, OptionSpec]:
    """Return the options that the module of `check_name` uses. None is `site_info`, which reads for every check."""
    checks = [CHECKS[check_name]] if check_name else CHECKS.values()
    groups = {"connection", *(group for check in checks for group in check.option_groups)}
    return {name: spec for name, spec in get_option_specs(Options).items() if spec.group in groups}


def to_argument(spec: OptionSpec) -> dict[str, Any]:
    argument: dict[str, Any] = {"type": _ARGUMENT_TYPES.get(spec.value_type, "raw"), "no_log": spec.no_log}
    if spec.choices:
        argument["choices"] = list(spec.choices)
    if spec.default not in (None, []):
        argument["default"] = spec.default
    return argument


def build_argument_spec(check_name: str | None) -> dict[str, dict[str, Any]]:
    arguments = {name: to_argument(spec) for name, spec in list_module_options(check_name).items()}
    return {**arguments, "snapshot": {"type": "dict"}} if check_name else arguments


def compute_result(check_name: str | None, options: Options, snapshot: Snapshot | None) -> dict[str, object]:
    """Return a module's result. Read the site unless `snapshot` is given."""
    if not check_name:
        return {"snapshot": snapshot or read_site(options, include_optional_resources=True)}
    names: Collection[str] = [check_name]
    site = Site(snapshot or read_site(options, keys=list_snapshot_keys(names)), options)
    return {"finding": run_checks(site, names)[check_name]}


def run_info_module(module: AnsibleModule, check_name: str | None) -> None:
    remove_payload_file()
    given = dict(module.params)
    # The action plugin sends these as JSON text. Ansible would treat each string inside a structure as a secret.
    for name, spec in list_module_options(check_name).items():
        if spec.no_log and isinstance(given[name], str) and given[name].startswith(("{", "[", '"')):
            given[name] = json.loads(given[name])
    try:
        options = Options(**convert_values(Options, given, "", get_value_parser))
    except InputError as error:
        module.fail_json(msg=str(error))
    with close_contexts_on_signal(), pause_garbage_collection():
        result = compute_result(check_name, options, given.get("snapshot"))
    module.exit_json(changed=False, **result)
