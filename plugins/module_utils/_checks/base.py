"""The interface that every check implements."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Callable

from .._model.finding import Finding, FindingRecord, Outcome
from .._model.site import Site
from .._model.snapshot import MissingDataError

Evaluator = Callable[[Site], Iterable[Outcome]]


@dataclass(frozen=True)
class Bar:
    """One row of a bar chart in the HTML report."""

    name: str
    # The formatted quantity.
    size: str
    # The length, relative to the longest bar.
    percent: float
    is_over_capacity: bool


@dataclass(frozen=True)
class Check:
    name: str
    # The heading in the terminal table.
    column: str
    # The first path segment of each snapshot key that `run` reads.
    snapshot_keys: frozenset[str]
    run: Callable[[Site], Finding]
    # A check that does not apply to a site is omitted from its results.
    applies: Callable[[Site], bool] = lambda site: True
    # The groups of options that the check's module accepts.
    option_groups: frozenset[str] = frozenset()
    # Whether `unknown` makes a site unverified even if `options.required` omits the check.
    is_always_required: bool = False
    # If False, a waiver applies only to the check's warnings.
    is_waivable: bool = True
    # Tables print `-` for these reasons, and they are not listed as causes.
    not_applicable_reasons: frozenset[str] = frozenset()
    # The job size that the check evaluated, or None if it evaluated no job.
    get_job_size: Callable[[FindingRecord], str | None] = lambda finding: None
    list_bars: Callable[[FindingRecord], list[Bar]] = lambda finding: []


def collect_outcomes(site: Site, evaluators: Iterable[Evaluator]) -> list[Outcome]:
    """Run each evaluator. Missing data ends only its own evaluator, and each kind of read error is reported once."""
    outcomes: list[Outcome] = []
    errors: dict[str, MissingDataError] = {}
    for evaluate in evaluators:
        try:
            outcomes.extend(evaluate(site))
        except MissingDataError as error:
            errors.setdefault(error.kind, error)
    # An unrecorded read comes last, as it is the least informative.
    return outcomes + [errors[kind].to_outcome() for kind in sorted(errors, key=lambda kind: kind == "not_recorded")]
