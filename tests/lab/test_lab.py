"""The lab's parts do what other tests rely on, checked without the product."""

import socket
import sys
from contextlib import ExitStack

import pytest
import urllib3

from tests.lab import install
from tests.lab.api import Api, ApiError
from tests.lab.playbook import build_local_inventory
from tests.lab.ports import is_listening, reserve_port
from tests.lab.process import wait_until
from tests.lab.web import Reply, WebServer
from tests.support import objects


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can hold a port for a server")
def test_reserved_port_is_not_reassigned():
    def get_ephemeral_port():
        with socket.create_server(("127.0.0.1", 0)) as other:
            return other.getsockname()[1]

    with ExitStack() as cleanup:
        ports = {cleanup.enter_context(reserve_port()) for _ in range(50)}
        for _ in range(50):
            server = cleanup.enter_context(WebServer(lambda _: Reply(200)))
            server.stop()
            ports.add(server.server_port)

        assert len(ports) == 100
        assert ports & {get_ephemeral_port() for _ in range(5000)} == set()
        assert not any(map(is_listening, ports))


def test_reset_undoes_creations_and_changes(cluster):
    pod = objects.build_pod("leaving", "1", node="a", namespace="team", terminating=True)
    cluster.apply(
        objects.build_node("a"), pod, objects.build_client(), objects.build_service_account(pull_secrets=["regcred"])
    )
    stored = cluster.get(pod)
    assert stored["status"]["phase"] == "Running"
    assert "deletionTimestamp" in stored["metadata"]

    cluster.reset()

    for path in ("/api/v1/nodes", "/api/v1/pods", "/apis/apps/v1/deployments"):
        assert cluster.get(path)["items"] == []
    assert not cluster.exists(objects.build_namespace("team"))
    assert "imagePullSecrets" not in cluster.get(objects.build_service_account())


def test_a_user_has_only_granted_rights_and_is_audited(cluster):
    alice = Api(cluster.url, cluster.ca_file, cluster.tokens["alice"])
    cluster.grant_rules("alice", {"apiGroups": [""], "resources": ["nodes"], "verbs": ["list"]})
    assert alice.get("/api/v1/nodes")["items"] == []
    with pytest.raises(ApiError, match="403"):
        alice.get("/api/v1/pods")
    wait_until(lambda: len(cluster.read_audit_events()) == 2, "both requests in the audit log")
    assert {
        event["objectRef"]["resource"]: event["responseStatus"]["code"] for event in cluster.read_audit_events()
    } == {
        "nodes": 200,
        "pods": 403,
    }


def test_a_deployment_gets_a_bound_pod(scheduled_cluster):
    scheduled_cluster.apply(objects.build_node("a"), objects.build_deployment("web", "1"))
    bound = wait_until(lambda: scheduled_cluster.get("/api/v1/pods?fieldSelector=spec.nodeName=a")["items"], "a pod")
    assert bound[0]["metadata"]["labels"]["app"] == "web"


def test_a_container_has_its_labels_and_limits(engine):
    engine.run("k3d-a-server-0", {"app": "k3d"}, memory=2**30, cpus=0.5)
    (container,) = engine.client.containers.list()
    limits = container.attrs["HostConfig"]
    assert (container.labels, limits["Memory"], limits["NanoCpus"]) == ({"app": "k3d"}, 2**30, 500_000_000)
    engine.reset()
    assert engine.client.containers.list(all=True) == []


@pytest.mark.parametrize("tls", [False, True], ids=["http", "tls"])
@pytest.mark.parametrize(("auth", "anonymous"), [("open", 200), ("htpasswd", 401), ("token", 401)])
def test_a_registry_serves_a_pushed_index_after_login(registry, auth, anonymous, tls):
    server = registry(auth, tls=tls)
    server.push("team/single", schema="docker")
    server.push("team/app", "1", ["linux/amd64", "linux/arm64/v8"])
    http = urllib3.PoolManager(ca_certs=str(server.ca_file))
    url, accept = f"{server.url}/v2/team/app/manifests/1", {"Accept": "application/vnd.oci.image.index.v1+json"}
    first = http.request("GET", url, headers=accept)
    login = urllib3.make_headers(basic_auth=f"{server.username}:{server.password}")
    if auth == "token":
        realm = first.headers["WWW-Authenticate"].split('"')[1]
        token = http.request("GET", f"{realm}?scope=repository:team/app:pull", headers=login).json()["token"]
        login = {"Authorization": f"Bearer {token}"}
    second = http.request("GET", url, headers={**accept, **login})

    assert [entry["platform"]["architecture"] for entry in second.json()["manifests"]] == ["amd64", "arm64"]
    assert second.headers["Docker-Content-Digest"] == server.digest("team/app")
    assert sorted(access.status for access in server.read_access_log()) == [200, anonymous]


def test_a_playbook_reaches_the_cluster_locally_and_over_ssh(cluster, sshd, run_playbook):
    cluster.apply(objects.build_node("only-node"))
    sshd.install_program("kubectl", install.get_conda_program("kubernetes-1.34", "kubectl"))
    kubectl = f"kubectl --kubeconfig {cluster.write_kubeconfig(certificate=True)} get nodes -o name"
    tasks = [
        {"command": kubectl, "register": "nodes"},
        {"debug": {"msg": "{{ inventory_hostname }} {{ nodes.stdout }}"}},
    ]
    plays = [{"hosts": "all", "gather_facts": False, "tasks": tasks}]

    run = run_playbook(build_local_inventory(near={}, far=sshd.get_host_variables()), playbook=plays)

    assert run.rc == 0, run.output
    assert "near node/only-node" in run.output
    assert "far node/only-node" in run.output
