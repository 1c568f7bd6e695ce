"""The pull secret check against a real registry, with secrets from a real API server."""

import hashlib
import json
import threading
from contextlib import ExitStack

import pytest

from plugins.module_utils._collectors.oci import prober
from tests.lab.hosted_registry import FLOWS, PASSWORD, HostedRegistry
from tests.lab.web import NOT_LOOPBACK, Reply, ReverseProxy, WebServer
from tests.support.evaluation import get_status_and_reason, run_checks_on_cluster
from tests.support.objects import build_node, build_pull_secret, build_secret

TWO_PLATFORMS = ["linux/amd64", "linux/arm64/v8"]


@pytest.fixture
def check_images(cluster, monkeypatch):
    """`logins` are (key, password), one secret each."""
    for name in ("HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)

    def run_check(images, *logins, arch="amd64", **variables):
        secrets = [
            build_pull_secret(f"s{index}", key, password=password) for index, (key, password) in enumerate(logins)
        ]
        cluster.apply(build_node("a", arch=arch), *secrets)
        variables.setdefault("pull_secrets", [entry["metadata"]["name"] for entry in secrets])
        return run_checks_on_cluster(cluster.kubeconfig(), images=images, verify_registry=True, **variables)[
            "pull_secret"
        ]

    return run_check


@pytest.fixture
def start_server():
    with ExitStack() as cleanup:
        yield cleanup.enter_context


@pytest.fixture
def start_proxy(start_server):
    return lambda server, fault, **options: start_server(ReverseProxy(server.url, server.ca_file, fault, **options))


@pytest.mark.parametrize("auth", ["htpasswd", "token"])
@pytest.mark.parametrize(
    ("passwords", "name", "expected"),
    [
        pytest.param(["lab-password"], "team/app:1", ("pass", "sound"), id="right"),
        pytest.param(["expired"], "team/app:1", ("fail", "credential_refused"), id="expired"),
        pytest.param(["lab-password\n"], "team/app:1", ("fail", "credential_refused"), id="stray-newline"),
        pytest.param(["expired", "lab-password"], "team/app:1", ("pass", "sound"), id="second-in-turn"),
        pytest.param(["lab-password"], "team/app:2", ("fail", "image_missing"), id="no-such-tag"),
        pytest.param(["expired", "lab-password"], "team/other:1", ("fail", "image_missing"), id="no-such-repository"),
        pytest.param([], "team/app:1", ("unknown", "anonymous_refused"), id="anonymous"),
    ],
)
def test_credentials_are_tried_in_order(check_images, registry, auth, passwords, name, expected):
    server = registry(auth)
    server.push("team/app")
    assert (
        get_status_and_reason(check_images([f"{server.host}/{name}"], *((server.host, entry) for entry in passwords)))
        == expected
    )


@pytest.mark.parametrize(
    ("repository", "path", "password", "expected", "user"),
    [
        pytest.param("public/app", "/team", "expired", ("pass", "sound"), None, id="public-and-no-match"),
        pytest.param("public/app", "", "expired", ("fail", "credential_refused"), "puller", id="stale-login-breaks-it"),
        pytest.param("forbidden/app", "", "lab-password", ("fail", "credential_refused"), "puller", id="no-access"),
    ],
)
def test_token_service_receives_login_and_scope(check_images, registry, repository, path, password, expected, user):
    server = registry("token")
    assert get_status_and_reason(check_images([server.push(repository)], (server.host + path, password))) == expected
    assert server.token_service.requests == [(user, [f"repository:{repository}:pull"])]


def test_an_entry_without_a_credential_is_tried_anonymously(check_images, registry, cluster):
    server = registry("token")
    content = {".dockerconfigjson": json.dumps({"auths": {server.host: {}}})}
    cluster.apply(build_secret("desktop", content, type="kubernetes.io/dockerconfigjson"))
    stale = server.host, "expired"
    assert get_status_and_reason(check_images([server.push("public/app")], stale, pull_secrets=["s0", "desktop"])) == (
        "pass",
        "sound",
    )
    assert get_status_and_reason(check_images([server.push("team/app")], pull_secrets=["desktop"])) == (
        "unknown",
        "anonymous_refused",
    )


@pytest.mark.parametrize("auth", ["htpasswd", "token"])
def test_private_ca_must_be_configured(check_images, registry, auth):
    server = registry(auth, tls=True)
    arguments = [server.push("team/app")], (server.host, server.password)
    assert get_status_and_reason(check_images(*arguments)) == ("unknown", "registry_tls")
    assert (server.read_access_log(), server.token_service.requests) == ([], [])
    for authority in (str(server.ca_file), server.ca_file.read_text()):
        assert get_status_and_reason(check_images(*arguments, registry_ca=authority)) == ("pass", "sound")
    assert "CA can't be loaded: No such file" in check_images(*arguments, registry_ca="/absent.crt")["summary"]


@pytest.mark.parametrize("schema", ["oci", "docker"])
@pytest.mark.parametrize(
    ("platforms", "arch", "reason"),
    [
        pytest.param(TWO_PLATFORMS, "arm64", "none_named", id="index-has-it"),
        pytest.param([*TWO_PLATFORMS, "unknown/unknown"], "riscv64", "wrong_architecture", id="index-lacks-it"),
        pytest.param("linux/arm64", "arm64", "none_named", id="single-suits"),
        pytest.param("linux/amd64", "arm64", "wrong_architecture", id="single-does-not"),
    ],
)
def test_platforms(check_images, registry, schema, platforms, arch, reason):
    finding = check_images([registry().push("team/app", "1", platforms, schema=schema)], arch=arch)
    assert finding["reason"] == reason
    assert "unknown" not in finding["summary"]


def test_an_image_by_digest(check_images, registry):
    server = registry()
    server.push("app")
    assert get_status_and_reason(check_images([f"{server.host}/app:gone@{server.digest('app')}"])) == (
        "pass",
        "none_named",
    )
    assert get_status_and_reason(check_images([f"{server.host}/app:1@sha256:{'0' * 64}"])) == ("fail", "image_missing")


def test_no_layer_is_fetched(check_images, registry):
    server = registry()
    check_images([server.push("index", "1", TWO_PLATFORMS, layer=b"layer"), server.push("single", layer=b"layer")])
    assert sorted((entry.method, entry.path.partition(":")[0]) for entry in server.read_access_log()) == [
        ("GET", "/v2/index/manifests/1"),
        ("GET", "/v2/single/blobs/sha256"),
        ("GET", "/v2/single/manifests/1"),
        ("HEAD", "/v2/index/manifests/1"),
        ("HEAD", "/v2/single/manifests/1"),
    ]
    assert not any(hashlib.sha256(b"layer").hexdigest() in entry.path for entry in server.read_access_log())


def test_a_registry_that_counts_pulls_gets_only_a_head(check_images, registry, start_proxy):
    def add_rate_limit_header(proxy, request):
        reply = proxy.forward(request)
        return reply._replace(headers={**reply.headers, "RateLimit-Limit": "100;w=21600"})

    registry().push("app")
    server = start_proxy(registry(), add_rate_limit_header)
    assert get_status_and_reason(check_images([f"{server.host}/app:1"])) == ("pass", "none_named")
    assert [request.method for request in server.requests] == ["HEAD"]


def build_challenge(realm):
    return Reply(401, headers={"WWW-Authenticate": f'Bearer realm="{realm}"'})


@pytest.mark.parametrize(
    ("reply", "reason", "expected_text"),
    [
        pytest.param(Reply(429), "rate_limited", "429", id="rate-limit"),
        pytest.param(Reply(503), "registry_no_answer", "503", id="down"),
        pytest.param(Reply(403), "registry_no_answer", "without an authentication challenge", id="firewall"),
        pytest.param(Reply(404, headers={"Content-Type": "text/html"}), "registry_no_answer", "HTML", id="proxy-404"),
        pytest.param(Reply(200, headers={"Content-Type": "text/html"}), "registry_no_answer", "HTML", id="portal"),
        pytest.param(Reply(307, headers={"Location": "/again"}), "registry_no_answer", "10 redirects", id="loop"),
        pytest.param(Reply(307, headers={"Location": "http://["}), "registry_no_answer", "not valid", id="bad-address"),
        pytest.param(build_challenge(""), "registry_no_answer", "not valid", id="no-realm"),
        pytest.param(
            Reply(200, headers={"Content-Type": "application/vnd.docker.distribution.manifest.v1+prettyjws"}),
            "obsolete_manifest",
            "schema 1",
            id="schema-1",
        ),
    ],
)
def test_inconclusive_response_does_not_pass_or_fail(check_images, start_server, reply, reason, expected_text):
    server = start_server(WebServer(lambda _: reply))
    finding = check_images([f"{server.host}/app:1"], (server.host, "pw"))
    assert get_status_and_reason(finding) == ("warn" if reason == "obsolete_manifest" else "unknown", reason)
    assert expected_text in finding["summary"]


def test_a_registry_that_refuses_head(check_images, registry, start_proxy):
    registry().push("app")
    server = start_proxy(registry(), lambda _, request: Reply(405) if request.method == "HEAD" else None)
    assert get_status_and_reason(check_images([f"{server.host}/app:1"])) == ("pass", "none_named")


def test_refused_connection_is_unknown(check_images, start_server):
    server = start_server(WebServer(lambda _: Reply(200)))
    server.stop()
    finding = check_images([f"{server.host}/app:1"])
    assert get_status_and_reason(finding) == ("unknown", "registry_unreachable")
    assert "refused" in finding["summary"]


def test_registry_timeout_is_unknown(check_images, registry, start_proxy, monkeypatch):
    monkeypatch.setattr(prober, "REGISTRY_TIMEOUT", 0.2)
    server = start_proxy(registry(), lambda proxy, _: proxy.stopped.wait() and Reply(500))
    assert get_status_and_reason(check_images([f"{server.host}/app:1"])) == ("unknown", "registry_no_answer")


def test_images_are_probed_concurrently(check_images, registry, start_proxy):
    barrier = threading.Barrier(10, timeout=4)

    def wait_for_all_requests(_, request):
        if request.method == "HEAD":
            barrier.wait()

    server = start_proxy(registry(), wait_for_all_requests)
    images = [registry().push(f"app{index}").replace(registry().host, server.host) for index in range(10)]
    assert check_images(images)["summary"] == "No pull secret is named, and the registry has 10 images."


@pytest.mark.parametrize(("is_same_host", "is_sent"), [(True, True), (False, False)], ids=["same-host", "another-host"])
def test_a_credential_follows_a_redirect_only_to_the_same_host(
    check_images, registry, start_proxy, is_same_host, is_sent
):
    def serve_storage(proxy, request):
        return proxy.forward(request._replace(path=request.path.removeprefix("/moved")))

    def redirect_request(proxy, request):
        if request.path.startswith("/moved"):
            return serve_storage(proxy, request)
        if "Authorization" not in request.headers:
            return Reply(401, headers={"WWW-Authenticate": 'Basic realm="lab"'})
        return Reply(307, headers={"Location": f"{'' if is_same_host else other.url}/moved{request.path}"})

    registry().push("app")
    server, other = start_proxy(registry(), redirect_request), start_proxy(registry(), serve_storage)
    assert get_status_and_reason(check_images([f"{server.host}/app:1"], (server.host, "pw"))) == ("pass", "sound")
    moved = [request for request in server.requests + other.requests if request.path.startswith("/moved")]
    assert {"Authorization" in request.headers for request in moved} == {is_sent}


@pytest.mark.parametrize(
    "build_reply", [build_challenge, lambda url: Reply(307, headers={"Location": url})], ids=["realm", "redirect"]
)
def test_a_remote_registry_can_not_lead_to_plain_http(check_images, registry, start_server, build_reply):
    trusted = registry("token", tls=True)
    http_server = start_server(WebServer(lambda _: Reply(200)))
    server = start_server(WebServer(lambda _: build_reply(http_server.url.upper()), trusted.identity))
    host = f"{NOT_LOOPBACK}:{server.server_port}"
    finding = check_images([f"{host}/app:1"], (host, "pw"), registry_ca=str(trusted.ca_file))
    assert (get_status_and_reason(finding), http_server.requests) == (("unknown", "registry_tls"), [])
    assert "without TLS" in finding["summary"]


@pytest.mark.parametrize(
    ("status", "no_proxy", "reason", "uses_proxy"),
    [
        pytest.param(200, "", "sound", True, id="tunnel"),
        pytest.param(403, "", "registry_unreachable", True, id="proxy-refuses"),
        pytest.param(403, NOT_LOOPBACK, "sound", False, id="no-proxy"),
    ],
)
def test_https_proxy_is_used(check_images, registry, start_server, monkeypatch, status, no_proxy, reason, uses_proxy):
    server, proxy = registry("htpasswd", tls=True), start_server(WebServer(lambda _: Reply(status)))
    image = server.push("app").replace("127.0.0.1", NOT_LOOPBACK)
    monkeypatch.setenv("HTTPS_PROXY", proxy.url)
    monkeypatch.setenv("NO_PROXY", no_proxy)
    host = image.partition("/")[0]
    assert check_images([image], (host, server.password), registry_ca=str(server.ca_file))["reason"] == reason
    assert {(entry.method, entry.path) for entry in proxy.requests} == ({("CONNECT", host)} if uses_proxy else set())


def test_silent_registry_does_not_hide_missing_image(check_images, registry, start_server, monkeypatch):
    monkeypatch.setattr(prober, "REGISTRY_TIMEOUT", 1.5)
    silent = start_server(WebServer(lambda _: silent.stopped.wait() and Reply(500)))
    finding = check_images([*(f"{silent.host}/app{index}:1" for index in range(40)), f"{registry().host}/absent:1"])
    assert get_status_and_reason(finding) == ("fail", "image_missing")
    assert {outcome["reason"] for outcome in finding["also"]} == {"registry_no_answer"}
    assert len(silent.requests) <= prober.MAX_CONNECTIONS_PER_REGISTRY


def test_images_of_one_registry_share_connections(check_images, registry, start_proxy):
    server = registry("htpasswd")
    proxy = start_proxy(server, None)
    images = [server.push(f"app{index}").replace(server.host, proxy.host) for index in range(36)]
    assert "has 36 images" in check_images(images, (proxy.host, server.password))["summary"]
    assert len(proxy.client_ports) <= prober.MAX_CONNECTIONS_PER_REGISTRY


@pytest.mark.parametrize("method", ["HEAD", "GET"])
def test_harbor_policy_violation_fails(check_images, registry, start_proxy, method):
    registry().push("app")
    proxy = start_proxy(registry(), lambda _, request: Reply(412) if request.method == method else None)
    assert get_status_and_reason(check_images([f"{proxy.host}/app:1"])) == ("fail", "registry_policy")


@pytest.mark.parametrize("flow", FLOWS.values(), ids=FLOWS)
def test_token_flow_of_hosted_registry(check_images, start_server, flow):
    server = start_server(HostedRegistry(flow))
    image = f"{server.host}/team/app:1"
    assert get_status_and_reason(check_images([image], (server.host, PASSWORD))) == ("pass", "sound")
    assert get_status_and_reason(check_images([image + "0"], (server.host, PASSWORD))) == ("fail", "image_missing")
    assert get_status_and_reason(check_images([image], (server.host, "expired"))) == ("fail", "credential_refused")
    assert get_status_and_reason(check_images([image])) == ("unknown", "anonymous_refused")


def test_token_service_with_only_the_oauth_flow(check_images, start_server):
    server = start_server(HostedRegistry(FLOWS["acr"]._replace(token_methods=("POST",))))
    assert check_images([f"{server.host}/team/app:1"], (server.host, PASSWORD))["status"] == "pass"
