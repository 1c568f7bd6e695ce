"""The effective requests of a running pod."""

import pytest

from plugins.module_utils._model.pod_record import build_pod_record
from tests.support.objects import build_container, build_pod, drop_none_values

param = pytest.param


def build_main_container(cpu, name="main"):
    return build_container(name, {"cpu": cpu})


def build_sidecar(cpu):
    return build_container("side", {"cpu": cpu}, restartPolicy="Always")


@pytest.mark.parametrize(
    ("spec", "millicores"),
    [
        param(
            {"containers": [build_main_container("1"), build_main_container("500m", "second")]},
            1500,
            id="containers-add-up",
        ),
        param(
            {"initContainers": [build_main_container("2", "i"), build_main_container("3", "j")]},
            3000,
            id="largest-init-container",
        ),
        param({"initContainers": [build_main_container("500m", "i")]}, 1000, id="smaller-init-container"),
        param({"initContainers": [build_sidecar("500m")]}, 1500, id="sidecar-adds"),
        param(
            {"initContainers": [build_sidecar("500m"), build_main_container("2", "i")]},
            2500,
            id="init-beside-an-earlier-sidecar",
        ),
        param(
            {"initContainers": [build_main_container("2", "i"), build_sidecar("500m")]},
            2000,
            id="init-before-a-sidecar",
        ),
        param({"overhead": {"cpu": "250m"}}, 1250, id="overhead"),
        param({"resources": {"requests": {"cpu": "4"}}, "overhead": {"cpu": "250m"}}, 4250, id="pod-level-replaces"),
        param({"resources": {"requests": {"memory": "1Gi"}}}, 1000, id="pod-level-of-another-resource"),
        param(
            {"containers": [build_main_container("100u"), build_main_container("100u", "second")]},
            2,
            id="each-is-rounded-up-to-a-thousandth",
        ),
    ],
)
def test_cpu(spec, millicores):
    assert build_pod_record(build_pod("p", 1, **spec))["requests"]["cpu"] == millicores


def test_bytes_are_rounded_once_for_the_pod():
    containers = [build_container(name, {"memory": "400m"}) for name in "abc"]
    assert build_pod_record(build_pod("p", containers=containers))["requests"] == {"memory": 2}


def test_each_resource_has_its_own_peak():
    init = build_container("i", {"cpu": "100m", "memory": "2Ki", "ephemeral-storage": "1k"})
    requests = build_pod_record(build_pod("p", 1, "1Ki", initContainers=[init]))["requests"]
    assert requests == {"cpu": 1000, "memory": 2048, "ephemeral-storage": 1000}


@pytest.mark.parametrize(
    ("actual", "allocated", "pending", "millicores"),
    [
        param("2", "2", None, 2000, id="settled"),
        param("3", "2", None, 3000, id="still-shrinking"),
        param("1", "3", None, 3000, id="allocated-more"),
        param("1", "1", "Deferred", 2000, id="waits-to-grow"),
        param("1", "1", "Infeasible", 1000, id="will-never-grow"),
        param(None, "3", None, 2000, id="no-resources-in-the-status"),
    ],
)
def test_a_resize_in_progress(actual, allocated, pending, millicores):
    state = drop_none_values(
        name="main", resources=actual and {"requests": {"cpu": actual}}, allocatedResources={"cpu": allocated}
    )
    conditions = [{"type": "PodResizePending", "status": "True", "reason": pending}] if pending else []
    record = build_pod_record(
        build_pod("p", 2, node="a", status={"containerStatuses": [state], "conditions": conditions})
    )
    assert record["requests"] == {"cpu": millicores}
