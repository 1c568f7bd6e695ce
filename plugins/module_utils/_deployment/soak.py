"""Watches a deployed release's pods for restarts and lost readiness."""

from __future__ import annotations

import time
from typing import TypedDict

from .._collectors.context import ReadContext
from .._collectors.kubernetes.connection import connect_api
from .._model.options import Options
from .pod_health import PodHealth, PodSelector, read_pod_health

_POLL_SECONDS = 2


class SoakResult(TypedDict):
    # The last observation, which is the baseline of the next call.
    pods: dict[str, PodHealth]
    faults: list[str]


def watch_pods(
    options: Options, selectors: list[PodSelector], baseline: dict[str, PodHealth], seconds: float
) -> SoakResult:
    """Poll for `seconds`, at least once, and stop at the first fault. A pod's status also shows earlier faults."""
    deadline = time.monotonic() + seconds
    with ReadContext(options.timeout) as context:
        api = connect_api(options, context)
        while True:
            pods = context.get_result(context.submit(read_pod_health, api, selectors))
            faults = [fault for uid, pod in pods.items() if (fault := describe_regression(baseline.get(uid), pod))]
            remaining_seconds = deadline - time.monotonic()
            if faults or remaining_seconds <= 0:
                return {"pods": pods, "faults": faults}
            baseline = pods
            time.sleep(min(_POLL_SECONDS, remaining_seconds))


def describe_regression(before: PodHealth | None, after: PodHealth) -> str | None:
    detail = f": {after['fault']}" if after["fault"] else ""
    if after["restart_count"] > (before["restart_count"] if before else 0):
        return f"pod {after['name']} restarted{detail}"
    if before and before["ready_since"] not in (None, after["ready_since"]):
        return f"pod {after['name']} lost readiness{detail}"
    return None
