"""Faults between a site's kubeconfig and its API server, each with its expected reason and message."""

import json
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from tests.lab.cluster import Cluster
from tests.lab.pki import Authority, Identity
from tests.lab.web import Fault, HangUp, Reply, Request, ReverseProxy
from tests.support import objects
from tests.support.objects import Object, encode_base64

NODES_PATH = "/api/v1/nodes"
FAKE_TOKEN = "made-up-token-41"
# Only the second page of nodes has one that fits the job, so a truncated list changes the verdict.
SITE_OBJECTS = (
    objects.build_node("a-small", "1", "4Gi"),
    objects.build_node("b-large"),
    objects.build_client(env={"RESOURCE_REQUESTS": "cpu=4,memory=8Gi"}, pull_secrets=["regcred"]),
    objects.build_pull_secret("regcred", namespace="tracebloc"),
)


class KubeconfigFactory(ExitStack):
    """Builds kubeconfigs that reach the cluster through a proxy or a credential plugin."""

    def __init__(self, cluster: Cluster, directory: Path) -> None:
        super().__init__()
        self.cluster, self.directory = cluster, directory
        self.proxies: list[ReverseProxy] = []

    def build_kubeconfig(self, user: Object | None = None, **server: Any) -> Object:
        """`server` overrides fields of the cluster entry, with underscores for dashes."""
        config = self.cluster.kubeconfig()
        config["clusters"][0]["cluster"].update((key.replace("_", "-"), value) for key, value in server.items())
        config["users"][0]["user"] = user or config["users"][0]["user"]
        return config

    def build_proxied_kubeconfig(
        self, fault: Fault | None = None, identity: Identity | None = None, **settings: Any
    ) -> Object:
        identity = identity or self.cluster.authority.issue("front")
        self.proxies.append(self.enter_context(ReverseProxy(self.cluster.url, self.cluster.ca_file, fault, identity)))
        return self.build_kubeconfig(**{"server": self.proxies[-1].url, **settings})

    def write_file(self, name: str, content: str | Object) -> str:
        path = self.directory / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))
        return str(path)

    def build_plugin_kubeconfig(self, code: str, *arguments: str) -> Object:
        """Return a kubeconfig whose credential plugin runs `code`. LAB_PLUGIN_OWNER marks its processes."""
        plugin = {
            "apiVersion": "client.authentication.k8s.io/v1beta1",
            "command": sys.executable,
            "args": ["-c", code, *arguments],
            "env": [
                {"name": "LAB_PLUGIN_OWNER", "value": str(self.directory)},
                {"name": "SECRET", "value": FAKE_TOKEN},
            ],
        }
        return self.build_kubeconfig({"exec": plugin})

    def list_plugin_processes(self) -> list[psutil.Process]:
        processes = psutil.process_iter(["environ"])
        return [
            process
            for process in processes
            if (process.info["environ"] or {}).get("LAB_PLUGIN_OWNER") == str(self.directory)
        ]


def build_status_reply(code: int, reason: str, **headers: str) -> Reply:
    """Return an error response with a Kubernetes Status."""
    document = {"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": code, "reason": reason}
    body = json.dumps({**document, "message": f"lab says {reason}"}).encode()
    return Reply(code, body, {"Content-Type": "application/json", **headers})


def inject_fault(path_part: str, fault: Fault | Reply, max_count: int = 10**6) -> Fault:
    """Apply `fault` to the first `max_count` requests whose path contains `path_part`. Page nodes one at a time."""

    def handle_request(proxy: ReverseProxy, request: Request) -> Reply | None:
        if path_part in request.path and proxy.count(path_part) <= max_count:
            return fault if isinstance(fault, Reply) else fault(proxy, request)
        return proxy.forward(request._replace(path=request.path.replace("nodes?limit=500", "nodes?limit=1")))

    return handle_request


def _build_html_fault(code: int) -> Fault:
    """Return a fault whose HTML page echoes the request's headers, as some proxies do."""
    html = "<html><body>Blocked: {}</body></html>"
    return lambda _, request: Reply(code, html.format(request.headers).encode(), {"Content-Type": "text/html"})


def _close_connection(*_: object) -> Reply:
    raise HangUp


