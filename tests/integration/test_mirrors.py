"""On a node, the pull secret check uses containerd's mirrors, logins and CAs. The node's files are under `tmp_path`."""

import functools
import json
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from plugins.module_utils._collectors.oci import node_config, prober
from tests.lab import install
from tests.lab.hosted_registry import FLOWS, IDENTITY_TOKEN, HostedRegistry
from tests.lab.playbook import build_local_inventory
from tests.lab.ports import reserve_port
from tests.lab.web import NOT_LOOPBACK, ReverseProxy
from tests.support.evaluation import get_status_and_reason, read_live_site, run_check
from tests.support.objects import build_node

K3S = "var/lib/rancher/k3s/agent/etc/containerd"
STOCK_CONFIG = "etc/containerd/config.toml"
REGISTRIES_YAML = "etc/rancher/k3s/registries.yaml"
V2_TABLE = 'plugins."io.containerd.grpc.v1.cri".registry'
V3_TABLE = "plugins.'io.containerd.cri.v1.images'.registry"
UNREACHABLE = "unknown", "registry_unreachable"
PASSED = "pass", "none_named"


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def origin(cleanup):
    """The host of a registry that refuses connections, as at an air-gapped site."""
    return f"127.0.0.1:{cleanup.enter_context(reserve_port())}"


