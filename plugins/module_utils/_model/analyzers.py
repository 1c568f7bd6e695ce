"""Parses Troubleshoot `Preflight` documents into analyzer records. A spec's collectors are dropped."""

from __future__ import annotations

from collections.abc import Iterable

from .._common.errors import InputError
from .._common.schema import (
    Json,
    get_nested_value,
    require_fields,
    require_list_of,
    validate_list,
    validate_mapping,
    validate_string,
)
from .._kubernetes.pod_schema import LABEL_SELECTOR, LABELS, QUANTITY, STRINGS
from .records import AnalyzerRecord

API_VERSIONS = ("troubleshoot.sh/v1beta2", "troubleshoot.replicated.com/v1beta1")
MAX_ANALYZERS = 500
# For each supported type: its name without a `checkName`, and the field that names its object.
ANALYZER_TYPES = {
    "clusterVersion": ("Required Kubernetes Version", ""),
    "nodeResources": ("Node Resources", ""),
    "distribution": ("Kubernetes Distribution", ""),
    "containerRuntime": ("Container Runtime", ""),
    "storageClass": ("Storage class {}", "storageClassName"),
    "customResourceDefinition": ("Custom resource definition {}", "customResourceDefinitionName"),
    "secret": ("Secret {}", "secretName"),
    "configMap": ("ConfigMap {}", "configMapName"),
    "ingress": ("Ingress {}", "ingressName"),
    "deploymentStatus": ("{} Deployment Status", "name"),
    "statefulsetStatus": ("{} Statefulset Status", "name"),
    "jobStatus": ("{} Job Status", "name"),
}
# A filter or function argument is one of these prefixes, followed by `Capacity` or `Allocatable`.
NODE_RESOURCES = {"cpu": "cpu", "memory": "memory", "pod": "pods", "ephemeralStorage": "ephemeral-storage"}
NODE_QUANTITIES = {
    prefix + source.title(): (prefix, source)
    for prefix in (*NODE_RESOURCES, "resource")
    for source in ("capacity", "allocatable")
}
_OPTIONAL_NAME_FIELDS = ("", "storageClassName", "name")
_STATUSES = ("fail", "warn", "pass")
_TRUE_VALUES = ("true", "t", "1")
_FALSE_VALUES = ("false", "f", "0", "", "none")


def _validate_node_selector(value: object, path: str) -> object:
    selector = require_fields({"matchLabel": LABELS, "matchExpressions": validate_list})(value, path)
    return LABEL_SELECTOR({"matchLabels": selector.pop("matchLabel", {}), **selector}, path)


_OUTCOME = require_fields(dict.fromkeys(("when", "message", "uri"), validate_string))
_FILTERS = require_fields(
    {
        **dict.fromkeys(NODE_QUANTITIES, lambda value, path: value and QUANTITY(value, path)),
        **dict.fromkeys(("cpuArchitecture", "resourceName"), validate_string),
        "selector": _validate_node_selector,
        "taint": require_fields(dict.fromkeys(("key", "effect"), validate_string), "key"),
    }
)
_COMMON_FIELDS = {
    **dict.fromkeys(("checkName", "namespace", "key"), validate_string),
    "namespaces": STRINGS,
    "filters": _FILTERS,
    "outcomes": require_list_of(require_fields(dict.fromkeys(_STATUSES, _OUTCOME), closed=True)),
}


def is_preflight_spec(document: object) -> bool:
    group = str(get_nested_value(document, "apiVersion")).partition("/")[0]
    return group.startswith("troubleshoot.") and get_nested_value(document, "kind") in ("Preflight", "HostPreflight")


