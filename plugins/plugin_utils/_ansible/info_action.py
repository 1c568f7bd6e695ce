"""The action of the `*_info` modules: loads the controller's files, and runs in process where that is equivalent."""

import json
from contextlib import suppress

from ...module_utils._common.errors import InputError, ReadError, format_suggestion
from ...module_utils._common.garbage_collection import pause_garbage_collection
from ...module_utils._common.schema import Json
from ...module_utils._entrypoints.info_module import compute_result, list_module_options
from ...module_utils._model.options import Options
from ...module_utils._model.records import Snapshot
from ...module_utils._model.snapshot import create_failed_snapshot
from .._config.site_config import SiteConfig
from .._config.variables import load_values, parse_options
from .._fleet.evaluation import load_offline_snapshot
from .._storage.snapshots import save_snapshot, validate_snapshot
from .action import Action
from .host_variables import to_plain_data
from .module_client import build_module_error


class InfoAction(Action):
    _supports_async = True
    # None for site_info.
    check_name: str | None

    def run_action(self) -> Json:
        arguments = to_plain_data(self._task.args)
        # Each module accepts every module's options, so that `module_defaults` can set them for the action group.
        accepted_names = {*list_module_options(None), *["snapshot"] * bool(self.check_name)}
        for name in sorted(arguments.keys() - accepted_names):
            raise InputError(f"{name} is not an option of this module.{format_suggestion(name, accepted_names)}")
        self._loaded_values = load_values(Options, arguments)
        options = self.host.resolve_kubeconfig(parse_options(self._loaded_values))
        if self._task.async_val and options.snapshot_dir:
            raise InputError("snapshot_dir is on the controller, so it can't be used with async.")
        with pause_garbage_collection():
            snapshot = self._get_known_snapshot(arguments.get("snapshot"), options)
            if snapshot is None and options.snapshot_dir:
                snapshot = self._run_check(None, options, None)["snapshot"]
                save_snapshot(options, self.host.name, snapshot)
            return self._run_check(self.check_name, options, snapshot)

    def _get_known_snapshot(self, given: object, options: Options) -> Snapshot | None:
        if given is not None:
            return validate_snapshot(given)
        is_unnamed = self.is_cluster_unnamed(self.host, options)
        return load_offline_snapshot(SiteConfig(self.host.name, options, is_cluster_unnamed=is_unnamed))

    def _run_check(self, check_name: str | None, options: Options, snapshot: Snapshot | None) -> Json:
        if snapshot and not check_name and self._task.async_val:
            raise InputError("site_info has no cluster to read at this site, so it can't be used with async.")
        if not self._task.async_val and (snapshot or self.is_in_process):
            return dict(to_plain_data(compute_result(check_name, options, snapshot)))
        arguments = {
            **self._build_module_arguments(check_name, options),
            **({"snapshot": snapshot} if snapshot else {}),
        }
        try:
            result = self.run_module(f"edge.preflight.{check_name or 'site'}_info", arguments, options.timeout)
            if result.get("failed"):
                raise build_module_error(result)
        except ReadError as error:
            if self._task.async_val:
                raise
            return dict(compute_result(check_name, options, create_failed_snapshot(error.kind, str(error))))
        with suppress(KeyError):
            del result["invocation"]
        return result

    def _build_module_arguments(self, check_name: str | None, options: Options) -> Json:
        arguments = {}
        for name, spec in list_module_options(check_name).items():
            if name in self._loaded_values and spec.value_type != "path":
                # The parsed form of these is also a valid input, and is the one that the argument spec accepts.
                is_normalized = spec.value_type in ("boolean", "choice", "kubeconfig", "line", "name")
                value = getattr(options, name) if is_normalized else self._loaded_values[name]
                arguments[name] = json.dumps(value) if spec.no_log else value
        return arguments
