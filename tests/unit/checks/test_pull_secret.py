"""The pull secret check, on secrets and recorded registry probes."""

import json

import pytest

from tests.support.evaluation import (
    build_read_error,
    build_site,
    evaluate_objects,
    get_status_and_reason,
    run_checks_on_objects,
)
from tests.support.objects import (
    build_client,
    build_deployment,
    build_node,
    build_pod,
    build_pod_spec,
    build_pull_secret,
    build_secret,
    build_service_account,
)

HOST = "images.harbour.example"
IMAGE = f"{HOST}/sorter:2.4"
LOGIN = {"username": "me", "password": "pw"}
CONFIG_JSON = "kubernetes.io/dockerconfigjson"
VALID_SECRET = build_pull_secret("harbour-pull", HOST, namespace="sorting")
OTHER_REGISTRY_SECRET = build_pull_secret("harbour-pull", "other.example", namespace="sorting")
FOUND = {"result": "found", "platforms": ["linux/amd64"]}


def build_docker_secret(content, type=CONFIG_JSON, key=".dockerconfigjson"):
    text = content if isinstance(content, str) else json.dumps(content)
    return build_secret("harbour-pull", {key: text}, namespace="sorting", type=type)


def evaluate_pod(*objects, probe=None, image=IMAGE, secrets=("harbour-pull",), policy=None, nodes=None, **variables):
    spec = build_pod_spec("1", "1Gi", image=image, pull_secrets=list(secrets))
    spec["containers"][0].update({"imagePullPolicy": policy} if policy else {})
    if probe:
        recorded = {"result": probe, "detail": "HTTP 000"} if isinstance(probe, str) else probe
        variables.update(verify_registry=True, recorded={f"images/sorting/{','.join(secrets)}/{image}": recorded})
    result = evaluate_objects(*(nodes or [build_node("dock-1")]), *objects, namespace="sorting", pod=spec, **variables)
    return result["checks"]["pull_secret"], result["verdict"]


@pytest.mark.parametrize(
    ("stored", "expected", "verdict", "expected_text"),
    [
        pytest.param(VALID_SECRET, ("pass", "sound"), "ready", "sorting/harbour-pull", id="sound"),
        pytest.param(
            build_docker_secret({HOST: LOGIN}, "kubernetes.io/dockercfg", ".dockercfg"),
            ("pass", "sound"),
            "ready",
            "is sound",
            id="dockercfg",
        ),
        pytest.param(
            build_docker_secret({"auths": {f"https://{HOST}": LOGIN}}),
            ("pass", "sound"),
            "ready",
            "sound",
            id="key-is-a-url",
        ),
        pytest.param(
            build_docker_secret({"auths": {HOST: LOGIN}}, "Opaque"),
            ("fail", "secret_wrong_type"),
            "blocked",
            "type Opaque, and only kubernetes.io/dockerconfigjson and kubernetes.io/dockercfg work",
            id="right-content-wrong-type",
        ),
        pytest.param(
            build_pull_secret("harbour-pull", HOST, namespace="platform"),
            ("fail", "secret_missing"),
            "blocked",
            "Secret harbour-pull is missing from namespace sorting.",
            id="in-another-namespace",
        ),
        pytest.param(build_docker_secret("{}"), ("fail", "secret_empty"), "blocked", "is empty", id="braces"),
        pytest.param(
            build_docker_secret({"auths": {HOST: LOGIN}}, key="config.json"),
            ("fail", "secret_empty"),
            "blocked",
            "is empty",
            id="wrong-key",
        ),
        pytest.param(build_docker_secret("{"), ("fail", "secret_invalid"), "blocked", "valid JSON", id="not-json"),
        pytest.param(OTHER_REGISTRY_SECRET, ("warn", "no_match"), "ready", "cover other.example", id="other-registry"),
        pytest.param(
            build_docker_secret({"auths": {HOST: {}}, "credsStore": "desktop"}),
            ("warn", "no_credential"),
            "ready",
            f"no credential for {HOST}",
            id="copied-from-a-desktop",
        ),
    ],
)
def test_secret_state_determines_verdict(stored, expected, verdict, expected_text):
    finding, actual_verdict = evaluate_pod(stored)
    assert (get_status_and_reason(finding), actual_verdict) == (expected, verdict)
    assert expected_text in finding["summary"]
    assert (f"--docker-server={HOST}" in finding["remedy"]) is (expected[0] != "pass")


def test_nothing_named_passes():
    assert get_status_and_reason(run_checks_on_objects(build_node("a"))["pull_secret"]) == ("pass", "none_named")


@pytest.mark.parametrize("required", [["pull_secret"], ["node_fit"]], ids=["required", "not-required"])
@pytest.mark.parametrize("kind", ["forbidden", "unreachable"])
def test_an_unreadable_secret_is_not_missing(kind, required):
    finding, verdict = evaluate_pod(recorded=build_read_error("secrets/sorting/harbour-pull", kind), required=required)
    assert (get_status_and_reason(finding), finding["also"], verdict) == (("unknown", kind), [], "unverified")


