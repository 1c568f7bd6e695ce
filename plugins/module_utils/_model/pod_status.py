"""Extracts the fields of a pod record that show an unhealthy pod. A healthy pod gets none, so records stay small."""

from __future__ import annotations

from .._common.schema import Json, get_nested_value

CRASH_LOOP = "CrashLoopBackOff"
MIN_RECORDED_RESTARTS = 3


def extract_health_fields(metadata: Json, status: Json, container_statuses: list[Json]) -> Json:
    fields: Json = {}
    is_pending = status.get("phase") == "Pending"
    if is_pending or any(
        condition["type"] == "Ready" and condition["status"] != "True" for condition in status.get("conditions") or ()
    ):
        fields["unready"] = True
    if is_pending and metadata.get("creationTimestamp"):
        fields["pending_since"] = metadata["creationTimestamp"]
    max_count = MIN_RECORDED_RESTARTS - 1
    for container in container_statuses:
        if not container.get("ready") and (reason := _get_waiting_reason(container)):
            fields["unready"] = True
            if fields.get("waiting_reason") != CRASH_LOOP:
                fields["waiting_reason"] = reason
        if container.get("restartCount", 0) > max_count:
            max_count = container["restartCount"]
            since = status.get("startTime") or metadata.get("creationTimestamp")
            last_at = get_nested_value(container, "lastState", "terminated", "finishedAt")
            if since and last_at:
                fields["restarts"] = {"count": max_count, "since": since, "last_at": last_at}
    return fields


def _get_waiting_reason(container: Json) -> str | None:
    # For a part of each back-off period, the kubelet reports the container as terminated.
    if container.get("restartCount") and get_nested_value(container, "state", "terminated", "exitCode"):
        return CRASH_LOOP
    reason: str | None = get_nested_value(container, "state", "waiting", "reason")
    return None if reason == "PodInitializing" else reason
