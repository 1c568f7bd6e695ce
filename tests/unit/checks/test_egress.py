"""The egress probe against loopback servers, and the finding of each result."""

import socket
from functools import partial

import pytest

from plugins.module_utils._collectors.context import ReadContext
from plugins.module_utils._collectors.egress import find_proxy_url, probe_endpoint
from plugins.module_utils._collectors.tls import create_tls_context
from plugins.module_utils._common.errors import InputError
from plugins.plugin_utils._config.variables import parse_options
from tests.lab.pki import Authority
from tests.lab.ports import reserve_port
from tests.lab.web import HangUp, Reply, WebServer
from tests.support.evaluation import build_site, get_status_and_reason, run_check
from tests.support.objects import build_node


@pytest.fixture(autouse=True)
def _clear_proxy_variables(monkeypatch):
    for name in ("http_proxy", "https_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)


def probe_and_check(url, ca_file=None, timeout=20):
    with ReadContext(30) as context:
        record = probe_endpoint(url, timeout, partial(create_tls_context, ca_file), context)
    recorded = {"host": {"nodes": ["a"]}, f"egress/{url}": record}
    finding = run_check("egress", build_site(build_node("a"), recorded=recorded, endpoints=[url]))
    assert "hunter2" not in str(finding)
    return get_status_and_reason(finding)


@pytest.mark.parametrize("status", [200, 302, 403, 503])
def test_any_status_counts_and_no_redirect_is_followed(status):
    with WebServer(lambda _: Reply(status, headers={"Location": "/next"})) as server:
        assert probe_and_check(f"{server.url}/health") == ("pass", "reached")
    assert [(request.method, request.path) for request in server.requests] == [("HEAD", "/health")]


def test_connection_faults():
    def drop_connection(_):
        raise HangUp

    with reserve_port() as port, WebServer(drop_connection) as server, socket.create_server(("127.0.0.1", 0)) as silent:
        assert probe_and_check(f"http://127.0.0.1:{port}") == ("fail", "connection_refused")
        assert probe_and_check(server.url) == ("fail", "connection_failed")
        assert probe_and_check(f"http://127.0.0.1:{silent.getsockname()[1]}", timeout=0.2) == ("fail", "timed_out")


def test_dns_failure(monkeypatch):
    def fail_lookup(*_):
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")

    monkeypatch.setattr(socket, "getaddrinfo", fail_lookup)
    assert probe_and_check("http://backend.invalid") == ("fail", "dns_failed")


@pytest.fixture
def tls_endpoint(tmp_path):
    authority, ca_file = Authority(), tmp_path / "ca.crt"
    ca_file.write_text(authority.certificate)
    with WebServer(lambda _: Reply(200), authority.issue("backend")) as server:
        yield server.url, str(ca_file)


def test_tls_is_verified(tls_endpoint):
    assert probe_and_check(*tls_endpoint) == ("pass", "reached")
    assert probe_and_check(tls_endpoint[0]) == ("fail", "tls_failed")


@pytest.mark.parametrize(
    ("scheme", "status", "expected"),
    [
        ("https", 200, ("pass", "reached")),
        ("https", 403, ("fail", "proxy_failed")),
        ("http", 404, ("pass", "reached")),
        ("http", 407, ("fail", "proxy_failed")),
        ("http", 502, ("unknown", "proxy_ambiguous")),
    ],
)
def test_a_proxy(tls_endpoint, monkeypatch, scheme, status, expected):
    url, ca_file = tls_endpoint
    with WebServer(lambda _: Reply(status)) as proxy:
        monkeypatch.setenv(f"{scheme}_proxy", f"http://user:hunter2@{proxy.host}")
        assert probe_and_check(url.replace("https", scheme), ca_file) == expected
    assert proxy.requests[0].headers["Proxy-Authorization"].startswith("Basic ")


@pytest.mark.parametrize(
    ("scheme", "expected"), [("http", ("fail", "proxy_failed")), ("socks5", ("unknown", "proxy_unsupported"))]
)
def test_an_unusable_proxy(tls_endpoint, monkeypatch, scheme, expected):
    with reserve_port() as port:
        monkeypatch.setenv("https_proxy", f"{scheme}://user:hunter2@127.0.0.1:{port}")
        assert probe_and_check(*tls_endpoint) == expected


@pytest.mark.parametrize(
    ("no_proxy", "is_proxied"), [("127.0.0.0/8", False), ("127.0.0.1", False), ("10.0.0.0/8,x", True)]
)
def test_no_proxy(monkeypatch, no_proxy, is_proxied):
    monkeypatch.setenv("https_proxy", "localhost:3128")
    monkeypatch.setenv("no_proxy", no_proxy)
    assert find_proxy_url("https://127.0.0.1:8443") == ("http://localhost:3128" if is_proxied else None)


def test_a_host_that_is_not_a_node_proves_nothing():
    site = build_site(build_node("a"), recorded={"host": None}, endpoints=["https://backend.invalid"])
    assert get_status_and_reason(run_check("egress", site)) == ("unknown", "not_at_site")
    assert get_status_and_reason(run_check("egress", build_site(build_node("a")))) == ("unknown", "no_endpoints")


def test_a_login_and_a_query_are_dropped():
    options = parse_options({"endpoints": "https://user:hunter2@backend.invalid:8443/a b?token=hunter2#x"})
    assert options.endpoints == ["https://backend.invalid:8443/a%20b"]


@pytest.mark.parametrize(
    "url",
    [
        "hunter2.invalid",
        "ftp://u:hunter2@a.invalid",
        "https://u:1/hunter2@a.invalid",
        "https://u:hunter2",
        "https://",
        5,
    ],
)
def test_an_invalid_url_is_not_quoted(url):
    with pytest.raises(InputError, match="endpoints: an entry is not a URL") as error:
        parse_options({"endpoints": [url]})
    assert "hunter2" not in str(error.value)
