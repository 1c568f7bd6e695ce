"""The analyzers clusterVersion, distribution and containerRuntime."""

from __future__ import annotations

import operator
import re
from functools import partial

from ..._model.analyzed_objects import API_GROUPS_KEY
from ..._model.distributions import API_GROUP_MARKERS, DISTRIBUTIONS, UNLABELED_DISTRIBUTIONS, detect_distributions
from ..._model.finding import Outcome
from ..._model.records import AnalyzerRecord
from ..._model.site import Site
from ..._model.site_facts import get_kubernetes_version, list_possible_versions
from ..._model.snapshot import MissingDataError
from .outcomes import EQUALITY_OPERATORS, OPERATORS, build_syntax_error, select_outcome

_VERSION_OPERATORS = {**OPERATORS, "": operator.eq, "!": operator.ne, "!=": operator.ne}
_VERSION_COMPARISON = re.compile(
    r"(?P<operator>[<>!=]=?|)(?:(?P<prefix>\d+(?:\.\d+)?)(?:\.x){1,2}"
    r"|(?P<version>\d+\.\d+\.\d+)(?P<prerelease>-[\w.-]+)?(?:\+[\w.-]+)?)"
)
_DISTRIBUTION_ALIASES = {"ibmcloud": "ibm", **{name.replace("-", ""): name for name in DISTRIBUTIONS}}


def analyze_cluster_version(site: Site, analyzer: AnalyzerRecord) -> list[Outcome]:
    conditions = " ".join(record["when"] for record in analyzer["outcomes"])
    versions = list_possible_versions(get_kubernetes_version(site), conditions)
    outcomes = {select_outcome(analyzer, partial(_is_version_in_range, version)) for version in versions}
    if len(outcomes) > 1:
        raise MissingDataError("not_recorded", "The saved file does not record the patch version of Kubernetes.")
    return list(outcomes)


def _is_version_in_range(version: str, when: str) -> bool:
    """`when` is alternatives joined by `||`, each of which is comparisons joined by spaces."""
    numbers = tuple(map(int, version.split(".")))
    results = []
    for alternative in re.sub(r"(?<=[<>=])\s+", "", when).split("||"):
        comparisons = [_VERSION_COMPARISON.fullmatch(term) for term in alternative.split()]
        if not comparisons or not all(comparisons):
            raise build_syntax_error(when, ">= 1.30.0 < 1.35.0")
        results.append(all(_compare_version(numbers, comparison) for comparison in comparisons if comparison))
    return any(results)


def _compare_version(numbers: tuple[int, ...], comparison: re.Match[str]) -> bool:
    bound = tuple(map(int, (comparison["prefix"] or comparison["version"]).split(".")))
    # A pre-release sorts before its release.
    compare = _VERSION_OPERATORS[comparison["operator"]]
    return bool(compare((numbers[: len(bound)], True), (bound, not comparison["prerelease"])))


def analyze_distribution(site: Site, analyzer: AnalyzerRecord) -> list[Outcome]:
    detected_names = detect_distributions(site.get_nodes())

    def is_distribution(name: str) -> bool:
        if name in detected_names:
            return True
        if name in UNLABELED_DISTRIBUTIONS and not all("distributions" in node for node in site.get_nodes()):
            raise MissingDataError("not_recorded", f"The saved file does not record the node fields that show {name}.")
        return name in API_GROUP_MARKERS and API_GROUP_MARKERS[name] in site.get_required_data(API_GROUPS_KEY)

    def is_match(when: str) -> bool:
        *operators, raw_name = when.split()
        symbol = " ".join(operators) or "="
        if symbol not in (*EQUALITY_OPERATORS, "!=", "!=="):
            raise build_syntax_error(when, "== k3s")
        name = _DISTRIBUTION_ALIASES.get(raw_name.lower().replace("-", ""))
        # As in Troubleshoot, an unknown name matches with neither operator.
        return name is not None and is_distribution(name) == (symbol in EQUALITY_OPERATORS)

    return [select_outcome(analyzer, is_match)]


def analyze_container_runtime(site: Site, analyzer: AnalyzerRecord) -> list[Outcome]:
    if not all("runtime" in node for node in site.get_nodes()):
        raise MissingDataError("not_recorded", "The saved file does not record the nodes' container runtime.")
    runtimes = {node["runtime"].partition("://")[0] for node in site.get_nodes()}

    def is_match(when: str) -> bool:
        symbol, *names = when.split()
        if len(names) != 1:
            raise build_syntax_error(when, "== containerd")
        # As in Troubleshoot, any other operator never matches.
        return symbol in EQUALITY_OPERATORS and names[0] in runtimes

    return [select_outcome(analyzer, is_match)]