def _stop_proxy(proxy: ReverseProxy, _: Request) -> Reply:
    proxy.stop()
    raise HangUp


def _block_forever(proxy: ReverseProxy, _: Request) -> Reply:
    proxy.stopped.wait()
    raise HangUp


def _send_slowly(proxy: ReverseProxy, _: Request) -> Reply:
    def generate_spaces() -> Iterator[bytes]:
        while not proxy.stopped.wait(0.1):
            yield b" "

    return Reply(200, generate_spaces(), {"Content-Length": "1000000"})


def _truncate_response(proxy: ReverseProxy, request: Request) -> Reply:
    reply = proxy.forward(request)
    return Reply(200, [reply.body[:100]], {**reply.headers, "Content-Length": str(len(reply.body))})


def _build_refused_kubeconfig(factory: KubeconfigFactory) -> Object:
    config = factory.build_proxied_kubeconfig()
    factory.proxies[-1].stop()
    return config


def _write_split_kubeconfig(factory: KubeconfigFactory) -> str:
    config = factory.build_kubeconfig()
    first = {key: value for key, value in config.items() if key != "users"}
    second = {**factory.build_kubeconfig(server="https://127.0.0.1:1"), "current-context": "ignored"}
    return ":".join(
        [factory.write_file("first", first), str(factory.directory / "absent"), factory.write_file("second", second)]
    )


class Case(NamedTuple):
    build_kubeconfig: Callable[[KubeconfigFactory], Object | str]
    # None if the site must be ready.
    reason: str | None = None
    # A regular expression that must match in the site's summary.
    message_pattern: str = ""
    variables: Object = {}  # noqa: RUF012


def _with_fault(path_part: str, fault: Fault | Reply, max_count: int = 10**6) -> Callable[[KubeconfigFactory], Object]:
    return lambda factory: factory.build_proxied_kubeconfig(inject_fault(path_part, fault, max_count))


_SHORT_TIMEOUT = {"timeout": 3}
_NEXT_PAGE, _SECRET = "continue=", "/secrets/"
_THROTTLED = build_status_reply(429, "TooManyRequests", **{"Retry-After": "1"})
_BLOCKING_SCRIPT = "import os, time; os.fork(); time.sleep(600)"
PRINT_TOKEN_SCRIPT = "import json, sys; print(json.dumps({'status': {'token': sys.argv[1]}}))"
_FAILING_SCRIPT = "import os, sys; sys.exit(f'SSO session expired for {os.environ[\"SECRET\"]}')"

