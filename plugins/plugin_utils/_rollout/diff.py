"""The output of `--diff`: each object's change, with Secret data and credentials masked."""

import re
from collections.abc import Collection
from typing import TypedDict

import yaml

from ...module_utils._common.redaction import MASK, redact_text
from ...module_utils._common.schema import Json, get_nested_value
from ...module_utils._common.text import escape_unprintable
from ...module_utils._model.release import Drift
from .credentials import is_credential
from .manifests import list_hook_events

_SECRET_FIELDS = ("data", "stringData")
# A checksum of a Secret would allow offline guessing.
_FREE_FORM_PATH = re.compile(r"(^data\.|\.env\[[^]]*\]\.value$|\.annotations\.checksum)")


class ObjectDiff(TypedDict):
    """The form in which Ansible's callbacks take a diff."""

    before_header: str
    after_header: str
    before: str
    after: str


def build_diffs(
    stored: list[Json], rendered: list[Json], drift: list[Drift], secrets: Collection[str]
) -> list[ObjectDiff]:
    before, after = _index_objects(stored), _index_objects(rendered)
    drift_by_object = {(item["kind"], item["name"]): item for item in drift}
    diffs = []
    for key in {**after, **before}:
        kind, namespace, name = key
        old, new, object_drift = before.get(key), after.get(key), drift_by_object.get((kind, name))
        is_kept = get_nested_value(old, "metadata", "annotations", "helm.sh/resource-policy") == "keep"
        if (old == new and not object_drift) or (new is None and is_kept):
            continue
        old = None if object_drift and object_drift["is_missing"] else old
        edits = (
            "".join(f"# edited in the cluster: {path}\n" for path in object_drift["changed_fields"])
            if object_drift
            else ""
        )
        header = escape_unprintable(f"{kind} {f'{namespace}/' if namespace else ''}{name}")
        old_text, new_text = _format_object(old, None, secrets), _format_object(new, old, secrets)
        diffs.append(ObjectDiff(before_header=header, after_header=header, before=edits + old_text, after=new_text))
    return diffs


def _index_objects(documents: list[Json]) -> dict[tuple[str, str, str], Json]:
    return {
        (document["kind"], document["metadata"].get("namespace") or "", document["metadata"].get("name", "")): document
        for document in documents
        if not list_hook_events(document)
    }


def _format_object(document: Json | None, earlier: Json | None, secrets: Collection[str]) -> str:
    if document is None:
        return ""
    is_secret = document["kind"] == "Secret"

    def mask_value(value: object, earlier_value: object, path: str) -> object:
        if isinstance(value, dict):
            return {
                key: mask_value(item, get_nested_value(earlier_value, key), f"{path}.{key}".lstrip("."))
                for key, item in value.items()
            }
        if isinstance(value, list):
            old_items = dict(enumerate(earlier_value)) if isinstance(earlier_value, list) else {}
            return [
                mask_value(item, old_items.get(index), f"{path}[{get_nested_value(item, 'name') or index}]")
                for index, item in enumerate(value)
            ]
        is_secret_data = is_secret and path.partition(".")[0] in _SECRET_FIELDS
        is_masked = is_secret_data or (_FREE_FORM_PATH.search(path) and is_credential(path, value))
        shown = MASK if is_masked else redact_text(value, secrets) if isinstance(value, str) else value
        return f"{shown} (changed)" if shown != value and earlier_value not in (None, value) else shown

    return yaml.safe_dump(mask_value(document, earlier, ""), sort_keys=False, width=200)
