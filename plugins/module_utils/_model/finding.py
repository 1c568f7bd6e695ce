"""The result of a check, and its serialized form."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import TypedDict, cast

from .._common.schema import Json


class StringEnum(str, Enum):
    """The equivalent of `enum.StrEnum`, which Python 3.9 lacks."""

    def __str__(self) -> str:
        return str(self.value)


class Status(StringEnum):
    PASS = "pass"
    WARN = "warn"
    UNKNOWN = "unknown"
    FAIL = "fail"


class Reason(StringEnum):
    """The base class of each check's reasons. Waivers and reports match on their values."""


SEVERITY: dict[str, int] = {status.value: severity for severity, status in enumerate(Status)}


class WaiverRecord(TypedDict):
    why: str
    until: str
    expired: bool


class _OptionalOutcomeKeys(TypedDict, total=False):
    waiver: WaiverRecord


class OutcomeRecord(_OptionalOutcomeKeys):
    status: str
    reason: str
    summary: str
    remedy: str
    subject: str


class FindingRecord(OutcomeRecord):
    """A finding as reports store it. The check's `fields`, such as `size`, are additional top-level keys."""

    measured: Json
    also: list[OutcomeRecord]


@dataclass(frozen=True)
class Outcome:
    status: Status
    # A member of a Reason enum, or the kind of a read error.
    reason: str
    summary: str
    remedy: str = ""
    # The affected object, such as a secret's name. Reports group sites by reason and subject.
    subject: str = ""

    def to_record(self) -> OutcomeRecord:
        return {
            "status": str(self.status),
            "reason": str(self.reason),
            "summary": self.summary,
            "remedy": self.remedy,
            "subject": self.subject,
        }


@dataclass(frozen=True)
class Finding:
    # The most severe outcome.
    outcome: Outcome
    # The other outcomes that are not `pass`, so that a waiver for `outcome` does not hide them.
    also: tuple[Outcome, ...] = ()
    measured: Mapping[str, object] = field(default_factory=dict)
    fields: Mapping[str, object] = field(default_factory=dict)

    def to_record(self) -> FindingRecord:
        also = [outcome.to_record() for outcome in self.also]
        record = {**self.outcome.to_record(), **self.fields, "measured": dict(self.measured), "also": also}
        return cast(FindingRecord, record)


def build_finding(
    outcomes: Iterable[Outcome], measured: Mapping[str, object] | None = None, **fields: object
) -> Finding:
    """Deduplicate `outcomes` and sort them by severity. Outcomes of equal severity keep their order."""
    worst, *others = sorted(dict.fromkeys(outcomes), key=lambda outcome: -SEVERITY[outcome.status])
    return Finding(worst, tuple(other for other in others if other.status != Status.PASS), measured or {}, fields)
