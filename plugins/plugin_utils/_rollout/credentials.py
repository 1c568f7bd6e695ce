"""Decides which Helm values are credentials, so that errors and diffs mask those and show the others."""

import base64
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress

from ...module_utils._common.schema import Json
from .values import iter_leaves

_CREDENTIAL_PATH = re.compile(
    r"pass(?!ive|through)|pwd|secret|token|credential|auth(?!or)|authorization|key(?!word|cloak)|cert(?!-?manager)"
    r"|private|licen[sc]e|salt|dsn|connection_?string|webhook_?url|\bpin\b",
    re.IGNORECASE,
)
# Settings and references to a credential, such as `auth.enabled` and `existingSecret`.
_REFERENCE_PATH = re.compile(
    r"((?<!user)name|namespace|enabled|create|type|mode|method|policy|path|ref|existing\w*|pull_?secrets?(\[\w+\])?"
    r"|topologyKey|(toleration|Expression)s\[\w+\]\.key|Ref\.key|items\[\w+\]\.key)$",
    re.IGNORECASE,
)
_IDENTIFIER_PATH = re.compile(r"(image|tag|digest|repository|registry|version|host|name|class)s?$", re.IGNORECASE)
_MIN_RANDOM_LENGTH = 12
_MIN_SECRET_LENGTH = 3


def is_credential(path: str, value: object) -> bool:
    """A value is a credential if its key says so, or if it looks generated and its key names no identifier."""
    text = str(value)
    if isinstance(value, bool | None) or len(text) < _MIN_SECRET_LENGTH or _REFERENCE_PATH.search(path):
        return False
    if _CREDENTIAL_PATH.search(path):
        return True
    has_mixed_characters = re.search("[0-9]", text) and re.search("[A-Za-z]", text)
    is_token = len(text) >= _MIN_RANDOM_LENGTH and not re.search(r"\s|^[\w./-]+=[^=]|://", text)
    return bool(is_token and has_mixed_characters and not _IDENTIFIER_PATH.search(path))


def iter_secret_data(documents: Iterable[Json]) -> Iterator[str]:
    """Yield the decoded values of the Secrets among `documents`."""
    for document in documents:
        if document.get("kind") == "Secret":
            yield from (str(value) for _, value in iter_leaves(document.get("stringData")) if value)
            for _, value in iter_leaves(document.get("data")):
                with suppress(TypeError, ValueError):
                    yield base64.b64decode(str(value or "")).decode()


def find_secret_paths(values: Json, documents: Iterable[Json]) -> list[str]:
    """Return the paths of the values that the chart stores as the whole value of a Secret's key."""
    secret_data = set(iter_secret_data(documents))
    return [path for path, value in iter_leaves(values) if not isinstance(value, bool) and str(value) in secret_data]


def list_credentials(*value_trees: Json, secret_paths: Collection[str] = ()) -> list[str]:
    leaves = (leaf for values in value_trees for leaf in iter_leaves(values))
    found = {str(value) for path, value in leaves if path in secret_paths or is_credential(path, value)}
    return sorted(text for text in found if len(text) >= _MIN_SECRET_LENGTH)
