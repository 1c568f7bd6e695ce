"""The report's files."""

import json
from collections.abc import Callable
from pathlib import Path

from ...module_utils._common.errors import InputError
from .._storage.atomic_write import write_atomically
from .._storage.records import Report
from .._storage.reports import REPORT_FILE_NAME
from .html import render_html
from .junit import render_junit
from .markdown import render_markdown
from .prometheus import render_prometheus
from .retry import render_retry_list

_RETRY_FILE_NAME = "retry.txt"
# The JSON comes last, so that the other files exist once it does.
_RENDERERS: dict[str, Callable[[Report], str]] = {
    "report.html": render_html,
    "report.md": render_markdown,
    "report.xml": render_junit,
    "report.prom": render_prometheus,
    _RETRY_FILE_NAME: render_retry_list,
    REPORT_FILE_NAME: lambda report: json.dumps(report) + "\n",
}


def write_reports(directory: str, report: Report) -> None:
    files = {Path(directory, name): render(report) for name, render in _RENDERERS.items()}
    try:
        write_atomically(files)
    except InputError:
        remove_reports(directory)
        raise


def remove_reports(directory: str) -> None:
    """The retry list stays: it states no result, and an interrupted retry must be repeatable."""
    try:
        for name in _RENDERERS.keys() - {_RETRY_FILE_NAME}:
            Path(directory, name).unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"The old reports in {directory} can't be removed: {error.strerror}.") from None