CASES = {
    "healthy": Case(KubeconfigFactory.build_kubeconfig),
    "paged": Case(_with_fault("no fault", _close_connection)),
    "refused": Case(_build_refused_kubeconfig, "unreachable", "refused"),
    "silent": Case(_with_fault("/", _block_forever), "timeout", "timed out after 3 s", _SHORT_TIMEOUT),
    "slow-body": Case(_with_fault(NODES_PATH, _send_slowly), "timeout", "timed out after 3 s", _SHORT_TIMEOUT),
    "stops-between-pages": Case(_with_fault(_NEXT_PAGE, _stop_proxy), "unreachable", "connection"),
    "stops-before-the-secret": Case(_with_fault(_SECRET, _stop_proxy), "unreachable", "connection"),
    "truncated": Case(_with_fault(NODES_PATH, _truncate_response), "unreachable", "nodes.*connection"),
    "truncated-once": Case(_with_fault(NODES_PATH, _truncate_response, 1)),
    "dropped-once": Case(_with_fault(_NEXT_PAGE, _close_connection, 1)),
    "401": Case(lambda factory: factory.build_kubeconfig({"token": FAKE_TOKEN}), "unauthorized", "401"),
    "410": Case(_with_fault(_NEXT_PAGE, build_status_reply(410, "Expired")), "expired", "nodes.*410"),
    "410-once": Case(_with_fault(_NEXT_PAGE, build_status_reply(410, "Expired"), 1)),
    "429": Case(_with_fault(NODES_PATH, build_status_reply(429, "TooManyRequests")), "throttled", "nodes.*429"),
    "429-once": Case(_with_fault(NODES_PATH, _THROTTLED, 1)),
    "500": Case(_with_fault("/pods", build_status_reply(500, "InternalError")), "server_error", "pods.*500, lab says"),
    "503-twice": Case(_with_fault(NODES_PATH, build_status_reply(503, "ServiceUnavailable"), 2)),
    "500-on-an-optional-read": Case(
        _with_fault("/limitranges", build_status_reply(500, "InternalError")), "server_error", "limitr"
    ),
    "page-200": Case(_with_fault("/", _build_html_fault(200)), "bad_response", "HTML page"),
    "page-403": Case(_with_fault("/limitranges", _build_html_fault(403)), "bad_response", "403, perhaps a proxy"),
    "page-404-for-the-secret": Case(
        _with_fault(_SECRET, _build_html_fault(404)), "bad_response", "regcred.*404, perhaps a proxy"
    ),
    "plain-404-for-the-secret": Case(
        _with_fault(_SECRET, Reply(404, b"404 page not found\n")), "bad_response", "proxy"
    ),
    "page-502": Case(_with_fault(NODES_PATH, _build_html_fault(502)), "server_error", "proxy"),
    "other-json": Case(_with_fault(NODES_PATH, Reply(200, b'{"items": [1]}')), "bad_response", "not a list of nodes"),
    "wrong-ca": Case(
        lambda factory: factory.build_kubeconfig(certificate_authority_data=encode_base64(Authority().certificate)),
        "tls",
        "certificate",
    ),
    "expired-certificate": Case(
        lambda factory: factory.build_proxied_kubeconfig(identity=factory.cluster.authority.issue("old", expired=True)),
        "tls",
        "expired",
    ),
    "kubeconfig-missing": Case(
        lambda factory: str(factory.directory / "absent"), "kubeconfig", "absent does not exist"
    ),
    "kubeconfig-empty": Case(lambda factory: factory.write_file("empty", ""), "kubeconfig", "is empty"),
    "kubeconfig-broken": Case(
        lambda factory: factory.write_file("broken", f"users:\n- user:\n    token: {FAKE_TOKEN}: x\n"),
        "kubeconfig",
        "broken.*line 3",
    ),
    "kubeconfig-in-two-files": Case(_write_split_kubeconfig),
    "unknown-context": Case(
        KubeconfigFactory.build_kubeconfig, "kubeconfig", "no context 'labb'. Did you mean lab", {"context": "labb"}
    ),
    "client-key-corrupt": Case(
        lambda factory: factory.build_kubeconfig(
            dict.fromkeys(("client-certificate-data", "client-key-data"), encode_base64(FAKE_TOKEN))
        ),
        "kubeconfig",
        "PEM",
    ),
    "client-certificate": Case(lambda factory: factory.cluster.kubeconfig(certificate=True)),
    "plugin": Case(
        lambda factory: factory.build_plugin_kubeconfig(PRINT_TOKEN_SCRIPT, factory.cluster.tokens["admin"])
    ),
    "plugin-hangs": Case(
        lambda factory: factory.build_plugin_kubeconfig(_BLOCKING_SCRIPT),
        "timeout",
        "credential plugin.*timed out after 3 s",
        _SHORT_TIMEOUT,
    ),
    "plugin-fails": Case(
        lambda factory: factory.build_plugin_kubeconfig(_FAILING_SCRIPT), "unauthorized", "plugin.*SSO session expired"
    ),
    "plugin-prints-nothing": Case(
        lambda factory: factory.build_plugin_kubeconfig("pass"), "unauthorized", "printed no credential"
    ),
}


def assert_expected_result(case: Case, result: Object, cluster: Cluster) -> None:
    """`result` is a site's entry in the report."""
    reasons = {cause["reason"] for cause in result["causes"] if cause["effect"]}
    assert (result["verdict"], reasons) == (("unverified", {case.reason}) if case.reason else ("ready", set())), result
    assert re.search(case.message_pattern, result["summary"]), result["summary"]
    assert FAKE_TOKEN not in json.dumps(result)
    assert cluster.tokens["admin"] not in json.dumps(result)
    if not case.reason:
        assert result["checks"]["node_fit"]["slots"] == 2
