"""Label selectors, node selectors and tolerations."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from operator import ge, gt, le, lt
from typing import Callable

from .._common.schema import Json, get_nested_value

REQUIRED_AFFINITY = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED_AFFINITY = "preferredDuringSchedulingIgnoredDuringExecution"
_INTEGER = re.compile(r"[+-]?[0-9]{1,19}")
# Only Karpenter's requirements have Gte and Lte.
_COMPARISONS: dict[str, Callable[[int, int], bool]] = {"Gt": gt, "Lt": lt, "Gte": ge, "Lte": le}


def matches_expression(expression: Json, labels: Mapping[str, str]) -> bool:
    operator: str = expression["operator"]
    values: list[str] = expression.get("values") or []
    value = labels.get(expression["key"])
    if operator == "In":
        return value in values
    if operator == "NotIn":
        return value not in values
    if operator in ("Exists", "DoesNotExist"):
        return (value is not None) == (operator == "Exists")
    return len(values) == 1 and _compare_integers(operator, value or "", values[0])


def _compare_integers(operator: str, value: str, bound: str) -> bool:
    if not (_INTEGER.fullmatch(value) and _INTEGER.fullmatch(bound)):
        return False
    return _COMPARISONS.get(operator, lt)(int(value), int(bound))


def matches_label_selector(selector: Json | None, labels: Mapping[str, str]) -> bool:
    """A `selector` of None matches nothing, and an empty one matches everything."""
    if selector is None:
        return False
    if not (selector.get("matchLabels") or {}).items() <= labels.items():
        return False
    expressions = selector.get("matchExpressions")
    return not expressions or all(matches_expression(expression, labels) for expression in expressions)


def find_required_label(selector: Json | None) -> tuple[str, set[str]] | None:
    """Return a key and values such that every object that `selector` matches has one of them, for an index."""
    for key, value in (get_nested_value(selector, "matchLabels") or {}).items():
        return key, {value}
    for expression in get_nested_value(selector, "matchExpressions") or ():
        if expression["operator"] == "In":
            return expression["key"], set(expression.get("values") or ())
    return None


def merge_label_keys(
    selector: Json | None, keys: Iterable[str], labels: Mapping[str, str], operator: str = "In"
) -> Json | None:
    """Return `selector` with an expression for each of `keys` (matchLabelKeys) that `labels` has."""
    if selector is None:
        return None
    expressions = [{"key": key, "operator": operator, "values": [labels[key]]} for key in keys if key in labels]
    return {**selector, "matchExpressions": [*(selector.get("matchExpressions") or ()), *expressions]}


def matches_node_selector(selector: Json, labels: Mapping[str, str], name: str | None) -> bool:
    """Any one term must match. Without a `name`, as for a volume, `matchFields` always passes."""
    return any(_matches_term(term, labels, name) for term in selector.get("nodeSelectorTerms") or ())


def _matches_term(term: Json, labels: Mapping[str, str], name: str | None) -> bool:
    expressions, field_expressions = term.get("matchExpressions") or (), term.get("matchFields") or ()
    return (
        bool(expressions or field_expressions)
        and all(matches_expression(expression, labels) for expression in expressions)
        and (name is None or all(matches_expression(field, {"metadata.name": name}) for field in field_expressions))
    )


def tolerates_taint(tolerations: Iterable[Json], taint: Mapping[str, object]) -> bool:
    return any(_matches_toleration(toleration, taint) for toleration in tolerations)


def _matches_toleration(toleration: Json, taint: Mapping[str, object]) -> bool:
    if any(toleration.get(field) not in (None, "", taint[field]) for field in ("effect", "key")):
        return False
    operator, value = toleration.get("operator") or "Equal", toleration.get("value", "")
    if operator in ("Gt", "Lt"):
        return _compare_integers(operator, str(taint["value"]), value)
    return operator == "Exists" or bool(value == taint["value"])
