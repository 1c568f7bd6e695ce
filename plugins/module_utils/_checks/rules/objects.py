"""The analyzers of an object's existence, and of a Deployment's, StatefulSet's or Job's status."""

from __future__ import annotations

import re
from functools import partial

from ..._model.analyzed_objects import OBJECT_KINDS, ObjectRecord, get_analyzed_objects, get_existing_storage_classes
from ..._model.finding import Outcome, Status
from ..._model.records import AnalyzerRecord
from ..._model.site import Site
from .outcomes import OPERATORS, build_syntax_error, select_outcome, to_outcome

_COUNT_CONDITION = re.compile(
    r"(?:(?P<field>succeeded|failed) +)?(?P<operator>={1,3}|[<>]=?) +(?P<value>[+-]?\d{1,18})"
)


def analyze_storage_class(site: Site, analyzer: AnalyzerRecord) -> list[Outcome]:
    name = analyzer["object_name"]
    exists = any(item["name"] == name if name else item["default"] for item in get_existing_storage_classes(site))
    return [_select_existence_outcome(analyzer, exists, f"StorageClass {name}" if name else "A default StorageClass")]


def analyze_existence(site: Site, analyzer: AnalyzerRecord) -> list[Outcome]:
    key = analyzer["key"]
    exists = any(not key or key in record["keys"] for record in get_analyzed_objects(site, analyzer))
    description = f"{OBJECT_KINDS[analyzer['type']].name} {analyzer['object_name']}"
    return [_select_existence_outcome(analyzer, exists, f"Key {key} of {description}" if key else description)]


def _select_existence_outcome(analyzer: AnalyzerRecord, exists: bool, description: str) -> Outcome:
    """`when` is ignored, and the last outcome of the status applies. Only a missing CRD can be a warning."""
    missing_statuses = ["fail", "warn"] if analyzer["type"] == "customResourceDefinition" else ["fail"]
    records = [item for item in analyzer["outcomes"] if item["status"] in (["pass"] if exists else missing_statuses)]
    default_message = f"{description} was {'found' if exists else 'not found'}."
    if not records:
        return Outcome(Status.PASS if exists else Status.FAIL, analyzer["name"], default_message)
    record = max(reversed(records), key=lambda item: item["status"] == Status.FAIL)
    return to_outcome(analyzer, {**record, "message": record["message"] or default_message})


def analyze_workload_status(site: Site, analyzer: AnalyzerRecord) -> list[Outcome]:
    records, kind = get_analyzed_objects(site, analyzer), OBJECT_KINDS[analyzer["type"]].name
    if analyzer["object_name"] and not records:
        first = next(iter(analyzer["outcomes"]), None)
        if first and first["when"] == "absent" and kind != "Job":
            return [to_outcome(analyzer, first)]
        return [Outcome(Status.FAIL, analyzer["name"], f'The {kind.lower()} "{analyzer["object_name"]}" was not found')]
    if analyzer["object_name"] and analyzer["outcomes"]:
        return [select_outcome(analyzer, partial(_matches_counts, kind, records[0]["counts"]))]
    failures = [
        Outcome(Status.FAIL, analyzer["name"], summary, subject=f"{record['namespace']}/{record['name']}")
        for record in records
        if (summary := _describe_failure(kind, record))
    ]
    return failures or [Outcome(Status.PASS, analyzer["name"], f"No {kind} is failing.")]


def _matches_counts(kind: str, counts: dict[str, int], when: str) -> bool:
    if when == "absent":
        return False
    condition = _COUNT_CONDITION.fullmatch(when)
    if not condition or bool(condition["field"]) != (kind == "Job"):
        raise build_syntax_error(when, "succeeded < 1" if kind == "Job" else "< 1")
    actual = counts.get(condition["field"] or "readyReplicas", 0)
    return OPERATORS[condition["operator"]](actual, int(condition["value"]))


def _describe_failure(kind: str, record: ObjectRecord) -> str | None:
    """Apply Troubleshoot's default test, for an analyzer without a name or without outcomes."""
    counts, description = record["counts"], f"The {kind.lower()} {record['namespace']}/{record['name']}"
    if kind == "Job":
        succeeded = counts.get("succeeded", 0)
        is_complete = succeeded == counts["completions"] if "completions" in counts else succeeded > 1
        return f"{description} is not complete" if counts.get("failed") and not is_complete else None
    replicas = counts.get("replicas", 0)
    if replicas == counts.get("availableReplicas" if kind == "Deployment" else "readyReplicas", 0):
        return None
    return f"{description} has {counts.get('readyReplicas', 0)}/{replicas} replicas"
