"""Whether a rollout's new pods have capacity now, or must wait for running work."""

import pytest

from plugins.module_utils._simulation.planning.deferral import has_capacity_now
from tests.support.evaluation import build_site
from tests.support.objects import build_deployment, build_node, build_pod, build_quota
from tests.support.scheduling import JOB, build_workload

param = pytest.param
OLD_POD = build_pod("old", memory="2Gi", node="a", labels={"app": "web"})
WEB = build_deployment("web", memory="2Gi")
RECREATED_WEB = build_deployment("web", memory="2Gi", strategy={"type": "Recreate"})


def build_running_job(memory, **fields):
    return build_pod("train", memory=memory, node="a", owner=JOB, **fields)


def build_memory_quota(hard):
    return build_quota({"memory": hard}, {"memory": "6Gi"})


@pytest.mark.parametrize(
    ("objects", "workload", "expected"),
    [
        param([build_running_job("28Gi")], WEB, True, id="surge-fits-exactly"),
        param([build_running_job("29Gi")], WEB, False, id="surge-waits"),
        param([build_running_job("29Gi")], RECREATED_WEB, True, id="no-surge"),
        param([build_running_job("29Gi", priority=-1)], WEB, True, id="preemption"),
        param([build_pod("db", memory="29Gi", node="a")], WEB, True, id="never-fits"),
        param([build_running_job("29Gi")], build_deployment("new", memory="2Gi"), False, id="new-workload-waits"),
        param([build_running_job("29Gi")], build_workload("CronJob", "hourly", memory="2Gi"), True, id="cronjob"),
        param([build_running_job("4Gi"), build_memory_quota("8Gi")], WEB, True, id="quota-fits-exactly"),
        param([build_running_job("4Gi"), build_memory_quota("7Gi")], WEB, False, id="quota-waits"),
        param([build_running_job("4Gi"), build_memory_quota("3Gi")], WEB, True, id="quota-never-fits"),
    ],
)
def test_capacity_now(objects, workload, expected):
    assert has_capacity_now(build_site(build_node("a", 8, "32Gi"), OLD_POD, *objects, manifests=[workload])) is expected
