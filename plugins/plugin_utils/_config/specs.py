"""Finds Troubleshoot Preflight specs among Kubernetes objects, including those inside a Secret or ConfigMap."""

import base64
from collections.abc import Collection, Iterable
from typing import Any

from ...module_utils._common.errors import InputError
from ...module_utils._common.redaction import redact_text
from ...module_utils._common.schema import Json, get_nested_value, validate_string
from ...module_utils._model.analyzers import build_invalid_analyzer, is_preflight_spec, parse_specs
from ...module_utils._model.manifests import unpack_lists
from ...module_utils._model.records import AnalyzerRecord
from .documents import load_documents

_KIND_LABELS = ("troubleshoot.sh/kind", "troubleshoot.io/kind")
_SPEC_KEYS = ("preflight.yaml", "preflight-spec")


def find_specs(documents: Iterable[object]) -> list[Json]:
    """Raise InputError if an embedded spec can't be decoded."""
    candidates = (*(_load_embedded_documents(document) or [document]) for document in unpack_lists(documents))
    return [candidate for candidate in candidates if is_preflight_spec(candidate)]


def find_chart_analyzers(rendered: list[Json], secrets: Collection[str]) -> list[AnalyzerRecord]:
    """Mask `secrets` in the outcomes, because the chart may have rendered them into a message."""
    analyzers = []
    for document in rendered:
        try:
            analyzers += parse_specs(find_specs([document]), is_from_chart=True)
        except InputError as error:
            analyzers.append(build_invalid_analyzer(_describe_object(document), str(error)))
    for outcome in (outcome for analyzer in analyzers for outcome in analyzer["outcomes"]):
        outcome["message"], outcome["uri"] = (
            redact_text(text, secrets) for text in (outcome["message"], outcome["uri"])
        )
    return analyzers


def _describe_object(document: object) -> str:
    return f"{get_nested_value(document, 'kind')} {get_nested_value(document, 'metadata', 'name')}"


def _load_embedded_documents(document: object) -> list[Any]:
    kind = get_nested_value(document, "kind")
    labels = (get_nested_value(document, "metadata", "labels", label) for label in _KIND_LABELS)
    if kind not in ("Secret", "ConfigMap") or "preflight" not in labels:
        return []
    documents = []
    for key in _SPEC_KEYS:
        field = "stringData" if get_nested_value(document, "stringData", key) else "data"
        try:
            text = validate_string(get_nested_value(document, field, key) or "", key)
            documents += load_documents(
                base64.b64decode(text).decode() if (kind, field) == ("Secret", "data") else text
            )
        except InputError, ValueError:
            # The parser's message can quote a part of the Secret.
            raise InputError(f"{field}.{key} of {_describe_object(document)} does not hold valid YAML.") from None
    return documents
