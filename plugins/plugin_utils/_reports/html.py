"""The report as one HTML file that needs no network."""

import base64
import hashlib
import json
from functools import cache
from pathlib import Path

import jinja2

from ...module_utils._checks.base import Bar
from ...module_utils._checks.table import CHECKS
from ...module_utils._common.text import escape_unprintable
from ...module_utils._model.finding import FindingRecord
from .._storage.records import Report
from . import view

_MAX_EVIDENCE_LENGTH = 6000
_COMMON_KEYS = FindingRecord.__required_keys__ | FindingRecord.__optional_keys__


def render_html(report: Report) -> str:
    return load_template().render(report=report, checks=view.list_check_names(report))


@cache
def load_template() -> jinja2.Template:
    directory = Path(__file__).with_name("templates")
    script, style, page = (
        (directory / f"report.{kind}").read_text(encoding="utf-8") for kind in ("js", "css", "html.j2")
    )
    # Everything but the page's own script and style is escaped, and its policy lets the browser run nothing else.
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True, finalize=_finalize_value)
    helpers = {"view": view, "list_evidence": _list_evidence, "list_bars": _list_bars}
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return environment.from_string(page, {**helpers, "script": script, "style": style, "script_hash": script_hash})


def _finalize_value(value: object) -> object:
    return value if hasattr(value, "__html__") else escape_unprintable(value)


def _list_evidence(finding: FindingRecord) -> list[tuple[str, str]]:
    own_fields = {key: value for key, value in finding.items() if key not in _COMMON_KEYS}
    evidence = []
    for key, value in {**own_fields, **finding["measured"]}.items():
        if value not in (None, {}, [], ""):
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            suffix = " ... (the rest is in report.json)" if len(text) > _MAX_EVIDENCE_LENGTH else ""
            evidence.append((key, text[:_MAX_EVIDENCE_LENGTH] + suffix))
    return evidence


def _list_bars(check_name: str, finding: FindingRecord) -> list[Bar]:
    return CHECKS[check_name].list_bars(finding) if check_name in CHECKS else []
