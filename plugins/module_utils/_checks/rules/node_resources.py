"""The nodeResources analyzer: node filters, aggregate functions and message templates."""

from __future__ import annotations

import re
from dataclasses import replace
from fractions import Fraction
from functools import partial

from ..._common.errors import InputError
from ..._common.schema import Json
from ..._kubernetes.quantity import CORE, parse_quantity
from ..._kubernetes.selectors import matches_label_selector
from ..._model.analyzers import NODE_QUANTITIES, NODE_RESOURCES
from ..._model.finding import Outcome
from ..._model.records import AnalyzerRecord, NodeRecord
from ..._model.site import Site
from ..._model.snapshot import MissingDataError
from .outcomes import EQUALITY_OPERATORS, OPERATORS, build_syntax_error, select_outcome

_CONDITION = re.compile(
    r"(?:(?:(?P<function>\w+)\((?P<argument>\S*)\)|count)\s+)?(?P<operator>={1,3}|[<>]=?)\s+(?P<value>\S+)"
)
_TEMPLATE_FIELD = re.compile(r"\{\{-?\s*\.(\w+)\s*-?\}\}")
_EXAMPLE = "min(memoryCapacity) < 8Gi"


def analyze_node_resources(site: Site, analyzer: AnalyzerRecord) -> list[Outcome]:
    filters = analyzer["filters"]
    nodes = [node for node in site.get_nodes() if _matches_filters(node, filters)]
    outcome = select_outcome(analyzer, partial(_matches_condition, nodes, filters))
    # The Go field of the filter `cpuCapacity` is `CPUCapacity`.
    values = {name.lower(): filters.get(name, "") for name in (*NODE_QUANTITIES, "cpuArchitecture", "resourceName")}
    values["nodecount"] = len(nodes)
    summary = _TEMPLATE_FIELD.sub(lambda field: str(values.get(field[1].lower(), field[0])), outcome.summary)
    return [replace(outcome, summary=summary)]


def _get_quantity(node: NodeRecord, name: str, filters: Json) -> Fraction | None:
    """Return None if `name` refers to `resourceName` and the node lacks that resource."""
    prefix, source = NODE_QUANTITIES[name]
    resource = NODE_RESOURCES.get(prefix) or filters.get("resourceName", "")
    amounts = node["capacity"] if source == "capacity" else node["allocatable"]
    if prefix == "resource" and resource not in amounts:
        return None
    return Fraction(amounts.get(resource, 0), CORE if resource == "cpu" else 1)


def _matches_filters(node: NodeRecord, filters: Json) -> bool:
    def has_minimums(*prefixes: str) -> bool:
        return all(
            (_get_quantity(node, name, filters) or 0) >= parse_quantity(filters[name])
            for name, (prefix, _) in NODE_QUANTITIES.items()
            if prefix in prefixes and filters.get(name)
        )

    resource = filters.get("resourceName")
    if resource and not (resource in {**node["capacity"], **node["allocatable"]} and has_minimums("resource")):
        return False
    if not matches_label_selector(filters.get("selector", {}), node["labels"]):
        return False
    if taint := filters.get("taint"):  # Troubleshoot ignores the remaining filters beside a taint.
        return any((item["key"], item["effect"]) == (taint["key"], taint.get("effect")) for item in node["taints"])
    architecture = filters.get("cpuArchitecture", "").lower()
    return architecture in ("", node["platform"].partition("/")[2]) and has_minimums(*NODE_RESOURCES)


def _matches_condition(nodes: list[NodeRecord], filters: Json, when: str) -> bool:
    condition = _CONDITION.fullmatch(when)
    if not condition:
        raise build_syntax_error(when, _EXAMPLE)
    function, argument = condition["function"] or "count", condition["argument"]
    actual: Fraction | int
    if function == "nodeCondition" and argument and condition["operator"] in EQUALITY_OPERATORS:
        if not all("conditions" in node for node in nodes):
            raise MissingDataError("not_recorded", "The saved file does not record the nodes' conditions.")
        return any(node["conditions"].get(argument) == condition["value"] for node in nodes)
    if function == "count":
        actual = len(nodes)
    elif function == "countDistinct":
        actual = len({node["labels"][argument] for node in nodes if argument in node["labels"]})
    elif function in ("min", "max", "sum") and argument in NODE_QUANTITIES:
        quantities = [value for node in nodes if (value := _get_quantity(node, argument, filters)) is not None]
        if not quantities and function != "sum":
            raise InputError(f"{function}({argument}) has no value, because no node matches the filters.")
        actual = sum(quantities) if function == "sum" else min(quantities) if function == "min" else max(quantities)
    else:
        raise build_syntax_error(when, _EXAMPLE)
    return OPERATORS[condition["operator"]](actual, parse_quantity(condition["value"]))
