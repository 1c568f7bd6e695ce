"""Text formatting for messages."""

from __future__ import annotations

import re
from collections.abc import Iterable

# Control characters, marks that reorder text, and what XML and UTF-8 can't hold.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def escape_unprintable(text: object) -> str:
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], str(text))


def format_count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def format_name_list(names: Iterable[str], max_count: int = 3) -> str:
    """Join `names`. If there are more than `max_count` + 1, replace those after `max_count` by their count."""
    name_list = list(names)
    if len(name_list) > max_count + 1:
        name_list[max_count:] = [f"{len(name_list) - max_count} more"]
    return " and ".join(filter(None, [", ".join(name_list[:-1]), *name_list[-1:]]))


def to_single_line(text: object, max_length: int = 300) -> str:
    """Collapse whitespace, drop the final period, and truncate to `max_length` characters."""
    line = " ".join(str(text)[: max_length * 10].split()).rstrip(".")
    return line if len(line) <= max_length else f"{line[:max_length]}..."


def to_sentence(clause: str) -> str:
    return clause[:1].upper() + clause[1:] + ("" if clause.endswith((".", "?")) else ".")


def format_duration(seconds: float) -> str:
    for size, unit in ((86400, "day"), (3600, "hour"), (60, "minute")):
        if seconds >= size:
            return format_count(int(seconds // size), unit)
    return format_count(max(int(seconds), 0), "second")
