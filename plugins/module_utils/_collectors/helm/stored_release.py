"""Reads a release from Helm's storage. One API request replaces three starts of Helm."""

from __future__ import annotations

import base64
import gzip
import hashlib
import json
import os
import zlib
from urllib.parse import quote, urlencode

from ..._common.errors import ReadError
from ..._common.schema import Json
from ..._model.release import ReleaseTarget, StoredRelease
from ..kubernetes.api import ApiClient

_DRIVERS = {"": "secrets", "secret": "secrets", "secrets": "secrets", "configmap": "configmaps"}


def get_storage_plural() -> str:
    driver = os.environ.get("HELM_DRIVER", "")
    if driver.removesuffix("s") not in _DRIVERS:
        raise ReadError("release_unreadable", f"HELM_DRIVER is {driver}, and only secret and configmap are supported.")
    return _DRIVERS[driver.removesuffix("s")]


def read_stored_release(api: ApiClient, target: ReleaseTarget) -> StoredRelease | None:
    """Return None if the release does not exist or was uninstalled."""
    # Each record holds the whole chart, and the superseded ones are rarely needed.
    records = _list_records(api, target, ",status!=superseded") or _list_records(api, target, "")
    if not records or _get_status(records[-1]) == "uninstalled":
        return None
    # As in Helm's upgrade, the deployed revision takes precedence over a later one that failed.
    running = next((record for record in reversed(records) if _get_status(record) == "deployed"), records[-1])
    try:
        release = _decode_record(running)
        chart = release["chart"]
        return {
            "latest_status": _get_status(records[-1]),
            "latest_revision": _get_revision(records[-1]),
            "revision": _get_revision(running),
            "description": release["info"].get("description", ""),
            "chart_name": chart["metadata"]["name"],
            "chart_version": chart["metadata"]["version"],
            "app_version": chart["metadata"].get("appVersion", ""),
            "file_digests": {
                file["name"]: hashlib.sha256(base64.b64decode(file["data"] or "")).hexdigest()
                for file in [*(chart.get("templates") or ()), *(chart.get("files") or ())]
            },
            "default_values": chart.get("values") or {},
            "values": release.get("config") or {},
            "manifest": release.get("manifest", ""),
        }
    except (EOFError, LookupError, OSError, TypeError, ValueError, zlib.error):
        message = f"Helm's record {running['metadata']['name']} can't be decoded."
        raise ReadError("release_not_upgradable", message) from None


def _list_records(api: ApiClient, target: ReleaseTarget, extra_selector: str) -> list[Json]:
    query = urlencode({"labelSelector": f"owner=helm,name={target['name']}{extra_selector}"})
    path = f"/api/v1/namespaces/{quote(target['namespace'])}/{get_storage_plural()}?{query}"
    return sorted(api.send_request("GET", path)["items"] or (), key=_get_revision)


def _get_revision(record: Json) -> int:
    return int(record["metadata"]["labels"].get("version", 0))


def _get_status(record: Json) -> str:
    return str(record["metadata"]["labels"].get("status", "unknown"))


def _decode_record(record: Json) -> Json:
    content = base64.b64decode(record["data"]["release"])
    if get_storage_plural() == "secrets":
        content = base64.b64decode(content)
    release: Json = json.loads(gzip.decompress(content))
    return release
