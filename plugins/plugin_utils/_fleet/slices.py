"""Gathers the sites of several slices' reports, for one gate over all of them."""

import glob
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from ...module_utils._common.errors import InputError
from ...module_utils._common.serialization import unpack_document
from ...module_utils._common.text import format_count, format_duration
from ...module_utils._model.snapshot import get_age_seconds
from .._storage.records import Report, SiteChange, SiteResult
from .._storage.reports import load_report, validate_report
from .verdict import build_unread_result

# Clocks differ a little, but a report from further in the future could stay fresh indefinitely.
_MAX_CLOCK_SKEW_SECONDS = 300


@dataclass(frozen=True)
class MergedSlices:
    sites: dict[str, SiteResult]
    # What each site's own slice found changed, and the time of the newest baseline among the slices.
    changes: dict[str, SiteChange]
    baseline_at: str | None
    # These keep the gate closed.
    errors: list[str]


def merge_slices(names: list[str], patterns: list[str], published: Mapping[str, str], max_age: float) -> MergedSlices:
    """Take the newest result of each site in `names`, from the files of `patterns` and the `published` reports."""
    errors: list[str] = []
    newest: dict[str, tuple[float, Report]] = {}
    for report in _iter_reports(patterns, published, errors):
        for name, site in report["sites"].items():
            # A slice that evaluated a saved file is as fresh as its run.
            age = get_age_seconds(report["generated_at"] if site.get("saved") else site["taken_at"])
            if name not in newest or age < newest[name][0]:
                newest[name] = age, report
    sites, used_reports = {}, {}
    for name in names:
        if name not in newest:
            sites[name] = build_unread_result("missing_slice", "No slice's report has this site.")
            continue
        age, report = newest[name]
        if -_MAX_CLOCK_SKEW_SECONDS <= age <= max_age:
            sites[name], used_reports[name] = report["sites"][name], report
        else:
            description = f"{format_duration(age)} old" if age > 0 else "dated in the future"
            sites[name] = build_unread_result("stale_slice", f"The newest report of this site is {description}.")
    if missing_count := len(names) - len(used_reports):
        errors.append(f"A slice is missing or stale, with {format_count(missing_count, 'site')}.")
    changes = {name: report["changes"][name] for name, report in used_reports.items() if name in report["changes"]}
    baseline_at = max(filter(None, (report["baseline_at"] for report in used_reports.values())), default=None)
    return MergedSlices(sites, changes, baseline_at, errors)


def _iter_reports(patterns: list[str], published: Mapping[str, str], errors: list[str]) -> Iterator[Report]:
    sources: dict[str, str | Path] = dict(published)
    for pattern in patterns:
        matches = [] if Path(pattern).exists() else sorted(glob.glob(pattern))
        sources.update((path, Path(path)) for path in matches or [pattern])
    for name, source in sources.items():
        try:
            yield load_report(source) if isinstance(source, Path) else validate_report(name, unpack_document(source))
        except InputError as error:
            errors.append(str(error))
        except TypeError, ValueError, zlib.error:
            errors.append(f"{name} is not a published slice.")
