"""Pull secrets, read and matched to images as the kubelet does."""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import NamedTuple

from .._common.schema import Json
from .images import DOCKER_HUB, Image

SECRET_TYPES = {"kubernetes.io/dockerconfigjson": ".dockerconfigjson", "kubernetes.io/dockercfg": ".dockercfg"}
_LEGACY_HUB_KEY = "index.docker.io"
_ADDRESS = re.compile(
    r"(https?://)?([^/?#]*@)?(?P<host>([\w.*-]+|\[[0-9A-Fa-f:]+\])(:[0-9]*)?)(?P<path>/[\w./*-]*)?([?#][^@]*)?",
    re.ASCII,
)
_INVALID_KEY = "(not an address)"


class Login(NamedTuple):
    key: str
    # user:password. None for an entry without a credential, which the kubelet tries anonymously.
    credential: bytes | None

    def __repr__(self) -> str:
        return f"Login({self.key})"


def parse_pull_secret(secret: Json) -> tuple[Json, list[Login]]:
    """Split a Secret into a record that is safe to keep, and its logins, which are not."""
    secret_type = secret.get("type") or "Opaque"
    record: Json = {"type": secret_type, "state": "sound", "registries": [], "without_credential": []}
    if secret_type not in SECRET_TYPES:
        return {**record, "state": "wrong_type"}, []
    try:
        logins = _parse_logins(secret, SECRET_TYPES[secret_type])
    except (ValueError, TypeError, RecursionError):
        # The exception's own text may quote the secret.
        return {**record, "state": "invalid"}, []
    record["registries"] = [login.key for login in logins if login.credential]
    record["without_credential"] = [login.key for login in logins if not login.credential]
    return (record if logins else {**record, "state": "empty"}), logins


def _parse_logins(secret: Json, field: str) -> list[Login]:
    content = (secret.get("stringData") or {}).get(field)
    if content is None:
        content = _decode_base64((secret.get("data") or {}).get(field) or "").decode(errors="replace")
    if not content.strip():
        return []
    entries = json.loads(content)
    if field == ".dockerconfigjson":
        entries = _parse_struct(entries).get("auths")
    return [_parse_login(key, _parse_struct(entry)) for key, entry in _require_object(entries).items()]


def _require_object(value: object) -> Json:
    if value is not None and not isinstance(value, dict):
        raise TypeError
    return value or {}


def _parse_struct(value: object) -> Json:
    # Go matches a struct's JSON field names in any case.
    return {key.lower(): field_value for key, field_value in _require_object(value).items() if field_value is not None}


def _decode_base64(text: str) -> bytes:
    unwrapped = re.sub(r"[\r\n]", "", text)
    padding = "" if unwrapped.endswith("=") else "=" * (-len(unwrapped) % 4)
    return base64.b64decode(unwrapped + padding, validate=True)


def _parse_login(key: str, entry: Json) -> Login:
    username, password, auth = (entry.get(name, "") for name in ("username", "password", "auth"))
    if not all(isinstance(value, str) for value in (username, password, auth, entry.get("email", ""))):
        raise TypeError
    credential = _decode_base64(auth) if auth else f"{username}:{password}".encode(errors="replace")
    if b":" not in credential:
        raise ValueError
    return Login(_normalize_key(key), None if credential == b":" else credential)


def _normalize_key(key: str) -> str:
    address = _ADDRESS.fullmatch(key)
    if not address:
        return _INVALID_KEY  # The kubelet skips it. It is not quoted, as it may be a misplaced password.
    path = re.sub(r"^/v[12]/", "/", address["path"] or "")
    return address["host"] + ("" if path == "/" else path)


def find_matching_keys(keys: Iterable[str], image: Image) -> list[str]:
    """Return the keys whose logins the kubelet would try for `image`, in its order."""
    unique_keys = set(keys)
    matching_keys = sorted((key for key in unique_keys if _matches_image(key, image)), reverse=True)
    if not matching_keys and image.host == DOCKER_HUB and _LEGACY_HUB_KEY in unique_keys:
        return [_LEGACY_HUB_KEY]
    return matching_keys


def find_matching_logins(logins: list[Login], image: Image) -> list[Login]:
    keys = find_matching_keys((login.key for login in logins), image)
    return list(dict.fromkeys(login for key in keys for login in logins if login.key == key))


def _matches_image(key: str, image: Image) -> bool:
    authority, _, path = key.partition("/")
    (globs, key_port), (labels, port) = _split_authority(authority), _split_authority(image.host)
    return (
        key_port == port
        and len(globs) == len(labels)
        and all(map(fnmatchcase, labels, globs))
        and image.repository.startswith(path)
    )


def _split_authority(authority: str) -> tuple[list[str], str]:
    host, _, port = authority.rpartition(":") if re.search(r":[0-9]*$", authority) else (authority, "", "")
    return host.strip("[]").split("."), port
