"""Profile selection, the client's settings, the GPU switch, training images, and the generic profile."""

import json

import pytest

from plugins.module_utils._model.pulls import plan_pulls
from plugins.module_utils._simulation.planning.job_size import compute_client_values
from tests.support.evaluation import build_site, get_status_and_reason, run_check
from tests.support.objects import build_client, build_deployment, build_node, build_pod
from tests.support.rollout_simulation import OLDER, build_client_with_settings, build_rollout_site
from tests.support.scheduling import GPU, JOB

param = pytest.param
NODE = build_node("a")
WEB = build_deployment("web", "100m", "128Mi", namespace=None, image="registry.invalid/web:1")
CPU_DIGEST, GPU_DIGEST = "sha256:" + "c" * 64, "sha256:" + "d" * 64
IMAGE_SETTINGS = {
    "JOB_IMAGE_HOST": "registry.invalid/",
    "TRAINING_IMAGE_DIGESTS": json.dumps({"tabular": {"cpu": CPU_DIGEST, "gpu": GPU_DIGEST}}),
}
CPU_IMAGE = f"registry.invalid/tracebloc/client-tabular-cpu@{CPU_DIGEST}"
GPU_IMAGE = f"registry.invalid/tracebloc/client-tabular-gpu@{GPU_DIGEST}"


@pytest.mark.parametrize(
    ("chart_name", "variables", "expected"),
    [
        param(None, {"manifests": [WEB]}, "tracebloc", id="no-chart"),
        param("client", {}, "tracebloc", id="client-not-rendered"),
        param("podinfo", {}, "generic", id="other-not-rendered"),
        param("podinfo", {"manifests": [WEB]}, "generic", id="other"),
        param("fork", {"manifests": [build_client()]}, "tracebloc", id="renders-a-jobs-manager"),
        param("podinfo", {"profile": "tracebloc"}, "tracebloc", id="explicit-tracebloc"),
        param("client", {"profile": "generic"}, "generic", id="explicit-generic"),
    ],
)
def test_profile_selection(chart_name, variables, expected):
    assert build_rollout_site(NODE, chart_name=chart_name, **variables).profile.name == expected


@pytest.mark.parametrize("order", [1, -1])
def test_the_prefixed_setting_wins(order):
    env = [("RESOURCE_REQUESTS", "cpu=1,memory=3Gi"), ("TRACEBLOC_RESOURCE_REQUESTS", "cpu=2,memory=4Gi")]
    site = build_site(NODE, build_client(env=dict(env[::order])))
    assert run_check("node_fit", site)["measured"]["job"] == f"cpu=2,memory=4Gi,{GPU}=1"


def test_a_snapshot_keeps_no_other_variable_and_no_login():
    client = build_client_with_settings(CLIENT_PASSWORD="hunter2", JOB_IMAGE_HOST="me:hunter2@registry.invalid/")
    snapshot = build_site(NODE, client).snapshot
    assert "hunter2" not in json.dumps(snapshot)
    assert len(snapshot["deployments"][0]["settings"]) == 3


@pytest.mark.parametrize(
    ("settings", "expected", "requested"),
    [
        param({}, ("pass", "not_requested"), {}, id="empty"),
        param({"GPU_REQUESTS": f"{GPU}=1"}, ("pass", "not_requested"), {}, id="limits-are-the-switch"),
        param({"GPU_LIMITS": None}, ("warn", "absent"), {GPU: 1}, id="absent"),
        param({"GPU_LIMITS": None, "SINGLE_NODE": "false"}, ("warn", "absent"), {GPU: 1}, id="absent-is-soft"),
        param({"GPU_LIMITS": f"{GPU}=2"}, ("warn", "absent"), {GPU: 2}, id="soft"),
        param({"GPU_LIMITS": f"{GPU}=1", "SINGLE_NODE": "false"}, ("fail", "absent"), {GPU: 1}, id="required"),
        param(
            {"GPU_LIMITS": f"{GPU}=2", "GPU_REQUESTS": f"{GPU}=1"}, ("unknown", "bad_client_setting"), None, id="differ"
        ),
        param({"GPU_LIMITS": "one"}, ("unknown", "bad_client_setting"), None, id="malformed"),
    ],
)
def test_the_gpu_switch(settings, expected, requested):
    finding = run_check("gpu_exposure", build_site(NODE, build_client_with_settings(**settings)))
    assert (get_status_and_reason(finding), finding["measured"].get("requested")) == (expected, requested)


