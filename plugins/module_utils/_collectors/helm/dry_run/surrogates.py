"""Chooses existing namespaces in which to dry-run the objects of a namespace that does not exist yet.

The API server refuses any request in a missing namespace before it validates the object.
"""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ...._common.schema import Json, get_nested_value
from ...._kubernetes.selectors import matches_label_selector
from ...kubernetes.api import ApiClient
from ...kubernetes.responses import ApiStatusError

# Every cluster has these. Policy engines often exempt the last two, so `default` is preferred.
_CANDIDATES = ("default", "kube-public", "kube-node-lease")
_ADMISSION = "/apis/admissionregistration.k8s.io/v1"
_LIST_PATHS = (
    "/api/v1/namespaces",
    "/api/v1/limitranges",
    f"{_ADMISSION}/validatingwebhookconfigurations",
    f"{_ADMISSION}/mutatingwebhookconfigurations",
    f"{_ADMISSION}/validatingadmissionpolicies",
    f"{_ADMISSION}/validatingadmissionpolicybindings",
)
_ENFORCE_LABEL = "pod-security.kubernetes.io/enforce"


class _Rule(NamedTuple):
    """Something in admission that can treat two namespaces differently."""

    title: str
    # The plurals that it covers. They may include "*".
    resources: Collection[str]
    selectors: list[Json]
    # Its CEL expressions, which can name a namespace.
    expressions: str = ""

    def is_equal_in(self, left: dict[str, str], right: dict[str, str]) -> bool:
        results = {
            all(matches_label_selector(selector, labels) for selector in self.selectors) for labels in (left, right)
        }
        names = [labels.get("kubernetes.io/metadata.name") for labels in (left, right)]
        is_named = any(f"'{name}'" in self.expressions or f'\\"{name}\\"' in self.expressions for name in names)
        return results == {False} or (results == {True} and not is_named)


@dataclass(frozen=True)
class Surrogate:
    name: str
    # The rules that apply to only one of this namespace and the missing one.
    differences: list[_Rule]

    def list_differences(self, plural: str) -> list[str]:
        return [rule.title for rule in self.differences if {"*", "*/*", plural}.intersection(rule.resources)]


def find_surrogates(api: ApiClient, labels_by_namespace: dict[str, dict[str, str]]) -> dict[str, list[Surrogate]]:
    """Return the candidates for each missing namespace, in order of preference. Raise ReadError if a list fails."""
    futures = [api.queue.submit(_list_objects, api, path) for path in _LIST_PATHS]
    namespaces, limit_ranges, validating, mutating, policies, bindings = map(api.context.get_result, futures)
    rules = [*_iter_webhook_rules(validating + mutating), *_iter_policy_rules(policies, bindings)]
    candidates = {
        namespace["metadata"]["name"]: namespace["metadata"].get("labels") or {}
        for namespace in namespaces
        if "deletionTimestamp" not in namespace["metadata"]
    }
    limited_names = {limit_range["metadata"]["namespace"] for limit_range in limit_ranges}

    def build_surrogate(name: str, labels: dict[str, str]) -> Surrogate:
        differences = [rule for rule in rules if not rule.is_equal_in(candidates[name], labels)]
        if name in limited_names:
            differences.append(_Rule(f"the LimitRange of {name}", ("pods", "persistentvolumeclaims"), []))
        # node_fit models a level that the chart's own Namespace sets.
        if candidates[name].get(_ENFORCE_LABEL) not in (None, labels.get(_ENFORCE_LABEL)):
            differences.append(_Rule(f"the Pod Security level of {name}", ("pods",), []))
        return Surrogate(name, differences)

    return {
        missing_name: [build_surrogate(name, labels) for name in _CANDIDATES if name in candidates]
        for missing_name, labels in labels_by_namespace.items()
    }


def _list_objects(api: ApiClient, path: str) -> list[Json]:
    try:
        return [item for page in api.iterate_pages(path) for item in page]
    except ApiStatusError as error:
        if error.status_code != 404:  # Kubernetes serves admission policies from 1.30.
            raise
        return []


def _list_resources(rules: list[Json] | None) -> set[str]:
    creating_rules = [rule for rule in rules or () if {"*", "CREATE"}.intersection(rule.get("operations") or ())]
    return {resource for rule in creating_rules for resource in rule.get("resources") or ()}


def _iter_webhook_rules(configurations: list[Json]) -> Iterator[_Rule]:
    for configuration in configurations:
        for webhook in configuration.get("webhooks") or ():
            selectors, expressions = (
                [webhook.get("namespaceSelector") or {}],
                json.dumps(webhook.get("matchConditions")),
            )
            yield _Rule(f"webhook {webhook['name']}", _list_resources(webhook.get("rules")), selectors, expressions)


def _iter_policy_rules(policies: list[Json], bindings: list[Json]) -> Iterator[_Rule]:
    specs = {policy["metadata"]["name"]: policy["spec"] for policy in policies}
    for binding in (binding["spec"] for binding in bindings):
        if (spec := specs.get(binding["policyName"])) and "Deny" in binding.get("validationActions", ()):
            constraints = [spec.get("matchConstraints"), binding.get("matchResources")]
            yield _Rule(
                f"ValidatingAdmissionPolicy {binding['policyName']}",
                _list_resources(get_nested_value(spec, "matchConstraints", "resourceRules")),
                [get_nested_value(constraint, "namespaceSelector") or {} for constraint in constraints],
                json.dumps([spec.get(field) for field in ("validations", "matchConditions", "variables")]),
            )
