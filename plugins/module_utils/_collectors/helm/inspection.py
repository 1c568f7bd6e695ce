"""Reads what a rollout must know of a site before it renders the chart, and again before the site's turn."""

from __future__ import annotations

import hashlib
from datetime import datetime, timezone
from urllib.parse import quote, urlencode

from ..._common.errors import ReadError
from ..._common.schema import Json, get_nested_value
from ..._kubernetes.pod_resources import list_container_statuses
from ..._model.options import Options
from ..._model.release import ReleaseInspection, ReleaseTarget
from ..context import ReadContext
from ..kubernetes.api import ApiClient
from ..kubernetes.connection import connect_api
from .stored_release import read_stored_release

# A client that restarts between two jobs of one training misses the next job.
BUSY_GRACE_SECONDS = 600


def inspect_release(options: Options, target: ReleaseTarget, busy_selector: str) -> ReleaseInspection:
    with ReadContext(options.timeout) as context:
        try:
            api = connect_api(options, context)
            stored = api.queue.submit(read_stored_release, api, target)
            is_namespace_missing = api.queue.submit(_is_namespace_missing, api, target["namespace"])
            cluster_id = api.queue.submit(_read_cluster_id, api)
            busy_pods = api.queue.submit(_list_busy_pods, api, target["namespace"], busy_selector)
            return {
                "stored": context.get_result(stored),
                "is_namespace_missing": context.get_result(is_namespace_missing),
                "cluster_id": context.get_result(cluster_id),
                "busy_pods": context.get_result(busy_pods),
            }
        except ReadError as error:
            if error.kind.startswith("release_"):
                raise
            kind = "deployer_forbidden" if error.kind == "forbidden" else "release_unreadable"
            raise ReadError(kind, f"Release {target['namespace']}/{target['name']} can't be read: {error}.") from None


def _is_namespace_missing(api: ApiClient, namespace: str) -> bool:
    try:
        return api.get_object(f"/api/v1/namespaces/{quote(namespace)}") is None
    except ReadError as error:
        if error.kind != "forbidden":
            raise
        return False


def _read_cluster_id(api: ApiClient) -> str:
    """Identify the cluster by its first node, which any credentials that can run the checks may list.

    The boot ID distinguishes sites that were cloned from one disk image, and so share every UID.
    """
    nodes = api.send_request("GET", "/api/v1/nodes?limit=1")["items"]
    first = nodes[0] if nodes else api.send_request("GET", "/api/v1/namespaces/kube-system")
    identity = f"{first['metadata']['uid']} {get_nested_value(first, 'status', 'nodeInfo', 'bootID')}"
    return hashlib.sha256(identity.encode()).hexdigest()[:16]


def _list_busy_pods(api: ApiClient, namespace: str, selector: str) -> list[str]:
    if not selector:
        return []
    path = f"/api/v1/namespaces/{quote(namespace)}/pods?{urlencode({'labelSelector': selector})}"
    return [pod["metadata"]["name"] for pod in api.send_request("GET", path)["items"] or () if _is_busy(pod)]


def _is_busy(pod: Json) -> bool:
    status = pod.get("status") or {}
    if status.get("phase") not in ("Succeeded", "Failed"):
        return True
    times = [get_nested_value(state, "state", "terminated", "finishedAt") for state in list_container_statuses(status)]
    # An evicted pod has no container states.
    times = list(filter(None, times)) or [item.get("lastTransitionTime") for item in status.get("conditions", ())]
    finished_at = max(filter(None, times), default=pod["metadata"]["creationTimestamp"])
    age = datetime.now(timezone.utc) - datetime.fromisoformat(finished_at.replace("Z", "+00:00"))
    return age.total_seconds() < BUSY_GRACE_SECONDS
