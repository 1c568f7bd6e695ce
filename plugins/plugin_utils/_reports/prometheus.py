"""The report in the Prometheus text format, for node_exporter's textfile collector or a Pushgateway."""

from collections.abc import Iterable
from datetime import datetime

from ...module_utils._common.text import escape_unprintable
from .._storage.records import Report, Verdict
from . import view

type _Sample = tuple[dict[str, str], float]


def render_prometheus(report: Report) -> str:
    gate, sites = report["gate"], report["sites"].items()
    verdict_counts = {
        Verdict.READY: gate["ready"],
        Verdict.BLOCKED: gate["blocked"],
        Verdict.UNVERIFIED: gate["unverified"],
    }
    metrics: dict[tuple[str, str], Iterable[_Sample]] = {
        ("report_timestamp_seconds", "When the report was generated."): [
            ({}, datetime.fromisoformat(report["generated_at"]).timestamp())
        ],
        ("gate_open", "1 if the gate is open."): [({}, gate["open"])],
        ("inventory_sites", "Hosts in the inventory."): [({}, gate["inventory_total"])],
        ("sites", "Targeted sites by verdict."): (({"verdict": name}, count) for name, count in verdict_counts.items()),
        ("group_sites", "Targeted sites in the group."): (
            ({"group": name}, count["total"]) for name, count in gate["groups"].items()
        ),
        ("group_ready_sites", "Ready sites in the group."): (
            ({"group": name}, count["ready"]) for name, count in gate["groups"].items()
        ),
        ("site_ready", "1 if the site is ready."): (
            ({"site": name}, site["verdict"] == Verdict.READY) for name, site in sites
        ),
        ("site_cause", "1 for each cause that the site has."): (
            ({"site": name, "check": cause["check"], "reason": cause["reason"], "effect": cause["effect"] or "none"}, 1)
            for name, site in sites
            for cause in view.list_causes(site)
        ),
        ("site_deployment", "1 for the status of the site's deployment."): (
            ({"site": name, "status": site["deployment"]["status"]}, 1) for name, site in sites if "deployment" in site
        ),
    }
    lines = []
    for (suffix, description), samples in metrics.items():
        name = f"edge_preflight_{suffix}"
        # A parser refuses a repeated label set.
        if values := {_format_labels(labels): value for labels, value in samples}:
            lines += [f"# HELP {name} {description}", f"# TYPE {name} gauge"]
            lines += [f"{name}{labels} {value:.0f}" for labels, value in values.items()]
    return "\n".join([*lines, ""])


def _format_labels(labels: dict[str, str]) -> str:
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"'})
    pairs = ",".join(f'{key}="{escape_unprintable(value).translate(escapes)}"' for key, value in labels.items())
    return f"{{{pairs}}}" if pairs else ""
