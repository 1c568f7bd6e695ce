"""Replaces the kubelets, so that Helm's wait ends. It starts no container."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from tests.lab.api import Api, ApiError

# A pod with this image never becomes Ready.
CRASHING_IMAGE = "registry.invalid/crashes:1"
_RUNNING = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}


def _update_pods(cluster: Api, is_paused: threading.Event) -> None:
    for item in cluster.get("/api/v1/pods")["items"]:
        pod = {**item, "apiVersion": "v1", "kind": "Pod"}
        can_start = pod["spec"].get("nodeName") and pod["spec"]["containers"][0]["image"] != CRASHING_IMAGE
        with suppress(ApiError):  # The pod may have been deleted since the list.
            if "deletionTimestamp" in pod["metadata"]:
                cluster.delete(pod)
            elif can_start and pod["status"]["phase"] == "Pending" and not is_paused.is_set():
                cluster.patch(pod, {"status": _RUNNING}, "status")


@contextmanager
def run_fake_kubelets(cluster: Api) -> Iterator[threading.Event]:
    """Yield an event. While it is set, no pod starts."""
    is_stopped, is_paused = threading.Event(), threading.Event()

    def run() -> None:
        while not is_stopped.wait(0.3):
            _update_pods(cluster, is_paused)

    thread = threading.Thread(target=run)
    thread.start()
    try:
        yield is_paused
    finally:
        is_stopped.set()
        thread.join()