@pytest.mark.parametrize(
    ("stored", "probe", "expected", "verdict"),
    [
        pytest.param(VALID_SECRET, FOUND, ("pass", "sound"), "ready", id="found"),
        pytest.param(VALID_SECRET, "refused", ("fail", "credential_refused"), "blocked", id="refused"),
        pytest.param(VALID_SECRET, "missing", ("fail", "image_missing"), "blocked", id="missing"),
        pytest.param(VALID_SECRET, "policy", ("fail", "registry_policy"), "blocked", id="policy"),
        pytest.param(
            VALID_SECRET, "node_config", ("unknown", "node_config_unreadable"), "unverified", id="node-config"
        ),
        pytest.param(VALID_SECRET, "obsolete", ("warn", "obsolete_manifest"), "ready", id="schema-1"),
        pytest.param(VALID_SECRET, "rate_limited", ("unknown", "rate_limited"), "unverified", id="rate-limit"),
        pytest.param(VALID_SECRET, "no_answer", ("unknown", "registry_no_answer"), "unverified", id="no-answer"),
        pytest.param(VALID_SECRET, "no_route", ("unknown", "registry_unreachable"), "unverified", id="no-route"),
        pytest.param(VALID_SECRET, "tls", ("unknown", "registry_tls"), "unverified", id="tls"),
        pytest.param(OTHER_REGISTRY_SECRET, FOUND, ("pass", "sound"), "ready", id="unmatched-but-public"),
        pytest.param(
            OTHER_REGISTRY_SECRET,
            "login_needed",
            ("unknown", "anonymous_refused"),
            "unverified",
            id="unmatched-and-private",
        ),
        pytest.param(None, FOUND, ("pass", "none_named"), "ready", id="public"),
        pytest.param(None, "login_needed", ("unknown", "anonymous_refused"), "unverified", id="node-may-have-a-login"),
    ],
)
def test_probe_result_determines_verdict(stored, probe, expected, verdict):
    finding, actual_verdict = evaluate_pod(stored, probe=probe) if stored else evaluate_pod(probe=probe, secrets=())
    assert (get_status_and_reason(finding), actual_verdict) == (expected, verdict)


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        pytest.param(None, ("unknown", "registry_not_asked"), id="would-be-pulled"),
        pytest.param("Never", ("unknown", "image_not_on_node"), id="never-pulled"),
    ],
)
def test_saved_file_without_probe_is_unknown(policy, expected):
    assert get_status_and_reason(evaluate_pod(VALID_SECRET, verify_registry=True, policy=policy)[0]) == expected


@pytest.mark.parametrize(
    ("platforms", "nodes", "expected"),
    [
        pytest.param(["linux/arm64"], [build_node("a")], ("fail", "wrong_architecture"), id="other-architecture"),
        pytest.param(["windows/amd64"], [build_node("a")], ("fail", "wrong_architecture"), id="other-system"),
        pytest.param(["linux/amd64", "linux/arm64"], [build_node("a", arch="arm64")], ("pass", "sound"), id="index"),
        pytest.param(["linux/arm"], [build_node("a", arch="arm64")], ("pass", "sound"), id="arm-on-arm64"),
        pytest.param(["linux/386"], [build_node("a")], ("pass", "sound"), id="386-on-amd64"),
        pytest.param(["linux/arm64"], [build_node("a", arch="arm")], ("fail", "wrong_architecture"), id="arm64-on-arm"),
        pytest.param([], [build_node("a", arch="arm64")], ("pass", "sound"), id="not-stated"),
        pytest.param(
            ["linux/arm64"],
            [build_node("a"), build_node("b", arch="arm64")],
            ("warn", "wrong_architecture"),
            id="one-node-matches",
        ),
        pytest.param(
            ["linux/arm64"],
            [build_node("a"), build_node("b", arch="arm64", unschedulable=True)],
            ("fail", "wrong_architecture"),
            id="only-a-cordoned-node-suits",
        ),
    ],
)
def test_image_platforms_must_match_nodes(platforms, nodes, expected):
    assert (
        get_status_and_reason(
            evaluate_pod(VALID_SECRET, probe={"result": "found", "platforms": platforms}, nodes=nodes)[0]
        )
        == expected
    )


@pytest.mark.parametrize(
    ("image", "policy", "cached_images", "status"),
    [
        pytest.param(IMAGE, None, [[IMAGE], ["<none>:2.4", IMAGE]], "warn", id="held"),
        pytest.param(IMAGE, None, [[IMAGE], []], "fail", id="one-node-lacks-it"),
        pytest.param(IMAGE, None, [[f"{HOST}/sorter:12.4"]], "fail", id="other-tag"),
        pytest.param(IMAGE, "Always", [[IMAGE]], "fail", id="always-pulled"),
        pytest.param("sorter", None, [["docker.io/library/sorter:latest"]], "fail", id="latest-means-always"),
        pytest.param("sorter", "IfNotPresent", [["docker.io/library/sorter:latest"]], "warn", id="unless-stated"),
    ],
)
def test_cached_image_downgrades_failure(image, policy, cached_images, status):
    nodes = [build_node(f"n{index}", images=images) for index, images in enumerate(cached_images)]
    finding, _ = evaluate_pod(probe="missing", secrets=(), image=image, policy=policy, nodes=nodes)
    assert get_status_and_reason(finding) == (status, "image_missing")


