"""A kubeconfig means the same to both transports as it does to kubectl, and each finds its programs."""

import base64
import json
import shlex

import pytest
import yaml

from plugins.module_utils._collectors.kubernetes import connection, kubeconfig, kubectl
from tests.lab import install
from tests.lab.faults import FAKE_TOKEN, PRINT_TOKEN_SCRIPT, KubeconfigFactory
from tests.lab.pki import Authority
from tests.lab.transports import TRANSPORTS, read_site_result
from tests.lab.web import NOT_LOOPBACK, Reply, WebServer
from tests.support.evaluation import read_live_site
from tests.support.objects import build_node, encode_base64

# k3s prints this first when the user can't read its configuration.
LOGRUS_WARNING = 'time="2026-01-01T00:00:00Z" level=warning msg="open /etc/rancher/k3s/config.yaml: permission denied"'
for_each_transport = pytest.mark.parametrize("transport", TRANSPORTS)


@pytest.fixture
def factory(cluster, tmp_path, monkeypatch):
    cluster.apply(build_node("a"))
    for name in ("KUBECONFIG", "HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(kubeconfig, "_DEFAULT_PATHS", (str(tmp_path / "home"), str(tmp_path / "k3s")))
    with KubeconfigFactory(cluster, tmp_path) as instance:
        yield instance


def write_relative_paths(factory):
    factory.write_file("site/ca.crt", factory.cluster.authority.certificate)
    factory.write_file("site/token", factory.cluster.tokens["admin"] + "\n")
    config = factory.build_kubeconfig(
        {"tokenFile": "token"}, certificate_authority_data=None, certificate_authority="ca.crt"
    )
    return factory.write_file("site/config", config)


def write_relative_plugin(factory):
    credential = {"apiVersion": "client.authentication.k8s.io/v1beta1", "kind": "ExecCredential"}
    credential["status"] = {"token": factory.cluster.tokens["admin"]}
    factory.write_file("site/login", f"#!/bin/sh\necho '{json.dumps(credential)}'\n")
    (factory.directory / "site/login").chmod(0o755)
    return factory.write_file(
        "site/config",
        factory.build_kubeconfig({"exec": {"apiVersion": credential["apiVersion"], "command": "./login"}}),
    )


def build_certificate_plugin(factory):
    identity = factory.cluster.authority.issue("admin", "system:masters")
    credential = {"status": {"clientCertificateData": identity.certificate, "clientKeyData": identity.key}}
    return factory.build_plugin_kubeconfig("import sys; print(sys.argv[1])", json.dumps(credential))


def build_server_with_path(factory):
    def strip_path_prefix(proxy, request):
        prefix, _, path = request.path.partition("/c-1")
        return proxy.forward(request._replace(path=path)) if prefix == "/k8s" else Reply(404)

    config = factory.build_proxied_kubeconfig(strip_path_prefix)
    config["clusters"][0]["cluster"]["server"] += "/k8s/c-1/"
    return config


def build_intermediate_ca(factory):
    authority = Authority(parent=Authority())
    return factory.build_proxied_kubeconfig(
        identity=authority.issue("front"), certificate_authority_data=encode_base64(authority.certificate)
    )


def write_utf16_crlf(factory):
    path = factory.directory / "config"
    path.write_text(yaml.safe_dump(factory.build_kubeconfig()), encoding="utf-16", newline="\r\n")
    return str(path)


def write_json_with_tabs(factory):
    return factory.write_file("config", json.dumps(factory.build_kubeconfig(), indent="\t"))


def build_unverified_tls(factory):
    return factory.build_kubeconfig(certificate_authority_data=None, insecure_skip_tls_verify=True)


def write_token_file_and_stale_token(factory):
    return factory.build_kubeconfig(
        {"token": FAKE_TOKEN, "tokenFile": factory.write_file("token", factory.cluster.tokens["admin"])}
    )


@for_each_transport
@pytest.mark.parametrize(
    "build_kubeconfig",
    [
        write_relative_paths,
        write_relative_plugin,
        build_certificate_plugin,
        build_server_with_path,
        build_intermediate_ca,
        write_utf16_crlf,
        write_json_with_tabs,
        build_unverified_tls,
        write_token_file_and_stale_token,
    ],
)
def test_valid_kubeconfig(factory, transport, build_kubeconfig):
    result = read_site_result(transport, build_kubeconfig(factory))
    assert result["verdict"] == "ready", result["summary"]


@for_each_transport
@pytest.mark.parametrize(
    ("user", "server", "reason", "expected_text"),
    [
        pytest.param(None, {"insecure_skip_tls_verify": "false"}, "kubeconfig", "insecure-skip", id="quoted-false"),
        pytest.param(
            None, {"server": f"https://me:{FAKE_TOKEN}/x@127.0.0.1"}, "kubeconfig", "address", id="bad-server"
        ),
        pytest.param(None, {"tls_server_name": "other.invalid"}, "tls", "other.invalid", id="other-server-name"),
        pytest.param({"token": f"{FAKE_TOKEN}\nx"}, {}, "kubeconfig", "", id="token-of-two-lines"),
        pytest.param({"tokenFile": "/absent"}, {}, "kubeconfig", "/absent", id="token-file-missing"),
        pytest.param({"exec": {"command": "/absent"}}, {}, "kubeconfig", "/absent can't be run", id="plugin-missing"),
    ],
)
def test_invalid_kubeconfig(factory, transport, user, server, reason, expected_text):
    result = read_site_result(transport, factory.build_kubeconfig(user, **server))
    assert (result["verdict"], result["causes"][0]["reason"]) == ("unverified", reason), result["summary"]
    assert expected_text in result["summary"]
    assert FAKE_TOKEN not in json.dumps(result)


def test_duplicate_user_error_quotes_no_token(factory):
    config = factory.build_kubeconfig({"token": FAKE_TOKEN})
    result = read_site_result("kubectl", {**config, "users": config["users"] * 2})
    assert "duplicate name" in result["summary"]
    assert FAKE_TOKEN not in json.dumps(result)


@for_each_transport
@pytest.mark.parametrize(("section", "name"), [("user", "admin"), ("cluster", "lab")])
def test_context_with_undefined_reference(factory, transport, section, name):
    config = factory.build_kubeconfig()
    config[f"{section}s"][0]["name"] = "other"
    assert f"has no {section} '{name}'. It has 'other'." in read_site_result(transport, config)["summary"]


@for_each_transport
def test_impersonation_is_kept(factory, transport):
    config = factory.build_kubeconfig({"token": factory.cluster.tokens["admin"], "as": "alice"})
    assert 'User "alice" cannot list resource "nodes"' in read_site_result(transport, config)["summary"]


@for_each_transport
def test_all_impersonation_fields_are_sent(factory, transport):
    user = {"as": "alice", "as-uid": "7", "as-groups": ["a", "b"], "as-user-extra": {"example.com/team": ["x"]}}
    read_site_result(
        transport, factory.build_proxied_kubeconfig(user={"token": factory.cluster.tokens["admin"], **user})
    )
    headers = factory.proxies[0].requests[0].headers
    names = ("User", "Uid", "Group", "Extra-example.com%2Fteam")
    assert [headers.get_all(f"Impersonate-{name}") for name in names] == [["alice"], ["7"], ["a", "b"], ["x"]]


@for_each_transport
def test_plugin_receives_a_certificate_authority_file_as_data(factory, transport):
    exec_info = factory.directory / "exec-info"
    script = f"import os; open({str(exec_info)!r}, 'w').write(os.environ['KUBERNETES_EXEC_INFO']); {PRINT_TOKEN_SCRIPT}"
    user = factory.build_plugin_kubeconfig(script, factory.cluster.tokens["admin"])["users"][0]["user"]
    user["exec"]["provideClusterInfo"] = True
    config = factory.build_kubeconfig(
        user, certificate_authority_data=None, certificate_authority=str(factory.cluster.ca_file)
    )
    assert read_site_result(transport, config)["verdict"] == "ready"
    received = json.loads(exec_info.read_text())["spec"]["cluster"]["certificate-authority-data"]
    assert base64.b64decode(received) == factory.cluster.ca_file.read_bytes()


@pytest.mark.parametrize(
    ("policy", "command", "expected_verdict"),
    [("DenyAll", None, "unverified"), ("Allowlist", "other", "unverified"), ("Allowlist", None, "ready")],
)
def test_kuberc_restricts_credential_plugins(factory, monkeypatch, policy, command, expected_verdict):
    config = factory.build_plugin_kubeconfig(PRINT_TOKEN_SCRIPT, factory.cluster.tokens["admin"])
    allowlist = [{"command": command or config["users"][0]["user"]["exec"]["command"]}]
    factory.write_file("kuberc", {"credentialPluginPolicy": policy, "credentialPluginAllowlist": allowlist})
    monkeypatch.setenv("KUBERC", str(factory.directory / "kuberc"))
    assert read_site_result("kubernetes", config)["verdict"] == expected_verdict


def test_kuberc_is_ignored(factory, monkeypatch):
    defaults = [{"command": "proxy", "options": [{"name": "reject-methods", "default": "GET"}]}]
    kuberc = {"apiVersion": "kubectl.config.k8s.io/v1beta1", "kind": "Preference", "defaults": defaults}
    factory.write_file(".kube/kuberc", kuberc)
    monkeypatch.setenv("HOME", str(factory.directory))
    assert read_site_result("kubectl", factory.build_kubeconfig())["verdict"] == "ready"


def test_a_stored_oidc_token_is_sent_and_not_renewed(factory):
    expired = ".".join(base64.urlsafe_b64encode(part).decode().rstrip("=") for part in (b"{}", b'{"exp": 1}', b"x"))
    issuer = factory.enter_context(WebServer(lambda _: Reply(500)))
    provider = {
        "name": "oidc",
        "config": {"id-token": expired, "refresh-token": FAKE_TOKEN, "idp-issuer-url": issuer.url},
    }
    result = read_site_result("kubernetes", factory.build_proxied_kubeconfig(user={"auth-provider": provider}))
    assert (result["causes"][0]["reason"], issuer.requests) == ("unauthorized", [])
    assert {request.headers["Authorization"] for request in factory.proxies[0].requests} == {f"Bearer {expired}"}


@for_each_transport
def test_a_plugin_runs_once(factory, transport):
    log = factory.directory / "runs"
    config = factory.build_plugin_kubeconfig(
        f"open({str(log)!r}, 'a').write('x'); {PRINT_TOKEN_SCRIPT}", factory.cluster.tokens["admin"]
    )
    assert (read_site_result(transport, config)["verdict"], log.read_text()) == ("ready", "x")


@for_each_transport
def test_no_token_is_sent_without_tls(factory, transport):
    http_server = factory.enter_context(WebServer(lambda _: Reply(401)))
    assert read_site_result(transport, factory.build_kubeconfig(server=http_server.url))["verdict"] == "unverified"
    assert {request.headers["Authorization"] for request in http_server.requests} == {None}


@for_each_transport
@pytest.mark.parametrize(
    ("variables", "is_used"),
    [
        pytest.param({"proxy-url": "{proxy}"}, True, id="proxy-url"),
        pytest.param({"HTTPS_PROXY": "{proxy}"}, True, id="https-proxy"),
        pytest.param({"HTTP_PROXY": "{proxy}"}, False, id="http-proxy"),
        pytest.param({"HTTPS_PROXY": "{proxy}", "NO_PROXY": "0.0.0.0/8"}, False, id="no-proxy"),
    ],
)
def test_proxies(factory, transport, monkeypatch, variables, is_used):
    proxy = factory.enter_context(WebServer(lambda _: Reply(200)))
    settings = {name: value.format(proxy=f"http://me:p%40ss@{proxy.host}") for name, value in variables.items()}
    server = factory.cluster.url.replace("127.0.0.1", NOT_LOOPBACK)
    config = factory.build_kubeconfig(server=server, proxy_url=settings.pop("proxy-url", None))
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    assert read_site_result(transport, config)["verdict"] == "ready"
    logins = {request.headers["Proxy-Authorization"] for request in proxy.requests}
    assert logins == ({f"Basic {encode_base64('me:p@ss')}"} if is_used else set())


@for_each_transport
def test_the_search_order(factory, transport, monkeypatch):
    def read_namespace(path=None):
        return read_site_result(transport, path)["namespace"]

    def write_kubeconfig(name):
        return factory.write_file(name, factory.cluster.kubeconfig(namespace=name))

    assert "no kubeconfig is named" in read_site_result(transport, None)["summary"]
    write_kubeconfig("k3s")
    assert read_namespace() == "k3s"
    write_kubeconfig("home")
    assert read_namespace() == "home"
    monkeypatch.setenv("KUBECONFIG", write_kubeconfig("environment"))
    assert (read_namespace(), read_namespace(write_kubeconfig("named"))) == ("environment", "named")


@pytest.fixture
def only_program(factory, monkeypatch):
    """The site has no package, and at most a wrapper that runs `NAME kubectl ...`."""

    def install_wrapper(name, *flags):
        command = " ".join([str(install.get_conda_program("kubernetes-1.34", "kubectl")), *flags])
        path = factory.write_file(
            f"bin/{name}",
            f'#!/bin/sh\necho {shlex.quote(LOGRUS_WARNING)} >&2\n[ "$1" = kubectl ] && shift && exec {command} "$@"\n',
        )
        (factory.directory / "bin" / name).chmod(0o755)
        monkeypatch.setattr(connection, "HAS_PACKAGE", False)
        for module in (kubectl, connection):
            monkeypatch.setattr(module, "find_program", {name: path}.get)

    return install_wrapper


def test_k3s_is_used_without_kubectl(factory, only_program):
    factory.write_file("k3s", factory.build_kubeconfig())
    only_program("k3s")
    assert [node["name"] for node in read_live_site(None).get_required_data("nodes")] == ["a"]


def test_k3s_warning_is_not_reported_as_the_cause(factory, only_program):
    only_program("k3s")
    message = read_live_site(factory.write_file("broken", "a: b: c")).snapshot["errors"]["*"]["message"]
    assert "can't load the kubeconfig" in message
    assert "permission denied" not in message


def test_microk8s_reads_only_its_own_cluster(factory, only_program):
    only_program("microk8s", f"--kubeconfig={factory.cluster.write_kubeconfig()}")
    assert [node["name"] for node in read_live_site(None).get_required_data("nodes")] == ["a"]
    assert (
        read_live_site(factory.build_kubeconfig({"token": FAKE_TOKEN})).snapshot["errors"]["*"]["kind"]
        == "no_client_program"
    )
