"""Decides on the fleet, prints the report and writes its files. A later task fails on the sites that are charged."""

import hashlib

from ansible.errors import AnsibleError
from ansible.template import trust_as_template
from ansible.utils.color import stringc

from ...module_utils._common.errors import InputError
from ...module_utils._common.redaction import redact_text
from ...module_utils._common.schema import Json, get_nested_value
from ...module_utils._common.serialization import pack_document
from ...module_utils._common.text import escape_unprintable, to_single_line
from ...module_utils._model.option_spec import get_option_specs
from .._config.settings import SITE_PREFIX, FleetSettings, RunSettings
from .._fleet import fleet_report, rollout_progress
from .._fleet.gate import resolve_fleet_settings
from .._fleet.hints import iter_hints
from .._fleet.slices import merge_slices
from .._fleet.tables import GATE, PROGRESS, SCOPE, SITES, FleetScope
from .._reports.terminal import render_terminal
from .._storage.records import Report
from .action import Action
from .batch import has_lockstep_strategy
from .host_variables import to_plain_data

_SLICE_PREFIX = f"{SITE_PREFIX}slice_"
_CLOSED_SUMMARY = "The gate is shut, because it has not decided."


class GateAction(Action):
    _requires_connection = False

    def run_action(self) -> Json:
        choices = ["survey", "rollout", "wave", "slices", "site"]
        spec = {"over": {"choices": choices, "default": "survey"}, "defer_failure": {"type": "bool", "default": False}}
        _, arguments = self.validate_argument_spec(spec)
        subject, self._defers_failure = arguments["over"], arguments["defer_failure"]
        if subject == "site":
            return self._enforce_decision()
        previous_gate = self.state.read_entry(GATE)
        if subject == "wave":
            return self._conclude_wave(was_open=bool(previous_gate and previous_gate["is_open"]))
        self._close_gate()
        if not has_lockstep_strategy(self._task):
            strategy = self._task.get_play().strategy
            raise InputError(
                f"The gate is shut: strategy {strategy} runs it before every survey has ended. Use linear."
            )
        self.state.delete_entry(PROGRESS)
        return self._decide_on_slices() if subject == "slices" else self._decide_on_surveys(subject == "rollout")

    def _close_gate(self) -> None:
        """An error before the decision must not leave an earlier gate open."""
        self.state.write_entry(GATE, "", {"is_open": False, "summary": _CLOSED_SUMMARY, "charged_sites": {}})

    def _enforce_decision(self) -> Json:
        gate = self.state.read_entry(GATE)
        if gate is None or not (gate["is_open"] or gate["charged_sites"]):
            raise InputError(gate["summary"] if gate else _CLOSED_SUMMARY)
        if cause := gate["charged_sites"].get(self.host.name):
            # Ansible prints a source excerpt for each distinct `msg`, so all the sites share one.
            message = "The rollout did not reach every site." if gate["is_open"] else "The gate is shut."
            return {"failed": True, "msg": message, "cause": escape_unprintable(cause)}
        return {} if gate["is_open"] else {"skipped": True}

    def _decide_on_surveys(self, starts_rollout: bool) -> Json:
        names = to_plain_data(self.task_vars["ansible_play_hosts_all"])
        fleet_report.block_duplicate_targets(self.state, names)
        fleet_report.block_failed_hosts(self.state, set(names).difference(self.task_vars["ansible_play_hosts"]))
        entries = {name: self.state.read_entry(SITES, name) for name in names}
        task_errors = {name: self._find_connection_error(name) for name in names if not entries[name]}
        surveyed = [entry for entry in entries.values() if entry]
        own_values = self.host.read_values(SITE_PREFIX, get_option_specs(FleetSettings))
        errors = [entry["fleet_error"] for entry in surveyed if entry["fleet_error"]]
        scope = self._build_scope(names, [*(entry["fleet_values"] for entry in surveyed), own_values], errors)
        scope["survey_errors"] = {name: message for name, message in task_errors.items() if message}
        self.state.write_entry(SCOPE, "", scope)
        report, plan_text = fleet_report.build_fleet_report(self.state, scope), ""
        if starts_rollout and report["gate"]["open"]:
            progress = rollout_progress.queue_ready_sites(self.state, scope)
            report = fleet_report.build_fleet_report(self.state, scope)
            plan_text = rollout_progress.describe_plan(progress) if progress["planned_waves"] else ""
        return self._publish_report(scope, report, [*iter_hints(surveyed, self.task_vars["ansible_forks"]), plan_text])

    def _conclude_wave(self, *, was_open: bool) -> Json:
        scope = self.state.read_entry(SCOPE)
        if scope is None or not was_open:
            raise InputError(_CLOSED_SUMMARY)
        batch = to_plain_data(self.task_vars["ansible_play_batch"])
        task_errors = {name: self._get_deployment_error(name) or "it has no result" for name in batch}
        if progress := self.state.read_entry(PROGRESS):
            self.display_text(rollout_progress.finish_wave(self.state, scope, progress, task_errors))
        report = fleet_report.build_fleet_report(self.state, scope)
        is_last = not (report["gate"]["open"] and rollout_progress.list_remaining_waves(self.state))
        self._close_gate()
        return self._publish_report(scope, report, [], is_printed=is_last)

    def _decide_on_slices(self) -> Json:
        names, run = to_plain_data(self.task_vars["ansible_play_hosts_all"]), self.host.parse_variables(RunSettings)
        published = self.host.read_values("", [name for name in self.task_vars if name.startswith(_SLICE_PREFIX)])
        if not published and not run.reports:
            raise InputError(f"Set {SITE_PREFIX}reports to the slices' report directories.")
        merged = merge_slices(names, run.reports, published, run.max_report_age)
        per_site_values = [
            to_plain_data(
                {key: host[SITE_PREFIX + key] for key in get_option_specs(FleetSettings) if SITE_PREFIX + key in host}
            )
            for host in (self.task_vars["hostvars"][name] for name in names)
        ]
        scope = self._build_scope(names, per_site_values, merged.errors)
        report = fleet_report.complete_report(self.state, merged.sites, scope, scope["errors"])
        if not report["baseline_at"]:
            report.update({"baseline_at": merged.baseline_at, "changes": merged.changes})
        return self._publish_report(scope, report, [])

    def _build_scope(self, names: list[str], per_site_values: list[Json], errors: list[str]) -> FleetScope:
        groups = to_plain_data(self.task_vars["groups"])
        settings, setting_errors = resolve_fleet_settings(per_site_values, groups)
        errors = list(dict.fromkeys([*errors, *setting_errors]))
        return FleetScope(sites=names, groups=groups, settings=vars(settings), errors=errors, survey_errors={})

    def _find_connection_error(self, name: str) -> str | None:
        """Ansible fails a task before its plugin runs if it can't template one of the host's connection variables."""
        keys = [key for key in self.task_vars["hostvars"][name] if key.startswith("ansible_")]
        expression = trust_as_template("hostvars[name][key]")
        for key in keys:
            try:
                self._templar.evaluate_expression(expression, local_variables={"name": name, "key": key})
            except AnsibleError as error:
                return f"{key}: {to_single_line(redact_text(str(error)))}"
        return None

    def _get_deployment_error(self, name: str) -> str | None:
        """Return the message of a deploy task that failed before the collection's plugin ran."""
        result = to_plain_data(self.task_vars["hostvars"][name].get("client_deployment"))
        is_failed = get_nested_value(result, "failed") or get_nested_value(result, "unreachable")
        return to_single_line(redact_text(str(result.get("msg")))) if is_failed else None

    def _publish_report(self, scope: FleetScope, report: Report, notes: list[str], *, is_printed: bool = True) -> Json:
        gate, directory = report["gate"], scope["settings"]["report_dir"]
        if is_printed:
            self.display_text(render_terminal(report, stringc))
        fleet_report.publish_report(self.state, scope, report)
        notes = [f"The reports are in {directory}." if directory and is_printed else "", *notes]
        for note in filter(None, notes):
            self.display_text(escape_unprintable(note))
        result = {"gate": to_plain_data(gate)}
        stored = self.state.read_entry(GATE)
        # A later task can fail only on a host that is still in the run.
        available = set(scope["sites"]) if report["waves"] else set(self.task_vars["ansible_play_hosts"])
        can_defer = self._defers_failure and stored and not available.isdisjoint(stored["charged_sites"])
        if not gate["open"] and not can_defer:
            return {**result, "failed": True, "msg": escape_unprintable(gate["summary"])}
        if gate["open"] and self.host.parse_variables(RunSettings).publish_slice:
            key = hashlib.sha256(repr(scope["sites"]).encode()).hexdigest()[:12]
            result["slice"] = {_SLICE_PREFIX + key: pack_document(report)}
        return result
