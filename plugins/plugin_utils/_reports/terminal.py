"""The report as the run prints it."""

import re
import textwrap
from collections.abc import Callable, Iterator

from ...module_utils._common.text import escape_unprintable, format_count, format_name_list
from .._storage.records import Report
from . import view

# Takes a text and the name of a colour.
type Colorizer = Callable[[str, str], str]

_MAX_WIDTH = 120
_MAX_SUMMARIES = 3
_MAX_READY_ROWS = 50
_MAX_ROWS = 100
_MAX_GROUPS = 20
_SHORT_HEADING_LENGTH = 4
# The table prints `gpu=1` for `nvidia.com/gpu=1`.
_VENDOR_DOMAIN = re.compile(r"[a-z0-9.-]+/")
_COLORS = {
    **dict.fromkeys(("ready", "pass", "recovered", "resolved"), "green"),
    **dict.fromkeys(("blocked", "fail", "failed", "interrupted", "regressed"), "red"),
    **dict.fromkeys(("warn", "waived", "deferred", "new cause"), "yellow"),
    "unverified": "magenta",
}


def render_terminal(report: Report, colorize: Colorizer = lambda text, _: text) -> str:
    def highlight_word(text: str) -> str:
        return colorize(text, _COLORS[text.strip()]) if text.strip() in _COLORS else text

    gate, groups = report["gate"], view.describe_groups(report)
    footer = [
        _wrap_text(f"Ready by group: {format_name_list(groups, _MAX_GROUPS)}.", "") if groups else "",
        view.describe_coverage(report),
        view.describe_deployments(report),
        colorize(escape_unprintable(gate["summary"]), "green" if gate["open"] else "red"),
    ]
    changes, table = _iter_changes(report, highlight_word), _iter_table(report, highlight_word)
    return "\n".join(["", *changes, *table, "", *_iter_causes(report, highlight_word), *filter(None, footer)])


def _iter_changes(report: Report, highlight_word: Callable[[str], str]) -> Iterator[str]:
    if heading := view.describe_baseline(report):
        yield escape_unprintable(heading) + (":" if report["changes"] else ".")
        for group in view.group_changes(report):
            text = _wrap_text(f"{group.description}: {format_name_list(group.sites, 5)}", " " * 13)
            yield f"  {highlight_word(group.label.ljust(9))}  {text.lstrip()}"
        yield ""


def _iter_table(report: Report, highlight_word: Callable[[str], str]) -> Iterator[str]:
    check_names, sites = view.list_check_names(report), view.sort_sites(report)
    ready_count = view.count_states(report).get("ready", 0)
    shown_count = min(len(sites) - max(ready_count - _MAX_READY_ROWS, 0), _MAX_ROWS)
    rows = [
        [
            escape_unprintable(name),
            view.get_state(site),
            *(view.get_cell(site, check).replace("unknown", "?") for check in check_names),
            escape_unprintable(_VENDOR_DOMAIN.sub("", view.get_job_size(site))),
            view.get_note(site),
        ]
        for name, site in sites[:shown_count]
    ]
    headings = [escape_unprintable(view.get_column_heading(name)).upper() for name in check_names]
    short_headings = [heading[:_SHORT_HEADING_LENGTH] for heading in headings]
    for check_headings, separator in ((headings, "  "), (headings, " "), (short_headings, " ")):
        table = [["SITE", "VERDICT", *check_headings, "JOB SIZE", ""], *rows]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        if sum(widths) + len(separator) * (len(widths) - 1) <= _MAX_WIDTH:
            break
    for name, *cells in ([text.ljust(width) for text, width in zip(row, widths, strict=True)] for row in table):
        yield separator.join([name, *map(highlight_word, cells)]).rstrip()
    hidden_states = [view.get_state(site) for _, site in sites[shown_count:]]
    for state in dict.fromkeys(hidden_states):
        yield f"... and {format_count(hidden_states.count(state), f'more {state} site')}"


def _iter_causes(report: Report, highlight_word: Callable[[str], str]) -> Iterator[str]:
    for cause in view.group_causes(report):
        yield f"{highlight_word(cause.label)}  {cause.headline}: {escape_unprintable(f'{cause.check}, {cause.reason}')}"
        summaries = list(cause.summaries.items())
        for summary, names in summaries[:_MAX_SUMMARIES]:
            yield _wrap_text(f"{format_name_list(names)}: {summary}")
        if other_names := [*names for _, names in summaries[_MAX_SUMMARIES:]]:
            yield _wrap_text(f"Likewise {format_name_list(other_names)}.")
        if cause.waiver:
            yield _wrap_text(cause.waiver)
        # A remedy is not wrapped, so that a command in it can be copied.
        yield f"  Remedy: {escape_unprintable(cause.remedy)}\n" if cause.remedy else ""


def _wrap_text(text: str, indent: str = "  ") -> str:
    return textwrap.fill(
        escape_unprintable(text),
        _MAX_WIDTH - 10,
        initial_indent=indent,
        subsequent_indent=indent + "  ",
        break_long_words=False,
        break_on_hyphens=False,
    )
