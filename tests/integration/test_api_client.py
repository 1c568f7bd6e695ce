"""The API client on both transports: writes, errors, discovery, and kubectl's private socket."""

import socket
import stat
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from plugins.module_utils._collectors.context import ReadContext
from plugins.module_utils._collectors.kubernetes.connection import connect_api
from plugins.module_utils._collectors.kubernetes.responses import ApiStatusError
from plugins.module_utils._collectors.reader import read_site
from plugins.module_utils._model.options import Options
from tests.lab.faults import KubeconfigFactory, build_status_reply
from tests.lab.transports import TRANSPORTS, use_transport
from tests.support import objects
from tests.support.evaluation import NO_ENGINE
from tests.support.objects import build_node

CONFIG_MAPS = "/api/v1/namespaces/default/configmaps"
CONFIG_MAP = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "example"}, "data": {"key": "é"}}


@pytest.fixture(params=TRANSPORTS)
def context(request):
    with use_transport(request.param), ReadContext(60) as instance:
        yield instance


@pytest.fixture
def factory(cluster, tmp_path):
    with KubeconfigFactory(cluster, tmp_path) as instance:
        yield instance


@pytest.fixture
def api(cluster, context):
    return connect_api(Options(kubeconfig=cluster.kubeconfig()), context)


def test_each_method(api):
    path = f"{CONFIG_MAPS}/example"
    api.send_request("POST", f"{CONFIG_MAPS}?dryRun=All", CONFIG_MAP)
    assert api.get_object(path) is None
    api.send_request("POST", CONFIG_MAPS, CONFIG_MAP)
    assert api.send_request("GET", path)["data"] == {"key": "é"}
    api.send_request("PUT", path, {**CONFIG_MAP, "data": {"a": "1"}})
    api.send_request("PATCH", path, {"data": {"b": "2"}}, "application/merge-patch+json")
    assert api.get_object(path)["data"] == {"a": "1", "b": "2"}
    api.send_request("DELETE", path)
    assert api.get_object(path) is None


def test_error_has_the_status_code_reason_and_whole_message(api):
    invalid_keys = [f"invalid key {index}" for index in range(10)]
    with pytest.raises(ApiStatusError) as raised:
        api.send_request("POST", CONFIG_MAPS, {**CONFIG_MAP, "data": dict.fromkeys(invalid_keys, "")})
    assert (raised.value.status_code, raised.value.reason) == (422, "Invalid")
    assert all(key in raised.value.message for key in invalid_keys)


@pytest.mark.parametrize(
    ("query", "status_code", "request_count"), [("", 503, 1), ("", 429, 4), ("?dryRun=All", 503, 4)]
)
def test_write_is_retried_only_if_it_cannot_have_persisted(factory, monkeypatch, query, status_code, request_count):
    monkeypatch.setattr("tests.lab.web._Handler.do_DELETE", lambda handler: handler.do_GET(), raising=False)
    kubeconfig = factory.build_proxied_kubeconfig(lambda *_: build_status_reply(status_code, "Busy"))
    with ReadContext(60) as context, pytest.raises(ApiStatusError):
        connect_api(Options(kubeconfig=kubeconfig), context).send_request("DELETE", f"{CONFIG_MAPS}/example{query}")
    assert len(factory.proxies[0].requests) == request_count


def test_discovery_is_cached_and_omits_subresources(factory, context):
    api = connect_api(Options(kubeconfig=factory.build_proxied_kubeconfig()), context)
    assert [resource for resource in api.discover_resources("v1") if resource.kind == "Pod"] == [("Pod", "pods", True)]
    assert ("Node", "nodes", False) in api.discover_resources("v1")
    assert api.discover_resources("absent.example/v1") == []
    assert len(factory.proxies[0].requests) == 2


def test_second_read_reuses_the_connection_and_requests_only_what_is_missing(factory, context):
    factory.cluster.apply(build_node("a"))
    api = connect_api(Options(kubeconfig=factory.build_proxied_kubeconfig()), context)
    options = Options(kubeconfig="/absent", docker_host=NO_ENGINE)
    base = read_site(options, keys=["pods"], api=api)
    snapshot = read_site(options, keys=["pods", "limitranges"], base_snapshot=base, api=api)
    resources = [request.path.partition("?")[0].rpartition("/")[2] for request in factory.proxies[0].requests]
    assert sorted(resources) == ["deployments", "limitranges", "nodes", "pods"]
    assert snapshot == {**base, "limitranges/default": []}


@pytest.mark.parametrize("directory_name", ["short", "long" * 30])
def test_kubectl_listens_only_in_a_private_directory(cluster, tmp_path, monkeypatch, directory_name):
    (tmp_path / directory_name).mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / directory_name))
    with use_transport("kubectl"), ReadContext(60) as context:
        api = connect_api(Options(kubeconfig=cluster.kubeconfig()), context)
        assert all("gitVersion" in api.send_request("GET", "/version") for _ in range(3))
        (kubectl,) = (child for child in psutil.Process().children() if child.name() == "kubectl")
        assert [entry for entry in kubectl.net_connections("tcp") if entry.status == psutil.CONN_LISTEN] == []
        (socket_path,) = {Path(entry.laddr) for entry in kubectl.net_connections("unix") if entry.laddr}
        assert stat.S_IMODE(socket_path.parent.stat().st_mode) == 0o700
    assert (kubectl.is_running(), socket_path.parent.exists()) == (False, False)


def test_connect_timeout_ends_a_silent_handshake_without_a_retry(factory):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        kubeconfig = factory.build_kubeconfig(server=f"https://127.0.0.1:{listener.getsockname()[1]}")
        errors = read_site(Options(kubeconfig=kubeconfig, connect_timeout=0.2), keys=[])["errors"]
        listener.setblocking(False)
        for _ in ("deployments", "nodes"):
            listener.accept()[0].close()
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert errors["nodes"]["kind"] == "timeout"
    assert "after 0.2 s (preflight_connect_timeout)" in errors["nodes"]["message"]


def test_a_page_of_pods_loses_only_its_managed_fields(api, cluster):
    text = ',"managedFields":[ and ]},"spec": \\'
    pods = [objects.build_pod(name, "1") for name in ("a", "b")]
    pods[0]["metadata"]["annotations"] = {"text": text, "managedFields": text}
    cluster.apply(*pods)
    expected = cluster.get("/api/v1/pods")["items"]
    assert all(pod["metadata"].pop("managedFields") for pod in expected)
    assert list(api.iterate_pages("/api/v1/pods")) == [expected]


def test_a_silent_server_gets_no_second_round_of_connections(factory):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        kubeconfig = factory.build_kubeconfig(server=f"https://127.0.0.1:{listener.getsockname()[1]}")
        # The autoscaler's read follows that of the pods.
        errors = read_site(Options(kubeconfig=kubeconfig, connect_timeout=1), keys=["autoscaler"])["errors"]
        listener.setblocking(False)
        connection_count = 0
        with suppress(BlockingIOError):
            while listener.accept()[0].close() is None:
                connection_count += 1
    assert connection_count <= len(("deployments", "nodes", "pods"))
    assert {error["kind"] for error in errors.values()} == {"timeout"}


def test_connect_timeout_does_not_limit_a_slow_response(factory):
    def delay_response(proxy, _):
        proxy.stopped.wait(2.5)

    options = Options(kubeconfig=factory.build_proxied_kubeconfig(delay_response), connect_timeout=2)
    assert read_site(options, keys=[])["errors"] == {}