@pytest.fixture
def check_on_node(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(prober, "read_node_config", functools.partial(node_config.read_node_config, root=tmp_path))

    def check_image(image, files, kubelet="v1.34.3+k3s1", runtime="2.1.4-k3s1", boot_id=None, labels=None):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(content)
        node = build_node("a", labels=labels)
        node["status"]["nodeInfo"].update(
            bootID=boot_id or Path("/proc/sys/kernel/random/boot_id").read_text().strip(),
            kubeletVersion=kubelet,
            containerRuntimeVersion=f"containerd://{runtime}",
        )
        cluster.apply(node)
        site = read_live_site(cluster.kubeconfig(), images=[image], verify_registry=True)
        finding = run_check("pull_secret", site)
        assert not any(secret in json.dumps([site.snapshot, finding]) for secret in ("lab-password", IDENTITY_TOKEN))
        return finding

    return check_image


def format_login(table, mirror, password="lab-password"):
    return f'[{table}.configs."{mirror.host}".auth]\nusername = "puller"\npassword = "{password}"\n'


@pytest.mark.parametrize(
    ("config_file", "table", "node_options"),
    [
        pytest.param(f"{K3S}/config.toml", V3_TABLE, {}, id="k3s"),
        pytest.param(f"{K3S}/config.toml".replace("k3s", "rke2"), V2_TABLE, {"kubelet": "v1.31.1+rke2r1"}, id="rke2"),
        pytest.param(
            "var/snap/microk8s/current/args/containerd.toml",
            V2_TABLE,
            {"kubelet": "v1.34.1", "runtime": "1.7.27", "labels": {"microk8s.io/cluster": "true"}},
            id="microk8s",
        ),
        pytest.param(STOCK_CONFIG, V3_TABLE, {"kubelet": "v1.34.1", "runtime": "2.1.4"}, id="stock"),
    ],
)
def test_private_mirror_serves_air_gapped_site(
    check_on_node, registry, origin, tmp_path, config_file, table, node_options
):
    mirror = registry("htpasswd", tls=True)
    mirror.push("team/app")
    directory = f"certs.d/{origin.replace(':', '_')}_"
    config = f'[{table}]\nconfig_path = "{tmp_path}/certs.d"\n'
    files = {
        config_file: config + format_login(table, mirror),
        f"{directory}/hosts.toml": f'server = "https://{origin}/v2"\n[host."{mirror.url}"]\nca = ["mirror.crt"]\n',
        f"{directory}/mirror.crt": mirror.ca_file.read_text(),
    }
    image = f"{origin}/team/app:1"
    finding = check_on_node(image, files, **node_options)
    assert get_status_and_reason(finding) == PASSED
    assert finding["measured"]["images"][0]["registry"]["mirror"] == mirror.host
    assert {access.path.partition("?")[2] for access in mirror.read_access_log()} == {
        f"ns={origin.replace(':', '%3A')}"
    }
    assert get_status_and_reason(check_on_node(image, files, boot_id="other", **node_options)) == UNREACHABLE


@pytest.mark.parametrize(("runtime", "expected"), [("2.1.4-k3s1", PASSED), ("2.1.4", UNREACHABLE)])
def test_rewrite_and_override_path(check_on_node, registry, origin, cleanup, tmp_path, runtime, expected):
    def strip_prefix(proxy, request):
        return proxy.forward(request._replace(path=request.path.replace("/api/docker/", "/v2/")))

    registry().push("cache/app-copy")
    mirror = cleanup.enter_context(ReverseProxy(registry().url, registry().ca_file, strip_prefix))
    host = f'host."http://{NOT_LOOPBACK}:{mirror.server_port}/api/docker"'
    files = {
        f"{K3S}/config.toml": 'imports = ["conf.d/*.toml"]',
        f"{K3S}/conf.d/registry.toml": f'[{V3_TABLE}]\nconfig_path = "{tmp_path}/absent:{tmp_path}/certs.d"',
        "certs.d/_default/hosts.toml": (
            f'[{host}]\noverride_path = true\nheader.x-site = "lyon"\n'
            f'[{host}.rewrite]\n"^team/(.*)" = "cache/${{1}}-copy"'
        ),
    }
    assert get_status_and_reason(check_on_node(f"{origin}/team/app:1", files, runtime=runtime)) == expected
    assert mirror.requests[0].headers["x-site"] == "lyon"


def test_registries_yaml_replaces_unavailable_generated_files(check_on_node, registry, origin, monkeypatch):
    mirror = registry("token", tls=True)
    mirror.push("cache/team/app")
    content = f"""
mirrors:
  "*":
    endpoint: ["{mirror.url}"]
    rewrite: {{"(.*)": "cache/$1"}}
configs:
  "{mirror.host}":
    auth: {{username: puller, password: lab-password}}
    tls: {{insecure_skip_verify: true}}
"""
    image = f"{origin}/team/app:1"
    assert get_status_and_reason(check_on_node(image, {})) == UNREACHABLE
    assert get_status_and_reason(check_on_node(image, {REGISTRIES_YAML: content})) == PASSED
    monkeypatch.setitem(sys.modules, "yaml", None)
    assert get_status_and_reason(check_on_node(image, {})) == ("unknown", "node_config_unreadable")


@pytest.mark.parametrize(
    ("tag", "password", "expected"),
    [
        pytest.param("1", "lab-password", PASSED, id="origin-has-it"),
        pytest.param("2", "lab-password", ("fail", "image_missing"), id="neither-has-it"),
        pytest.param("1", "expired", ("fail", "credential_refused"), id="node-login-refused"),
    ],
)
def test_mirror_falls_back_to_origin(check_on_node, registry, tag, password, expected):
    server = registry("htpasswd")
    server.push("app")
    config = f'[{V2_TABLE}.mirrors."{server.host}"]\nendpoint = ["{registry().url}"]\n'
    files = {f"{K3S}/config.toml": config + format_login(V2_TABLE, server, password)}
    assert get_status_and_reason(check_on_node(f"{server.host}/app:{tag}", files)) == expected
    assert [access.status for access in registry().read_access_log()] == [404]


def test_identity_token_uses_oauth_flow(check_on_node, cleanup):
    server = cleanup.enter_context(HostedRegistry(FLOWS["acr"]))
    files = {f"{K3S}/config.toml": f'[{V3_TABLE}.configs."{server.host}".auth]\nidentitytoken = "{IDENTITY_TOKEN}"'}
    assert get_status_and_reason(check_on_node(f"{server.host}/team/app:1", files)) == PASSED


@pytest.mark.parametrize(
    "files",
    [
        pytest.param({f"{K3S}/config.toml": 'password = "lab-password'}, id="syntax"),
        pytest.param({f"{K3S}/config.toml/file": ""}, id="unreadable"),
        pytest.param({f"{K3S}/config.toml": f"[{V3_TABLE}]\nconfig_path = 1"}, id="type"),
        pytest.param({REGISTRIES_YAML: "configs: [lab-password: {"}, id="yaml-syntax"),
        pytest.param({REGISTRIES_YAML: "mirrors: {'*': {endpoint: lab-password}}"}, id="yaml-type"),
    ],
)
def test_invalid_node_config_is_missing_evidence(check_on_node, registry, files):
    finding = check_on_node(registry().push("app"), files)
    assert get_status_and_reason(finding) == ("unknown", "node_config_unreadable")
    assert "rancher/k3s" in finding["summary"]


def test_containerd_without_cri_is_not_the_nodes(check_on_node, registry, origin):
    registry().push("app")
    config = f'[{V2_TABLE}.mirrors."*"]\nendpoint = ["{registry().url}"]\n'
    for prefix, expected in (("", PASSED), ('disabled_plugins = ["cri"]\n', UNREACHABLE)):
        finding = check_on_node(f"{origin}/app:1", {STOCK_CONFIG: prefix + config}, kubelet="v1.34.3")
        assert get_status_and_reason(finding) == expected


@pytest.mark.parametrize(("runtime", "expected"), [("1.7.31", ("unknown", "registry_tls")), ("1.7.32", PASSED)])
def test_hosts_file_without_host_table(check_on_node, registry, tmp_path, runtime, expected):
    server = registry(tls=True)
    files = {
        STOCK_CONFIG: f'[{V2_TABLE}]\nconfig_path = "{tmp_path}/certs.d"',
        "certs.d/_default/hosts.toml": f'ca = "{server.ca_file}"',
    }
    image = server.push("app").replace("127.0.0.1", NOT_LOOPBACK)
    assert get_status_and_reason(check_on_node(image, files, kubelet="v1.34.3", runtime=runtime)) == expected


def test_stock_python_on_real_node_uses_its_mirror(kubelet_cluster, registry, origin, sshd, run_playbook, tmp_path):
    mirror = registry("token", tls=True)
    mirror.push("team/app")
    kubelet_cluster.write_hosts_file(origin, f'[host."{mirror.url}"]\nca = "{mirror.ca_file}"')
    kubelet_cluster.restart_containerd(format_login(V2_TABLE, mirror))
    sshd.install_program("kubectl", install.get_conda_program("kubernetes-1.34", "kubectl"))
    variables = {
        "preflight_kubeconfig": kubelet_cluster.write_kubeconfig(),
        "preflight_images": [f"{origin}/team/app:1"],
        "preflight_snapshot_dir": tmp_path / "snapshots",
    }
    run = run_playbook(build_local_inventory(site=sshd.get_host_variables()), variables, args=["-vvv"])
    assert run.report, run.output
    assert get_status_and_reason(run.report["sites"]["site"]["checks"]["pull_secret"]) == PASSED
    saved_files = [*run.report_dir.iterdir(), *(tmp_path / "snapshots").iterdir()]
    assert not any(mirror.password in text for text in (run.output, *(path.read_text() for path in saved_files)))
