"""Evaluates the subset of CEL that DRA drivers use in their DeviceClasses: comparisons joined by `&&`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping

_QUOTED = r"""(?:'[^'\\]*'|"[^"\\]*")"""
_COMPARISON = re.compile(
    rf"\s*device\.(?:driver|attributes\[(?P<domain>{_QUOTED})\](?:\.(?P<field>\w+)|\[(?P<key>{_QUOTED})\]))"
    rf"\s*(?P<operator>[=!]=)\s*(?P<literal>{_QUOTED}|true|false|-?[0-9]{{1,19}})\s*"
)


def matches_device(expressions: Iterable[str], driver: str, attributes: Mapping[str, object]) -> bool | None:
    """Return None if the result depends on an unsupported expression, or on an attribute that the device lacks."""
    results: list[bool | None] = []
    for expression in expressions:
        comparisons = [_COMPARISON.fullmatch(term) for term in expression.split("&&")]
        # Another operator can change the meaning of the terms that did match.
        if all(comparisons) or not re.search(r"\|\||\?|!\s*\(", expression):
            results += [_evaluate_comparison(match, driver, attributes) if match else None for match in comparisons]
        else:
            results.append(None)
    return False if False in results else None if None in results else True


def _evaluate_comparison(match: re.Match[str], driver: str, attributes: Mapping[str, object]) -> bool | None:
    value: object = driver
    if match["domain"]:
        domain, name = match["domain"][1:-1], match["field"] or match["key"][1:-1]
        # An attribute without a domain has that of its driver.
        value = attributes.get(f"{domain}/{name}", attributes.get(name) if domain == driver else None)
    if value is None:
        return None
    text = match["literal"]
    literal = text[1:-1] if text[0] in "'\"" else text == "true" if text.isalpha() else int(text)
    return (value == literal) == (match["operator"] == "==")
