"""The report as Markdown, for a merge request or a job summary."""

import re
from collections.abc import Iterator

from ...module_utils._common.text import escape_unprintable, format_name_list
from .._storage.records import Report
from . import view

_MAX_SUMMARIES = 10
_MAX_NAMES = 20
# Markup, and what GitHub and GitLab would turn into a link, a mention or an emoji.
_MARKUP = re.compile(r"[\\`*\[\]|~#!$@{}]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.|^[-+=](?!$)|(?<=[0-9])[.)](?= )")


def render_markdown(report: Report) -> str:
    headline = f"**{_escape_text(report['gate']['summary'])}** Generated at {report['generated_at']}."
    notes = filter(None, [view.describe_coverage(report), view.describe_deployments(report)])
    lines = ["# Preflight report", "", " ".join([headline, *notes]), ""]
    changes = [
        f"{group.label.capitalize()}, {group.description}: {format_name_list(group.sites, _MAX_NAMES)}"
        for group in view.group_changes(report)
    ]
    if heading := view.describe_baseline(report):
        lines += _format_section(heading, changes)
    if waves := [view.describe_wave(report, wave) for wave in report["waves"]]:
        lines += _format_section("Waves", waves)
    if groups := view.describe_groups(report):
        lines += _format_section("Ready by group", groups)
    return "\n".join([*lines, *_iter_causes(report), *_iter_table(report), ""])


def _format_section(heading: str, items: list[str]) -> list[str]:
    return [f"## {_escape_text(heading)}", "", *(f"- {_escape_text(item)}" for item in items), *[""] * bool(items)]


def _iter_causes(report: Report) -> Iterator[str]:
    for cause in view.group_causes(report):
        summaries = list(cause.summaries.items())
        items = [f"{format_name_list(names, _MAX_NAMES)}: {summary}" for summary, names in summaries[:_MAX_SUMMARIES]]
        if other_names := [*names for _, names in summaries[_MAX_SUMMARIES:]]:
            items.append(f"Likewise {format_name_list(other_names, _MAX_NAMES)}.")
        yield from _format_section(f"{cause.headline}, {cause.label}: {cause.check}, {cause.reason}", items)
        if cause.remedy or cause.waiver:
            yield f"Remedy: {_format_remedy(cause.remedy)} {_escape_text(cause.waiver)}".rstrip() + "\n"


def _iter_table(report: Report) -> Iterator[str]:
    check_names = view.list_check_names(report)
    headings = ["site", "verdict", *check_names, "job size", "note"]
    yield from ("## Sites", "", _format_row(headings), "|---" * len(headings) + "|")
    for name, site in view.sort_sites(report):
        cells = [view.get_cell(site, check) for check in check_names]
        yield _format_row([name, view.get_state(site), *cells, view.get_job_size(site), view.get_note(site)])


def _format_row(cells: list[str]) -> str:
    return f"| {' | '.join(map(_escape_text, cells))} |"


def _escape_text(value: object) -> str:
    escaped = _MARKUP.sub(r"\\\g<0>", escape_unprintable(value))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _format_remedy(remedy: str) -> str:
    """Keep the commands between backticks as code, unless a backtick is unpaired."""
    parts = remedy.split("`")
    return "".join(
        f"`{escape_unprintable(part)}`"
        if index % 2 and len(parts) % 2 and not re.search("[<>]|^$", part)
        else _escape_text(part)
        for index, part in enumerate(parts)
    )
