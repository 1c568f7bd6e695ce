"""The declaration of an option. Parsers, argument specs, module documentation and the manual all derive from it."""

from __future__ import annotations

from copy import copy
from dataclasses import dataclass, field, fields
from typing import Any


@dataclass(frozen=True)
class OptionSpec:
    # The key of its parser in `_entrypoints.option_parsers.PARSERS`.
    value_type: str
    # A module accepts the groups that its check declares. The manual has one table for each section of groups.
    group: str
    # Markdown.
    description: str
    default: object
    # Describes a default that is computed, or that has no readable literal.
    default_text: str
    choices: tuple[str, ...]
    # The value can hold credentials.
    no_log: bool
    # An empty string is a value. For any other option it means "not set".
    allows_empty: bool


def declare_option(
    value_type: str,
    group: str,
    description: str,
    *,
    default: object = None,
    default_text: str = "",
    choices: tuple[str, ...] = (),
    no_log: bool = False,
    allows_empty: bool = False,
) -> Any:
    """Return a dataclass field that users can set."""
    spec = OptionSpec(value_type, group, description, default, default_text, choices, no_log, allows_empty)
    return field(default_factory=lambda: copy(default), repr=not no_log, metadata={"spec": spec})


def get_option_specs(options_class: type[Any]) -> dict[str, OptionSpec]:
    return {item.name: item.metadata["spec"] for item in fields(options_class) if "spec" in item.metadata}
