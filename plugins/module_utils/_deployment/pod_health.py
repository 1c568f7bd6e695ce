"""Reads the health of a release's pods, and the kubelet's or a controller's reason for each fault."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TypedDict
from urllib.parse import quote, urlencode

from .._collectors.kubernetes.api import ApiClient
from .._common.schema import Json, get_nested_value
from .._common.text import to_single_line
from .._kubernetes.pod_resources import list_container_statuses
from .._kubernetes.selectors import matches_label_selector
from .._model.release import ObjectReference

_STARTING_REASONS = ("ContainerCreating", "PodInitializing")
_MAX_MESSAGE_LENGTH = 250
_MAX_WARNINGS_PER_OBJECT = 3


class PodSelector(TypedDict):
    namespace: str
    selector: Json


class PodHealth(TypedDict):
    name: str
    restart_count: int
    # The time at which the pod last became Ready, or None if it is not Ready.
    ready_since: str | None
    # Empty if the pod's status shows none.
    fault: str


def read_pod_health(api: ApiClient, selectors: list[PodSelector]) -> dict[str, PodHealth]:
    """Return the pods that `selectors` match and that have not ended, by UID."""
    return {
        pod["metadata"]["uid"]: _build_pod_health(pod)
        for namespace in sorted({item["namespace"] for item in selectors})
        for pod in _list_items(api, namespace, "pods", "status.phase!=Succeeded,status.phase!=Failed")
        if "deletionTimestamp" not in pod["metadata"] and _is_selected(pod, selectors)
    }


def diagnose_failure(
    api: ApiClient, selectors: list[PodSelector], objects: list[ObjectReference], since: str
) -> list[str]:
    """Describe the release's faulty pods, the warnings of `objects` from the time `since`, and terminating pods."""
    faults: dict[str, str] = {}
    terminating_names: list[str] = []
    names = {item["name"] for item in objects}
    namespaces = sorted({item["namespace"] for item in objects if item["namespace"]})
    for namespace in namespaces:
        for pod in _list_items(api, namespace, "pods", "status.phase!=Succeeded"):
            metadata, health = pod["metadata"], _build_pod_health(pod)
            owners = {metadata["name"], *(owner["name"] for owner in metadata.get("ownerReferences", ()))}
            is_new = bool(owners & names) and metadata["creationTimestamp"] >= since
            if not (is_new or _is_selected(pod, selectors)):
                continue
            if "deletionTimestamp" in metadata:
                terminating_names.append(health["name"])
            elif not health["ready_since"]:
                faults[f"pod {health['name']}"] = health["fault"]
            elif is_new and pod["spec"].get("restartPolicy") != "Always":  # Helm waits until a hook has completed.
                faults[f"pod {health['name']}"] = health["fault"] or "still running"
    warnings: dict[str, dict[str, str]] = {}
    for namespace in namespaces:
        for event in _list_items(api, namespace, "events", "type=Warning"):
            kind, name = (event["involvedObject"].get(key, "") for key in ("kind", "name"))
            subject, timestamp = f"{kind.lower()} {name}", event.get("lastTimestamp") or event.get("eventTime") or ""
            is_own_replica_set = kind == "ReplicaSet" and name.rpartition("-")[0] in names
            is_related = subject in faults or name in names or is_own_replica_set
            if is_related and timestamp >= since:
                warnings.setdefault(subject, {}).setdefault(event.get("reason", ""), _format_reason(event))
    for subject, by_reason in warnings.items():
        # Events are listed in the order of their creation. An object has often recovered from its earlier warnings.
        faults[subject] = faults.get(subject) or ", ".join([*reversed(by_reason.values())][:_MAX_WARNINGS_PER_OBJECT])
    ordered = sorted(faults.items(), key=lambda item: not item[1])
    return [
        *(f"{subject}: {fault or 'not Ready'}" for subject, fault in ordered),
        # A StatefulSet, or a Deployment with the Recreate strategy, starts no new pod until the old one is gone.
        *(f"pod {name}: still terminating" for name in terminating_names),
    ]


def _list_items(api: ApiClient, namespace: str, plural: str, field_selector: str) -> list[Json]:
    path = f"/api/v1/namespaces/{quote(namespace)}/{plural}?{urlencode({'fieldSelector': field_selector})}"
    return api.send_request("GET", path)["items"] or []


def _is_selected(pod: Json, selectors: list[PodSelector]) -> bool:
    metadata = pod["metadata"]
    return not any(owner["kind"] == "Job" for owner in metadata.get("ownerReferences", ())) and any(
        item["namespace"] == metadata["namespace"]
        and matches_label_selector(item["selector"], metadata.get("labels", {}))
        for item in selectors
    )


def _build_pod_health(pod: Json) -> PodHealth:
    status = pod.get("status") or {}
    ready = next(
        (item for item in status.get("conditions", ()) if (item["type"], item["status"]) == ("Ready", "True")), None
    )
    return {
        "name": pod["metadata"]["name"],
        "restart_count": sum(state.get("restartCount", 0) for state in list_container_statuses(status)),
        "ready_since": (ready.get("lastTransitionTime") or "unknown") if ready else None,
        "fault": next(_iter_faults(status), ""),
    }


def _iter_faults(status: Json) -> Iterator[str]:
    if status.get("reason"):
        yield _format_reason(status)
    for condition in status.get("conditions", ()):
        if (condition["type"], condition["status"]) == ("PodScheduled", "False"):
            yield _format_reason(condition)
    for container in list_container_statuses(status):
        waiting = get_nested_value(container, "state", "waiting") or {}
        ended = get_nested_value(container, "state", "terminated") or get_nested_value(
            container, "lastState", "terminated"
        )
        is_crash_loop = waiting.get("reason") == "CrashLoopBackOff"
        if waiting.get("reason", _STARTING_REASONS[0]) not in _STARTING_REASONS and not (is_crash_loop and ended):
            yield f"container {container['name']} is in {_format_reason(waiting)}"
        elif ended and (ended.get("exitCode") or container.get("restartCount") or is_crash_loop):
            # The termination message is omitted, because it is the application's own output.
            exit_text = (
                f"container {container['name']} exited with code {ended.get('exitCode')} ({ended.get('reason')})"
            )
            yield exit_text + (", CrashLoopBackOff" if is_crash_loop else "")


def _format_reason(item: Json) -> str:
    message = to_single_line(item.get("message", ""), _MAX_MESSAGE_LENGTH)
    return f"{item.get('reason')}{f' ({message})' if message else ''}"
