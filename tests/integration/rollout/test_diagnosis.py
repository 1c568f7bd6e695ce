"""The explanation of a failed deployment, from pods and events on a real API server."""

import pytest

from plugins.module_utils._collectors.context import ReadContext
from plugins.module_utils._collectors.kubernetes.connection import connect_api
from plugins.module_utils._deployment.pod_health import diagnose_failure
from plugins.module_utils._model.options import Options
from tests.support import objects

STARTED_AT = "2026-01-01T00:00:00Z"
BACK_OFF = {"name": "main", "image": objects.IMAGE, "state": {"waiting": {"reason": "ImagePullBackOff"}}}


def build_warning(index, reason, message):
    involved_object = {"kind": "Pod", "namespace": "default", "name": "web"}
    fields = {"type": "Warning", "reason": reason, "message": message, "lastTimestamp": STARTED_AT}
    return objects.build_resource("v1", "Event", f"web.{index}", "default", involvedObject=involved_object, **fields)


def diagnose_release(cluster):
    selectors = [{"namespace": "default", "selector": {"matchLabels": {"app": "web"}}}]
    with ReadContext(60) as context:
        api = connect_api(Options(kubeconfig=cluster.kubeconfig()), context)
        return diagnose_failure(api, selectors, [{"namespace": "default", "name": "edge"}], STARTED_AT)


@pytest.mark.parametrize(
    ("container_statuses", "expected"),
    [
        ([], "pod web: Failed (not found), FailedMount (no secret), MissingClusterDNS (no address)"),
        ([BACK_OFF], "pod web: container main is in ImagePullBackOff"),
    ],
    ids=["events", "status"],
)
def test_an_earlier_warning_does_not_hide_the_cause(cluster, container_statuses, expected):
    warnings = [
        ("FailedScheduling", "no node"),
        ("MissingClusterDNS", "no address"),
        ("FailedMount", "no secret"),
        ("Failed", "not found"),
        ("Failed", "Error: ErrImagePull"),
    ]
    status = {"containerStatuses": container_statuses}
    cluster.apply(objects.build_pod("web", labels={"app": "web"}, phase="Pending", status=status))
    cluster.apply(*(build_warning(index, *warning) for index, warning in enumerate(warnings)))

    assert diagnose_release(cluster) == [expected]


def test_a_pod_that_does_not_terminate_is_named_last(cluster):
    old_pod = objects.build_pod("a-old", labels={"app": "web"})
    old_pod["metadata"]["finalizers"] = ["lab.invalid/keep"]
    cluster.apply(old_pod, objects.build_pod("web", labels={"app": "web"}, phase="Pending"))
    cluster.delete(old_pod)

    assert diagnose_release(cluster) == ["pod web: not Ready", "pod a-old: still terminating"]
