"""The rules check: Troubleshoot analyzers, and the operator's Jinja rules, which only the controller can evaluate."""

from __future__ import annotations

from dataclasses import replace
from typing import Callable

from ..._common.errors import InputError, format_suggestion
from ..._model.analyzed_objects import COLLECTOR_KEY, list_analyzers
from ..._model.finding import Finding, FindingRecord, Outcome, Reason, Status, build_finding
from ..._model.records import AnalyzerRecord
from ..._model.site import Site
from ..._model.snapshot import MissingDataError
from ..base import Check
from .cluster import analyze_cluster_version, analyze_container_runtime, analyze_distribution
from .node_resources import analyze_node_resources
from .objects import analyze_existence, analyze_storage_class, analyze_workload_status

_ANALYZERS: dict[str, Callable[[Site, AnalyzerRecord], list[Outcome]]] = {
    "clusterVersion": analyze_cluster_version,
    "nodeResources": analyze_node_resources,
    "distribution": analyze_distribution,
    "containerRuntime": analyze_container_runtime,
    "storageClass": analyze_storage_class,
    **dict.fromkeys(("customResourceDefinition", "secret", "configMap", "ingress"), analyze_existence),
    **dict.fromkeys(("deploymentStatus", "statefulsetStatus", "jobStatus"), analyze_workload_status),
}


class RulesReason(Reason):
    """Any outcome other than `pass` has the name of its rule or analyzer as its reason."""

    SATISFIED = "satisfied"


def check_rules(site: Site) -> Finding:
    """Each Jinja rule is `unknown` until `merge_rule_outcomes` replaces it."""
    rule_names, analyzers = [rule["name"] for rule in site.options.rules], list_analyzers(site)
    try:
        site.get_nodes()
    except MissingDataError as error:
        names = [*rule_names, *(analyzer["name"] for analyzer in analyzers)]
        results = [_to_result(replace(error.to_outcome(), reason=name)) for name in names]
        return build_finding([error.to_outcome()], {"results": results})
    outcomes = [Outcome(Status.UNKNOWN, name, f"Rule {name} was not evaluated.") for name in rule_names]
    outcomes += [outcome for analyzer in analyzers for outcome in _run_analyzer(site, analyzer)]
    return _build_rules_finding(outcomes, [_to_result(outcome) for outcome in outcomes])


def merge_rule_outcomes(finding: FindingRecord, rule_outcomes: list[Outcome]) -> FindingRecord:
    """Return `finding` with `rule_outcomes` in place of the unevaluated rules, which are its first results."""
    results, rule_count = finding["measured"]["results"], len(rule_outcomes)
    placeholders = {(result["name"], result["summary"]) for result in results[:rule_count]}
    analyzer_outcomes = [
        Outcome(Status(record["status"]), record["reason"], record["summary"], record["remedy"], record["subject"])
        for record in (finding, *finding["also"])
        if (record["reason"], record["summary"]) not in placeholders
    ]
    merged_results = [*map(_to_result, rule_outcomes), *results[rule_count:]]
    return _build_rules_finding([*rule_outcomes, *analyzer_outcomes], merged_results).to_record()


def _to_result(outcome: Outcome) -> dict[str, str]:
    return {"name": outcome.reason, "status": outcome.status.value, "summary": outcome.summary}


def _build_rules_finding(outcomes: list[Outcome], results: list[dict[str, str]]) -> Finding:
    summary = f"All rules and analyzers pass ({len(results)} of {len(results)})."
    problems = [outcome for outcome in outcomes if outcome.status != Status.PASS]
    return build_finding(problems or [Outcome(Status.PASS, RulesReason.SATISFIED, summary)], {"results": results})


def _run_analyzer(site: Site, analyzer: AnalyzerRecord) -> list[Outcome]:
    name, analyzer_type = analyzer["name"], analyzer["type"]
    try:
        if "error" in analyzer:
            raise InputError(analyzer["error"])
        if analyzer_type in _ANALYZERS:
            return _ANALYZERS[analyzer_type](site, analyzer)
    except MissingDataError as error:
        return [replace(error.to_outcome(), reason=name, summary=f"{name} can't be evaluated. {error}")]
    except InputError as error:
        return [Outcome(Status.UNKNOWN, name, f"{name} can't be evaluated: {error}", "Correct the Preflight spec.")]
    summary = (
        f"{name} was not evaluated: {analyzer_type} is not supported.{format_suggestion(analyzer_type, _ANALYZERS)}"
    )
    remedy = "Run it with Troubleshoot's own `preflight`, then exclude or waive it."
    return [Outcome(Status.WARN if analyzer["is_from_chart"] else Status.UNKNOWN, name, summary, remedy)]


CHECK = Check(
    "rules",
    "rules",
    frozenset({"nodes", "version", COLLECTOR_KEY}),
    check_rules,
    applies=lambda site: bool(site.options.rules or list_analyzers(site)),
    is_always_required=True,
)
