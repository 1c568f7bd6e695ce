"""Pod Security and object quotas, where the result depends on what is installed or on what the manifests create."""

import pytest

from tests.support import objects, releases
from tests.support.evaluation import build_site, run_check

RESTRICTED = objects.build_namespace("default", {releases.ENFORCE_LABEL: "restricted"})
WEB = objects.build_deployment("web", "100m", "64Mi")


def get_reason(*site_objects, **variables):
    site = build_site(objects.build_node("edge-1"), *site_objects, profile="generic", **variables)
    return run_check("node_fit", site)["reason"]


def test_the_level_comes_from_the_cluster_or_the_manifests():
    privileged = objects.build_namespace("default", {releases.ENFORCE_LABEL: "privileged"})
    assert get_reason(RESTRICTED, manifests=[WEB]) == "admission_refused"
    assert get_reason(manifests=[RESTRICTED, WEB]) == "admission_refused"
    assert get_reason(RESTRICTED, manifests=[privileged, WEB]) == "fits"


def test_a_job_that_is_known_only_by_size_is_not_refused():
    assert get_reason(RESTRICTED, requests="cpu=1,memory=1Gi") == "fits"


@pytest.mark.parametrize(
    ("service_count", "is_installed", "expected_reason"),
    [(1, False, "fits"), (2, False, "quota_exceeded"), (2, True, "not_modelled"), (3, True, "quota_exceeded")],
)
def test_objects_of_a_running_release_may_be_counted_already(service_count, is_installed, expected_reason):
    pods = [
        objects.build_pod("web-5d9c-a", node="edge-1", labels={"app": "web"}, owner=("ReplicaSet", "web-5d9c"))
    ] * is_installed
    services = [releases.build_service(f"web{index}") for index in range(service_count)]
    quota = objects.build_quota({"services": "2"}, {"services": "1"})
    assert get_reason(quota, *pods, manifests=[WEB, *services]) == expected_reason


@pytest.mark.parametrize(("size", "expected_reason"), [("20Gi", "no_job"), ("21Gi", "quota_exceeded")])
def test_an_existing_claim_adds_only_its_growth(size, expected_reason):
    storage_class = objects.build_resource(
        "storage.k8s.io/v1",
        "StorageClass",
        "disk",
        provisioner="lab.invalid/disk",
        volumeBindingMode="WaitForFirstConsumer",
    )
    live_claim = releases.build_claim("data", "15Gi", storageClassName="disk")
    live_claim["metadata"]["namespace"] = "default"
    quota = objects.build_quota({"requests.storage": "20Gi"}, {"requests.storage": "15Gi"})
    manifests = [releases.build_claim("data", size, storageClassName="disk")]
    assert get_reason(storage_class, live_claim, quota, manifests=manifests) == expected_reason
