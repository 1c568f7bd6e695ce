"""What all analyzers share: comparison operators, and the selection of an outcome."""

from __future__ import annotations

import operator
from typing import Any, Callable

from ..._common.errors import InputError
from ..._model.finding import Outcome, Status
from ..._model.records import AnalyzerOutcomeRecord, AnalyzerRecord

EQUALITY_OPERATORS = ("=", "==", "===")
OPERATORS: dict[str, Callable[[Any, Any], bool]] = {
    **dict.fromkeys(EQUALITY_OPERATORS, operator.eq),
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def build_syntax_error(when: str, example: str) -> InputError:
    return InputError(f"`when: {when}` is not a condition such as `{example}`.")


def to_outcome(analyzer: AnalyzerRecord, record: AnalyzerOutcomeRecord) -> Outcome:
    summary = " ".join(record["message"].split()) or f"{analyzer['name']}: {record['status']}."
    remedy = f"See {record['uri']}" if record["uri"] else ""
    return Outcome(Status(record["status"]), analyzer["name"], summary, remedy)


def select_outcome(analyzer: AnalyzerRecord, is_match: Callable[[str], bool]) -> Outcome:
    """Return the first outcome whose `when` is empty or matches.

    If none does, the result is `pass` for an analyzer that lists only failures and warnings, and otherwise `warn`.
    """
    for record in analyzer["outcomes"]:
        if not record["when"] or is_match(record["when"]):
            return to_outcome(analyzer, record)
    has_pass_outcome = any(record["status"] == Status.PASS for record in analyzer["outcomes"])
    status = Status.WARN if has_pass_outcome or analyzer["type"] == "distribution" else Status.PASS
    return Outcome(status, analyzer["name"], f"No outcome of {analyzer['name']} matches the site.")
