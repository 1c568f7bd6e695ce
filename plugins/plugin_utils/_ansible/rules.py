"""Evaluates `preflight_rules` with a host's templar. The templar is not thread-safe, so this runs in the host's worker.

Each field is read by its own expression. Ansible templates a container's items on access, so a `message` is templated
only when its rule fails, even if the variable is `{{ common_rules + site_rules }}`.
"""

from collections.abc import Mapping
from typing import Any

from ansible.errors import AnsibleError, AnsibleValueOmittedError
from ansible.template import Templar, trust_as_template

from ...module_utils._checks.rules.check import CHECK, merge_rule_outcomes
from ...module_utils._common.errors import InputError
from ...module_utils._common.redaction import redact_text
from ...module_utils._common.schema import Json
from ...module_utils._common.text import to_single_line
from ...module_utils._model.finding import Outcome, Status
from ...module_utils._model.options import Options
from ...module_utils._model.records import RuleRecord
from ...module_utils._model.site_facts import SiteFacts, list_possible_versions
from .._fleet.verdict import add_finding
from .._storage.records import SiteResult

RULES_VARIABLE = "preflight_rules"
_MAX_MESSAGE_LENGTH = 2000
_UNKNOWN_REMEDY = "Correct the rule. If it uses a fact of `site` that was not read, see the collection's docs/rules.md."


def read_rule_headers(templar: Templar) -> list[Json]:
    """Return each rule's `name` and `status`, with True in place of each other field, which is not templated."""
    if not _evaluate_expression(templar, f"{RULES_VARIABLE} is sequence and {RULES_VARIABLE} is not string"):
        if _evaluate_expression(templar, RULES_VARIABLE) in (None, ""):
            return []
        raise InputError(f"{RULES_VARIABLE}: it must be a list of rules. With -e, pass JSON or @FILE.")
    headers = []
    for index in range(_evaluate_expression(templar, f"{RULES_VARIABLE} | length")):
        rule = f"{RULES_VARIABLE}[{index}]"
        if not _evaluate_expression(templar, f"{rule} is defined and {rule} is mapping"):
            raise InputError(f"{RULES_VARIABLE}: it must be a list of mappings, each with `name` and `that`.")
        keys = _evaluate_expression(templar, f"{rule}.keys() | list")
        headers.append({key: key not in ("name", "status") or _read_field(templar, index, key) for key in keys})
    return headers


def apply_rules(
    result: SiteResult, facts: SiteFacts, options: Options, templar: Templar, variables: Mapping[str, Any]
) -> SiteResult:
    """Return `result` with the outcomes of `options.rules`. Cluster text is untagged, so it is never templated."""
    checks = {name: finding for name, finding in result["checks"].items() if name != CHECK.name}
    evaluator = _RuleEvaluator(templar, {**variables, "checks": checks}, facts)
    outcomes = [evaluator.evaluate_rule(index, rule) for index, rule in enumerate(options.rules)]
    return add_finding(result, CHECK.name, merge_rule_outcomes(result["checks"][CHECK.name], outcomes), options)


def _evaluate_expression(templar: Templar, expression: str) -> Any:
    return templar.evaluate_expression(trust_as_template(expression))


def _read_field(templar: Templar, index: int, key: str) -> Any:
    try:
        return _evaluate_expression(templar, f"{RULES_VARIABLE}[{index}].get('{key}')")
    except AnsibleValueOmittedError:  # An omitted field must not omit the whole variable.
        return None


def _format_error(error: Exception) -> str:
    return to_single_line(redact_text(str(error)))


class _RuleEvaluator:
    def __init__(self, templar: Templar, variables: Json, facts: SiteFacts) -> None:
        self._base_templar, self._variables, self._facts = templar, variables, facts
        self._templar = self._create_templar(facts)

    def _create_templar(self, facts: SiteFacts) -> Templar:
        return self._base_templar.copy_with_new_env(available_variables={**self._variables, "site": facts})

    def evaluate_rule(self, index: int, rule: RuleRecord) -> Outcome:
        name = rule["name"]
        try:
            false_condition = self._find_false_condition(index)
        except (AnsibleError, InputError, RecursionError) as error:
            summary = f"Rule {name} can't be evaluated: {_format_error(error)}."
            return Outcome(Status.UNKNOWN, name, summary, _UNKNOWN_REMEDY)
        if false_condition is None:
            return Outcome(Status.PASS, name, f"Rule {name} holds.")
        default_summary = f"Rule {name} does not hold: {to_single_line(false_condition)}."
        summary = self._render_text(index, "message", default_summary)
        return Outcome(Status(rule["status"]), name, summary, self._render_text(index, "remedy", ""))

    def _find_false_condition(self, index: int) -> str | None:
        value = _read_field(self._templar, index, "that")
        conditions = value if isinstance(value, list) else [value]
        if not conditions or not all(isinstance(item, str | bool) and item != "" for item in conditions):
            raise InputError("`that` must be a condition or a list of conditions. Quote one that contains `: `")
        versions = list_possible_versions(self._facts.get("kubernetes_version", ""), str(conditions))
        templars = [self._templar]
        if len(versions) > 1:
            templars = [self._create_templar({**self._facts, "kubernetes_version": version}) for version in versions]
        results = [
            next((str(condition) for condition in conditions if not templar.evaluate_conditional(condition)), None)
            for templar in templars
        ]
        if None in results and any(results):
            raise InputError("the saved file does not record the patch version of Kubernetes")
        return results[0]

    def _render_text(self, index: int, key: str, default: str) -> str:
        """A template error in a message does not change the rule's status."""
        try:
            return " ".join(str(_read_field(self._templar, index, key) or default).split())[:_MAX_MESSAGE_LENGTH]
        except (AnsibleError, RecursionError) as error:
            return f"{default} The rule's {key} can't be templated: {_format_error(error)}.".strip()