def parse_specs(documents: Iterable[Json], *, is_from_chart: bool = False) -> list[AnalyzerRecord]:
    """Return the analyzers that are not excluded. A malformed spec raises InputError, unless `is_from_chart`."""
    analyzers = []
    for document in documents:
        name = f"{document['kind']} {get_nested_value(document, 'metadata', 'name') or ''}".strip()
        try:
            analyzers += _parse_spec(document, name, is_from_chart)
        except InputError as error:
            if not is_from_chart:
                raise InputError(f"{name}: {error}") from None
            analyzers.append(build_invalid_analyzer(name, str(error)))
    if len(analyzers) > MAX_ANALYZERS:
        raise InputError(f"there are more than {MAX_ANALYZERS} analyzers, which is the limit.")
    return analyzers


def build_invalid_analyzer(name: str, error_message: str) -> AnalyzerRecord:
    return {**_build_record("", name, is_from_chart=True), "error": error_message}


def _build_record(analyzer_type: str, name: str, is_from_chart: bool) -> AnalyzerRecord:
    return {
        "type": analyzer_type,
        "name": name,
        "is_from_chart": is_from_chart,
        "object_name": "",
        "namespaces": [],
        "key": "",
        "filters": {},
        "outcomes": [],
    }


def _parse_spec(document: Json, spec_name: str, is_from_chart: bool) -> list[AnalyzerRecord]:
    if document["apiVersion"] not in API_VERSIONS or document["kind"] != "Preflight":
        return [_build_record(f"{document['apiVersion']} {document['kind']}", spec_name, is_from_chart)]
    spec = require_fields({"analyzers": validate_list, "uri": validate_string})(document.get("spec") or {}, "spec")
    if spec.get("uri") and not spec.get("analyzers"):
        return [_build_record("spec.uri", spec_name, is_from_chart)]
    analyzers = []
    for index, entry in enumerate(spec.get("analyzers", ())):
        for analyzer_type, fields in validate_mapping(entry, f"spec.analyzers[{index}]").items():
            path = f"spec.analyzers[{index}].{analyzer_type}"
            try:
                if not _is_excluded(validate_mapping(fields, path), path):
                    analyzers.append(_parse_analyzer(str(analyzer_type), fields, path, is_from_chart))
            except InputError as error:
                if not is_from_chart:
                    raise
                name = str(get_nested_value(fields, "checkName") or analyzer_type)
                analyzers.append(build_invalid_analyzer(name, str(error)))
    return analyzers


def _is_excluded(fields: Json, path: str) -> bool:
    value = str(fields.get("exclude")).lower()
    if value not in (*_TRUE_VALUES, *_FALSE_VALUES):
        raise InputError(f"{path}.exclude must be true or false.")
    return value in _TRUE_VALUES


def _parse_analyzer(analyzer_type: str, raw_fields: Json, path: str, is_from_chart: bool) -> AnalyzerRecord:
    if analyzer_type not in ANALYZER_TYPES:
        return _build_record(analyzer_type, str(raw_fields.get("checkName") or analyzer_type), is_from_chart)
    name_template, name_field = ANALYZER_TYPES[analyzer_type]
    required_fields = "" if name_field in _OPTIONAL_NAME_FIELDS else name_field
    fields = require_fields({**_COMMON_FIELDS, name_field: validate_string}, required_fields)(raw_fields, path)
    object_name = fields.get(name_field, "")
    is_default_class = analyzer_type == "storageClass" and not object_name
    default_name = "Default Storage Class" if is_default_class else name_template.format(object_name).strip()
    namespaces = [fields.get("namespace"), *(() if object_name else fields.get("namespaces", ()))]
    return {
        **_build_record(analyzer_type, fields.get("checkName") or default_name, is_from_chart),
        "object_name": object_name,
        "namespaces": list(dict.fromkeys(filter(None, namespaces))),
        "key": fields.get("key", ""),
        "filters": fields.get("filters", {}),
        "outcomes": [
            {
                "status": status,
                "when": entry[status].get("when", "").strip(),
                "message": entry[status].get("message", ""),
                "uri": entry[status].get("uri", ""),
            }
            for entry in fields.get("outcomes", ())
            for status in _STATUSES
            if status in entry
        ],
    }