@pytest.mark.parametrize(
    ("objects", "variables", "expected_secrets"),
    [
        pytest.param([build_client(pull_secrets=["a"])], {}, ["tracebloc/a"], id="client"),
        pytest.param([], {"pull_secrets": ["a"], "namespace": "team"}, ["team/a"], id="variable"),
        pytest.param(
            [], {"manifests": [build_deployment("d", namespace="x", pull_secrets=["a"])]}, ["x/a"], id="manifests"
        ),
        pytest.param(
            [build_service_account(pull_secrets=["a"])], {"pod": build_pod_spec()}, ["default/a"], id="inherited"
        ),
        pytest.param(
            [build_service_account(pull_secrets=["a"])],
            {"pod": build_pod_spec(pull_secrets=["b"])},
            ["default/b"],
            id="own-secrets-replace-inherited",
        ),
        pytest.param(
            [build_service_account(pull_secrets=["a"]), build_service_account("robot", pull_secrets=["b"])],
            {"pod": build_pod_spec(serviceAccountName="robot")},
            ["default/b"],
            id="named-account",
        ),
        pytest.param(
            [build_client(pull_secrets=["old"])],
            {"manifests": [build_client(pull_secrets=["new"])]},
            ["tracebloc/new"],
            id="upgrade",
        ),
    ],
)
def test_secret_sources_are_covered(objects, variables, expected_secrets):
    finding = run_checks_on_objects(build_node("a"), *objects, **variables)["pull_secret"]
    assert (get_status_and_reason(finding), list(finding["measured"]["secrets"])) == (
        ("fail", "secret_missing"),
        expected_secrets,
    )


@pytest.mark.parametrize(
    ("stored", "rendered", "expected"),
    [
        pytest.param([], VALID_SECRET, ("pass", "sound"), id="not-created-yet"),
        pytest.param([VALID_SECRET], build_docker_secret("{"), ("fail", "secret_invalid"), id="replaced-by-invalid"),
    ],
)
def test_manifest_secret_overrides_stored_secret(stored, rendered, expected):
    assert get_status_and_reason(evaluate_pod(*stored, manifests=[rendered])[0]) == expected


def test_a_denied_service_account_list_is_unknown():
    finding, verdict = evaluate_pod(secrets=(), recorded=build_read_error("serviceaccounts/sorting"))
    assert (get_status_and_reason(finding), verdict) == (("unknown", "forbidden"), "unverified")


def test_an_empty_hub_entry_hides_the_legacy_one():
    stored = build_docker_secret({"auths": {"docker.io": {}, "https://index.docker.io/v1/": LOGIN}})
    assert get_status_and_reason(evaluate_pod(stored, image="team/app:1")[0]) == ("warn", "no_credential")


def test_every_broken_secret_is_reported():
    finding, _ = evaluate_pod(build_docker_secret("{}"), secrets=("harbour-pull", "second"))
    assert [outcome["reason"] for outcome in (finding, *finding["also"])] == ["secret_empty", "secret_missing"]


def test_an_installed_image_that_no_runtime_can_parse():
    objects = build_node("a"), build_client(image="https://me:hunter2@r.example/App")
    finding = run_checks_on_objects(*objects)["pull_secret"]
    assert get_status_and_reason(finding) == ("fail", "invalid_image")
    assert "r.example/App" in finding["summary"]
    assert "hunter2" not in json.dumps([finding, build_site(*objects).snapshot])


@pytest.mark.parametrize(
    ("labels", "probe", "expected"),
    [
        pytest.param({"app": "manager"}, FOUND, ("warn", "pull_failing"), id="registry-agrees-now"),
        pytest.param(
            {"app": "manager"}, {"result": "login_needed", "detail": ""}, ("fail", "pull_failing"), id="no-node-login"
        ),
        pytest.param({"app": "other"}, FOUND, ("pass", "none_named"), id="not-the-clients-pod"),
    ],
)
def test_image_pull_backoff_is_reported(labels, probe, expected):
    waiting = {"reason": "ImagePullBackOff", "message": "pull access denied"}
    status = {"containerStatuses": [{"name": "main", "state": {"waiting": waiting}}]}
    failing_pod = build_pod("stuck", node="a", namespace="tracebloc", labels=labels, image=IMAGE, status=status)
    recorded = {f"images/tracebloc//{IMAGE}": probe}
    finding = run_checks_on_objects(
        build_node("a"), build_client(image=IMAGE), failing_pod, verify_registry=True, recorded=recorded
    )["pull_secret"]
    assert get_status_and_reason(finding) == expected
    assert ('"pull access denied"' in finding["summary"]) is (expected[0] != "pass")