@pytest.mark.parametrize("is_rendered", [False, True], ids=["installed", "rendered"])
@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        param({}, [CPU_IMAGE], id="cpu-only"),
        param({"GPU_LIMITS": f"{GPU}=1"}, [CPU_IMAGE, GPU_IMAGE], id="gpu"),
        param({"TRAINING_IMAGE_DIGESTS": None}, [], id="not-pinned"),
        param({"prefix": OLDER}, [], id="older"),
    ],
)
def test_training_images_are_in_the_pull_plan(settings, expected, is_rendered):
    client = build_client_with_settings(spec={"pull_secrets": ["login"]}, **{**IMAGE_SETTINGS, **settings})
    site = build_rollout_site(NODE, manifests=[client]) if is_rendered else build_site(NODE, client)
    pulls = [pull for pull in plan_pulls(site).pulls if "/client-" in pull.image]
    assert [(pull.namespace, pull.secrets, pull.image, pull.policy) for pull in pulls] == [
        ("tracebloc", ("login",), image, "IfNotPresent") for image in expected
    ]


@pytest.mark.parametrize("digests", ["{", "[1]", '{"tabular": 1}'])
def test_malformed_training_digests_are_unknown(digests):
    client = build_client_with_settings(**{**IMAGE_SETTINGS, "TRAINING_IMAGE_DIGESTS": digests})
    assert get_status_and_reason(run_check("pull_secret", build_site(NODE, client))) == (
        "unknown",
        "bad_client_setting",
    )


def test_a_generic_chart_gets_no_values_no_job_and_no_installed_client():
    client = build_client_with_settings(GPU_LIMITS=f"{GPU}=1", SINGLE_NODE="false", spec={"pull_secrets": ["gone"]})
    site = build_rollout_site(
        build_node("a", 1, "1Gi"), client, chart_name="podinfo", manifests=[WEB], operator_env=[{"name": "A"}]
    )
    findings = {name: run_check(name, site) for name in ("node_fit", "envelope", "gpu_exposure")}
    assert (site.client, compute_client_values(site), findings["node_fit"]["measured"]["job"]) == (None, {}, None)
    assert list(map(get_status_and_reason, findings.values())) == [
        ("pass", "fits"),
        ("pass", "informational"),
        ("pass", "not_requested"),
    ]
    assert [pull.image for pull in plan_pulls(site).pulls] == ["registry.invalid/web:1"]


@pytest.mark.parametrize(
    ("objects", "variables", "expected"),
    [
        param([], {}, ("pass", "no_job"), id="nothing-to-place"),
        param([], {"requests": "cpu=7"}, ("pass", "fits"), id="requests"),
        param([], {"requests": "cpu=9"}, ("fail", "too_small"), id="requests-too-large"),
        param([], {"pod": build_pod("job", 9)}, ("fail", "too_small"), id="pod-too-large"),
        param([], {"manifests": [build_deployment("db", 9)]}, ("fail", "workloads_do_not_fit"), id="chart-too-large"),
        param([build_pod("batch", 8, node="a", owner=JOB)], {"manifests": [WEB]}, ("warn", "busy"), id="busy"),
    ],
)
def test_generic_node_fit(objects, variables, expected):
    site = build_rollout_site(NODE, *objects, chart_name="podinfo", **variables)
    assert get_status_and_reason(run_check("node_fit", site)) == expected
    assert run_check("envelope", site)["status"] == "pass"
