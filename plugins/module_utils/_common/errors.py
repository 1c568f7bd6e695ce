"""The exceptions for invalid input and for a failed read, and spelling suggestions for their messages."""

from __future__ import annotations

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(Exception):
    """A variable, manifest or file is invalid. The message names the cause."""


class ReadError(Exception):
    """A read failed. `kind` is a stable identifier that becomes the finding's reason."""

    def __init__(self, kind: str, message: str, *, transient: bool = False, retry_after: float = 0) -> None:
        super().__init__(message)
        self.kind = kind
        self.transient = transient
        self.retry_after = retry_after


def find_close_match(word: str, candidates: Iterable[str], cutoff: float = 0.7) -> str | None:
    by_lowercase = {name.lower(): name for name in candidates}
    matches = get_close_matches(word.lower()[:100], by_lowercase, n=1, cutoff=cutoff)
    return by_lowercase[matches[0]] if matches else None


def format_suggestion(word: str, candidates: Iterable[str]) -> str:
    close_match = find_close_match(word, candidates)
    return f" Did you mean {close_match}?" if close_match else ""
